#include "bootstrap/roll_call.hpp"

#include <algorithm>

namespace cohort::bootstrap {
namespace {

// Four levels reach a million ranks.
constexpr int fan_out = 32;
// Bounds a rank's questions where most ranks are silent.
constexpr size_t most_branches = 2048;
// The seconds after which a rank counts as silent.
constexpr double patience = 0.1;
// Of its asker's remaining time. The rest is for the question and the report to travel.
constexpr double share_of_time = 0.7;

}  // namespace

RollCall::RollCall(const Question &question, int first, int asker, double now)
    : question_(question), asker_(asker), ends_(now + question.seconds) {
  divide(first, question.end);
}

void RollCall::divide(int first, int end) {
  const int length = (end - first + fan_out - 1) / fan_out;
  for (int start = first; start < end; start += length) {
    const int head = start == caller() ? start + 1 : start;
    const int stop = std::min(start + length, end);
    if (head < stop) branches_.push_back({.head = head, .end = stop, .awaits_report = stop > head + 1});
  }
}

void RollCall::advance(double now, const Ask &ask) {
  for (size_t i = 0; i < branches_.size() && !has_expired(now); ++i) {
    Branch &branch = branches_[i];
    if (!branch.is_asked) {
      branch.is_asked = true;
      branch.asked_at = now;
      ask(branch.head, {caller(), branch.end, sequence(), (ends_ - now) * share_of_time, question_.serial});
    } else if (branch.awaits_report && branches_.size() < most_branches &&
               (branch.has_answered() ? branch.stance == Stance::finalized : now >= branch.asked_at + patience)) {
      branch.awaits_report = false;
      divide(branch.head + 1, branch.end);
    }
  }
}

void RollCall::note_answer(int rank, uint64_t reached, Stance stance) {
  const auto branch = std::ranges::find(branches_, rank, &Branch::head);
  if (branch == branches_.end()) return;
  branch->stance = stance;
  branch->reached = reached;
}

void RollCall::note_report(int rank, std::span<const Laggard> laggards, Counts counts) {
  const auto branch = std::ranges::find(branches_, rank, &Branch::head);
  if (branch == branches_.end() || !branch->awaits_report) return;
  branch->awaits_report = false;
  reported_.laggards.insert(reported_.laggards.end(), laggards.begin(), laggards.end());
  reported_.counts.unlisted += counts.unlisted;
  reported_.counts.unknown += counts.unknown;
}

bool RollCall::is_complete() const {
  return std::ranges::all_of(branches_,
                             [](const Branch &branch) { return branch.has_answered() && !branch.awaits_report; });
}

RollCall::Findings RollCall::findings(double now, size_t most) const {
  Findings found = reported_;
  for (const Branch &branch : branches_) {
    if (branch.awaits_report) {
      const bool holds_caller = branch.head < caller() && caller() < branch.end;
      found.counts.unknown += branch.end - branch.head - (holds_caller ? 2 : 1);
    }
    if (!branch.has_answered() && (!branch.is_asked || now < branch.asked_at + patience)) {
      ++found.counts.unknown;
    } else if (branch.reached < sequence()) {
      found.laggards.push_back({branch.head, branch.stance, branch.reached});
    }
  }
  std::ranges::sort(found.laggards, {}, &Laggard::rank);
  if (found.laggards.size() > most) {
    found.counts.unlisted += static_cast<int64_t>(found.laggards.size() - most);
    found.laggards.resize(most);
  }
  return found;
}

}  // namespace cohort::bootstrap
