// One rank's part in finding out who has not reached a call. It sends nothing itself, and reads no clock.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace cohort::bootstrap {

// A rank divides its range of ranks into a few branches, and asks the first rank of each. That one answers at once,
// treats the rest of its branch in the same way, and later reports its findings. The ranks that are being sought
// forward nothing, so the asker takes over a branch whose head stays silent.
class RollCall {
 public:
  struct Question {
    int caller = 0;
    int end = 0;  // of the receiver's branch
    uint64_t sequence = 0;
    double seconds = 0;   // within which to report
    uint32_t serial = 0;  // among the caller's
  };
  // What a rank is doing when it is asked.
  enum class Stance : int32_t { silent, busy, waiting, stuck, finalized };
  struct Laggard {
    int rank;
    Stance stance;
    uint64_t reached;  // 0 if it gave no answer
  };
  struct Counts {
    int64_t unlisted = 0;  // laggards for which a report had no room
    int64_t unknown = 0;   // ranks that could not be asked in time, and so are not blamed
  };
  struct Findings {
    std::vector<Laggard> laggards;
    Counts counts;
  };
  using Ask = std::function<void(int rank, const Question &question)>;

  // For the ranks from `first` to the question's end. The findings are for `asker`, or for this rank if it is the
  // caller.
  RollCall(const Question &question, int first, int asker, double now);

  int caller() const { return question_.caller; }
  int asker() const { return asker_; }
  const Question &question() const { return question_; }
  uint64_t sequence() const { return question_.sequence; }

  void advance(double now, const Ask &ask);
  bool is_answered_by(const Question &echo) const { return echo.caller == caller() && echo.serial == question_.serial; }
  void note_answer(int rank, uint64_t reached, Stance stance);
  void note_report(int rank, std::span<const Laggard> laggards, Counts counts);

  bool has_expired(double now) const { return now >= ends_; }
  bool is_complete() const;
  // Lists at most `most` laggards, the lowest.
  Findings findings(double now, size_t most) const;

 private:
  struct Branch {
    int head, end;
    double asked_at = 0;
    uint64_t reached = 0;
    bool is_asked = false;
    Stance stance = Stance::silent;
    bool awaits_report = false;

    bool has_answered() const { return stance != Stance::silent; }
  };

  void divide(int first, int end);

  Question question_;
  int asker_;
  double ends_;
  std::vector<Branch> branches_;
  Findings reported_;
};

}  // namespace cohort::bootstrap
