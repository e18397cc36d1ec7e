// Where ranks outnumber their cores, the library neither spins nor streams nor splits a message. On a small machine
// that is every job of more than two ranks, so TEST_CORES makes the process seem to have so many.
#include <dlfcn.h>
#include <sched.h>

#include <boost/test/unit_test.hpp>

#include "tests/parallel/job.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *cpus) noexcept {
  static const auto real = reinterpret_cast<decltype(&sched_getaffinity)>(dlsym(RTLD_NEXT, "sched_getaffinity"));
  const int status = real(process, bytes, cpus);
  for (size_t cpu = number_from_environment("TEST_CORES", 0); status == 0 && cpu-- > 0;) CPU_SET_S(cpu, bytes, cpus);
  return status;
}

// The other jobs that run on_own_hardware would pass as well if the library saw through it.
BOOST_AUTO_TEST_CASE(waits_spin_first, *boost::unit_test::disabled()) {
  const int expected = world_rank() == 0 ? 1 : 0;
  const Variable debug("COHORT_DEBUG", "1");
  const Warnings log;
  expect_usable(world());
  BOOST_TEST(log.count("spin first") == expected);
}
