// Durations, the clock of a wait, and telling a dead process from a live one.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

#include "bootstrap/wait_clock.hpp"
#include "support/duration.hpp"
#include "transports/shm/liveness.hpp"

namespace {

using namespace cohort;
using progress::Wait;

struct Timeline {
  // Comes by every `step` for so many seconds.
  bootstrap::WaitClock::Tick pass(double seconds, double step) {
    bootstrap::WaitClock::Tick tick{};
    for (int i = 0; i < std::lround(seconds / step); ++i) tick = clock.tick(wait, calls, now += step);
    return tick;
  }

  Wait wait;
  bootstrap::WaitClock clock{};
  uint64_t calls = 0;
  double now = 0;
};

void await_zombie(pid_t process) {
  for (std::string line; line.find(") Z ") == std::string::npos; usleep(1000))
    std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(diagnosis, *boost::unit_test::tolerance(0.01))

BOOST_AUTO_TEST_CASE(durations) {
  const std::pair<const char *, double> good[]{
      {"600", 600},        {"0.5", 0.5},    {" 30 S ", 30}, {"250ms", 0.25},   {"5m", 300},    {"5min", 300},
      {"1.5h", 5400},      {"2d", 172800},  {"5:30", 330},  {"00:05:00", 300}, {"1-2", 93600}, {"1-0:30", 88200},
      {"1-0:1:40", 86500}, {"1e-3", 0.001}, {"Off", 0},     {"0", 0},          {"-1", 0},      {"00:00:00", 0}};
  for (const auto &[text, seconds] : good) BOOST_TEST(parse_duration(text).value_or(-1) == seconds, text);
  for (const char *text :
       {"soon", "5x", "m", "5:", ":5", "1:2:3:4", "1:2-3", "1-2-3", "5:-1", "1.5:00", "nan", "inf", "1e308d"})
    BOOST_TEST(!parse_duration(text), text);
}

BOOST_AUTO_TEST_CASE(a_suspension_or_a_restored_clock_takes_no_time) {
  for (const Wait::Manner manner : {Wait::for_one, Wait::for_any, Wait::polling}) {
    for (const double jump : {3600.0, -3600.0}) {
      Timeline line{{{}, manner, 1}};
      line.pass(2, 1e-3);
      BOOST_TEST(line.clock.waited() == 2.0);
      BOOST_TEST(line.pass(jump, jump).was_suspended);
      line.pass(1, 1e-3);
      BOOST_TEST(line.clock.running_time() == 3.0);
    }
  }
}

BOOST_AUTO_TEST_CASE(work_between_polls_counts_for_a_timeout_but_is_no_stall) {
  for (const double step : {0.02, 10.0}) {
    Timeline line{{{}, Wait::polling, 0}};
    line.pass(200, step);
    BOOST_TEST(line.clock.running_time() == 200.0);
    BOOST_TEST(line.clock.waited() == 0.0);
  }
  Timeline line{{{}, Wait::polling, 0}};
  line.pass(1, 1e-3);
  ++line.calls;
  BOOST_TEST(line.pass(1e-3, 1e-3).is_new_wait);
}

BOOST_AUTO_TEST_CASE(a_process_lives_until_its_last_thread_ends) {
  std::array<int, 2> ends{};
  BOOST_REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  shm::ProcessId id = shm::this_process();
  if (child == 0) {
    std::thread(pause).detach();
    if (write(ends[1], &id, sizeof id) < 0) _exit(1);
    syscall(SYS_exit, 0);  // as pthread_exit does, without unwinding through the test
  }
  const shm::ProcessId self = id;
  BOOST_REQUIRE(read(ends[0], &id, sizeof id) > 0);
  await_zombie(child);
  BOOST_TEST(!shm::has_died(id, self));

  // After a restart from a checkpoint, all ids have the start times of the old processes.
  const auto older = [](shm::ProcessId process) { return --process.started, process; };
  BOOST_TEST(!shm::has_died(older(id), older(self)));
  BOOST_TEST(shm::has_died(older(id), self), "a later process with the same number");

  kill(child, SIGKILL);
  siginfo_t ended{};
  waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOWAIT);
  BOOST_TEST(shm::has_died(id, self));
  waitpid(child, nullptr, 0);
  BOOST_TEST(shm::has_died(id, self));
  for (const int end : ends) close(end);
}

BOOST_AUTO_TEST_SUITE_END()
