// Exact sums of device arrays, against those of the same terms on the host, which tests/parallel holds to an oracle.
#include <bit>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <cstring>
#include <limits>

#include "tests/gpu/gpu.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

template <class T>
constexpr cohort_dtype_t type_of = sizeof(T) == 4 ? COHORT_FLOAT32 : COHORT_FLOAT64;
template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T>
Bytes bytes_of(const std::vector<T> &values) {
  const auto *first = reinterpret_cast<const std::byte *>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

template <class T>
Bits<T> sum_of(const void *x, const void *y, size_t count) {
  Bits<T> sum = 0;
  SUCCEEDS(y == nullptr ? cohort_exact_sum(x, &sum, count, type_of<T>, world(), nullptr)
                        : cohort_exact_dot(x, y, &sum, count, type_of<T>, world(), nullptr));
  return sum;
}

// Rounding would hide a wrong low digit. So a finite sum is taken off again and again, until all have been on top.
template <class T>
void expect_same_digits(const void *x, const void *y, const void *host_x, const void *host_y, size_t count) {
  std::array<cohort_accumulator_t, 2> sums{};
  const auto add = [&](const void *left, const void *right, cohort_accumulator_t &sum) {
    SUCCEEDS(right == nullptr ? cohort_accumulator_add(left, count, type_of<T>, COHORT_MEMORY_ANY, &sum)
                              : cohort_accumulator_add_dot(left, right, count, type_of<T>, COHORT_MEMORY_ANY, &sum));
  };
  add(x, y, sums[0]);
  add(host_x, host_y, sums[1]);
  for (std::array<double, 2> tops{1, 1}; tops[0] != 0 && std::isfinite(tops[0]);) {
    for (size_t i = 0; i < 2; ++i) {
      SUCCEEDS(cohort_accumulator_round(&sums[i], &tops[i], COHORT_FLOAT64));
      const double opposite = -tops[i];
      SUCCEEDS(cohort_accumulator_add(&opposite, 1, COHORT_FLOAT64, COHORT_MEMORY_HOST, &sums[i]));
    }
    BOOST_TEST_REQUIRE(std::bit_cast<uint64_t>(tops[0]) == std::bit_cast<uint64_t>(tops[1]));
  }
}

// The sum of x, and the dot product with y.
template <class T>
void expect_hosts_bits(const std::vector<T> &x, const std::vector<T> &y, size_t skew = 0) {
  const Buffer on_gpu_x(bytes_of(x), skew);
  const Buffer on_gpu_y(bytes_of(y));
  BOOST_TEST_REQUIRE(sum_of<T>(on_gpu_x.data(), nullptr, x.size()) == sum_of<T>(x.data(), nullptr, x.size()));
  BOOST_TEST_REQUIRE(sum_of<T>(on_gpu_x.data(), on_gpu_y.data(), x.size()) == sum_of<T>(x.data(), y.data(), x.size()));
  expect_same_digits<T>(on_gpu_x.data(), nullptr, x.data(), nullptr, x.size());
  expect_same_digits<T>(on_gpu_x.data(), on_gpu_y.data(), x.data(), y.data(), x.size());
}

// Finite numbers with `width` exponents, from the field `lowest` on.
template <class T>
std::vector<T> random_numbers(Dice &dice, size_t count, size_t lowest, size_t width) {
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  std::vector<T> numbers(count);
  for (T &number : numbers) {
    const uint64_t bits = (lowest + dice.below(width)) << fraction_bits | dice.bits() >> (64 - fraction_bits);
    number = std::bit_cast<T>(static_cast<Bits<T>>(bits));
    if (dice.one_in(2)) number = -number;
  }
  return numbers;
}

// Mirrored exponents keep the products within a double's range, where expect_same_digits sees them.
template <class T>
void random_terms() {
  constexpr size_t fields = 2 * std::numeric_limits<T>::max_exponent - 1;
  Dice dice(number_from_environment("TEST_SEED", 1) + static_cast<uint64_t>(world_rank()));
  for (uint64_t round = 0; round < number_from_environment("TEST_ROUNDS", 40); ++round) {
    doing("round " + std::to_string(round));
    const size_t count = 1 + dice.below(round % 4 == 0 ? 20000 : 600);
    const size_t width = dice.pick(std::array<size_t, 5>{1, 30, 140, fields / 2, fields});
    const size_t room = fields - width;
    const size_t lowest = dice.pick(std::array{size_t{0}, room, dice.below(room + 1)});
    const std::vector<T> x = random_numbers<T>(dice, count, lowest, width);
    expect_hosts_bits(x, random_numbers<T>(dice, count, room - lowest, width));
  }
}

template <class T>
void special_values() {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 8> values{
      0.0, -0.0, -1, Limits::denorm_min(), Limits::max(), Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
  for (const T first : values) {
    for (const T second : values) {
      doing(std::to_string(first) + " and " + std::to_string(second));
      expect_hosts_bits<T>({first, -0.0}, {second, 1});
      expect_hosts_bits<T>({first, second}, {second, -first});
    }
  }
  // Products beyond the type's range at both ends, which decide the result.
  const T most = Limits::max();
  expect_hosts_bits<T>({most, 3, most}, {most, 1, -most});
  expect_hosts_bits<T>({Limits::denorm_min(), Limits::denorm_min()}, {0.5, Limits::denorm_min()});
}

size_t calls_during(const char *call, const std::function<void()> &operation) {
  const size_t before = simulated_calls(call);
  operation();
  return simulated_calls(call) - before;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gpu_exact)

BOOST_AUTO_TEST_CASE(random_terms_give_the_hosts_bits) {
  random_terms<float>();
  random_terms<double>();
}

BOOST_AUTO_TEST_CASE(special_values_give_the_hosts_bits) {
  special_values<float>();
  special_values<double>();
}

BOOST_AUTO_TEST_CASE(many_of_the_largest_significand_carry) {
  const std::vector<double> x(300001, -std::nextafter(2.0, 0.0));
  expect_hosts_bits(x, x);
}

// A GPU faults on a misaligned word, so these are staged.
BOOST_AUTO_TEST_CASE(a_misaligned_array_is_summed_too) { expect_hosts_bits<double>({1e16, 1, -1e16}, {1, 2, 1}, 4); }

BOOST_AUTO_TEST_SUITE_END()

// Only for the simulator, in a fresh process each.
BOOST_AUTO_TEST_SUITE(gpu_exact_costs)

BOOST_AUTO_TEST_CASE(only_the_digits_travel) {
  use_gpu(world_rank());
  const Buffer terms(bytes_of(std::vector(400000, 0.5)));
  const auto dot = [&] {
    BOOST_TEST(std::bit_cast<double>(sum_of<double>(terms.data(), terms.data(), 400000)) == 1e5 * world_size());
  };
  dot();
  BOOST_TEST(calls_during("cudaLaunchKernel", dot) == 3U);
  BOOST_TEST(calls_during("cudaMemcpyAsync", dot) == 1U);
  BOOST_TEST(calls_during("cudaMalloc", dot) == 0U);
}

BOOST_AUTO_TEST_CASE(without_kernels_the_terms_are_staged_with_one_warning) {
  use_gpu(world_rank());
  const Warnings warnings;
  const Variable fault("GPUSIM_FAULT", "no-kernels");
  expect_hosts_bits<double>({1e16, 1, -1e16}, {1, 2, 1});
  BOOST_TEST(warnings.count("exact sums") == 1);
}

// Rank 0's NCCL kernel waits for rank 1, which waits for rank 0's first sum. An allocation would wait for that kernel.
BOOST_AUTO_TEST_CASE(a_first_sum_does_not_wait_for_nccl) {
  use_gpu(world_rank());
  const Array terms({1, 2}, COHORT_FLOAT64);
  const Array values{1};
  CUDA(cudaDeviceSynchronize());
  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  SUCCEEDS(cohort_group_set_stream(group, stream));
  const auto reduce = [&] {
    SUCCEEDS(cohort_allreduce(values.data(), values.data(), 1, COHORT_INT32, COHORT_SUM, group, nullptr));
  };
  reduce();
  CUDA(cudaStreamSynchronize(stream));
  if (world_rank() == 0) reduce();
  BOOST_TEST(std::bit_cast<double>(sum_of<double>(terms.data(), nullptr, 2)) == 3.0 * world_size());
  if (world_rank() != 0) reduce();
  HOLDS(values, 1.0 * world_size() * world_size());
}

BOOST_AUTO_TEST_SUITE_END()
