// Exact sums of device arrays, against those of the same terms on the host, which tests/parallel holds to an oracle.
#include <bit>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <cstring>
#include <limits>

#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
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

// The same, with the result on the GPU. If the world has a stream, a queued sum is rounded there.
template <class T>
void expect_on_gpu(const void *x, const void *y, size_t count, Bits<T> wanted) {
  for (const int queues : {1, 0}) {
    const Buffer sum{Bytes(sizeof(T))};
    SUCCEEDS(cohort_group_queue_exact_sums(world(), queues));
    SUCCEEDS(y == nullptr ? cohort_exact_sum(x, sum.data(), count, type_of<T>, world(), nullptr)
                          : cohort_exact_dot(x, y, sum.data(), count, type_of<T>, world(), nullptr));
    sum.expect_bytes("the sum", bytes_of(std::vector{wanted}));
  }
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
  const Bits<T> sum = sum_of<T>(x.data(), nullptr, x.size());
  const Bits<T> dot = sum_of<T>(x.data(), y.data(), x.size());
  BOOST_TEST_REQUIRE(sum_of<T>(on_gpu_x.data(), nullptr, x.size()) == sum);
  BOOST_TEST_REQUIRE(sum_of<T>(on_gpu_x.data(), on_gpu_y.data(), x.size()) == dot);
  expect_on_gpu<T>(on_gpu_x.data(), nullptr, x.size(), sum);
  expect_on_gpu<T>(on_gpu_x.data(), on_gpu_y.data(), x.size(), dot);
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

// Of two doubles, over the first. On NCCL that is only ordered on the group's stream.
void queue_sum(const Array &terms, cohort_group_t group) {
  SUCCEEDS(cohort_group_queue_exact_sums(group, 1));
  SUCCEEDS(cohort_exact_sum(terms.data(), terms.data(), 2, COHORT_FLOAT64, group, nullptr));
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

// They need two ranks or more.
BOOST_FIXTURE_TEST_SUITE(exact_on_streams, GroupOnStream)

// Only the lowest digits are left, so every carry counts. The odd ranks have their result on the host.
BOOST_AUTO_TEST_CASE(ranks_that_round_in_different_places_get_the_same_bits) {
  constexpr double least = std::numeric_limits<double>::denorm_min();
  for (const auto &[queues, first_has_terms] : {std::pair{0, true}, {0, false}, {1, true}, {1, false}}) {
    SUCCEEDS(cohort_group_queue_exact_sums(group, queues));
    std::vector<double> terms;
    for (int rank = first_has_terms ? 0 : 1; rank < world_size(); ++rank) {
      for (const int owner : {rank, rank + 1 < world_size() ? rank + 1 : first_has_terms ? 0 : 1}) {
        Dice dice(static_cast<uint64_t>(owner));
        for (const double term : random_numbers<double>(dice, rank == world_rank() ? 3000 : 0, 0, 2047))
          terms.push_back(terms.size() < 3000 ? term : -term);
      }
      if (rank == world_rank()) terms.push_back(-least);
    }
    const Buffer on_gpu(bytes_of(terms));
    const Array sum({0}, COHORT_FLOAT64);
    double on_host = 0;
    const bool is_odd = world_rank() % 2 != 0;
    SUCCEEDS(cohort_exact_sum(on_gpu.data(), is_odd ? static_cast<void *>(&on_host) : sum.data(), terms.size(),
                              COHORT_FLOAT64, group, nullptr));
    const double wanted = -least * (first_has_terms ? size : size - 1);
    sum.expect_bytes("the sum", bytes_of(std::vector{is_odd ? 0 : wanted}));
    BOOST_TEST(on_host == (is_odd ? wanted : 0));
  }
}

BOOST_AUTO_TEST_CASE(by_default_a_sum_is_done_only_when_its_result_is_in_place) {
  const Array terms({1, 2}, COHORT_FLOAT64);
  double *sum = nullptr;
  CUDA(cudaMallocManaged(reinterpret_cast<void **>(&sum), sizeof *sum));
  SUCCEEDS(cohort_exact_sum(terms.data(), sum, 2, COHORT_FLOAT64, group, nullptr));
  BOOST_TEST(*sum == 3 * size);
  cohort_request_t request = nullptr;
  {
    const Hold hold(stream);
    SUCCEEDS(cohort_exact_dot(terms.data(), terms.data(), sum, 2, COHORT_FLOAT64, group, &request));
    int is_done = 0;
    SUCCEEDS(cohort_test(&request, &is_done));
    BOOST_TEST(is_done == 0);
    FAILS(cohort_group_queue_exact_sums(group, 1), COHORT_ERR_STATE, "pending");
  }
  SUCCEEDS(cohort_wait(&request));
  BOOST_TEST(*sum == 5 * size);
  SUCCEEDS(cohort_batch_begin(group));
  SUCCEEDS(cohort_exact_sum(terms.data(), sum, 1, COHORT_FLOAT64, group, nullptr));
  end(group, blocking);
  BOOST_TEST(*sum == size);
  CUDA(cudaFree(sum));
}

// One rank would wait in NCCL, and the others on the host.
BOOST_AUTO_TEST_CASE(ranks_must_agree_on_queueing) {
  FAILS(cohort_group_queue_exact_sums(group, world_rank()), COHORT_ERR_ARGUMENT, "0 on some ranks");
  const double term = 1;
  double sum = 0;
  SUCCEEDS(cohort_exact_sum(&term, &sum, 1, COHORT_FLOAT64, group, nullptr));
  BOOST_TEST(sum == size);
}

// The legacy default stream can't be used while a blocking stream is being captured.
BOOST_AUTO_TEST_CASE(without_a_stream_a_sum_of_host_arrays_leaves_the_default_one_alone) {
  SUCCEEDS(cohort_group_set_stream(group, nullptr));
  const auto sum_up = [&] {
    const double term = 1;
    double sum = 0;
    SUCCEEDS(cohort_exact_sum(&term, &sum, 1, COHORT_FLOAT64, group, nullptr));
    BOOST_TEST(sum == size);
  };
  cudaStream_t blocking_stream = nullptr;
  CUDA(cudaStreamCreate(&blocking_stream));
  { const Graph graph(blocking_stream, sum_up); }
  CUDA(cudaStreamDestroy(blocking_stream));
  const Hold hold(cudaStreamLegacy);
  sum_up();
}

BOOST_AUTO_TEST_CASE(a_queued_batch_follows_the_stream_without_waiting_for_it) {
  SUCCEEDS(cohort_group_queue_exact_sums(group, 1));
  const Array terms({1, 2}, COHORT_FLOAT64);
  const auto square = [&](cohort_request_t *request) {
    SUCCEEDS(cohort_batch_begin(group));
    SUCCEEDS(cohort_exact_dot(terms.data(), terms.data(), terms.data(), 2, COHORT_FLOAT64, group, nullptr));
    SUCCEEDS(cohort_batch_end(group, request));
  };
  square(nullptr);
  HOLDS(terms, 5 * size, 2);
  cohort_request_t request = nullptr;
  {
    const Hold hold(stream);
    square(route_is("nccl") ? nullptr : &request);
  }
  SUCCEEDS(cohort_wait(&request));
  HOLDS(terms, (25 * size * size + 4) * size, 2);
}

// Both sums need the group's scratch memory.
BOOST_AUTO_TEST_CASE(the_stream_may_change_between_two_sums) {
  const Array first({1, 2}, COHORT_FLOAT64);
  queue_sum(first, group);
  {
    const ProgramStream other;
    SUCCEEDS(cohort_group_set_stream(group, other));
    const Array second({10, 20}, COHORT_FLOAT64);
    queue_sum(second, group);
    HOLDS(second, 30 * size, 20);
    SUCCEEDS(cohort_group_set_stream(group, nullptr));
  }
  HOLDS(first, 3 * size, 2);
}

BOOST_AUTO_TEST_CASE(even_the_first_sum_can_be_captured_on_nccl) {
  const Array terms({1, 2}, COHORT_FLOAT32);
  const auto sum_into = [&](void *sum) {
    return cohort_exact_sum(terms.data(), sum, 2, COHORT_FLOAT32, group, nullptr);
  };
  float on_host = 0;
  const Graph graph(stream, [&] {
    FAILS(sum_into(&on_host), COHORT_ERR_UNSUPPORTED, "graph", "the host rounds");
    route_is("nccl") ? SUCCEEDS(sum_into(terms.data()))
                     : FAILS(sum_into(terms.data()), COHORT_ERR_UNSUPPORTED, "needs NCCL");
  });
  HOLDS(terms, 1, 2);
  if (!route_is("nccl")) return;
  graph.launch();
  SUCCEEDS(sum_into(terms.data()));
  graph.launch();
  HOLDS(terms, ((3 * size + 2) * size + 2) * size, 2);
}

BOOST_AUTO_TEST_CASE(sums_in_a_batch_or_a_plan_stay_on_the_stream_too) {
  SUCCEEDS(cohort_group_queue_exact_sums(group, 1));
  const Array terms({1, 2}, COHORT_FLOAT64);
  const Array results({0, 0}, COHORT_FLOAT64);
  const Array values{1};
  const auto record = [&] {
    SUCCEEDS(cohort_batch_begin(group));
    SUCCEEDS(cohort_exact_sum(terms.data(), results.at(0), 2, COHORT_FLOAT64, group, nullptr));
    SUCCEEDS(sum(values));
    SUCCEEDS(cohort_exact_dot(terms.data(), terms.data(), results.at(1), 2, COHORT_FLOAT64, group, nullptr));
  };
  record();
  const Plan plan(group);
  SUCCEEDS(cohort_plan_start(plan, nullptr));
  HOLDS(results, 3 * size, 5 * size);
  terms.write(encode(COHORT_FLOAT64, {2, 3}));
  const Graph graph(stream, [&] {
    if (!route_is("nccl")) return FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_UNSUPPORTED, "graph");
    SUCCEEDS(cohort_plan_start(plan, nullptr));
    record();
    end(group, blocking);
  });
  if (!route_is("nccl")) return;
  HOLDS(results, 3 * size, 5 * size);
  graph.launch();
  HOLDS(results, 5 * size, 13 * size);
  HOLDS(values, size * size * size);
}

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

BOOST_AUTO_TEST_CASE(on_a_stream_nothing_comes_to_the_host) {
  use_gpu(world_rank());
  const GroupOnStream on_nccl;
  const Array terms({1, 2}, COHORT_FLOAT64);
  const auto sum = [&] { queue_sum(terms, on_nccl.group); };
  sum();
  BOOST_TEST(calls_during("cudaLaunchKernel", sum) == 4U);
  BOOST_TEST(calls_during("ncclLaunch", sum) == 1U);
  for (const char *call :
       {"cudaEventQuery", "cudaEventCreateWithFlags", "cudaStreamSynchronize", "cudaMemcpyAsync", "cudaMalloc"})
    BOOST_TEST(calls_during(call, sum) == 0U, call);
}

// The sum waits for its stream. On a rank where it waits longer, the next call would overtake it in NCCL.
BOOST_AUTO_TEST_CASE(a_request_keeps_its_place_among_nccls_launches) {
  use_gpu(world_rank());
  const GroupOnStream first;
  const GroupOnStream second;
  SUCCEEDS(cohort_group_queue_exact_sums(first.group, 1));
  const Array values{1};
  SUCCEEDS(second.sum(values));
  SUCCEEDS(cohort_group_synchronize(second.group));
  const double term = 1;
  double sum = 0;
  std::array<cohort_request_t, 2> requests{};
  {
    const Hold hold(first.stream);
    SUCCEEDS(cohort_exact_sum(&term, &sum, 1, COHORT_FLOAT64, first.group, &requests[0]));
    BOOST_TEST(calls_during("ncclLaunch", [&] { SUCCEEDS(second.sum(values, &requests[1])); }) == 0U);
  }
  SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
  BOOST_TEST(sum == first.size);
  HOLDS(values, first.size * first.size);
}

// Rank 0's kernel of the other group waits for rank 1, which makes its sums first.
BOOST_AUTO_TEST_CASE(a_sum_that_is_not_queued_needs_no_place_among_them) {
  use_gpu(world_rank());
  const Array terms({1, 2}, COHORT_FLOAT64);
  const Array on_gpu({0}, COHORT_FLOAT64);
  const Array values{1};
  CUDA(cudaDeviceSynchronize());
  const GroupOnStream summing;
  const GroupOnStream other;
  SUCCEEDS(other.sum(values));
  SUCCEEDS(cohort_group_synchronize(other.group));
  const std::array<double, 2> on_host{1, 2};
  const void *const mixed = world_rank() == 0 ? static_cast<const void *>(on_host.data()) : terms.data();
  std::array<double, 2> sums{};
  if (world_rank() == 0) SUCCEEDS(other.sum(values));
  SUCCEEDS(cohort_exact_sum(on_host.data(), &sums[0], 2, COHORT_FLOAT64, summing.group, nullptr));
  SUCCEEDS(cohort_exact_sum(terms.data(), on_gpu.data(), 2, COHORT_FLOAT64, summing.group, nullptr));
  SUCCEEDS(cohort_batch_begin(summing.group));
  SUCCEEDS(cohort_exact_sum(mixed, &sums[1], 2, COHORT_FLOAT64, summing.group, nullptr));
  end(summing.group, blocking);
  if (world_rank() != 0) SUCCEEDS(other.sum(values));
  HOLDS(values, other.size * other.size);
  HOLDS(on_gpu, 3 * other.size);
  BOOST_TEST(sums == (std::array{3 * other.size, 3 * other.size}), boost::test_tools::per_element());
}

// A sum of over COHORT_EXACT_MOST_TERMS terms takes several launches, but would be too large here.
BOOST_AUTO_TEST_CASE(a_further_launch_adds_to_the_digits) {
  use_gpu(world_rank());
  const cohort_device_t &table = simulated_device_table();
  const Array terms({-0x1p80, -1, 0x1p80, 0}, COHORT_FLOAT64);
  const Buffer scratch{Bytes(COHORT_EXACT_SCRATCH_BYTES)};
  const cohort_exact_packed_t packed{reinterpret_cast<int64_t *>(scratch.data()), 0, COHORT_EXACT_WORDS - 4};
  for (const int first : {0, 2}) {
    const cohort_exact_terms_t piece{terms.at(static_cast<size_t>(first)), nullptr, 2, COHORT_FLOAT64, scratch.data()};
    SUCCEEDS(table.pack_exactly(&piece, &packed, first, nullptr));
  }
  SUCCEEDS(table.round_exactly(&packed, COHORT_FLOAT64, terms.at(3), nullptr));
  CUDA(cudaDeviceSynchronize());
  HOLDS(terms, -0x1p80, -1, 0x1p80, -1);
}

BOOST_AUTO_TEST_CASE(without_kernels_the_terms_are_staged_with_one_warning) {
  use_gpu(world_rank());
  const Warnings warnings;
  const Variable fault("GPUSIM_FAULT", "no-kernels");
  expect_hosts_bits<double>({1e16, 1, -1e16}, {1, 2, 1});
  const GroupOnStream on_stream;
  const Array terms({1, 2}, COHORT_FLOAT64);
  queue_sum(terms, on_stream.group);
  HOLDS(terms, 3 * on_stream.size, 2);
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
