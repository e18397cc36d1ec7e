// Exact sums and accumulators. Every rank makes all the data, and passes its own part.
#include <algorithm>
#include <bit>
#include <boost/test/unit_test.hpp>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "tests/parallel/dice.hpp"
#include "tests/parallel/exact_oracle.hpp"
#include "tests/parallel/job.hpp"

namespace {

using namespace cohort::test;

template <class T>
constexpr cohort_dtype_t type_of = sizeof(T) == 4 ? COHORT_FLOAT32 : COHORT_FLOAT64;
template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
template <class T>
using Limits = std::numeric_limits<T>;

constexpr cohort_memory_t host = COHORT_MEMORY_HOST;

template <class T>
void expect_bits(T actual, T wanted) {
  if (std::bit_cast<Bits<T>>(actual) == std::bit_cast<Bits<T>>(wanted)) return;
  BOOST_FAIL("the sum is " << std::hexfloat << actual << ", not " << wanted);
}

// While it lasts, arithmetic rounds in a random direction and flushes subnormals to zero, or does neither.
class RandomMode {
 public:
  explicit RandomMode(Dice &dice) {
    std::fegetenv(&before_);
    if (dice.one_in(2)) return;
    std::fesetround(dice.pick(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}));
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
    uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    asm volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
  }
  ~RandomMode() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_;
};

// A sum if y is empty.
template <class T>
struct Data {
  std::vector<T> x, y;
};

template <class Result, class T>
Result wanted_from(const Data<T> &data) {
  return oracle_sum<Result>(std::vector<double>(data.x.begin(), data.x.end()),
                            std::vector<double>(data.y.begin(), data.y.end()));
}

// This rank's part, between random cuts.
std::pair<size_t, size_t> part_of(size_t count, cohort_group_t group, Dice &dice) {
  std::vector<size_t> cuts{0, count};
  for (int rank = 1; rank < cohort_size(group); ++rank) cuts.push_back(dice.one_in(4) ? 0 : dice.below(count + 1));
  std::ranges::sort(cuts);
  const auto rank = static_cast<size_t>(cohort_rank(group));
  return {cuts[rank], cuts[rank + 1] - cuts[rank]};
}

template <class T>
void accumulate(const Data<T> &data, size_t first, size_t count, cohort_accumulator_t &sum) {
  const T *x = data.x.data() + first;
  SUCCEEDS(data.y.empty() ? cohort_accumulator_add(x, count, type_of<T>, host, &sum)
                          : cohort_accumulator_add_dot(x, data.y.data() + first, count, type_of<T>, host, &sum));
}

// By the collective, and by two accumulators that are merged.
template <class T>
void expect_sum(const Data<T> &data, T wanted, cohort_group_t group, Dice &dice) {
  const auto [first, count] = part_of(data.x.size(), group, dice);
  std::array<T, 2> sums{};
  {
    const RandomMode mode(dice);
    std::array<cohort_request_t, 2> requests{};
    const bool waits = dice.one_in(2);
    cohort_request_t *request = waits ? nullptr : &requests[0];
    const T *x = data.x.data() + first;
    SUCCEEDS(data.y.empty() ? cohort_exact_sum(x, &sums[0], count, type_of<T>, group, request)
                            : cohort_exact_dot(x, data.y.data() + first, &sums[0], count, type_of<T>, group, request));

    std::array<cohort_accumulator_t, 2> pieces{};
    const size_t cut = dice.below(count + 1);
    accumulate(data, first, cut, pieces[0]);
    accumulate(data, first + cut, count - cut, pieces[1]);
    SUCCEEDS(cohort_accumulator_merge(&pieces[1], &pieces[0]));
    SUCCEEDS(cohort_accumulator_allreduce(&pieces[0], &sums[1], 1, type_of<T>, group, waits ? nullptr : &requests[1]));
    pieces[0] = {};  // It has been read.
    SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
  }
  for (const T sum : sums) expect_bits(sum, wanted);
}

// Exponents lie in a random range, often at an end. Short fractions make ties, and pairs that cancel bare the rest.
template <class T>
Data<T> random_data(Dice &dice) {
  constexpr int fraction_bits = Limits<T>::digits - 1;
  constexpr size_t fields = 2 * Limits<T>::max_exponent - 1;
  const size_t count = dice.one_in(12) ? 1500 + dice.below(3000) : dice.below(dice.one_in(2) ? 6 : 80);
  const auto fill = [&](std::vector<T> &values) {
    const size_t width = dice.pick(std::array<size_t, 5>{1, 3, 30, 70, fields});
    const size_t room = fields - width;
    const size_t lowest = dice.pick(std::array{size_t{0}, room, room / 2, room / 4, dice.below(room + 1)});
    const size_t zeros = dice.one_in(2) ? 0 : fraction_bits - dice.below(3);
    const uint64_t signs = dice.one_in(3) ? 0 : 1;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t sign = (dice.bits() & signs) << (8 * sizeof(T) - 1);
      const uint64_t fraction = dice.bits() >> (64 - fraction_bits) >> zeros << zeros;
      values.push_back(
          std::bit_cast<T>(static_cast<Bits<T>>(sign | (lowest + dice.below(width)) << fraction_bits | fraction)));
    }
  };
  Data<T> data;
  fill(data.x);
  if (dice.one_in(2)) fill(data.y);
  if (dice.one_in(2)) {
    for (size_t i = dice.below(4); i < count; ++i) {
      data.x.push_back(-data.x[i]);
      if (!data.y.empty()) data.y.push_back(data.y[i]);
    }
  }
  return data;
}

template <class T>
void random_rounds() {
  const uint64_t first_seed = number_from_environment("TEST_SEED", 1) + 1'000'000 * static_cast<uint64_t>(world_size());
  for (uint64_t round = 0; round < number_from_environment("TEST_ROUNDS", 400); ++round) {
    doing("round " + std::to_string(round));
    Dice dice(first_seed + round);
    const Data<T> data = random_data<T>(dice);
    expect_sum(data, wanted_from<T>(data), world(), dice);

    using Other = std::conditional_t<sizeof(T) == 4, double, float>;
    cohort_accumulator_t all = COHORT_ACCUMULATOR_INIT;
    accumulate(data, 0, data.x.size(), all);
    Other other = 0;
    SUCCEEDS(cohort_accumulator_round(&all, &other, type_of<Other>));
    expect_bits(other, wanted_from<Other>(data));
  }
}

template <class T>
void edge_cases() {
  const T most = Limits<T>::max();
  const T least = Limits<T>::denorm_min();
  const T infinity = Limits<T>::infinity();
  const T nan = Limits<T>::quiet_NaN();
  const T ulp = Limits<T>::epsilon();
  const T half_step = (most - std::nextafter(most, T{0})) / 2;
  const std::pair<Data<T>, T> cases[] = {
      {{{1e16, 1, -1e16, 1}, {}}, 2},
      {{{1, ulp / 2}, {}}, 1},
      {{{1, ulp / 2, least}, {}}, 1 + ulp},
      {{{1 + ulp, ulp / 2}, {}}, 1 + 2 * ulp},
      {{{1 + ulp, ulp / 2, -least}, {}}, 1 + ulp},
      {{{most, most, -most, least, -most}, {}}, least},
      {{{most, half_step, -least}, {}}, most},
      {{{-most, -half_step}, {}}, -infinity},
      {{{Limits<T>::min(), -least}, {}}, Limits<T>::min() - least},
      {{{infinity, -most, -most}, {}}, infinity},
      {{{1, -infinity, -infinity}, {}}, -infinity},
      {{{infinity, 1, -infinity}, {}}, nan},
      {{{1, -nan, infinity}, {}}, nan},
      {{{Limits<T>::signaling_NaN()}, {}}, nan},
      {{{-0.0, -0.0}, {}}, -0.0},
      {{{-0.0, 0.0, -0.0}, {}}, 0.0},
      {{{-1, 1}, {}}, 0.0},
      {{{most, 3, most}, {most, 1, -most}}, 3},
      {{{1 + ulp, 1}, {1 - ulp, -1}}, -ulp * ulp},
      {{{least}, {0.5}}, 0.0},
      {{{least, least}, {0.5, least}}, least},
      {{{least}, {-least}}, -0.0},
      {{{0.0, -0.0}, {-1, most}}, -0.0},
      {{{most}, {-2}}, -infinity},
      {{{least, most}, {-infinity, most}}, -infinity},
      {{{1, 0}, {1, infinity}}, nan},
      {{{infinity, infinity}, {1, -1}}, nan},
      {{{1}, {nan}}, nan},
  };
  Dice dice(7);
  expect_sum<T>({}, 0.0, world(), dice);
  for (size_t i = 0; i < std::size(cases); ++i) {
    doing("case " + std::to_string(i));
    auto [data, wanted] = cases[i];
    for (int repeat = 0; repeat < 4; ++repeat) expect_sum(data, wanted, world(), dice);
    // Long arrays take another path. Terms of -0 change nothing.
    data.x.insert(data.x.end(), 4000, -0.0);
    data.x.insert(data.x.begin(), 4001, -0.0);
    if (!data.y.empty()) {
      data.y.insert(data.y.end(), 4000, 1);
      data.y.insert(data.y.begin(), 4001, 1);
    }
    expect_sum(data, wanted, world(), dice);
  }
}

// So many of the largest significand that every running total overflows its word, at each place within a digit.
template <class T>
void long_runs() {
  Dice dice(9);
  constexpr size_t count = 1 << 19;
  for (int exponent = -33; exponent < 0; exponent += 1 + 3 * (world_size() - 1)) {
    const T x = std::ldexp((exponent % 2 == 0 ? 1 : -1) * (2 - Limits<T>::epsilon()), exponent);
    const T y = 2 - Limits<T>::epsilon();
    expect_sum<T>({std::vector(count, x), {}}, x * count, world(), dice);
    expect_sum<T>({std::vector(count, x), std::vector(count, y)}, x * y * count, world(), dice);
    // Terms that cancel, but give every block the widest range.
    std::vector spread(count, x);
    for (size_t i = 0; i < count; i += 128) {
      const T sign = i % 256 == 0 ? 1 : -1;
      spread.insert(spread.end(), {x, x});
      spread[i] = sign * Limits<T>::max();
      spread[i + 1] = sign * Limits<T>::denorm_min();
    }
    expect_sum<T>({spread, {}}, x * count, world(), dice);
    expect_sum<T>({spread, std::vector(spread.size(), y)}, x * y * count, world(), dice);
  }
}

// Large terms cancel and bare one that lies `gap` binary places below them. Taking its rounded value away then bares
// its last bit, or a product's rounding error.
template <class T>
void every_gap() {
  Dice dice(11);
  const auto full = [&](int exponent) {
    return std::ldexp(
        static_cast<T>(dice.bits() >> (64 - Limits<T>::digits) | 1 | uint64_t{1} << (Limits<T>::digits - 1)),
        exponent + 1 - Limits<T>::digits);
  };
  for (int gap = 0; gap < 250; ++gap) {
    doing("a gap of " + std::to_string(gap));
    const int top = Limits<T>::max_exponent < 1000 || dice.one_in(2) ? 124 : static_cast<int>(dice.below(1600)) - 600;
    Data<T> data;
    for (const T large = full(top); data.x.size() < 510;) data.x.push_back(data.x.size() < 255 ? large : -large);
    const T small = full(top - gap);
    const T factor = full(0);
    data.x.insert(data.x.end(), {small, 0});
    expect_sum(data, small, world(), dice);
    data.y.assign(data.x.size(), factor);
    data.x.insert(data.x.end(), -small * factor);
    data.y.push_back(1);
    expect_sum(data, wanted_from<T>(data), world(), dice);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(exact, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(random_terms_agree_with_big_integers) {
  random_rounds<float>();
  random_rounds<double>();
}

BOOST_AUTO_TEST_CASE(ties_extremes_and_special_values) {
  edge_cases<float>();
  edge_cases<double>();
}

BOOST_AUTO_TEST_CASE(terms_at_every_distance_below_the_greatest) {
  every_gap<float>();
  every_gap<double>();
}

// Each rank's own sum is short. Together they are too, or just not. Ranks that block must then make the same
// allreduces as those with a request.
BOOST_AUTO_TEST_CASE(ranks_whose_sums_lie_ever_further_apart) {
  for (int gap = 150; gap < 300; gap += 5) {
    const Group group = first_ranks(world_size());
    for (const int each : {gap, 1, gap}) {
      Data<double> data;
      for (int rank = 0; rank < world_size(); ++rank) {
        const double large = std::ldexp(rank % 4 == 0 ? 1.0 / 3 : -1.0 / 3, gap);
        data.x.push_back(rank % 2 == 0 ? large : std::ldexp(-1.0 / 7, gap - each));
      }
      double sum = 0;
      cohort_request_t request = nullptr;
      const bool blocks = (gap + world_rank()) % 3 != 0;
      SUCCEEDS(cohort_exact_sum(&data.x[static_cast<size_t>(world_rank())], &sum, 1, COHORT_FLOAT64, group,
                                blocks ? nullptr : &request));
      SUCCEEDS(cohort_wait(&request));
      expect_bits(sum, wanted_from<double>(data));
    }
  }
}

// After a sum that was too long, the ranks return to short ones at the same call, however each makes it.
BOOST_AUTO_TEST_CASE(blocking_ranks_and_others_return_to_short_sums_together) {
  const Group group = first_ranks(world_size());
  for (int call = 0; call < 40; ++call) {
    const std::array<double, 3> terms{call % 19 == 0 ? 1e200 : 2, 1,
                                      call % 19 == 0 && world_rank() == 0 ? -1e200 * world_size() : 0};
    Data<double> data;
    for (int rank = 0; rank < world_size(); ++rank) data.x.insert(data.x.end(), {terms[0], 1});
    if (call % 19 == 0) data.x.push_back(-1e200 * world_size());
    double sum = 0;
    cohort_request_t request = nullptr;
    SUCCEEDS(cohort_exact_sum(terms.data(), &sum, terms.size(), COHORT_FLOAT64, group,
                              world_rank() % 2 == 0 ? nullptr : &request));
    SUCCEEDS(cohort_wait(&request));
    expect_bits(sum, wanted_from<double>(data));
  }
}

BOOST_AUTO_TEST_CASE(no_exception_flag_is_raised) {
  const std::vector<double> thirds(100, 1.0 / 3);
  const std::vector<double> huge(100, 1e300);
  cohort_accumulator_t sum = COHORT_ACCUMULATOR_INIT;
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_OVERFLOW);
  accumulate<double>({thirds, thirds}, 0, thirds.size(), sum);
  accumulate<double>({huge, huge}, 0, huge.size(), sum);
  fedisableexcept(FE_OVERFLOW);
  BOOST_TEST(std::fetestexcept(FE_ALL_EXCEPT) == 0);
}

BOOST_AUTO_TEST_CASE(long_runs_of_one_value) {
  long_runs<float>();
  long_runs<double>();
}

BOOST_AUTO_TEST_CASE(ill_conditioned_doubles_sum_to_one_on_any_number_of_ranks) {
  Dice dice(11);
  Data<double> data{{0.75, 0.25}, {}};
  while (data.x.size() < 100'000) {
    data.x.push_back(std::ldexp(static_cast<double>(dice.bits() >> 11), static_cast<int>(dice.below(53)) - 53));
    data.x.push_back(-data.x.back());
  }
  for (size_t i = data.x.size(); i > 1; --i) std::swap(data.x[i - 1], data.x[dice.below(i)]);
  double plain = 0;
  for (const double value : data.x) plain += value;
  BOOST_TEST(std::abs(plain - 1) > 0.1);
  for (int size = 1; size <= world_size(); ++size) {
    const Group group = first_ranks(size);
    Dice cuts(static_cast<uint64_t>(size));
    if (group != nullptr) expect_sum(data, 1.0, group, cuts);
  }
}

BOOST_AUTO_TEST_CASE(many_accumulators_are_reduced_at_once) {
  for (const size_t count : {0, 3, 300}) {
    std::vector<cohort_accumulator_t> accumulators(count);
    for (size_t i = 0; i < count; ++i) {
      const std::array values{1e300, static_cast<double>(i) - 1, -1e300};
      SUCCEEDS(cohort_accumulator_add(values.data(), 3, COHORT_FLOAT64, COHORT_MEMORY_ANY, &accumulators[i]));
    }
    std::vector<float> sums(count + 1, 7);
    SUCCEEDS(cohort_accumulator_allreduce(accumulators.data(), sums.data(), count, COHORT_FLOAT32, world(), nullptr));
    for (size_t i = 0; i < count; ++i)
      expect_bits(sums[i], (static_cast<float>(i) - 1) * static_cast<float>(world_size()));
    expect_bits(sums[count], 7.0F);
  }
}

// Merging an accumulator with itself doubles its terms, so the digits have to carry.
BOOST_AUTO_TEST_CASE(an_accumulator_holds_two_to_the_64_terms) {
  const std::array<double, 2> x{-Limits<double>::max(), 1.0 / 3};
  const std::array<double, 2> y{Limits<double>::max(), 1};
  cohort_accumulator_t both = COHORT_ACCUMULATOR_INIT;
  cohort_accumulator_t large = COHORT_ACCUMULATOR_INIT;
  SUCCEEDS(cohort_accumulator_add_dot(x.data(), y.data(), 2, COHORT_FLOAT64, host, &both));
  SUCCEEDS(cohort_accumulator_add_dot(y.data(), y.data(), 1, COHORT_FLOAT64, host, &large));
  for (int doubling = 0; doubling < 62; ++doubling) {
    for (cohort_accumulator_t *sum : {&both, &large}) SUCCEEDS(cohort_accumulator_merge(sum, sum));
  }
  double sum = 0;
  SUCCEEDS(cohort_accumulator_round(&both, &sum, COHORT_FLOAT64));
  expect_bits(sum, -Limits<double>::infinity());
  SUCCEEDS(cohort_accumulator_merge(&large, &both));
  SUCCEEDS(cohort_accumulator_round(&both, &sum, COHORT_FLOAT64));
  expect_bits(sum, std::ldexp(x[1], 62));
}

BOOST_AUTO_TEST_CASE(the_result_may_replace_a_term) {
  double value = 3;
  SUCCEEDS(cohort_exact_dot(&value, &value, &value, 1, COHORT_FLOAT64, world(), nullptr));
  expect_bits(value, 9.0 * world_size());
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused_and_nothing_is_written) {
  const double x = 1;
  double sum = 7;
  constexpr cohort_dtype_t f64 = COHORT_FLOAT64;
  constexpr cohort_result_t bad = COHORT_ERR_ARGUMENT;
  FAILS(cohort_exact_sum(&x, &sum, 1, COHORT_INT64, world(), nullptr), bad, "int64", "float32 or float64");
  FAILS(cohort_exact_sum(nullptr, &sum, 1, f64, world(), nullptr), bad, "values is NULL");
  FAILS(cohort_exact_sum(&x, nullptr, 0, f64, world(), nullptr), bad, "sum is NULL");
  FAILS(cohort_exact_sum(&x, &sum, SIZE_MAX, f64, world(), nullptr), bad, "overflows");
  FAILS(cohort_exact_sum(&x, &sum, 1, f64, nullptr, nullptr), COHORT_ERR_STATE, "group is NULL");
  FAILS(cohort_exact_dot(&x, nullptr, &sum, 1, f64, world(), nullptr), bad, "y is NULL");

  cohort_accumulator_t good = COHORT_ACCUMULATOR_INIT;
  cohort_accumulator_t junk;
  std::memset(&junk, 0x5a, sizeof junk);
  FAILS(cohort_accumulator_add(&x, 1, f64, host, nullptr), bad, "accumulator is NULL");
  FAILS(cohort_accumulator_add(&x, 1, f64, host, &junk), bad, "COHORT_ACCUMULATOR_INIT");
  FAILS(cohort_accumulator_add(&x, 1, f64, static_cast<cohort_memory_t>(3), &good), bad, "memory is 3");
  FAILS(cohort_accumulator_merge(&junk, &good), bad, "from");
  FAILS(cohort_accumulator_round(&good, &sum, COHORT_FLOAT16), bad, "float16");
  FAILS(cohort_accumulator_allreduce(&junk, &sum, 1, f64, world(), nullptr), bad, "COHORT_ACCUMULATOR_INIT");
  FAILS(cohort_accumulator_allreduce(&good, &good, 1, f64, world(), nullptr), bad, "overlap");
  expect_bits(sum, 7.0);
  BOOST_TEST(std::ranges::count(good.opaque, 0) == std::ssize(good.opaque));
  expect_usable(world());
}

BOOST_AUTO_TEST_CASE(a_mismatch_names_the_calls) {
  if (world_size() == 1) return;
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.check = route_of(world()).transport == std::string("shm") ? -1 : 1;
  const Group pair = group_of({0, 1}, &options);
  if (pair == nullptr) return;
  const double x = 1;
  double sum = 7;
  FAILS(cohort_rank(pair) == 0 ? cohort_exact_sum(&x, &sum, 1, COHORT_FLOAT64, pair, nullptr)
                               : cohort_exact_dot(&x, &x, &sum, 1, COHORT_FLOAT32, pair, nullptr),
        COHORT_ERR_MISMATCH, "rank 0 called exact_sum(float64)", "rank 1 called exact_dot(float32)");
  expect_bits(sum, 7.0);
}

BOOST_AUTO_TEST_SUITE_END()
