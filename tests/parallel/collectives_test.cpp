// Collectives against the oracle, at any number of ranks, and the examples of how numbers are reduced.
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>

#include "tests/parallel/trial.hpp"

using namespace cohort::test;

BOOST_AUTO_TEST_SUITE(collectives)

BOOST_AUTO_TEST_CASE(random_calls) {
  const char *transport = std::getenv("TEST_TRANSPORT");
  const uint64_t seed = number_from_environment("TEST_SEED", 1000000 * static_cast<uint64_t>(world_size()));
  // A round's cost grows with the ranks.
  const uint64_t rounds = 1600 / std::max<uint64_t>(world_size(), 4);
  run_random_rounds(world(), seed, number_from_environment("TEST_ROUNDS", rounds), size_t{4} << 20,
                    transport == nullptr ? "" : transport);
}

BOOST_AUTO_TEST_CASE(every_collective_from_nothing_to_megabytes) {
  const auto ranks = static_cast<size_t>(world_size());
  for (const Shape &shape : all_shapes()) {
    const size_t large = (size_t{1} << 18) / (shape.send.blocked || shape.recv.blocked ? ranks : 1) + 1;
    for (const size_t count : {size_t{0}, size_t{1}, size_t{100}, large}) {
      Call call = plain_call(shape.collective, count, ranks);
      run(call, world());
      call.in_place.assign(ranks, true);
      call.root = world_size() - 1;
      run(call, world());
    }
  }
}

BOOST_AUTO_TEST_CASE(every_type_with_every_operator) {
  for (const cohort_dtype_t dtype : builtin_types()) {
    for (const cohort_op_t op : builtin_ops()) {
      for (const size_t count : {1, 131, 9001}) {
        Call call = plain_call(COHORT_ALLREDUCE, count, 0);
        call.dtype = dtype;
        call.op = op;
        if (applies(dtype, op)) run(call, world());
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

// Such results are written by another kind of copy, which treats the ends of its lines apart. For 3 ranks.
BOOST_AUTO_TEST_CASE(results_beyond_the_caches) {
  for (const auto &[collective, count] : {std::pair{COHORT_BROADCAST, 2100001}, std::pair{COHORT_ALLREDUCE, 2100001},
                                          std::pair{COHORT_SCAN, 2100001}, std::pair{COHORT_ALLTOALL, 700001}}) {
    run(plain_call(collective, count, world_size()), world());
  }
}

namespace {

constexpr double nan_value = std::numeric_limits<double>::quiet_NaN();

// Each takes another path through a transport.
constexpr std::array<size_t, 3> example_counts{1, 1000, 70001};

struct Example {
  cohort_dtype_t dtype;
  cohort_op_t op;
  std::vector<std::vector<double>> inputs;  // one element for each rank
  std::vector<double> result;
};

void expect_allreduce(cohort_group_t group, cohort_dtype_t dtype, cohort_op_t op, const Bytes &mine,
                      const Bytes &result) {
  for (const size_t count : example_counts) {
    const Buffer values(repeated(mine, count * mine.size()));
    SUCCEEDS(cohort_allreduce(values.data(), values.data(), count, dtype, op, group, nullptr));
    values.expect_bytes(std::string(cohort_op_name(op)) + " of " + cohort_dtype_name(dtype),
                        repeated(result, count * result.size()));
  }
}

template <class T>
Bytes bytes_of(const T &value) {
  const auto *first = reinterpret_cast<const std::byte *>(&value);
  return {first, first + sizeof value};
}

using Matrix = std::array<int32_t, 4>;

void multiply(const void *left, void *right, size_t count, cohort_dtype_t, void *) {
  for (size_t i = 0; i < count; ++i) {
    const Matrix &a = static_cast<const Matrix *>(left)[i];
    Matrix &b = static_cast<Matrix *>(right)[i];
    b = {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]};
  }
}

// FNV-1a.
int64_t digest(const Bytes &bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  return static_cast<int64_t>(hash);
}

}  // namespace

// Needs five ranks.
BOOST_AUTO_TEST_SUITE(numbers)

BOOST_AUTO_TEST_CASE(examples) {
  const std::vector<Example> examples{
      {COHORT_INT8, COHORT_SUM, {{100}, {100}}, {-56}},
      {COHORT_INT16, COHORT_SUM, {{30000}, {30000}}, {-5536}},
      {COHORT_UINT8, COHORT_PROD, {{20}, {20}}, {144}},
      {COHORT_INT32, COHORT_AVG, {{1}, {2}}, {1}},
      {COHORT_INT32, COHORT_AVG, {{-1}, {-2}}, {-1}},
      {COHORT_INT8, COHORT_AVG, {{100}, {100}}, {-28}},
      {COHORT_FLOAT16, COHORT_AVG, {{60000}, {60000}}, {60000}},
      {COHORT_FLOAT32, COHORT_AVG, {{3e38}, {3e38}}, {3e38}},
      {COHORT_FLOAT64, COHORT_AVG, {{1.7e308}, {1.7e308}}, {1.7e308}},
      {COHORT_FLOAT64, COHORT_MAX, {{1}, {nan_value}, {3}}, {nan_value}},
      {COHORT_FLOAT64, COHORT_MIN, {{0.0}, {-0.0}, {0.0}}, {-0.0}},
      {COHORT_FLOAT32, COHORT_MAX, {{-0.0}, {0.0}, {-0.0}}, {0.0}},
      {COHORT_FLOAT64_INDEX, COHORT_MINLOC, {{1, 0}, {nan_value, 1}, {3, 2}}, {nan_value, 1}},
      {COHORT_FLOAT64_INDEX, COHORT_MAXLOC, {{3, 9}, {3, 4}, {3, 7}}, {3, 4}},
      {COHORT_INT64_INDEX, COHORT_MINLOC, {{2, 0}, {1, 8}, {1, 5}}, {1, 5}},
      {COHORT_BFLOAT16, COHORT_SUM, {{256}, {1}, {1}, {1}, {1}}, {260}},
      {COHORT_BOOL, COHORT_SUM, {{1}, {1}}, {1}},
      {COHORT_BOOL, COHORT_MAX, {{0}, {1}}, {1}},
      {COHORT_BOOL, COHORT_PROD, {{1}, {0}}, {0}},
      {COHORT_BOOL, COHORT_MIN, {{1}, {1}}, {1}},
      {COHORT_INT32, COHORT_BAND, {{12}, {10}}, {8}},
      {COHORT_BYTE, COHORT_BOR, {{12}, {10}}, {14}},
      {COHORT_UINT16, COHORT_BXOR, {{12}, {10}}, {6}},
      {COHORT_INT32, COHORT_LAND, {{4}, {2}}, {1}},
      {COHORT_COMPLEX_FLOAT64, COHORT_SUM, {{1, 2}, {3, 4}}, {4, 6}},
      {COHORT_COMPLEX_FLOAT32, COHORT_PROD, {{1, 2}, {3, 4}}, {-5, 10}},
      {COHORT_COMPLEX_FLOAT32, COHORT_AVG, {{1, 2}, {3, 4}}, {2, 3}},
  };
  for (const int size : {2, 3, 5}) {
    const Group group = first_ranks(size);
    for (const auto &[dtype, op, inputs, result] : examples) {
      if (group == nullptr || std::ssize(inputs) != size || (nccl_serves && dtype == COHORT_BFLOAT16)) continue;
      expect_allreduce(group, dtype, op, encode(dtype, inputs[world_rank()]), encode(dtype, result));
    }
  }
}

BOOST_AUTO_TEST_CASE(unsigned_maximum_above_the_sign_bit) {
  const uint64_t large = (uint64_t{1} << 63) + 5;
  expect_allreduce(world(), COHORT_UINT64, COHORT_MAX, bytes_of(world_rank() == 0 ? large : 7), bytes_of(large));
}

BOOST_AUTO_TEST_CASE(nan_wins_from_each_rank_in_body_and_tail) {
  for (const cohort_dtype_t dtype :
       {COHORT_FLOAT8_E4M3, COHORT_FLOAT8_E5M2, COHORT_FLOAT16, COHORT_BFLOAT16, COHORT_FLOAT32, COHORT_FLOAT64}) {
    for (const size_t count : {3, 259, 9001}) {
      std::vector<double> values(count, 1);
      const Bytes ones = encode(dtype, values);
      values.front() = values[count / 2] = values.back() = nan_value;
      const Bytes with_nans = encode(dtype, values);
      for (int turn = 0; turn < 2 * world_size(); ++turn) {
        const Buffer buffer(turn / 2 == world_rank() ? with_nans : ones);
        const cohort_op_t op = turn % 2 == 0 ? COHORT_MIN : COHORT_MAX;
        SUCCEEDS(cohort_allreduce(buffer.data(), buffer.data(), count, dtype, op, world(), nullptr));
        buffer.expect_bytes(cohort_dtype_name(dtype), with_nans);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(examples_on_two_ranks) {
  const Group pair = first_ranks(2);
  if (pair == nullptr) return;
  const bool first = world_rank() == 0;

  const float half = 0.5;
  cohort_op_t op = 0;
  SUCCEEDS(cohort_op_create_premul_sum(&half, COHORT_FLOAT32, &op));
  expect_allreduce(pair, COHORT_FLOAT32, op, bytes_of(first ? 2.0F : 4.0F), bytes_of(3.0F));
  SUCCEEDS(cohort_op_destroy(&op));

  const Array value{first ? 5.0 : 7.0};
  const Array below{-1};
  SUCCEEDS(cohort_exscan(value.data(), below.data(), 1, COHORT_INT32, COHORT_AVG, pair, nullptr));
  HOLDS(below, first ? -1.0 : 5.0);
  SUCCEEDS(cohort_exscan(value.data(), below.data(), 1, COHORT_INT32, COHORT_SUM, pair, nullptr));
  HOLDS(below, first ? 0.0 : 5.0);
  SUCCEEDS(cohort_exscan(value.data(), first ? nullptr : below.data(), 1, COHORT_INT32, COHORT_MAX, pair, nullptr));
  HOLDS(below, first ? 0.0 : 5.0);
  SUCCEEDS(cohort_scan(value.data(), below.data(), 1, COHORT_INT32, COHORT_AVG, pair, nullptr));
  HOLDS(below, first ? 5.0 : 6.0);

  const std::array<size_t, 2> sent{first ? 1U : 3U, first ? 2U : 1U};
  const std::array<size_t, 2> received{first ? 1U : 2U, first ? 3U : 1U};
  const Array send = first ? Array{0, 1, 2} : Array{10, 11, 12, 13};
  const Array recv{-1, -1, -1, -1};
  SUCCEEDS(cohort_alltoallv(send.data(), sent.data(), nullptr, recv.data(), received.data(), nullptr, COHORT_INT32,
                            pair, nullptr));
  first ? HOLDS(recv, 0, 10, 11, 12) : HOLDS(recv, 1, 2, 13, -1);
}

BOOST_AUTO_TEST_CASE(matrices_multiply_in_rank_order) {
  const Group group = group_of({2, 0, 1});
  if (group == nullptr) return;
  const std::array<Matrix, 3> factors{{{1, 2, 3, 4}, {0, 1, 1, 0}, {2, 0, 1, 1}}};
  cohort_dtype_t matrix = 0;
  cohort_op_t product = 0;
  SUCCEEDS(cohort_dtype_create_opaque(sizeof(Matrix), &matrix));
  SUCCEEDS(cohort_op_create(multiply, nullptr, 0, &product));
  expect_allreduce(group, matrix, product, bytes_of(factors[cohort_rank(group)]), bytes_of(Matrix{5, 1, 11, 3}));
  SUCCEEDS(cohort_op_destroy(&product));
  SUCCEEDS(cohort_dtype_destroy(&matrix));
}

// These sums round, so their bits depend on the order of the additions. The driver compares the digests of two runs.
BOOST_AUTO_TEST_CASE(same_bits_on_every_rank_and_every_time) {
  Dice dice(static_cast<uint64_t>(world_rank()));
  Dice timing(static_cast<uint64_t>(getpid()));
  for (const cohort_dtype_t dtype : {COHORT_FLOAT32, COHORT_FLOAT64}) {
    for (const size_t count : {1, 5, 100, 3001, 100003}) {
      std::vector<double> values(count);
      for (double &value : values) {
        const auto fraction = static_cast<double>(static_cast<int64_t>(dice.bits()));
        value = std::ldexp(fraction, -static_cast<int>(dice.below(12)));
      }
      std::vector<int64_t> digests;
      for (int repeat = 0; repeat < 3; ++repeat) {
        const Buffer send(encode(dtype, values), size_of(dtype) * timing.below(8));
        const Buffer other(Bytes(count * size_of(dtype)), size_of(dtype) * timing.below(8));
        const Buffer &recv = timing.one_in(2) ? send : other;
        usleep(static_cast<useconds_t>(timing.below(300)));
        SUCCEEDS(cohort_allreduce(send.data(), recv.data(), count, dtype, COHORT_SUM, world(), nullptr));
        for (const int64_t each : from_each(world(), digest(recv.read()))) digests.push_back(each);
      }
      BOOST_TEST(digests == std::vector<int64_t>(digests.size(), digests[0]));
      // Not to standard output, where the launcher mixes the ranks' lines.
      const char *const file = std::getenv("TEST_DIGESTS");
      if (file != nullptr && world_rank() == 0) std::ofstream(file, std::ios::app) << digests[0] << '\n';
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
