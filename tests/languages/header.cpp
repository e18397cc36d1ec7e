// cohort.hpp, on two ranks or more. Compiled as C++17.
#include <array>
#include <cstdio>
#include <vector>

#include "cohort.hpp"
#include "expect.hpp"
#if __cplusplus >= 202002L
#include <span>
static_assert(std::is_convertible_v<std::span<double>, cohort::Output>);
#endif

static_assert(!std::is_copy_constructible_v<cohort::Group> && !std::is_copy_constructible_v<cohort::Request> &&
              !std::is_copy_constructible_v<cohort::Plan>);
static_assert(!std::is_convertible_v<std::vector<int>, cohort::Input> &&
              !std::is_convertible_v<std::array<int, 2>, cohort::Input> &&
              !std::is_convertible_v<const double, cohort::Input>);
static_assert(!std::is_convertible_v<const std::vector<int> &, cohort::Output>);
static_assert(cohort::dtype_of<unsigned short>() == COHORT_UINT16 && cohort::dtype_of<long long>() == COHORT_INT64);

namespace {

// Every rank sends to the next.
void test_probes(cohort::Group &group) {
  const int next = (group.rank() + 1) % group.size();
  const int previous = (group.rank() + group.size() - 1) % group.size();
  expect(!group.iprobe<int>(previous, 3), "a probe before the send");
  group.barrier();
  const std::vector<int> sent(static_cast<size_t>(group.rank()) + 2, 7);
  cohort::Request send;
  group.send(sent, next, 3, &send);
  const cohort_envelope_t envelope = group.probe<int>(COHORT_ANY_RANK, 3);
  expect(envelope.rank == previous && envelope.count == static_cast<size_t>(previous) + 2, "probe");
  expect(group.iprobe(COHORT_BYTE, previous, 3).value().count == envelope.count * sizeof(int), "iprobe");
  std::vector<int> got(envelope.count);
  group.recv(got, previous, 3);
  expect(got.back() == 7, "a probed message");
  expect(group.message_route(sent, group.rank()).transport == std::string("self"), "a message's route");
  refused("", [&] { group.probe<int>(group.size(), 3); });
}

void test_any_of_several(cohort::Group &group) {
  const int me = group.rank();
  const std::array<int, 2> two{1, 2};
  std::array<int, 2> got{};
  std::array<cohort::Request, 3> requests;
  expect(cohort::Request::wait_any(requests) == COHORT_NO_INDEX, "wait_any with none pending");
  expect(cohort::Request::test_any(requests) == COHORT_NO_INDEX, "test_any with none pending");
  group.recv(got[0], me, 4, nullptr, &requests[0]);
  group.recv(got[1], me, 5, nullptr, &requests[2]);
  expect(!cohort::Request::test_any(requests), "test_any with none finished");
  group.send(two[1], me, 5);
  expect(cohort::Request::wait_any(requests) == 2 && got[1] == 2, "wait_any");
  expect(requests[0].is_pending() && !requests[2].is_pending(), "what wait_any leaves");
  group.send(two, me, 4);
  cohort_result_t result = COHORT_SUCCESS;
  try {
    cohort::Request::wait_any(requests);
  } catch (const cohort::Error &error) {
    result = error.result();
  }
  expect(result == COHORT_ERR_TRUNCATED && !requests[0].is_pending(), "a failure in wait_any");
}

void test_communicator(cohort::Group &group) {
  MPI_Comm reversed = group.split(0, -group.rank()).to_mpi();
  int rank = -1;
  MPI_Comm_rank(reversed, &rank);
  MPI_Comm_free(&reversed);
  expect(rank == group.size() - 1 - group.rank(), "to_mpi");
}

void test(cohort::Group group) {
  const int ranks = group.size();
  const auto size = static_cast<size_t>(ranks);
  const int one = group.rank() + 1;
  int got = 0;
  std::vector<int> each(size);
  std::vector<int> back(size);
  const std::vector<size_t> ones(size, 1);
  group.allgather(one, each);
  group.alltoallv(each, {ones}, back, {ones});
  expect(each.back() == ranks && back.front() == one, "allgather and alltoallv");
  group.reduce_scatter(each, got, COHORT_SUM);
  expect(got == ranks * one, "reduce_scatter");
  group.gather(one, back, 1);
  group.scatter({back.data(), size}, got, 1);
  expect(got == one, "gather and scatter");
  {
    cohort::Request request;
    group.allreduce(one, got, COHORT_MAX, &request);
    const cohort::Request moved = std::move(request);
  }
  expect(got == ranks, "a destructor waits");

  std::array<double, 3> terms{1e100, 1, -1e100};
  double sum = 0;
  refused("don't fit", [&] { group.allreduce(each, got, COHORT_SUM); });
  refused("differ in type", [&] { group.allreduce(one, sum, COHORT_SUM); });
  refused("outside", [&] { group.allgatherv(one, got, {ones}); });
  refused("root", [&] { group.broadcast(got, ranks); });
  group.exact_sum(terms, sum);
  expect(sum == ranks, "exact_sum");

  group.batch_begin();
  group.allreduce(terms, terms, COHORT_SUM);
  cohort::Plan plan = group.batch_end_plan();
  plan.start();
  plan.start();
  expect(terms[1] == ranks * ranks, "a plan");

  cohort::Request receive;
  group.recv(got, one % ranks, 1, nullptr, &receive);
  expect(!receive.test() && receive.cancel() && !receive.is_pending(), "a cancelled receive");
  group.recv(got, group.rank(), 2, nullptr, &receive);
  group.send(one, group.rank(), 2);
  expect(!receive.cancel() && got == one, "a receive that has met its message");

  test_probes(group);
  test_any_of_several(group);
  test_communicator(group);

  cohort::Group doomed = group.split(0);
  refused("unwinding", [&] {
    cohort::Request never;
    doomed.recv(got, one % ranks, 0, nullptr, &never);
    group.barrier();
    throw cohort::Error(COHORT_ERR_ARGUMENT, "unwinding");
  });
}

}  // namespace

int main() try {
  cohort::check(cohort_init(nullptr));
  test(cohort::Group::from_mpi(MPI_COMM_WORLD));
  cohort::Group::world().barrier();
  return cohort_finalize();
} catch (const std::exception &error) {
  std::fprintf(stderr, "FAILED: %s\n", error.what());
  return 1;
}
