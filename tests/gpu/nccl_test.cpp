// When NCCL is set up and connects, and what is done about its floats. Each rank needs a GPU of its own.
#include <boost/test/unit_test.hpp>
#include <cstring>
#include <deque>
#include <limits>

#include "cohort_mpi.h"
#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"

using namespace cohort::test;

namespace {

size_t ranks() { return static_cast<size_t>(world_size()); }

Group split(cohort_group_t parent) {
  Group group;
  SUCCEEDS(cohort_group_split(parent, 0, 0, nullptr, group.out()));
  return group;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(on_nccl, GroupOnStream)

// Column by column: one rank has the first row's number, and all others have the second's.
BOOST_AUTO_TEST_CASE(extremes_of_floats_keep_nan_and_the_sign_of_zero) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double tiny = 0x1p-149;
  const std::initializer_list<double> one{nan, -nan, nan, -0.0, 0.0, -2, -inf, tiny, -tiny};
  const std::initializer_list<double> others{1, -inf, inf, 0.0, -0.0, -1, inf, 0.0, -0.0};
  const std::initializer_list<double> least{nan, nan, nan, -0.0, -0.0, -2, -inf, 0.0, -tiny};
  const std::initializer_list<double> greatest{nan, nan, nan, 0.0, 0.0, -1, inf, tiny, -0.0};
  for (const cohort_dtype_t dtype : {COHORT_FLOAT32, COHORT_FLOAT64}) {
    for (const bool in_a_batch : {false, true}) {
      const Array values(world_rank() == 1 ? one : others, dtype);
      const Array minimum(others, dtype);
      const Array maximum(others, dtype);
      const Array at_root(others, dtype);
      if (in_a_batch) SUCCEEDS(cohort_batch_begin(group));
      SUCCEEDS(cohort_allreduce(values.data(), minimum.data(), one.size(), dtype, COHORT_MIN, group, nullptr));
      SUCCEEDS(cohort_allreduce(values.data(), maximum.data(), one.size(), dtype, COHORT_MAX, group, nullptr));
      SUCCEEDS(cohort_reduce(values.data(), at_root.data(), one.size(), dtype, COHORT_MAX, 0, group, nullptr));
      if (in_a_batch) end(group, blocking);
      minimum.expect("the minimum", least);
      maximum.expect("the maximum", greatest);
      at_root.expect("the root's maximum", world_rank() == 0 ? greatest : others);
    }
  }
}

// A repeat goes straight onto the program's stream. Each reduce needs its group's scratch, and the GPU one order.
BOOST_AUTO_TEST_CASE(repeats_keep_their_order_across_streams_and_groups) {
  const Group second = group_for(COHORT_MEMORY_DEVICE);
  const ProgramStream other;
  Call call = plain_call(COHORT_REDUCE, 5, ranks());
  call.op = COHORT_MAX;
  std::deque<Trial> trials;
  for (; trials.size() < 12; ++call.seed) trials.emplace_back(call, trials.size() % 3 == 2 ? second : group);
  CUDA(cudaDeviceSynchronize());
  for (size_t i = 0; i < trials.size(); ++i) {
    SUCCEEDS(cohort_group_set_stream(i % 3 == 2 ? second : group, i % 2 == 0 ? stream : other));
    trials[i].start(nullptr);
  }
  CUDA(cudaStreamSynchronize(stream));
  for (const Trial &trial : trials) trial.expect_result();
  SUCCEEDS(cohort_group_set_stream(group, nullptr));
}

// The other ranks make each call only once rank 0's has returned. Each needs connections that the earlier ones don't.
BOOST_AUTO_TEST_CASE(a_request_does_not_wait_for_a_new_connection) {
  for (const cohort_collective_t collective : {COHORT_ALLREDUCE, COHORT_GATHER, COHORT_SCAN, COHORT_ALLTOALL}) {
    for (const size_t count : {size_t{1}, large_count}) {
      Trial trial(plain_call(collective, count, ranks()), group);
      cohort_request_t request = nullptr;
      if (world_rank() == 0) trial.start(&request);
      MPI_Barrier(MPI_COMM_WORLD);
      if (world_rank() != 0) trial.start(&request);
      SUCCEEDS(cohort_wait(&request));
      trial.expect_result();
    }
  }
}

// The last rank wants all its connections in one launch. The others work in place, and so meet one peer in each.
BOOST_AUTO_TEST_CASE(ranks_that_launch_in_different_steps_still_connect) {
  constexpr size_t block = size_t{16} << 20;
  Bytes blocks(ranks() * block);
  std::memset(blocks.data(), world_rank(), blocks.size());
  const Buffer sent(blocks);
  const Buffer spare(world_rank() == world_size() - 1 ? blocks : Bytes());
  const Buffer &received = world_rank() == world_size() - 1 ? spare : sent;
  SUCCEEDS(cohort_alltoall(sent.data(), received.data(), block, COHORT_UINT8, group, nullptr));
  for (size_t rank = 0; rank < ranks(); ++rank) std::memset(&blocks[rank * block], static_cast<int>(rank), block);
  received.expect_bytes("the blocks", blocks);
}

BOOST_AUTO_TEST_CASE(the_first_call_of_a_split_group_can_be_captured) {
  const auto first = [&](const auto &calls) {
    const Group part = split(group);
    SUCCEEDS(cohort_group_set_stream(part, stream));
    const Array values({1}, COHORT_FLOAT64);
    const Graph graph(stream, [&] { calls(values.data(), part); });
    HOLDS(values, 1);
    graph.launch();
    HOLDS(values, size);
  };
  const auto reduce = [](void *value, cohort_group_t part) {
    SUCCEEDS(cohort_allreduce(value, value, 1, COHORT_FLOAT64, COHORT_SUM, part, nullptr));
  };
  first(reduce);
  first([](void *value, cohort_group_t part) {
    SUCCEEDS(cohort_exact_sum(value, value, 1, COHORT_FLOAT64, part, nullptr));
  });
  first([&](void *value, cohort_group_t part) {
    SUCCEEDS(cohort_batch_begin(part));
    reduce(value, part);
    end(part, blocking);
  });
}

BOOST_AUTO_TEST_SUITE_END()
