#include "tests/parallel/exchange_trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/parallel/batching.hpp"

namespace cohort::test {
namespace {

// A prime, so that no stride or step of a pipeline is a multiple of it.
constexpr size_t tile_elements = 509;

bool is_float(cohort_dtype_t dtype) { return dtype >= COHORT_FLOAT8_E4M3 && dtype <= COHORT_COMPLEX_FLOAT64; }

// The collective that has the same type and operator, and suitable inputs.
Call call_like(const Exchange &exchange) {
  Call call;
  call.collective = exchange.folds() ? COHORT_SCAN : COHORT_BROADCAST;
  call.dtype = exchange.dtype;
  call.opaque_size = exchange.opaque_size;
  call.kind = exchange.kind;
  call.op = exchange.op;
  call.seed = exchange.seed;
  return call;
}

size_t longest_array(const Exchange &exchange, const Wiring &wiring) {
  return exchange.count * std::max(std::ranges::max(wiring.has_items), std::ranges::max(wiring.wants_items));
}

// A sum of these is rounded at nearly every step, so its bits show the order. A long product of them stays in range.
Bytes float_tile(cohort_dtype_t dtype, cohort_op_t op, size_t elements, uint64_t seed) {
  using Factor = std::array<double, 2>;
  constexpr std::array<Factor, 6> factors{{{1, 0}, {-1, 0}, {0.5, 0.5}, {-1, 1}, {2, 0}, {-0.5, 0}}};
  const size_t parts = dtype >= COHORT_COMPLEX_FLOAT32 ? 2 : 1;
  Dice dice(seed);
  std::vector<double> values;
  while (values.size() < parts * elements) {
    const Factor factor = dice.pick(factors);
    for (size_t part = 0; part < parts; ++part) {
      const auto digits = static_cast<double>(static_cast<int64_t>(dice.bits()));
      values.push_back(op == COHORT_PROD ? factor[part] : std::ldexp(digits, -62 - static_cast<int>(dice.below(5))));
    }
  }
  return encode(dtype, values);
}

}  // namespace

std::string Exchange::describe() const {
  std::string text = (goes_back ? "back, " : "forward, ") + std::to_string(count) + " x ";
  text += opaque_size != 0 ? "opaque[" + std::to_string(opaque_size) + "]" : cohort_dtype_name(dtype);
  if (goes_back) {
    text += ", ";
    text += kind == Operator::user_ordered     ? "user_ordered"
            : kind == Operator::user_commuting ? "user_commuting"
            : folds()                          ? cohort_op_name(op)
                                               : "replace";
  }
  return text + (in_place == 0 ? "" : in_place == on_all_ranks ? ", in place" : ", in place on some ranks");
}

Exchange random_exchange(Dice &dice, size_t most_item_bytes) {
  Exchange exchange{.goes_back = dice.one_in(2), .seed = dice.bits()};
  exchange.in_place = dice.pick(std::array{uint64_t{0}, uint64_t{0}, on_all_ranks, on_all_ranks, dice.bits()});
  if (dice.one_in(4)) exchange.dtype = COHORT_FLOAT32;
  if (dice.one_in(2)) exchange.dtype = dice.pick(builtin_types());
  if (dice.one_in(6)) exchange.opaque_size = 1 + dice.below(std::min(most_item_bytes, dice.one_in(2) ? 40 : SIZE_MAX));
  const size_t most = std::max<size_t>(1, most_item_bytes / exchange.item_bytes());
  exchange.count =
      dice.one_in(30) ? 0 : 1 + dice.below(std::min(most, dice.pick(std::array<size_t, 4>{1, 1, 9, most})));
  if (!exchange.goes_back) return exchange;

  if (dice.one_in(5)) {
    exchange.op = COHORT_REPLACE;
  } else if (exchange.opaque_size != 0 || dice.one_in(5)) {
    exchange.kind = dice.one_in(3) ? Operator::user_commuting : Operator::user_ordered;
  } else if (!is_float(exchange.dtype) || dice.one_in(2)) {
    do exchange.op = dice.pick(builtin_ops());
    while (exchange.op == COHORT_AVG || !applies(exchange.dtype, exchange.op));
  }
  return exchange;
}

ExchangeTrial::ExchangeTrial(const Exchange &exchange, const Pattern &pattern)
    : exchange_(exchange),
      pattern_(pattern),
      rank_(pattern.rank()),
      arithmetic_(call_like(exchange), 0, 2 * pattern.wiring().has_items.size(),
                  longest_array(exchange, pattern.wiring())) {
  Dice dice(exchange.seed + 1 + rank_);
  const size_t alignment =
      exchange.opaque_size != 0 ? 1 : size_of(exchange.dtype) / (exchange.dtype >= COHORT_COMPLEX_FLOAT32 ? 2 : 1);
  const auto skew = [&] { return dice.one_in(2) ? 0 : alignment * dice.below(8); };
  to_ = target_.emplace(contents(rank_, false), skew()).data();
  from_ = is_in_place(rank_) ? to_ : source_.emplace(contents(rank_, true), skew()).data();
  predict();

  const auto uses = [&](Wire::End Wire::*end) {
    return exchange.count != 0 &&
           std::ranges::any_of(pattern.wiring().wires, [&](const Wire &wire) { return (wire.*end).rank == rank_; });
  };
  if (dice.one_in(2)) return;
  if (!uses(exchange.goes_back ? &Wire::wants : &Wire::has)) from_ = nullptr;
  if (!uses(exchange.goes_back ? &Wire::has : &Wire::wants)) to_ = nullptr;
}

// What one of a rank's arrays holds before the exchange.
Bytes ExchangeTrial::contents(size_t rank, bool is_source) const {
  const Wiring &wiring = pattern_.wiring();
  const size_t has = wiring.has_items[rank];
  const size_t wants = wiring.wants_items[rank];
  const size_t items = is_in_place(rank) ? std::max(has, wants) : is_source == exchange_.goes_back ? wants : has;
  if (items * exchange_.count == 0) return {};
  const size_t array = 2 * rank + (is_source || is_in_place(rank) ? 0 : 1);
  const bool rounds = exchange_.folds() && exchange_.kind == Operator::builtin && is_float(exchange_.dtype) &&
                      (exchange_.op == COHORT_SUM || exchange_.op == COHORT_PROD);
  const size_t elements = std::min(tile_elements, items * exchange_.count + 1);
  return repeated(
      rounds ? float_tile(exchange_.dtype, exchange_.op, elements, exchange_.seed + array) : arithmetic_.input(array),
      items * exchange_.item_bytes(), fillings_ * exchange_.item_bytes() / exchange_.count);
}

void ExchangeTrial::predict() {
  const size_t size = exchange_.item_bytes();
  result_ = contents(rank_, false);
  if (size == 0) return;
  std::vector<Bytes> sources(pattern_.wiring().has_items.size());
  for (const Wire &wire : pattern_.wiring().wires) {
    const Wire::End from = exchange_.goes_back ? wire.wants : wire.has;
    const Wire::End to = exchange_.goes_back ? wire.has : wire.wants;
    if (to.rank != rank_ || (from == to && is_in_place(rank_))) continue;
    if (sources[from.rank].empty()) sources[from.rank] = contents(from.rank, true);
    const std::byte *item = &sources[from.rank][from.offset * size];
    std::byte *place = &result_[to.offset * size];
    if (exchange_.folds()) {
      std::memcpy(place, arithmetic_.combined({Bytes(place, place + size), Bytes(item, item + size)}).data(), size);
    } else {
      std::memcpy(place, item, size);
    }
  }
}

cohort_result_t ExchangeTrial::issue(cohort_request_t *request) const {
  const cohort_dtype_t dtype = arithmetic_.dtype();
  if (!exchange_.goes_back) return cohort_exchange(from_, to_, exchange_.count, dtype, pattern_, request);
  return cohort_exchange_back(from_, to_, exchange_.count, dtype, arithmetic_.op(), pattern_, request);
}

void ExchangeTrial::start(cohort_request_t *request) const {
  SUCCEEDS(issue(request));
  if (request != nullptr && *request == nullptr) abandon("an exchange returned no request");
}

void ExchangeTrial::refill() {
  ++fillings_;
  target_->write(contents(rank_, false));
  if (source_) source_->write(contents(rank_, true));
  predict();
}

void ExchangeTrial::expect_result() const {
  const std::string name = " (" + exchange_.describe() + "; " + pattern_.name() + ")";
  target_->expect_bytes("the result" + name, result_);
  if (source_) source_->expect_bytes("the source" + name, contents(rank_, true));
}

void ExchangeTrial::expect_untouched() const {
  target_->expect_bytes("the target of an exchange that failed", contents(rank_, false));
  if (source_) source_->expect_bytes("the source of an exchange that failed", contents(rank_, true));
}

void run(const Exchange &exchange, const Pattern &pattern) {
  const ExchangeTrial trial(exchange, pattern);
  trial.start(nullptr);
  trial.expect_result();
}

void run_each_way(const Pattern &pattern, size_t count) {
  for (const bool goes_back : {false, true}) {
    for (const uint64_t in_place : {uint64_t{0}, on_all_ranks})
      run({.goes_back = goes_back, .count = count, .in_place = in_place, .seed = count + in_place}, pattern);
  }
}

void exchange_patterns_of_every_size(cohort_group_t group) {
  const int ranks = cohort_size(group);
  const auto size = static_cast<size_t>(ranks);
  Dice dice(size);
  // Items of 8 bytes, in arrays of about 2 MiB, and then of 6 KiB and of an odd size.
  const std::array<std::pair<Blueprint, size_t>, 5> cases{
      {{transposition({500 * size, 513}, ranks), 1},
       {periodic_halo({2 * size, 150, 130}, 2, ranks), 1},
       {random_blueprint(Blueprint::from_ids, dice, ranks, 300 * size), 777},
       {random_blueprint(Blueprint::from_ranks, dice, ranks, 300 * size), 777},
       {periodic_halo({size}, 1, ranks), 300001}}};
  for (const auto &[blueprint, count] : cases) {
    const Pattern pattern(blueprint, group);
    for (const bool goes_back : {false, true}) {
      const Exchange exchange{.goes_back = goes_back, .count = count, .in_place = dice.bits(), .seed = dice.bits()};
      doing(pattern.name() + ": " + exchange.describe());
      ExchangeTrial trial(exchange, pattern);
      cohort_request_t request = nullptr;
      trial.start(cohort_rank(group) % 2 == 0 && goes_back ? &request : nullptr);
      SUCCEEDS(cohort_wait(&request));
      trial.expect_result();
      trial.refill();
      SUCCEEDS(cohort_batch_begin(group));
      trial.start(nullptr);
      end(group, goes_back ? as_plan : as_plan_with_request);
      trial.expect_result();
    }
  }
  doing("");
}

}  // namespace cohort::test
