// Data stays where it belongs: in its group, in its buffer, on its alignment. Needs two ranks or more.
#include <array>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <functional>
#include <numeric>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

// MPI may touch the buffer of a failed call until it ends.
const Buffer &lasting(const Bytes &contents) {
  static std::deque<Buffer> buffers;
  return buffers.emplace_back(contents);
}

enum class Breaker { nobody, sender, receiver };

// Rank 0 sends to the last rank, which has already destroyed the group.
void leave_stray_messages(Breaker breaker) {
  const int last = world_size() - 1;
  const Warnings hushed;
  Group group;
  SUCCEEDS(group_from_environment(group));
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == last) {
    if (breaker == Breaker::receiver) SUCCEEDS(cohort_group_abort(group));
    SUCCEEDS(cohort_group_destroy(group.out()));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() != 0) return;
  // Either result is right: the sender may have heard that the group is over.
  for (int i = 0; i < 3; ++i) cohort_send(lasting(message(0, 4)).data(), 4, COHORT_BYTE, last, 7, group, nullptr);
  if (breaker == Breaker::sender) cohort_group_abort(group);
}

// MPI hands out the lowest free context, so these would take those of a group that has just given them up.
void expect_clean_communicators() {
  const int last = world_size() - 1;
  std::array<MPI_Comm, 4> comms{};
  for (MPI_Comm &comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  for (MPI_Comm &comm : comms) {
    std::array<int, 64> values{222};
    if (world_rank() == 0) MPI_Send(values.data(), 1, MPI_INT, last, 9, comm);
    if (world_rank() == last) {
      MPI_Status status;
      values[0] = 0;
      MPI_Recv(values.data(), values.size(), MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
      BOOST_TEST(status.MPI_TAG == 9);
      BOOST_TEST(values[0] == 222);
    }
    MPI_Comm_free(&comm);
  }
}

// The last rank alone can take a context that the others still hold.
void expect_clean_own_communicators() {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() != world_size() - 1) return;
  std::array<MPI_Comm, 4> comms{};
  for (MPI_Comm &comm : comms) MPI_Comm_dup(MPI_COMM_SELF, &comm);
  for (MPI_Comm &comm : comms) {
    int found = 0;
    for (int polls = 0; polls < 100 && found == 0; ++polls)
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
    BOOST_TEST(found == 0);
    MPI_Comm_free(&comm);
  }
}

void expect_clean_groups() {
  const int last = world_size() - 1;
  std::array<Group, 2> groups;
  SUCCEEDS(cohort_group_split(world(), 0, 0, nullptr, groups[0].out()));
  SUCCEEDS(group_from_environment(groups[1]));
  for (const Group &group : groups) {
    const Array value{world_rank() == 0 ? 222.0 : 0.0};
    cohort_envelope_t envelope{};
    if (world_rank() == 0) SUCCEEDS(cohort_send(value.data(), 1, COHORT_INT32, last, 9, group, nullptr));
    if (world_rank() == last) {
      SUCCEEDS(cohort_recv(value.data(), 1, COHORT_INT32, COHORT_ANY_RANK, COHORT_ANY_TAG, &envelope, group, nullptr));
      expect_envelope(envelope, {0, 9, 1});
      HOLDS(value, 222);
    }
    expect_usable(group);
  }
}

void expect_no_strays(Breaker breaker) {
  for (int round = 0; round < 3; ++round) {
    leave_stray_messages(breaker);
    expect_clean_groups();
    leave_stray_messages(breaker);
    expect_clean_communicators();
    leave_stray_messages(breaker);
    expect_clean_own_communicators();
  }
}

// Rank 0 gives the last rank `given` bytes, where that expects `expected`. All other blocks are empty in a v form.
struct Overrun {
  static constexpr size_t expected = 100;
  const int rank = world_rank();
  const int victim = world_size() - 1;
  const size_t ranks = static_cast<size_t>(world_size());

  std::vector<size_t> only(int index, size_t count) const {
    std::vector<size_t> counts(ranks);
    counts[static_cast<size_t>(index)] = count;
    return counts;
  }

  using Call = std::function<cohort_result_t(const void *send, void *recv, size_t given, cohort_group_t)>;

  void expect_contained(size_t recv_bytes, const Call &call) const {
    // So that the ranks' different counts don't lead them to different algorithms.
    const Variable algorithms("COHORT_ALGORITHM", "gather:direct,broadcast:binomial");
    for (const size_t given : {expected + 1, size_t{5000}, size_t{100000}}) {
      doing(std::to_string(given) + " bytes");
      const Warnings hushed;
      Group group;
      SUCCEEDS(group_from_environment(group));
      const Buffer &send = lasting(Bytes(given, std::byte{1}));
      const Buffer &recv = lasting(Bytes(ranks * given));
      const cohort_result_t result = call(send.data(), recv.data(), given, group);
      if (rank == victim) {
        BOOST_TEST(result != COHORT_SUCCESS);
        cohort_group_abort(group);
      }
      MPI_Barrier(MPI_COMM_WORLD);
      const Bytes after = recv.read();
      if (rank == victim)
        BOOST_TEST((Bytes(&after[recv_bytes], after.data() + after.size()) == Bytes(after.size() - recv_bytes)));
    }
  }
};

template <size_t alignment>
struct alignas(alignment) Lanes {
  std::array<int32_t, alignment / sizeof(int32_t)> values;
};

struct Tally {
  int64_t calls = 0;
  int64_t misaligned = 0;
};

void add_lanes(const void *left, void *right, size_t count, cohort_dtype_t dtype, void *context) {
  const size_t size = cohort_dtype_size(dtype);
  Tally &tally = *static_cast<Tally *>(context);
  ++tally.calls;
  if ((reinterpret_cast<uintptr_t>(left) | reinterpret_cast<uintptr_t>(right)) % size != 0) ++tally.misaligned;
  for (size_t i = 0; i < count * size / sizeof(int32_t); ++i)
    static_cast<int32_t *>(right)[i] += static_cast<const int32_t *>(left)[i];
}

// Small calls of other types lie before and between the aligned ones.
template <size_t alignment>
void reduce_aligned(cohort_group_t group, Ending ending, size_t count) {
  Tally tally;
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;
  SUCCEEDS(cohort_dtype_create_opaque(alignment, &dtype));
  SUCCEEDS(cohort_op_create(add_lanes, &tally, 1, &op));
  Lanes<alignment> ones{};
  ones.values.fill(1);
  const std::vector in(count, ones);
  std::array out{in, in};
  std::array<double, 2> steps{1, 1};
  int8_t flag = 1;
  SUCCEEDS(cohort_batch_begin(group));
  SUCCEEDS(cohort_allreduce(&steps[0], &steps[0], 1, COHORT_FLOAT64, COHORT_MIN, group, nullptr));
  SUCCEEDS(cohort_allreduce(in.data(), out[0].data(), count, dtype, op, group, nullptr));
  SUCCEEDS(cohort_allreduce(&flag, &flag, 1, COHORT_INT8, COHORT_MAX, group, nullptr));
  SUCCEEDS(cohort_allreduce(&steps[1], &steps[1], 1, COHORT_FLOAT64, COHORT_SUM, group, nullptr));
  SUCCEEDS(cohort_allreduce(out[1].data(), out[1].data(), count, dtype, op, group, nullptr));
  end(group, ending);
  BOOST_TEST(tally.misaligned == 0, tally.misaligned << " calls on " << count << " elements of " << alignment);
  const std::vector<int64_t> calls = from_each(group, tally.calls);
  BOOST_TEST(std::accumulate(calls.begin(), calls.end(), int64_t{0}) > 0);
  for (const auto &sums : out) BOOST_TEST(sums.back().values.back() == cohort_size(group));
  SUCCEEDS(cohort_op_destroy(&op));
  SUCCEEDS(cohort_dtype_destroy(&dtype));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(strays)

BOOST_AUTO_TEST_CASE(of_a_destroyed_group) { expect_no_strays(Breaker::nobody); }
BOOST_AUTO_TEST_CASE(of_a_group_that_the_sender_broke) { expect_no_strays(Breaker::sender); }
BOOST_AUTO_TEST_CASE(of_a_group_that_the_receiver_broke) { expect_no_strays(Breaker::receiver); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(overruns, Overrun)

BOOST_AUTO_TEST_CASE(gatherv) {
  expect_contained(expected, [&](const void *send, void *recv, size_t given, cohort_group_t group) {
    return cohort_gatherv(send, rank == 0 ? given : 0, recv, only(0, expected).data(), nullptr, COHORT_BYTE, victim,
                          group, nullptr);
  });
}

BOOST_AUTO_TEST_CASE(scatterv) {
  expect_contained(expected, [&](const void *send, void *recv, size_t given, cohort_group_t group) {
    return cohort_scatterv(send, only(victim, given).data(), nullptr, recv, rank == victim ? expected : 0, COHORT_BYTE,
                           0, group, nullptr);
  });
}

BOOST_AUTO_TEST_CASE(alltoallv) {
  expect_contained(expected, [&](const void *send, void *recv, size_t given, cohort_group_t group) {
    return cohort_alltoallv(send, only(victim, rank == 0 ? given : 0).data(), nullptr, recv,
                            only(0, rank == victim ? expected : 0).data(), nullptr, COHORT_BYTE, group, nullptr);
  });
}

BOOST_AUTO_TEST_CASE(gather) {
  expect_contained(ranks * expected, [&](const void *send, void *recv, size_t given, cohort_group_t group) {
    return cohort_gather(send, recv, rank == 0 ? given : expected, COHORT_BYTE, victim, group, nullptr);
  });
}

BOOST_AUTO_TEST_CASE(broadcast) {
  expect_contained(expected, [&](const void *send, void *recv, size_t given, cohort_group_t group) {
    return cohort_broadcast(send, recv, rank == victim ? expected : given, COHORT_BYTE, 0, group, nullptr);
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(an_operator_gets_aligned_elements_in_a_batch) {
  for (const Ending ending : endings) {
    for (const size_t count : {1, 3, 500}) {
      reduce_aligned<32>(world(), ending, count);
      reduce_aligned<64>(world(), ending, count);
    }
  }
}
