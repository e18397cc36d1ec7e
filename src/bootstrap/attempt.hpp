// A series of local steps that needs an agreement only where the ranks go on to communicate.
#pragma once

#include <initializer_list>
#include <optional>

#include "bootstrap/agree.hpp"

namespace cohort::bootstrap {

// A step's failure is kept, and later steps are skipped. The ranks of a node can then leave their own part of the work
// together, and the other nodes hear of it only in the conclusion. Nothing is allocated until that throws.
//
// Both collective calls also take the maximum of each of a few `words`.
class Attempt {
 public:
  using Words = std::initializer_list<int64_t *>;

  template <std::invocable Step>
  void run(Step &&step) noexcept {
    if (!has_stopped_) run_unless_failed(failure_, step);
  }

  // Collective over `part`: whether all its ranks have succeeded so far. After a "no" it sends nothing, so the part
  // must never grow from one call to the next.
  bool goes_on(Oob &part, Words words = {});
  // Collective over the whole group. If any rank has failed, all throw as in an Agreement.
  void conclude(Oob &whole, Words words = {});

 private:
  std::optional<Error> failure_;
  bool has_stopped_ = false;
};

// A word whose maximum tells the lowest rank for which something holds.
class FirstRank {
 public:
  void propose(int rank) { word_ = INT32_MAX - rank; }
  int64_t *word() { return &word_; }
  std::optional<int> get() const {
    return word_ != 0 ? std::optional(static_cast<int>(INT32_MAX - word_)) : std::nullopt;
  }

 private:
  int64_t word_ = 0;
};

}  // namespace cohort::bootstrap
