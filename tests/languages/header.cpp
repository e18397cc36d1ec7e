// cohort.hpp, on two ranks or more. Compiled as C++17.
#include <array>
#include <cstdio>
#include <numeric>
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

template <class Body>
cohort_result_t result_of(Body body) try {
  body();
  return COHORT_SUCCESS;
} catch (const cohort::Error &error) {
  return error.result();
}

// Every rank sends to the next.
void test_probes(const cohort::Group &group) {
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

void test_any_of_several(const cohort::Group &group) {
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
  const cohort_result_t result = result_of([&] { cohort::Request::wait_any(requests); });
  expect(result == COHORT_ERR_TRUNCATED && !requests[0].is_pending(), "a failure in wait_any");
}

void test_communicator(const cohort::Group &group) {
  MPI_Comm reversed = group.split(0, -group.rank()).to_mpi();
  int rank = -1;
  MPI_Comm_rank(reversed, &rank);
  MPI_Comm_free(&reversed);
  expect(rank == group.size() - 1 - group.rank(), "to_mpi");
}

void test_waiting_for_all(const cohort::Group &group) {
  const std::array<int, 2> two{1, 2};
  std::array<int, 2> got{};
  std::vector<cohort::Request> requests(3);
  group.recv(got[0], group.rank(), 6, nullptr, &requests[0]);
  group.allreduce(two[1], got[1], COHORT_SUM, &requests[2]);
  group.send(two, group.rank(), 6);
  const cohort_result_t result = result_of([&] { cohort::Request::wait_all(requests); });
  expect(result == COHORT_ERR_TRUNCATED && !requests[0].is_pending(), "a failure in wait_all");
  expect(got[1] == 2 * group.size() && !requests[2].is_pending(), "wait_all goes on after a failure");
}

template <class Void, class... Arguments>
constexpr bool can_allreduce = false;
template <class... Arguments>
constexpr bool can_allreduce<decltype(cohort::Group().allreduce(std::declval<Arguments>()...)), Arguments...> = true;
static_assert(can_allreduce<void, int, int &, int> && can_allreduce<void, int &, int &, int, cohort::Request *> &&
              !can_allreduce<void, int, int &, int, cohort::Request *>);

void test_rvalues(const cohort::Group &group) {
  const int me = group.rank();
  const int ranks = group.size();
  std::vector<int> each(static_cast<size_t>(ranks));
  const std::vector<size_t> ones(each.size(), 1);
  int got = 0;
  group.allreduce(me + 1, got, COHORT_MAX);
  expect(got == ranks, "allreduce of an rvalue");
  group.reduce(2, got, COHORT_SUM, 0);
  expect(me != 0 || got == 2 * ranks, "reduce of an rvalue");
  group.scan(3, got, COHORT_SUM);
  expect(got == 3 * (me + 1), "scan of an rvalue");
  group.exscan(4, got, COHORT_SUM);
  expect(me == 0 || got == 4 * me, "exscan of an rvalue");
  group.gather(me + 5, each, 0);
  expect(me != 0 || each[1] == 6, "gather of an rvalue");
  group.allgather(me + 6, each);
  expect(each[1] == 7, "allgather of an rvalue");
  group.gatherv(me + 7, each, {ones}, 0);
  expect(me != 0 || each[1] == 8, "gatherv of an rvalue");
  group.allgatherv(me + 8, each, {ones});
  expect(each[1] == 9, "allgatherv of an rvalue");
  group.sendrecv(me + 10, (me + 1) % ranks, got, (me + ranks - 1) % ranks, 0);
  expect(got == (me + ranks - 1) % ranks + 10, "sendrecv of an rvalue");
  cohort::Request request;
  group.recv(got, me, 0, nullptr, &request);
  group.send(-1, me, 0);
  request.wait();
  double sum = 0;
  group.exact_sum(0.5, sum);
  expect(got == -1 && sum == 0.5 * ranks, "send and exact_sum of an rvalue");

  group.batch_begin();
  refused("cohort_allreduce: a temporary", [&] { group.allreduce(1, got, COHORT_SUM); });
  refused("a temporary", [&] { group.batch_end(); });
}

struct Particle {
  double weight;
  int home;
};

void keep_heavier(const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void * /*context*/) {
  const auto *others = static_cast<const Particle *>(left);
  auto *kept = static_cast<Particle *>(right);
  for (size_t i = 0; i < count; ++i) kept[i] = others[i].weight > kept[i].weight ? others[i] : kept[i];
}

void test_structs(const cohort::Group &group) {
  const int me = group.rank();
  std::vector<size_t> counts(static_cast<size_t>(group.size()));
  std::iota(counts.begin(), counts.end(), 1);
  const std::vector<Particle> own(static_cast<size_t>(me) + 1, {me == 1 ? 9.0 : 1.0, me});
  std::vector<Particle> all(std::accumulate(counts.begin(), counts.end(), size_t{0}));
  group.allgatherv(own, all, {counts});
  expect(all[0].home == 0 && all[2].home == 1 && all.back().home == group.size() - 1, "a v form counts structs");

  cohort::Request request;
  group.send(own, me, 1, &request);
  expect(group.probe<Particle>(me, 1).count == own.size(), "a probe counts structs");
  cohort_envelope_t envelope{};
  group.recv(all, me, 1, &envelope);
  expect(envelope.count == own.size() && all[0].home == me, "an envelope counts structs");

  cohort_op_t heavier = 0;
  cohort::check(cohort_op_create(keep_heavier, nullptr, 1, &heavier));
  group.allreduce({own.data(), 1}, {all.data(), 1}, heavier);
  cohort::check(cohort_op_destroy(&heavier));
  expect(all[0].home == 1, "an operator on structs");
  std::vector<std::array<double, 2>> alike(own.size());
  refused("differ in type", [&] { group.sendrecv(own, me, alike, me, 2); });
  refused("opaque", [&] { group.allreduce(all, all, COHORT_SUM); });
}

void test_accumulators(const cohort::Group &group) {
  const std::array<double, 2> terms{1e100, 3};
  std::array<cohort::Accumulator, 2> parts;
  parts[0].add(terms);
  parts[1].add(-1e100);
  parts[0].merge(parts[1]);
  expect(parts[0].round() == 3 && parts[0].round<float>() == 3, "add, merge and round");
  parts[1] = {};
  parts[1].add_dot(terms[1], terms[1]);
  std::array<double, 2> sums{};
  group.accumulator_allreduce(parts, sums);
  float sum = 0;
  group.accumulator_allreduce(parts[1], sum);
  expect(sums[0] == 3 * group.size() && sums[1] == 9 * group.size() && sum == sums[1], "accumulator_allreduce");
  refused("differ in size", [&] { parts[0].add_dot(terms, terms[0]); });
  refused("one sum for each", [&] { group.accumulator_allreduce(parts, sum); });
  refused("not Accumulators", [&] { group.accumulator_allreduce(terms, sums); });
}

void test_streams(const cohort::Group &group) {
  int stream = 0;
  group.set_stream(nullptr);
  group.queue_exact_sums();
  expect(result_of([] { cohort::Group().queue_exact_sums(); }) == COHORT_ERR_STATE, "queueing for no group");
  group.synchronize();
  expect(result_of([&] { group.set_stream(&stream); }) == COHORT_ERR_STATE, "a stream for a group that takes none");
  expect(result_of([] { cohort::Group().synchronize(); }) == COHORT_ERR_STATE, "synchronize of no group");
}

void test_refusing() {
  expect(cohort_refuse("mine", "a cause", nullptr, nullptr) == COHORT_ERR_ARGUMENT &&
             cohort_last_error() == std::string("mine: a cause"),
         "a refusal with no call");
  const auto on_no_group = [](void * /*context*/) { return cohort_barrier(nullptr, nullptr); };
  expect(cohort_refuse("mine", "a cause", on_no_group, nullptr) == COHORT_ERR_STATE, "a spoilt call's other error");
  refused("is NULL", [] { cohort::check(cohort_refuse(nullptr, nullptr, nullptr, nullptr)); });
  expect(cohort_batch_is_open(nullptr) == 0, "the batch of no group");
}

void test(const cohort::Group &group) {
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
  refused("NULL", [&] { group.allgatherv(one, each, {ones, {nullptr, size}}); });
  refused("NULL", [&] { group.allgatherv(one, each, {{nullptr, size}}); });
  refused("root", [&] { group.broadcast(got, ranks); });
  group.exact_sum(terms, sum);
  expect(sum == ranks, "exact_sum");

  group.batch_begin();
  group.allreduce(terms, terms, COHORT_SUM);
  const cohort::Plan plan = group.batch_end_plan();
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
  test_waiting_for_all(group);
  test_communicator(group);
  test_rvalues(group);
  test_structs(group);
  test_accumulators(group);
  test_streams(group);
  test_refusing();

  const cohort::Group doomed = group.split(0);
  refused("unwinding", [&] {
    cohort::Request never;
    doomed.recv(got, one % ranks, 0, nullptr, &never);
    group.barrier();
    throw cohort::Error(COHORT_ERR_ARGUMENT, "unwinding");
  });
}

}  // namespace

int main() try {
  {
    const cohort::Environment environment;
    test(cohort::Group::from_mpi(MPI_COMM_WORLD));
    cohort::Group::world().barrier();
  }
  expect(cohort_is_initialized() == 0, "the environment ends Cohort");
} catch (const std::exception &error) {
  std::fprintf(stderr, "FAILED: %s\n", error.what());
  return 1;
}
