// The one loop that takes a transport through the steps of its set-up, as cohort_transport.h describes them.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bootstrap/oob.hpp"
#include "support/error.hpp"

namespace cohort::bootstrap {

// An end is one rank's side of a link. Each has a record: how its step went, and its card or the reason for its
// failure. The loop polls this process's ends, exchanges the records, and repeats that until no end is pending. So an
// end never waits for ever for one that has failed, as NCCL's own set-up would. A subclass says how records travel.
//
// All memory is taken beforehand, and a failure of an end is recorded, not thrown.
class Handshake {
 public:
  // Polls a step, and says whether it is done. `cards` are those of the end's members, from the step before. Step 0
  // comes even where the transport has no steps, so that it can open the link.
  using Step = std::function<bool(int step, const void *cards, void *card)>;

  Handshake(int steps, size_t card_bytes, size_t records);
  Handshake(const Handshake &) = delete;
  virtual ~Handshake() = default;

  // Adds an end that this process drives. `members` are the numbers of the records of all ends of its link, in the
  // order of their ranks.
  void add_end(size_t own_record, std::vector<size_t> members, Step step);

  // Whether all steps are over.
  bool poll();

  // Once all steps are over: whether no member of an end's link failed, and the end's own failure, if any. Ends are
  // numbered in the order of add_end.
  bool has_connected(size_t end) const { return ends_[end].is_going; }
  const std::optional<Error> &failure_of(size_t end) const { return ends_[end].failure; }
  // "on rank 3: ...", from the first record that has failed, or else empty. `ranks` are the records' owners, if
  // those differ from their numbers.
  std::string first_failure(std::span<const int> ranks = {}) const;

 protected:
  enum State : int64_t { done, pending, failed };
  enum class Exchange {
    busy,
    ended,
    skipped,  // since all ranks know that some end is still pending
  };

  // Sends the local ends' records and receives the others. It is called again while it returns `busy`, with `starts`
  // true only the first time. `is_repeat` is false for a step's first exchange, and true for later ones.
  virtual Exchange exchange(bool starts, bool is_repeat) = 0;

  std::span<int64_t> record(size_t index) { return {&words_[index * record_words_], record_words_}; }
  bool some_end_is_pending() const;

 private:
  struct End {
    size_t own_record;
    std::vector<size_t> members;
    Step step;
    std::vector<std::byte> cards;
    bool is_going = true;
    std::optional<Error> failure = std::nullopt;
  };

  int64_t state_of(size_t index) const { return words_[index * record_words_]; }
  void poll_end(End &end) noexcept;
  void read_records(End &end, bool step_is_over);

  int steps_;
  size_t card_bytes_;
  size_t record_words_;
  std::vector<int64_t> words_;
  std::vector<End> ends_;
  int step_ = 0;
  bool is_repeat_ = false;
  bool is_exchanging_ = false;
};

// A handshake among all ranks of an Oob, with a record for each. The ranks may be connecting separate links, or none.
class GroupHandshake final : public Handshake {
 public:
  GroupHandshake(Oob &oob, int steps, size_t card_bytes)
      : Handshake(steps, card_bytes, static_cast<size_t>(oob.size())), oob_(oob) {}

 private:
  Exchange exchange(bool starts, bool is_repeat) override;

  Oob &oob_;
  int64_t worst_state_ = done;
  bool is_gathering_ = false;
};

}  // namespace cohort::bootstrap
