// What a sender can make its receiver hold. Needs exactly two ranks.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstring>

#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

// The budget, and room for the envelopes and for the MPI's own buffers.
constexpr size_t allowance = 24 * mebibyte;

class Growth {
 public:
  // An earlier case may have left a peak that hides this one's, so the present size counts too.
  size_t bytes() const { return std::max(peak() - peak_, std::max(footprint().resident_bytes, resident_) - resident_); }

 private:
  static size_t peak() {
    rusage usage{};
    expect_zero(getrusage(RUSAGE_SELF, &usage), "getrusage");
    return static_cast<size_t>(usage.ru_maxrss) * kibibyte;
  }

  size_t resident_ = footprint().resident_bytes;
  size_t peak_ = peak();
};

struct Flood : TwoRanks {
  static constexpr int flood_tag = 1;
  static constexpr int last_tag = 2;

  // Each message begins one byte further into the same data.
  void flood(size_t count, size_t bytes, bool blocking) const {
    const Bytes data = message(bytes, bytes + count);
    Bytes in(bytes);
    meet();
    if (rank == 0) {
      std::vector<cohort_request_t> requests(count);
      for (size_t i = 0; i < count; ++i)
        SUCCEEDS(cohort_send(&data[i], bytes, COHORT_BYTE, 1, flood_tag, group, blocking ? nullptr : &requests[i]));
      SUCCEEDS(cohort_send(nullptr, 0, COHORT_BYTE, 1, last_tag, group, nullptr));
      SUCCEEDS(cohort_wait_all(requests.data(), count));
      return;
    }
    const Growth growth;
    cohort_request_t last = nullptr;
    SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, 0, last_tag, nullptr, group, &last));
    if (blocking) {
      int done = 0;
      for (int polls = 0; polls < 30000; ++polls) {
        if (polls % 100 == 0) usleep(200);
        SUCCEEDS(cohort_test(&last, &done));
      }
      BOOST_TEST(done == 0, "the sender never had to wait");
    } else {
      SUCCEEDS(cohort_wait(&last));
    }
    BOOST_TEST(growth.bytes() < allowance);
    for (size_t i = 0; i < count; ++i) {
      SUCCEEDS(cohort_recv(in.data(), bytes, COHORT_BYTE, 0, flood_tag, nullptr, group, nullptr));
      if (std::memcmp(in.data(), &data[i], bytes) != 0) abandon("message " + std::to_string(i) + " is wrong");
    }
    SUCCEEDS(cohort_wait(&last));
    BOOST_TEST(growth.bytes() < allowance);
  }

  // Rank 0's message arrives before or after rank 1 has started its receive.
  void pass_one(const Bytes &data, bool is_early, bool blocking) const {
    Bytes in(data.size());
    cohort_request_t request = nullptr;
    if (rank == 0) {
      if (!is_early) await_turn();
      SUCCEEDS(cohort_send(data.data(), data.size(), COHORT_BYTE, 1, flood_tag, group, &request));
      if (is_early) pass_turn();
    } else {
      if (is_early) await_turn();
      if (!is_early && blocking) pass_turn();
      SUCCEEDS(
          cohort_recv(in.data(), in.size(), COHORT_BYTE, 0, flood_tag, nullptr, group, blocking ? nullptr : &request));
      if (!is_early && !blocking) pass_turn();
    }
    SUCCEEDS(cohort_wait(&request));
  }

  // A sender that has run out of credit still delivers, but only once its message is matched.
  void expect_credit() const {
    int value = 0;
    if (rank == 1) {
      await_turn();
      return SUCCEEDS(cohort_recv(&value, 1, COHORT_INT32, 0, last_tag, nullptr, group, nullptr));
    }
    cohort_request_t request = nullptr;
    SUCCEEDS(cohort_send(&value, 1, COHORT_INT32, 1, last_tag, group, &request));
    int done = 0;
    for (const double end = MPI_Wtime() + 10; done == 0 && MPI_Wtime() < end;) SUCCEEDS(cohort_test(&request, &done));
    BOOST_TEST(done == 1, "a small send waits for its receive");
    pass_turn();
  }
};

}  // namespace

// Each case is sharpest in a job of its own, and none suits an allocator that holds freed memory back.
BOOST_FIXTURE_TEST_SUITE(unmatched, Flood)

BOOST_AUTO_TEST_CASE(a_flood_of_small_requests) { flood(20000, 4000, false); }
BOOST_AUTO_TEST_CASE(a_flood_of_medium_requests) { flood(2000, 60000, false); }
BOOST_AUTO_TEST_CASE(a_flood_of_small_blocking_sends) { flood(100000, 1000, true); }
BOOST_AUTO_TEST_CASE(a_flood_of_medium_blocking_sends) { flood(2000, 60000, true); }
BOOST_AUTO_TEST_CASE(a_large_message_received_out_of_order) { flood(1, 256 * mebibyte, false); }

// In each way, 2 MB pass, which is twice the most that a sender may have outstanding.
BOOST_AUTO_TEST_CASE(every_way_of_receiving_gives_the_credit_back) {
  constexpr int count = 250;
  Bytes data(8000);
  for (const bool is_early : {false, true}) {
    for (const bool blocking : {false, true}) {
      doing(std::string(blocking ? "blocking receives" : "requests") + (is_early ? " that come late" : ""));
      for (int i = 0; i < count; ++i) pass_one(data, is_early, blocking);
      expect_credit();
    }
  }
  doing("broadcasts");
  for (int i = 0; i < count; ++i) {
    SUCCEEDS(cohort_broadcast(data.data(), data.data(), data.size(), COHORT_BYTE, 0, group, nullptr));
    meet();
  }
  expect_credit();
}

BOOST_AUTO_TEST_SUITE_END()
