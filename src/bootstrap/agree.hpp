// How ranks stay in step whatever fails on one of them: all learn of the failure, or all go on.
#pragma once

#include <array>
#include <optional>

#include "bootstrap/oob.hpp"
#include "support/error.hpp"

namespace cohort::bootstrap {

// The extremes of a value that each rank has contributed.
struct Bounds {
  int64_t least, greatest;

  bool are_equal() const { return least == greatest; }
};

// One agreement, which costs one small allreduce unless a rank has failed. It allocates nothing until it throws, so a
// rank that has run out of memory can still take part.
class Agreement {
 public:
  Agreement(Oob &oob, const std::optional<Error> &failure, int64_t own_value);
  Agreement(const Agreement &) = delete;

  // Whether the agreement has ended. If any rank has failed, all ranks throw the failure of the lowest such rank.
  bool poll();
  Bounds bounds() const { return {~words_[inverted_value], words_[value]}; }

  auto operator co_await() {
    return progress::until([this] { return poll(); });
  }

 private:
  // The words of the allreduce, which takes the maximum of each.
  enum Word { ranks_from_first_failure, some_succeeded, value, inverted_value };
  struct FailureRecord {
    cohort_result_t result;
    std::array<char, 1020> text;
  };

  Oob &oob_;
  std::array<int64_t, 4> words_;
  std::optional<Error> failure_;
  std::optional<FailureRecord> record_;  // once it is being broadcast
};

// A blocking agreement. Returns the extremes of the ranks' values.
Bounds agree(Oob &oob, const std::optional<Error> &failure, int64_t value = 0);

// Runs a local step unless an earlier one has failed, and keeps its failure for the next agreement.
template <std::invocable Step>
void run_unless_failed(std::optional<Error> &failure, Step &&step) noexcept {
  if (failure) return;
  try {
    step();
  } catch (...) {
    failure = current_error();
  }
}

// Runs a local step, and then fails on all ranks or on none.
template <std::invocable Step>
void agree(Oob &oob, Step &&step) {
  std::optional<Error> failure;
  run_unless_failed(failure, step);
  agree(oob, failure);
}

}  // namespace cohort::bootstrap
