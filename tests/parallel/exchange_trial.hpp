// One rank's part in an exchange: its arrays, and every byte that they must hold afterwards.
#pragma once

#include <optional>

#include "tests/parallel/arithmetic.hpp"
#include "tests/parallel/blueprint.hpp"
#include "tests/parallel/buffer.hpp"

namespace cohort::test {

// An exchange as data, the same on all ranks.
struct Exchange {
  bool goes_back = false;
  size_t count = 1;
  cohort_dtype_t dtype = COHORT_FLOAT64;
  cohort_op_t op = COHORT_SUM;
  uint64_t in_place = 0;   // a bit for each rank that passes one array
  uint64_t seed = 0;       // decides the data, and each rank's alignment and NULLs
  size_t opaque_size = 0;  // overrides dtype
  Operator kind = Operator::builtin;

  size_t item_bytes() const { return count * (opaque_size != 0 ? opaque_size : size_of(dtype)); }
  bool folds() const { return goes_back && (kind != Operator::builtin || op != COHORT_REPLACE); }
  std::string describe() const;
};

inline constexpr uint64_t on_all_ranks = UINT64_MAX;

// An item has `most_item_bytes` at most, or else one element of a built-in type.
Exchange random_exchange(Dice &dice, size_t most_item_bytes);

class ExchangeTrial {
 public:
  // The pattern's object must outlive this, though its handle need not.
  ExchangeTrial(const Exchange &exchange, const Pattern &pattern);

  cohort_result_t issue(cohort_request_t *request) const;
  void start(cohort_request_t *request) const;
  // Gives the arrays other data, for a plan's next start.
  void refill();

  void expect_result() const;
  void expect_untouched() const;

 private:
  bool is_in_place(size_t rank) const { return (exchange_.in_place >> rank & 1) != 0; }
  Bytes contents(size_t rank, bool is_source) const;
  void predict();

  Exchange exchange_;
  const Pattern &pattern_;
  size_t rank_;
  Arithmetic arithmetic_;
  size_t fillings_ = 0;
  Bytes result_;
  std::optional<Buffer> target_;
  std::optional<Buffer> source_;  // none in place
  const void *from_ = nullptr;
  void *to_ = nullptr;
};

// Makes one blocking exchange and checks it.
void run(const Exchange &exchange, const Pattern &pattern);
// Forward and back with a sum of doubles, in two arrays and in one.
void run_each_way(const Pattern &pattern, size_t count = 1);

// Each kind of pattern, with up to several MiB for one partner: blocking, with requests and in a plan.
void exchange_patterns_of_every_size(cohort_group_t group);

}  // namespace cohort::test
