// The MPI's own collectives as the step between nodes. The driver gives the job its nodes.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstdio>

#include "tests/parallel/process.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

thread_local int ranks_in_last_allreduce = 0;

size_t ranks() { return static_cast<size_t>(world_size()); }

Group group_with(const char *variable, const char *value) {
  const Variable setting(variable, value);
  Group group;
  SUCCEEDS(group_from_environment(group));
  return group;
}

Group group_with_rules(const std::string &rules) {
  std::FILE *file = std::tmpfile();
  if (file == nullptr) abandon("no temporary file for the rules");
  std::fputs(("format 1\n" + rules).c_str(), file);
  std::fflush(file);
  Group group = group_with("COHORT_TUNING_FILE", ("/proc/self/fd/" + std::to_string(fileno(file))).c_str());
  std::fclose(file);
  return group;
}

int nodes() {
  Group node;
  SUCCEEDS(cohort_group_split_level(world(), COHORT_LEVEL_NODE, nullptr, node.out()));
  return static_cast<int>(std::ranges::count(from_each(world(), cohort_rank(node)), 0));
}

// Checks a small allreduce, and that the MPI ran it among one rank of each node, or else not at all.
void expect_offloaded(bool is_offloaded, cohort_group_t group, cohort_dtype_t dtype, cohort_op_t op) {
  Call call = plain_call(COHORT_ALLREDUCE, 3, ranks());
  call.dtype = dtype;
  call.op = op;
  const int expected = is_offloaded ? nodes() : 0;
  ranks_in_last_allreduce = 0;
  run(call, group);
  const std::vector<int64_t> sizes = from_each(world(), ranks_in_last_allreduce);
  BOOST_TEST(std::ranges::max(sizes) == expected, call.describe());
  if (is_offloaded) BOOST_TEST(std::ranges::count(sizes, expected) == expected, call.describe());
}

}  // namespace

// Stands in front of the MPI's, for the library too.
extern "C" [[gnu::visibility("default")]] int PMPI_Iallreduce(const void *send, void *recv, int count,
                                                              MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                                                              MPI_Request *request) {
  static const auto real = reinterpret_cast<decltype(&PMPI_Iallreduce)>(dlsym(RTLD_NEXT, "PMPI_Iallreduce"));
  // The library's own agreements have other lengths.
  if (count == 3) PMPI_Comm_size(comm, &ranks_in_last_allreduce);
  return real(send, recv, count, type, op, comm, request);
}

BOOST_AUTO_TEST_SUITE(offload, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(floats_go_only_where_they_are_allowed) {
  expect_offloaded(false, world(), COHORT_INT64, COHORT_SUM);
  const Group exact = group_with("COHORT_ALGORITHM", "allreduce:offload");
  expect_offloaded(true, exact, COHORT_INT64, COHORT_SUM);
  expect_offloaded(false, exact, COHORT_FLOAT64, COHORT_SUM);
  expect_offloaded(true, exact, COHORT_INT32, COHORT_MAX);

  const Group floats = group_with_rules("allreduce any " + std::to_string(ranks()) + " 0-1K offload_floats\n");
  BOOST_TEST(route_of(floats).algorithm == "offload_floats");
  BOOST_TEST(route_of(floats, COHORT_ALLREDUCE, 1000).algorithm != "offload_floats");
  for (const cohort_dtype_t dtype : {COHORT_FLOAT64, COHORT_FLOAT32, COHORT_UINT32})
    expect_offloaded(true, floats, dtype, COHORT_SUM);
  // An MPI may lose a NaN, and would round small floats at each step.
  expect_offloaded(false, floats, COHORT_FLOAT64, COHORT_MAX);
  expect_offloaded(false, floats, COHORT_BFLOAT16, COHORT_SUM);
  expect_offloaded(false, floats, COHORT_FLOAT64, COHORT_AVG);
}

BOOST_AUTO_TEST_CASE(a_rule_for_the_rail_can_name_the_mpi) {
  const std::string count = std::to_string(nodes());
  const Group group = group_with_rules("allreduce " + count + " " + count + " any native\n");
  expect_offloaded(true, group, COHORT_INT64, COHORT_SUM);
  expect_offloaded(false, group, COHORT_FLOAT64, COHORT_SUM);
}

BOOST_AUTO_TEST_CASE(a_timeout_rules_it_out) {
  const Variable timeout("COHORT_TIMEOUT", "300");
  expect_offloaded(false, group_with("COHORT_ALGORITHM", "allreduce:offload"), COHORT_INT64, COHORT_SUM);
}

BOOST_AUTO_TEST_CASE(results_are_right_on_one_rail_and_on_many) {
  const Group group =
      group_with("COHORT_ALGORITHM", "barrier:offload,broadcast:offload,reduce:offload,allreduce:offload");
  for (const cohort_collective_t collective : {COHORT_BROADCAST, COHORT_REDUCE, COHORT_ALLREDUCE}) {
    for (const size_t count : {0, 1, 300000}) {
      Call call = plain_call(collective, count, ranks());
      call.dtype = COHORT_INT64;
      for (call.root = 0; call.root < world_size(); call.root += 3) run(call, group);
    }
  }
  run_random_rounds(group, ranks(), 40, 100000);
}

BOOST_AUTO_TEST_SUITE_END()
