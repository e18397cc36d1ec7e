// COHORT_STALL: what a wait that lasts says, and what a timeout adds to it. The last rank stays outside Cohort, reads
// the job's log until the report has come, and then releases the others.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "cohort_mpi.h"
#include "cohort_pattern.h"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;
using boost::unit_test::disabled;

namespace {

constexpr size_t large = 1 << 19;

// MPI may touch the buffer of a failed call until it ends.
int32_t *new_buffer(size_t count = 4) {
  static std::deque<std::vector<int32_t>> buffers;
  return buffers.emplace_back(count).data();
}

// Outside Cohort, and without taking the core.
void meet() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) usleep(1000);
}

// For its scope, all ranks' standard error goes to one file.
class JobLog {
 public:
  JobLog() {
    std::array<char, 32> path{"/tmp/cohort-stalls-XXXXXX"};
    if (world_rank() == 0) close(mkstemp(path.data()));
    MPI_Bcast(path.data(), path.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
    file_ = open(path.data(), O_WRONLY | O_APPEND);
    if (file_ < 0 || dup2(file_, STDERR_FILENO) < 0) abandon("standard error can't be diverted");
    meet();
    if (world_rank() == 0) unlink(path.data());
  }
  JobLog(const JobLog &) = delete;
  ~JobLog() {
    dup2(original_, STDERR_FILENO);
    close(original_);
    close(file_);
  }

  // The lines that hold all the words.
  int count(const std::vector<std::string> &words) const {
    std::ifstream text("/proc/self/fd/" + std::to_string(file_));
    std::string all;
    int lines = 0;
    for (std::string line; std::getline(text, line); all += line + "\n") {
      if (std::ranges::all_of(words, [&](const std::string &word) { return line.find(word) != std::string::npos; }))
        ++lines;
    }
    doing("with this log:\n" + all);
    return lines;
  }
  void await(const std::vector<std::string> &words, int lines = 1) const {
    while (count(words) < lines) usleep(20000);
  }

 private:
  int original_ = dup(STDERR_FILENO);
  int file_;
};

Group make_group(const char *tag, const char *stall, double timeout = 0) {
  world();
  const Variable setting("COHORT_STALL", stall);
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.tag = tag;
  options.timeout_seconds = timeout;
  Group group;
  SUCCEEDS(cohort_group_from_mpi(MPI_COMM_WORLD, &options, group.out()));
  return group;
}

cohort_result_t receive(cohort_group_t group, int from, int tag, cohort_request_t *request = nullptr) {
  return cohort_recv(new_buffer(), 1, COHORT_INT32, from, tag, nullptr, group, request);
}
cohort_result_t send(cohort_group_t group, int to, int tag, size_t count = 1) {
  return cohort_send(new_buffer(count), count, COHORT_INT32, to, tag, group, nullptr);
}
cohort_result_t sum(cohort_group_t group, size_t count = 1, cohort_request_t *request = nullptr) {
  int32_t *data = new_buffer(count);
  return cohort_allreduce(data, data, count, COHORT_INT32, COHORT_SUM, group, request);
}

struct Scene {
  explicit Scene(const char *stall = "200ms") : group(make_group("scene", stall)) {}

  // The first `actors` ranks make calls that never end. The log must get a line for each list of words.
  void play(int actors, const std::function<cohort_result_t()> &act, const std::vector<std::vector<std::string>> &lines,
            cohort_group_t other = nullptr) const {
    if (rank < actors) FAILS(act(), COHORT_ERR_ABORTED, "aborted group");
    if (is_reader) {
      for (const std::vector<std::string> &words : lines) log.await(words);
      SUCCEEDS(cohort_group_abort(group));
      if (other != nullptr) SUCCEEDS(cohort_group_abort(other));
    }
    meet();
  }

  const Group group;
  const int rank = world_rank();
  const bool is_reader = rank == world_size() - 1;
  const JobLog log;
};

}  // namespace

// Four ranks.
BOOST_AUTO_TEST_SUITE(stalls, *disabled())

BOOST_AUTO_TEST_CASE(a_wrong_tag) {
  const Scene scene;
  if (scene.rank == 1) SUCCEEDS(send(scene.group, 0, 8));
  scene.play(2, [&] { return receive(scene.group, 1 - scene.rank, 7 + 2 * scene.rank); },
             {{"stall: rank 0 has waited ", " s for recv(from rank 1, tag 7) on group \"scene\": rank 1 (on ",
               "for recv(from rank 0, tag 9)", "unmatched messages from it: tag 8"},
              {"deadlock: 2 ranks"}});
}

BOOST_AUTO_TEST_CASE(two_sends_first) {
  const Scene scene;
  scene.play(
      2, [&] { return send(scene.group, 1 - scene.rank, 3, large); },
      {{"stall: rank 0 ", "send(to rank 1, tag 3)", "send(to rank 0, tag 3)", "it has no receive for this message"},
       {"deadlock: 2 ranks"}});
}

// Ranks 1 and 2 exchange a halo, and rank 2 has skipped the sum before it.
BOOST_AUTO_TEST_CASE(a_skipped_call_and_then_a_halo) {
  const Scene scene;
  const int64_t own = scene.rank;
  const int64_t wanted = 3 - own;
  cohort_pattern_t halo = nullptr;
  SUCCEEDS(cohort_pattern_from_ids(&own, 1, &wanted, own == 1 || own == 2 ? 1 : 0, 0, scene.group, &halo));
  scene.play(3,
             [&] {
               return scene.rank < 2 ? sum(scene.group)
                                     : cohort_exchange(new_buffer(), new_buffer(), 1, COHORT_INT32, halo, nullptr);
             },
             {{"allreduce(1 x int32, sum): ", "rank 2 (on ", "has not arrived, and waits in another call"},
              {"stall: rank 2 ", "an exchange on group \"scene\": rank 1 (on ", "allreduce(1 x int32, sum)"},
              {"deadlock: 2 ranks"}});
  SUCCEEDS(cohort_pattern_destroy(&halo));
}

BOOST_AUTO_TEST_CASE(a_circle_of_three_through_two_groups_and_a_plan) {
  const Scene scene;
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.tag = "backwards";
  Group backwards;
  SUCCEEDS(cohort_group_split(scene.group, 0, -scene.rank, &options, backwards.out()));
  SUCCEEDS(cohort_batch_begin(scene.group));
  if (scene.rank == 0) SUCCEEDS(send(scene.group, 2, 0));
  if (scene.rank == 2) SUCCEEDS(receive(scene.group, 0, 0));
  const Plan plan(scene.group);
  scene.play(
      3,
      [&] {
        return scene.rank == 0   ? cohort_probe(COHORT_INT32, 1, COHORT_ANY_TAG, nullptr, scene.group)
               : scene.rank == 1 ? receive(backwards, 1, 5)
                                 : cohort_plan_start(plan, nullptr);
      },
      {{"stall: rank 0 ", "for probe(from rank 1, any tag)"},
       {"stall: rank 2 (world rank 1) ", "recv(from rank 1, tag 5) on group \"backwards\""},
       {"stall: rank 2 has waited ", "the start of a plan on group \"scene\": rank 0 (on "},
       {"deadlock: 3 ranks wait for each other in a circle", "0 -> 1", "1 -> 2", "2 -> 0"}},
      backwards);
}

// Either could stop polling, so the circle is no proof.
BOOST_AUTO_TEST_CASE(ranks_that_poll) {
  const Scene scene;
  scene.play(2,
             [&] {
               cohort_request_t request = nullptr;
               cohort_result_t result = receive(scene.group, 1 - scene.rank, 0, &request);
               for (int done = 0; result == COHORT_SUCCESS && done == 0;) result = cohort_test(&request, &done);
               return result;
             },
             {{"has polled"}, {"stall: 2 ranks wait for each other in a circle", "unless"}});
  BOOST_TEST(scene.log.count({"deadlock: "}) == 0);
}

BOOST_AUTO_TEST_CASE(a_receive_from_any_rank) {
  const Scene scene;
  if (scene.rank == 2) SUCCEEDS(send(scene.group, 0, 4));
  scene.play(1, [&] { return receive(scene.group, COHORT_ANY_RANK, 6); },
             {{"no rank has sent such a message; unmatched messages: tag 4 from rank 2"}});
}

BOOST_AUTO_TEST_CASE(a_healthy_wait_is_reported_again_and_ends_rightly) {
  const Scene scene;
  expect_usable(scene.group);
  if (scene.is_reader) scene.log.await({"for call 2 on group \"scene\"", "rank 3 (on ", "outside Cohort"}, 2);
  expect_usable(scene.group);
  expect_usable(scene.group);
  BOOST_TEST(scene.log.count({"circle"}) == 0);
  BOOST_TEST(scene.log.count({"broken"}) == 0);
}

// A receive from any rank asks nobody, so its report would come within the second.
BOOST_AUTO_TEST_CASE(it_can_be_switched_off) {
  const Scene scene("off");
  if (scene.is_reader) usleep(1000000);
  if (scene.is_reader) SUCCEEDS(send(scene.group, 0, 0));
  if (scene.rank == 0) SUCCEEDS(receive(scene.group, COHORT_ANY_RANK, 0));
  BOOST_TEST(scene.log.count({"cohort: "}) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

// Two ranks on one node.
BOOST_AUTO_TEST_SUITE(timeouts_explain, *disabled())

BOOST_AUTO_TEST_CASE(the_tag_that_did_come) {
  const Warnings silence;
  const Group group = make_group("scene", "off", 0.05);
  if (world_rank() == 1) SUCCEEDS(send(group, 0, 8));
  meet();
  if (world_rank() == 0)
    FAILS(receive(group, 1, 7), COHORT_ERR_TIMEOUT, "outside Cohort; unmatched messages from it: tag 8");
  meet();
}

BOOST_AUTO_TEST_CASE(a_rank_that_has_started_the_call_and_left) {
  const Warnings silence;
  const Group group = make_group("scene", "off", 0.05);
  cohort_request_t request = nullptr;
  if (world_rank() == 1) SUCCEEDS(sum(group, 4 * large, &request));
  meet();
  if (world_rank() == 0)
    FAILS(sum(group, 4 * large), COHORT_ERR_TIMEOUT, "rank 1 (on ", "has started the call but is not advancing it");
  meet();
  if (world_rank() == 1) FAILS(cohort_wait(&request), COHORT_ERR_TIMEOUT);
}

// Rank 0 is stopped for longer than its limit, and then runs for long enough to report a timeout.
BOOST_AUTO_TEST_CASE(no_time_passes_for_a_suspended_rank) {
  const Group group = make_group("scene", "off", 2.5);
  const auto waiter = static_cast<pid_t>(from_each(world(), getpid())[0]);
  if (world_rank() == 0) {
    SUCCEEDS(receive(group, 1, 0));
  } else {
    usleep(100000);
    expect_zero(kill(waiter, SIGSTOP), "kill");
    usleep(2500000);
    expect_zero(kill(waiter, SIGCONT), "kill");
    usleep(800000);
    SUCCEEDS(send(group, 0, 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()

// A job of its own, of three ranks on three nodes. Rank 1 leaves at once.
BOOST_AUTO_TEST_CASE(a_finalized_peer_is_named, *disabled()) {
  const Scene scene;
  const Group for_a_sum = make_group("sum", "200ms");
  const Group impatient = make_group("impatient", "off", 0.5);
  if (scene.rank == 0) {
    FAILS(receive(scene.group, 1, 0), COHORT_ERR_ABORTED);
    FAILS(sum(for_a_sum), COHORT_ERR_ABORTED);
    FAILS(receive(impatient, 1, 0), COHORT_ERR_TIMEOUT, "rank 1 (on ", "has finalized");
  } else if (scene.is_reader) {
    scene.log.await({"recv(from rank 1, tag 0)", "rank 1 (on ", "has finalized"});
    SUCCEEDS(cohort_group_abort(scene.group));
    scene.log.await({"allreduce(1 x int32, sum): rank 1 (on ", "has finalized"});
    SUCCEEDS(cohort_group_abort(for_a_sum));
  }
}

// All but the reader receive from the next in a ring, or wait for one in it. They do so in groups of their own, so only
// a report that spans the job is short.
BOOST_AUTO_TEST_CASE(a_large_job_prints_a_few_lines, *disabled()) {
  constexpr int ring = 12;
  const Scene scene("1");
  Group part;
  SUCCEEDS(cohort_group_split(scene.group, scene.rank < ring ? ring : scene.rank % (ring - 1), 0, nullptr, part.out()));
  const int rank = cohort_rank(part);
  const int size = cohort_size(part);
  // The first of each part waits in the whole group, where the reader's abort reaches it.
  if (scene.is_reader) {
    scene.log.await({"circle"});
    BOOST_TEST(scene.log.count({"cohort: "}) <= 18);
    BOOST_TEST(scene.log.count({"deadlock: 12 ranks wait for each other in a circle"}) >= 1);
    SUCCEEDS(cohort_group_abort(scene.group));
  } else if (rank == 0) {
    FAILS(receive(scene.group, 1, 0), COHORT_ERR_ABORTED);
    SUCCEEDS(cohort_group_abort(part));
  } else {
    FAILS(receive(part, scene.rank < ring ? (rank + 1) % size : 0, 0), COHORT_ERR_ABORTED);
  }
  meet();
}
