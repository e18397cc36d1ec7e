// What the library takes from a node, and how it copes with a node that is short of something.
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"
#include "tests/parallel/reach.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;
using boost::unit_test::disabled;

namespace {

void run_every_collective(cohort_group_t group, size_t count) {
  for (const Shape &shape : all_shapes())
    run(plain_call(shape.collective, count, static_cast<size_t>(cohort_size(group))), group);
}

std::string neighbours(cohort_level_t level) {
  Group group;
  SUCCEEDS(cohort_group_split_level(world(), level, nullptr, group.out()));
  return members(group);
}

boost::test_tools::assertion_result has_two_cpus(boost::unit_test::test_unit_id) {
  if (binding().size() < 2) std::puts("SKIP: the case needs two CPUs");
  return binding().size() >= 2;
}

// Describes two real CPUs as a machine with the given levels above its cores. If `bound`, even ranks run on the first
// and odd ranks on the second.
void start_on_machine(const std::string &levels, bool bound) {
  const auto rank = static_cast<size_t>(world_rank());
  const std::vector<int> cpus{binding()[0], binding()[1]};
  bind_to(bound ? std::vector{cpus[rank % 2]} : cpus);
  const std::string machine = levels + " pu:1(indexes=" + std::to_string(cpus[0]) + "," + std::to_string(cpus[1]) + ")";
  expect_zero(setenv("HWLOC_SYNTHETIC", machine.c_str(), 1), "setenv");
  expect_zero(setenv("HWLOC_THISSYSTEM", "1", 1), "setenv");
  const std::vector<int> before = binding();
  run_random_rounds(world(), 700, 30, mebibyte, "shm");
  BOOST_TEST(neighbours(COHORT_LEVEL_NODE) == "0 1 2 3");
  BOOST_TEST(binding() == before);
}

std::string ranks_on_this_cpu() { return world_rank() % 2 == 0 ? "0 2" : "1 3"; }

// Hides a directory from this thread behind an empty file system. MPI has already made what it needs there.
void cover(const char *directory, const char *size) {
  expect_zero(unshare(CLONE_NEWNS), "unshare");
  expect_zero(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
  expect_zero(mount("none", directory, "tmpfs", 0, size), "mount");
}

void fill(const char *path) {
  std::ofstream file(path);
  while (file) file << std::string(4096, 'x');
}

// Starts Cohort after `harm`, works it hard, and returns the number of warnings in the whole job.
int64_t warnings_after(void (*harm)()) {
  world_size();
  const Warnings warnings;
  harm();
  run_every_collective(world(), 100000);
  std::vector<Group> more;
  while (more.size() < 3) run_random_rounds(more.emplace_back(first_ranks(world_size())), 800, 10, mebibyte);
  const std::vector<int64_t> counts = from_each(world(), warnings.count());
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

void expect_mpi_after(void (*harm)()) {
  BOOST_TEST(warnings_after(harm) == 1);
  BOOST_TEST(route_of(world()).transport == "mpi");
}

void expect_shared_memory_after(void (*harm)()) {
  BOOST_TEST(warnings_after(harm) == 0);
  BOOST_TEST(route_of(world()).transport == "shm");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(resources)

BOOST_AUTO_TEST_CASE(a_warm_call_allocates_nothing) {
  const size_t at_first = allocations();
  cohort_dtype_t unknown = 0;
  FAILS(cohort_dtype_parse("a name too long for a small string", &unknown), COHORT_ERR_ARGUMENT);
  BOOST_TEST(allocations() > at_first, "the library's allocations go uncounted");

  for (const Shape &shape : all_shapes()) {
    for (const size_t count : {1, 1000, 40000}) {
      const Trial trial(plain_call(shape.collective, count, static_cast<size_t>(world_size())), world());
      const auto call_both_ways = [&] {
        const size_t before = allocations();
        cohort_request_t request = nullptr;
        SUCCEEDS(issue(trial.arguments(), world(), nullptr));
        SUCCEEDS(issue(trial.arguments(), world(), &request));
        SUCCEEDS(cohort_wait(&request));
        return allocations() - before;
      };
      call_both_ways();
      call_both_ways();
      BOOST_TEST(call_both_ways() == 0U, shape.name << " of " << count << " allocates");
      trial.expect_result();
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

// Each case needs a job of its own, on one node.
BOOST_AUTO_TEST_SUITE(node, *disabled())

BOOST_AUTO_TEST_CASE(shared_memory_is_bounded_and_given_back) {
  world_size();
  const size_t at_first = footprint().shared_bytes;
  SUCCEEDS(cohort_init(nullptr));
  const size_t before = footprint().shared_bytes;
  const auto mapped_with = [&](size_t count) {
    std::vector<Group> groups(count);
    for (Group &group : groups) {
      SUCCEEDS(cohort_group_split(cohort_world(), 0, 0, nullptr, group.out()));
      BOOST_TEST(route_of(group).transport == "shm");
    }
    run(plain_call(COHORT_ALLREDUCE, 2 * mebibyte, 0), groups[0]);
    run(plain_call(COHORT_ALLTOALL, mebibyte / 2, 0), groups[0]);
    return footprint().shared_bytes - before;
  };
  // A rank maps the memory of all ranks.
  const size_t of_one = mapped_with(1);
  BOOST_TEST(of_one > 0U);
  BOOST_TEST(of_one <= 4 * mebibyte * static_cast<size_t>(world_size()));
  BOOST_TEST(mapped_with(1) == of_one);
  BOOST_TEST(mapped_with(20) == 20 * of_one);
  BOOST_TEST(footprint().shared_bytes - before <= 6 * of_one);
  SUCCEEDS(cohort_finalize());
  BOOST_TEST(footprint().shared_bytes == at_first);
}

// Ranks that spun through their time slices would need many minutes for this.
BOOST_AUTO_TEST_CASE(ranks_share_two_cpus) {
  std::vector<int> cpus = binding();
  cpus.resize(std::min<size_t>(cpus.size(), 2));
  bind_to(cpus);
  for (int i = 0; i < 20000; ++i) expect_usable(world());
  BOOST_TEST(binding() == cpus);
}

BOOST_AUTO_TEST_CASE(other_processes_memory_is_out_of_reach) {
  const bool forbidden = forbid_reaching_on(world_rank() == 1);
  BOOST_TEST(route_of(world(), COHORT_BROADCAST, mebibyte).transport == "shm");
  run_every_collective(world(), 300000);
  exchange_every_size(world());
  if (forbidden && world_rank() < 2)
    BOOST_TEST(message_algorithm(world(), 1 - world_rank(), 16 * mebibyte) == "rendezvous");
}

// These three need four ranks.
BOOST_AUTO_TEST_CASE(two_packages, *boost::unit_test::precondition(has_two_cpus)) {
  start_on_machine("package:2 [numa] l3:1 core:1", true);
  for (const cohort_level_t level : {COHORT_LEVEL_PACKAGE, COHORT_LEVEL_NUMA, COHORT_LEVEL_L3}) {
    BOOST_TEST(neighbours(level) == ranks_on_this_cpu());
  }
}

BOOST_AUTO_TEST_CASE(two_caches_in_one_package, *boost::unit_test::precondition(has_two_cpus)) {
  start_on_machine("package:1 [numa] l3:2 core:1", true);
  BOOST_TEST(neighbours(COHORT_LEVEL_PACKAGE) == "0 1 2 3");
  BOOST_TEST(neighbours(COHORT_LEVEL_NUMA) == "0 1 2 3");
  BOOST_TEST(neighbours(COHORT_LEVEL_L3) == ranks_on_this_cpu());
}

BOOST_AUTO_TEST_CASE(unbound_ranks_and_no_l3, *boost::unit_test::precondition(has_two_cpus)) {
  start_on_machine("package:2 [numa] core:1", false);
  for (const cohort_level_t level : {COHORT_LEVEL_PACKAGE, COHORT_LEVEL_NUMA, COHORT_LEVEL_L3}) {
    BOOST_TEST(neighbours(level) == "0 1 2 3");
  }
}

// Whatever the other ranks are told, all must cut their data alike.
BOOST_AUTO_TEST_CASE(chunks_follow_the_first_ranks_l2) {
  const char *machine = world_rank() == 0 ? "l3:1(size=1MiB) l2:4(size=128KiB) pu:1" : "l2:4(size=2MiB) pu:1";
  expect_zero(setenv("HWLOC_SYNTHETIC", machine, 1), "setenv");
  BOOST_TEST(route_of(world(), COHORT_BROADCAST, 8 * kibibyte / sizeof(double)).algorithm == "one_wait");
  BOOST_TEST(route_of(world(), COHORT_BROADCAST, 16 * kibibyte / sizeof(double)).algorithm == "pipelined");
  // The largest results bypass these caches.
  for (const size_t count : {1500, 20000, 150000}) run_every_collective(world(), count);
  exchange_every_size(world());
  exchange_patterns_of_every_size(world());
}

// As under Flux. The file has two packages of one CPU, and the ranks are not bound in turns.
BOOST_AUTO_TEST_CASE(a_launchers_topology_file, *boost::unit_test::precondition(has_two_cpus)) {
  const std::vector<int> cpus{binding()[0], binding()[1]};
  bind_to({cpus[world_rank() < 3 ? 0 : 1]});
  const auto sets = [](std::vector<int> members) {
    std::ostringstream text;
    text << std::hex;
    for (int word = members.back() / 32; word >= 0; --word) {
      unsigned bits = 0;
      for (const int cpu : members) bits |= cpu / 32 == word ? 1U << cpu % 32 : 0;
      text << "0x" << bits << (word > 0 ? "," : "");
    }
    return " cpuset=\"" + text.str() + "\" complete_cpuset=\"" + text.str() +
           R"(" nodeset="0x1" complete_nodeset="0x1")";
  };
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("cohort-" + std::to_string(getpid()) + ".xml");
  std::ofstream file(path);
  file << "<topology version=\"2.0\">\n<object type=\"Machine\"" << sets(cpus) << ">\n"
       << R"(<object type="NUMANode" os_index="0")" << sets(cpus) << "/>\n";
  for (const int cpu : cpus) {
    file << "<object type=\"Package\"" << sets({cpu}) << ">\n"
         << R"(<object type="PU" os_index=")" << cpu << '"' << sets({cpu}) << "/>\n</object>\n";
  }
  file << "</object>\n</topology>\n" << std::flush;
  expect_zero(setenv("HWLOC_XMLFILE", path.c_str(), 1), "setenv");
  BOOST_TEST(neighbours(COHORT_LEVEL_PACKAGE) == (world_rank() < 3 ? "0 1 2" : "3"));
  std::filesystem::remove(path);
}

BOOST_AUTO_TEST_CASE(no_free_descriptor_at_first) {
  const int rank = world_rank();
  const Warnings warnings;
  rlimit usual{};
  expect_zero(getrlimit(RLIMIT_NOFILE, &usual), "getrlimit");
  std::vector<int> descriptors;
  const rlimit few{256, usual.rlim_max};
  expect_zero(setrlimit(RLIMIT_NOFILE, &few), "setrlimit");
  for (int file = 0; rank == 1 && (file = dup(STDIN_FILENO)) >= 0;) descriptors.push_back(file);
  expect_usable(world());
  for (const int file : descriptors) close(file);
  expect_zero(setrlimit(RLIMIT_NOFILE, &usual), "setrlimit");

  BOOST_TEST(warnings.count("rank 1 has no free file descriptor") == (rank == 0 ? 1 : 0));
  const Group later = first_ranks(world_size());
  BOOST_TEST(route_of(later).transport == "shm");
  BOOST_TEST(members(later) == "0 1 2");
}

BOOST_AUTO_TEST_SUITE_END()

// Each case needs a job of its own, the right to mount, and a /dev/shm that nothing else uses.
BOOST_AUTO_TEST_SUITE(dev_shm, *disabled())

BOOST_AUTO_TEST_CASE(ample) {
  expect_shared_memory_after([] {});
  BOOST_TEST(files_in("/dev/shm").empty());
}

BOOST_AUTO_TEST_CASE(small) {
  BOOST_TEST(warnings_after([] {}) == 1);
  BOOST_TEST(route_of(world()).transport == "shm");
  exchange_patterns_of_every_size(world());
}

BOOST_AUTO_TEST_CASE(full) {
  expect_mpi_after([] { fill(("/dev/shm/filler" + std::to_string(world_rank())).c_str()); });
}

BOOST_AUTO_TEST_CASE(full_on_the_first_rank) {
  expect_mpi_after([] {
    if (world_rank() != 0) return;
    cover("/dev/shm", "size=64k");
    fill("/dev/shm/filler");
  });
}

BOOST_AUTO_TEST_CASE(absent) {
  expect_mpi_after([] { cover("/dev", "size=64k"); });
}

// The first rank makes the file and hands it to the others, so only its /dev/shm matters.
BOOST_AUTO_TEST_CASE(private_or_absent_on_later_ranks) {
  expect_shared_memory_after([] { cover(world_rank() == 1 ? "/dev" : "/dev/shm", "size=64m"); });
}

// As in a container that has the host's name, but can't be handed the file.
BOOST_AUTO_TEST_CASE(one_rank_is_out_of_reach) {
  expect_mpi_after([] {
    if (world_rank() == 1) expect_zero(unshare(CLONE_NEWNET), "unshare");
  });
}

// Open MPI's files are sparse, and a burst of small messages makes them grow.
BOOST_AUTO_TEST_CASE(many_groups_leave_room_for_the_mpi) {
  const Warnings silence;
  std::vector<Group> groups(16);
  for (Group &group : groups) {
    SUCCEEDS(cohort_group_split(world(), 0, 0, nullptr, group.out()));
    expect_usable(group);
  }
  BOOST_TEST(route_of(groups[0]).transport == "shm");
  BOOST_TEST(std::filesystem::space("/dev/shm").available >= 24 * mebibyte);
  expect_usable(world());

  constexpr size_t messages = 200;
  std::vector<std::array<char, 3000>> buffers(2 * messages);
  std::vector<MPI_Request> requests(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    const int bytes = sizeof buffers[i];
    i < messages
        ? MPI_Isend(&buffers[i], bytes, MPI_CHAR, (world_rank() + 1) % world_size(), 0, MPI_COMM_WORLD, &requests[i])
        : MPI_Irecv(&buffers[i], bytes, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

// Every rank is killed while it makes, uses and destroys groups. The driver then looks for files.
BOOST_AUTO_TEST_CASE(killed) {
  BOOST_TEST(route_of(world()).transport == "shm");
  std::puts("ready to be killed");
  std::fflush(stdout);
  expect_usable(world());
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec when{{}, {0, 20000000}};
  expect_zero(timer_create(CLOCK_MONOTONIC, &event, &timer), "timer_create");
  expect_zero(timer_settime(timer, 0, &when, nullptr), "timer_settime");
  for (;;) expect_usable(first_ranks(world_size()));
}

BOOST_AUTO_TEST_SUITE_END()
