// COHORT_STALL: one rank's part in explaining a wait that lasts.
#pragma once

#include <cstdint>
#include <memory>

#include "progress/wait.hpp"

namespace cohort::bootstrap {

class Watchdog;
struct StallReport;

// The first rank whose wait is due hushes all others, so that the job prints one report. It then finds out who holds it
// up. If that rank is stuck too, the report passes to it, and so on through any groups. The last rank prints it.
//
// Times are seconds since the wait began.
class Stall {
 public:
  // 0 `seconds` is never, but the rank still adds to the reports of others.
  Stall(Watchdog &watchdog, double seconds);
  ~Stall();

  // A rank that has waited so long is given the report.
  double seconds_to_be_stuck() const { return patience() / 2; }

  // Prints a report that the wait was holding.
  void end_wait() noexcept {
    if (is_involved_) forget();
  }
  void advance(const progress::Wait &wait, double waited) noexcept {
    if (report_ != nullptr || (seconds_ > 0 && waited >= due_)) carry_on(wait, waited);
  }
  // Another rank is beginning a report.
  void hush(int world_rank, double waited);
  void take_over(const StallReport &report, double waited);

 private:
  double patience() const;
  void forget() noexcept;
  void carry_on(const progress::Wait &wait, double waited) noexcept;
  void begin_report(double waited);
  void note_turn(double waited);
  void postpone(double waited);

  Watchdog &watchdog_;
  double seconds_;
  double due_;
  bool is_involved_ = false;  // so the members below are not as a new wait needs them
  bool has_had_turn_ = false;
  std::unique_ptr<StallReport> report_;
  double hushing_until_ = 0;
  // The last report that this rank has added to.
  struct Turn {
    int origin = 0;
    uint32_t serial = 0;
    int hop = 0;
    double at = 0;
  } turn_;
  uint32_t turns_ = 0;  // in all waits
};

}  // namespace cohort::bootstrap
