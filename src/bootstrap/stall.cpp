#include "bootstrap/stall.hpp"

#include <algorithm>
#include <utility>

#include "bootstrap/inquiry.hpp"
#include "bootstrap/stall_report.hpp"
#include "bootstrap/watchdog.hpp"

namespace cohort::bootstrap {
namespace {

// In seconds. A rank that has been in a report lets others begin the next, since theirs may be another trouble.
constexpr double courtesy = 0.5;
// Ends a report that others keep from noticing its circle.
constexpr int most_hops = 1 << 20;

}  // namespace

Stall::Stall(Watchdog &watchdog, double seconds) : watchdog_(watchdog), seconds_(seconds), due_(seconds) {}

Stall::~Stall() { end_wait(); }

// For the answers of other ranks.
double Stall::patience() const { return seconds_ > 0 ? std::clamp(seconds_, 1.0, 5.0) : 5; }

void Stall::forget() noexcept {
  if (report_ != nullptr) std::exchange(report_, nullptr)->print();
  due_ = seconds_;
  is_involved_ = has_had_turn_ = false;
}

// Doubles the interval.
void Stall::postpone(double waited) {
  due_ = waited + std::max(waited, seconds_) + (has_had_turn_ ? courtesy : 0);
  is_involved_ = true;
}

void Stall::hush(int world_rank, double waited) {
  if (report_ != nullptr && waited < hushing_until_) {
    if (world_rank > watchdog_.world_rank()) return;
    report_.reset();
    has_had_turn_ = false;
  }
  postpone(waited);
}

void Stall::note_turn(double waited) {
  turn_ = {report_->origin, report_->serial, report_->hops, waited};
  if (!std::exchange(has_had_turn_, true)) due_ += courtesy;
  is_involved_ = true;
  hushing_until_ = 0;
  ++turns_;
}

void Stall::begin_report(double waited) {
  postpone(waited);
  report_ = std::make_unique<StallReport>(StallReport{.origin = watchdog_.world_rank(), .serial = turns_});
  note_turn(waited);
  hushing_until_ = waited + seconds_to_be_stuck();
  watchdog_.hush_others(seconds_to_be_stuck());
}

void Stall::take_over(const StallReport &report, double waited) {
  if (has_had_turn_ && report.origin == turn_.origin && report.serial == turn_.serial) return report.print(turn_.hop);
  // Where two reports meet, that of the lower rank goes on.
  if (has_had_turn_ && report.origin > turn_.origin && waited < turn_.at + patience()) return;
  report_ = std::make_unique<StallReport>(report);
  due_ = std::max(due_, waited + std::max(waited / 2, seconds_));
  note_turn(waited);
}

void Stall::carry_on(const progress::Wait &wait, double waited) noexcept {
  try {
    if (report_ == nullptr && waited >= due_ + watchdog_.turn()) begin_report(waited);
    if (report_ == nullptr || waited < hushing_until_) return;
    const progress::Request &request = *wait.first_pending();
    const std::optional<Finding> finding = watchdog_.inquire(request, patience(), turns_);
    if (!finding) return;

    const std::unique_ptr<StallReport> report = std::move(report_);
    const int rank = watchdog_.rank();
    const int world_rank = watchdog_.world_rank();
    const bool has_choice = wait.manner == progress::Wait::polling ||
                            std::ranges::count(wait.requests, nullptr) + 1 < std::ssize(wait.requests);
    report->add(world_rank,
                concat("rank ", rank, rank == world_rank ? " " : concat(" (world rank ", world_rank, ") "),
                       describe_length(wait, waited), describe_wait(request), ": ", finding->text),
                finding->is_certain && !has_choice);
    const bool goes_on = finding->stuck_rank != COHORT_NO_RANK && report->hops < most_hops;
    goes_on ? watchdog_.pass_on(finding->stuck_rank, *report) : report->print();
  } catch (...) {  // A report must not harm the wait.
    if (report_ != nullptr) std::exchange(report_, nullptr)->print();
  }
}

}  // namespace cohort::bootstrap
