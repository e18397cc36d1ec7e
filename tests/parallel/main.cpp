// Runs the suites that --run_test names, on every rank of a job. The environment may hold:
//   TEST_SEED       the first seed of the random calls
//   TEST_ROUNDS     how many rounds of them to run
//   TEST_RANKS      the size that the job must have
//   TEST_TRANSPORT  the transport that must serve the random calls
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <iostream>

#include "tests/parallel/job.hpp"

namespace {

namespace utf = boost::unit_test;
using namespace cohort::test;

// Ends the job at the first failure, once Boost.Test has described it.
struct StopAtFailure : utf::test_observer {
  int priority() override { return 100; }
  void test_unit_start(const utf::test_unit &unit) override { begin_case(unit.full_name()); }
  void assertion_result(utf::assertion_result result) override {
    if (result == utf::AR_FAILED) stop();
  }
  void exception_caught(const boost::execution_exception &) override { stop(); }

  static void stop() {
    std::cout.flush();
    abandon("see above");
  }
};

bool set_up() {
  static StopAtFailure observer;
  utf::framework::register_observer(observer);
  // Ahead of the launcher's limit, so that each rank of a job that hangs says where it is.
  const auto seconds = static_cast<unsigned>(number_from_environment("LAUNCH_SECONDS", 240));
  utf::framework::master_test_suite().p_timeout.value = seconds - seconds / 10;
  return true;
}

}  // namespace

int main(int argc, char **argv) {
  // MPICH takes stdout's buffer away, and the ranks' lines would then be mixed word by word.
  std::ios::sync_with_stdio(false);
  // The suites check every result, and provoke thousands of refusals.
  setenv("COHORT_ERRORS", "return", 0);
  const int status = utf::unit_test_main(set_up, argc, argv);
  leave_job();
  return status;
}
