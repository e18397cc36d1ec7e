// What ends a wait for a rank that doesn't come: a timeout, an abort, its death. The cases need four ranks.
#include <unistd.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <chrono>
#include <csignal>
#include <deque>
#include <functional>
#include <thread>

#include "cohort_mpi.h"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/process.hpp"
#include "tests/parallel/threads.hpp"

using namespace cohort::test;

namespace {

constexpr int ranks = 4;
constexpr size_t large = 1 << 17;

// "rank 3 (on HOST)".
std::string with_host(int rank) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  cohort_group_t group = world();  // which starts MPI
  MPI_Get_processor_name(host.data(), &length);
  SUCCEEDS(cohort_broadcast(host.data(), host.data(), host.size(), COHORT_BYTE, rank, group, nullptr));
  return "rank " + std::to_string(rank) + " (on " + host.data() + ")";
}

// What one wait has to itself.
struct Scene {
  Group group;
  cohort_plan_t plan = nullptr;
  int absent = 0;
  int32_t *data = new_buffer();

  // MPI may touch the buffer of a failed call until it ends.
  static int32_t *new_buffer() {
    static std::deque<std::vector<int32_t>> buffers;
    return buffers.emplace_back(ranks * large).data();
  }

  ~Scene() { SUCCEEDS(cohort_plan_destroy(&plan)); }

  bool is_absent() const { return cohort_rank(group) == absent; }
  cohort_result_t sum(size_t count = 1, cohort_request_t *request = nullptr) const {
    return cohort_allreduce(data, data, count, COHORT_INT32, COHORT_SUM, group, request);
  }
  // Between the absent rank and each of the others.
  cohort_result_t messages(size_t count, bool from_absent) const {
    cohort_result_t result = COHORT_SUCCESS;
    for (int peer = 0; peer < ranks && result == COHORT_SUCCESS; ++peer) {
      if (is_absent() == (peer == absent)) continue;
      int32_t *block = data + static_cast<size_t>(peer) * large;
      result = is_absent() == from_absent ? cohort_send(block, count, COHORT_INT32, peer, 7, group, nullptr)
                                          : cohort_recv(block, count, COHORT_INT32, peer, 7, nullptr, group, nullptr);
    }
    return result;
  }
  void record(bool with_sum, bool with_messages) const {
    SUCCEEDS(cohort_batch_begin(group));
    if (with_sum) SUCCEEDS(sum());
    if (with_messages) SUCCEEDS(messages(1, true));
  }
  void make_plan(bool of_messages) {
    record(!of_messages, of_messages);
    SUCCEEDS(cohort_batch_end_plan(group, &plan));
  }
};

struct Wait {
  const char *name;
  const char *words;  // of its timeout
  cohort_result_t (*call)(Scene &);
  void (*prepare)(Scene &) = nullptr;
  int absent = 3;
  int check = 0;
};

cohort_result_t test_in_a_loop(Scene &scene) {
  cohort_request_t request = nullptr;
  cohort_result_t result = scene.sum(1, &request);
  for (int done = 0; result == COHORT_SUCCESS && done == 0; std::this_thread::yield()) {
    result = cohort_test(&request, &done);
  }
  return result;
}

cohort_result_t create(Scene &scene) {
  const std::array members{0, 1, 2, 3};
  Group child;
  return cohort_group_create(scene.group, members.data(), ranks, nullptr, child.out());
}

cohort_result_t start_plan(Scene &scene) { return cohort_plan_start(scene.plan, nullptr); }

const std::vector<Wait> waits{
    {"a small sum", "allreduce(1 x int32, sum)", [](Scene &s) { return s.sum(); }},
    {"a large sum", "has not arrived", [](Scene &s) { return s.sum(large); }, nullptr, 0},
    {"a checked sum", "allreduce(1 x int32, sum)", [](Scene &s) { return s.sum(); }, nullptr, 3, 1},
    {"a request", "has not arrived", test_in_a_loop, nullptr, 2},
    {"a broadcast", "root 3",
     [](Scene &s) { return cohort_broadcast(s.data, s.data, 1, COHORT_INT32, 3, s.group, nullptr); }},
    {"a receive", "recv(from rank 3, tag 7)", [](Scene &s) { return s.messages(1, true); }},
    {"a large send", "send(to rank 3, tag 7)", [](Scene &s) { return s.messages(large, false); }},
    {"a batch", "batch(1 collective",
     [](Scene &s) { return s.record(true, false), cohort_batch_end(s.group, nullptr); }},
    {"a batch of messages", "recv(from rank 3, tag 7)",
     [](Scene &s) { return s.record(false, true), cohort_batch_end(s.group, nullptr); }},
    {"a plan", "has not arrived", start_plan, [](Scene &s) { s.make_plan(false); }},
    {"a plan of messages", "a plan", start_plan, [](Scene &s) { s.make_plan(true); }},
    {"making a plan", "batch_end_plan",
     [](Scene &s) { return s.record(true, false), cohort_batch_end_plan(s.group, &s.plan); }},
    {"making a group", "making a group", create},
    {"making a group without its lowest rank", "making a group", create, nullptr, 0},
    {"a split", "has not arrived",
     [](Scene &s) {
       Group child;
       return cohort_group_split(s.group, 0, 0, nullptr, child.out());
     }},
};

void set_up(Scene &scene, const Wait &wait, double timeout) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.tag = "scene";
  options.timeout_seconds = timeout;
  options.check = wait.check;
  SUCCEEDS(cohort_group_from_mpi(MPI_COMM_WORLD, &options, scene.group.out()));
  scene.absent = wait.absent;
  if (wait.prepare != nullptr) wait.prepare(scene);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(hangs, *boost::unit_test::disabled())

// Must be its job's first case. All waits run at once, each in a thread.
BOOST_AUTO_TEST_CASE(timeouts) {
  constexpr double limit = 0.5;
  start_mpi_for_threads();
  const Warnings warnings;
  const std::array names{with_host(0), with_host(1), with_host(2), with_host(3)};
  std::vector<Scene> scenes(waits.size());
  for (size_t i = 0; i < waits.size(); ++i) set_up(scenes[i], waits[i], limit);
  expect_usable(world());

  std::vector<double> seconds(waits.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < waits.size(); ++i) {
    if (scenes[i].is_absent()) continue;
    threads.emplace_back([&, i] {
      doing(waits[i].name);
      const auto began = std::chrono::steady_clock::now();
      const cohort_result_t result = waits[i].call(scenes[i]);
      seconds[i] = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
      FAILS(result, COHORT_ERR_TIMEOUT, "group \"scene\"", "timed out after 0.5 s", waits[i].words,
            names[static_cast<size_t>(waits[i].absent)]);
    });
  }
  for (std::thread &thread : threads) thread.join();
  expect_usable(world());

  for (size_t i = 0; i < waits.size(); ++i) {
    doing(waits[i].name);
    BOOST_TEST(seconds[i] <= limit + 2);
    // The first rank to begin has waited in full.
    double longest = 0;
    SUCCEEDS(cohort_allreduce(&seconds[i], &longest, 1, COHORT_FLOAT64, COHORT_MAX, world(), nullptr));
    BOOST_TEST(longest >= limit);

    // The absent rank comes after all. It may find what the others left for it, but must not wait for them.
    cohort_result_t result = scenes[i].is_absent() ? waits[i].call(scenes[i]) : COHORT_SUCCESS;
    if (result == COHORT_SUCCESS) result = cohort_barrier(scenes[i].group, nullptr);
    FAILS(result, COHORT_ERR_TIMEOUT, names[static_cast<size_t>(waits[i].absent)]);
  }
  BOOST_TEST(warnings.count("is broken") == static_cast<int>(waits.size()));
  expect_usable(world());
}

BOOST_AUTO_TEST_CASE(a_new_groups_own_timeout_limits_its_making) {
  const Warnings silence;
  const std::string first = with_host(1);
  const Group parent = first_ranks(ranks);
  const std::array members{0, 1, 3};
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.timeout_seconds = 0.05;
  Group child;
  if (world_rank() == 0) {
    FAILS(cohort_group_create(parent, members.data(), 3, &options, child.out()), COHORT_ERR_TIMEOUT, "have not arrived",
          first.substr(first.find('(')));
  }
  FAILS(cohort_barrier(parent, nullptr), COHORT_ERR_TIMEOUT);
  expect_usable(world());
}

BOOST_AUTO_TEST_CASE(an_abort_releases_the_other_ranks) {
  const Warnings silence;
  for (const Wait &wait : waits) {
    doing(wait.name);
    const std::string words = with_host(wait.absent) + " aborted group \"scene\"";
    Scene scene;
    set_up(scene, wait, -1);
    expect_usable(world());
    if (scene.is_absent()) {
      usleep(5000);
      SUCCEEDS(cohort_group_abort(scene.group));
      SUCCEEDS(cohort_group_abort(scene.group));
    } else {
      FAILS(wait.call(scene), COHORT_ERR_ABORTED, words);
    }
    FAILS(cohort_barrier(scene.group, nullptr), COHORT_ERR_ABORTED, words);
    expect_usable(world());
  }
  FAILS(cohort_group_abort(nullptr), COHORT_ERR_STATE);
}

BOOST_AUTO_TEST_CASE(the_last_calls_are_printed_on_request) {
  const Warnings printed;
  const Group group = first_ranks(ranks);
  int value = 0;
  for (int call = 1; call <= 10; ++call) expect_usable(group);
  SUCCEEDS(cohort_sendrecv(&value, 1, world_rank() ^ 1, &value, 1, world_rank() ^ 1, COHORT_INT32, 5, nullptr, group,
                           nullptr));
  FAILS(cohort_broadcast(&value, &value, 1, COHORT_INT32, ranks, group, nullptr), COHORT_ERR_ARGUMENT);
  SUCCEEDS(cohort_barrier(group, nullptr));
  SUCCEEDS(cohort_group_print_calls(group));
  const std::string peer = std::to_string(world_rank() ^ 1);
  BOOST_TEST(printed.count("call 10 allreduce(1 x int32, sum); sendrecv(to rank " + peer + ", from rank " + peer +
                           ", tag 5); call 11 refused; call 12 barrier") == 1);
  BOOST_TEST(printed.count(": call 5 ") == 1);
  FAILS(cohort_group_print_calls(nullptr), COHORT_ERR_STATE);
}

BOOST_AUTO_TEST_CASE(the_last_calls_leave_out_the_exchanges_that_make_a_pattern) {
  const Warnings printed;
  const Group group = first_ranks(ranks);
  const int64_t has = world_rank();
  const int64_t wants = world_rank() ^ 1;
  int value = 0;
  cohort_pattern_t pattern = nullptr;
  SUCCEEDS(cohort_pattern_from_ids(&has, 1, &wants, 1, 0, group, &pattern));
  SUCCEEDS(cohort_exchange(&value, &value, 1, COHORT_INT32, pattern, nullptr));
  SUCCEEDS(cohort_pattern_destroy(&pattern));
  SUCCEEDS(cohort_barrier(group, nullptr));
  SUCCEEDS(cohort_group_print_calls(group));
  BOOST_TEST(printed.count(": call 1 pattern_from_ids; an exchange; call 2 barrier") == 1);
}

BOOST_AUTO_TEST_SUITE_END()

// On 40 ranks, the roll call reaches ranks 21 and 31 through their neighbours, of which 20 is absent itself. Only rank
// 9 waits for the barrier, once the others have started it, so the outcome doesn't depend on who is first to time out.
BOOST_AUTO_TEST_CASE(a_large_group_names_the_absent, *boost::unit_test::disabled()) {
  constexpr int caller = 9;
  const int rank = cohort_rank(world());
  const Warnings warnings;
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.timeout_seconds = 0.1;
  options.transports = "mpi";
  Group group;
  SUCCEEDS(cohort_group_from_mpi(MPI_COMM_WORLD, &options, group.out()));
  const bool is_absent = rank == 20 || rank == 31;
  cohort_request_t request = nullptr;
  if (!is_absent) SUCCEEDS(cohort_barrier(group, &request));
  expect_usable(world());
  const auto expect_timeout = [&] {
    FAILS(cohort_wait(&request), COHORT_ERR_TIMEOUT, "ranks 20, 31 (on ", "not arrived");
  };
  if (rank == caller) expect_timeout();

  // Those that are present answer from within a test for a message that never comes. They rest between tests, so that
  // a crowded machine has time for the roll call.
  cohort_request_t idle = nullptr;
  SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, caller, 0, nullptr, world(), &idle));
  MPI_Request meeting = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &meeting);
  for (int done = 0; done == 0; usleep(5000)) {
    if (!is_absent) SUCCEEDS(cohort_test(&idle, &done));
    MPI_Test(&meeting, &done, MPI_STATUS_IGNORE);
  }
  FAILS(cohort_cancel(&idle), COHORT_ERR_CANCELLED);
  if (request != nullptr) expect_timeout();
  // The first eight ranks print it, and the one that timed out.
  BOOST_TEST(warnings.count("is broken") == (rank < 8 || rank == caller ? 1 : 0));
}

// Needs a job of its own, whose launcher doesn't notice the death. MPI can't be finalized after that.
BOOST_AUTO_TEST_CASE(a_dead_peer_is_noticed, *boost::unit_test::disabled()) {
  const Group survivors = first_ranks(ranks - 1);
  Group group = first_ranks(ranks);
  const std::string process = std::to_string(from_each(world(), getpid()).back());
  if (survivors == nullptr) std::raise(SIGKILL);
  FAILS(cohort_barrier(group, nullptr), COHORT_ERR_ABORTED, "rank 3 (process " + process + ") has died");
  SUCCEEDS(cohort_group_destroy(group.out()));
  expect_usable(survivors);
  std::puts("the survivors went on");
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}
