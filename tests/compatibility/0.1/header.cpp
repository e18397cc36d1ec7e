// cohort.hpp, on two ranks or more. Compiled as C++17.
#include <array>
#include <cstdio>
#include <vector>

#include "cohort.hpp"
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

void expect(bool holds, const char *what) {
  if (!holds) throw std::logic_error(what);
}

template <class Body>
void refused(const char *words, Body body) {
  try {
    body();
  } catch (const cohort::Error &error) {
    return expect(error.result() == COHORT_ERR_ARGUMENT && std::string(error.what()).find(words) != std::string::npos,
                  error.what());
  }
  expect(false, words);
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
