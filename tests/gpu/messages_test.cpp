// Messages on device memory where NCCL may be used too. They need two ranks, each with a GPU or a made-up host.
#include <boost/test/unit_test.hpp>

#include "cohort_mpi.h"
#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"

using namespace cohort::test;

namespace {

struct OnOwnGpu {
  OnOwnGpu() { use_gpu(world_rank() % gpu_count()); }
};

// A message each way between the two ranks.
class Swap {
 public:
  explicit Swap(size_t bytes)
      : bytes_(bytes), out_(random_bytes(bytes, static_cast<uint64_t>(world_rank()))), in_(Bytes(bytes)) {}

  void send(cohort_group_t group, cohort_request_t *request = nullptr) const {
    SUCCEEDS(cohort_send(out_.data(), bytes_, COHORT_BYTE, other_, 0, group, request));
  }
  void recv(cohort_group_t group, cohort_request_t *request = nullptr) const {
    SUCCEEDS(cohort_recv(in_.data(), bytes_, COHORT_BYTE, other_, 0, nullptr, group, request));
  }
  void start(cohort_group_t group) {
    recv(group, &requests[0]);
    send(group, &requests[1]);
  }
  void wait_all() { SUCCEEDS(cohort_wait_all(requests.data(), requests.size())); }
  void expect_result() const { in_.expect_bytes("the message", random_bytes(bytes_, static_cast<uint64_t>(other_))); }

  std::array<cohort_request_t, 2> requests{};

 private:
  size_t bytes_;
  int other_ = 1 - world_rank();
  Buffer out_, in_;
};

// More than an MPI sends ahead of its receive.
constexpr size_t large = 300000;

struct BesideNccl : OnOwnGpu, GroupOnStream {
  BesideNccl() {
    SUCCEEDS(sum(values));
    SUCCEEDS(cohort_group_synchronize(group));
    expect_route(device_route_of(group), "nccl");
  }

  const Array values{1};
};

}  // namespace

// If MPI had the message's memory, NCCL would wait for it, and the peer for NCCL.
BOOST_FIXTURE_TEST_SUITE(requests_beside_nccl, BesideNccl)

BOOST_AUTO_TEST_CASE(a_send_may_be_received_after_a_collective_however_it_was_polled) {
  for (const int polls : {0, 50}) {
    Swap swap(large);
    swap.send(group, &swap.requests[0]);
    for (int i = 0, done = 0; i < polls; ++i) SUCCEEDS(cohort_test(&swap.requests[0], &done));
    SUCCEEDS(sum(values));
    CUDA(cudaStreamSynchronize(stream));
    swap.recv(group, &swap.requests[1]);
    swap.wait_all();
    swap.expect_result();
  }
}

BOOST_AUTO_TEST_CASE(and_after_a_wait_for_another_request) {
  Swap outlasting(large);
  outlasting.send(group, &outlasting.requests[0]);
  cohort_request_t other = nullptr;
  const Array number{1, 2};
  SUCCEEDS(cohort_sendrecv(number.at(0), 1, 1 - world_rank(), number.at(1), 1, 1 - world_rank(), COHORT_INT32, 7,
                           nullptr, group, &other));
  SUCCEEDS(cohort_wait(&other));
  SUCCEEDS(sum(values));
  outlasting.recv(group);
  outlasting.wait_all();
  outlasting.expect_result();
}

BOOST_AUTO_TEST_CASE(and_after_the_collective_of_its_own_batch) {
  for (const Ending ending : {blocking, with_request}) {
    const Swap swap(large);
    SUCCEEDS(cohort_group_synchronize(group));
    SUCCEEDS(cohort_batch_begin(group));
    if (world_rank() == 0) swap.send(group);
    SUCCEEDS(sum(values));
    end(group, ending);
    if (world_rank() == 0) continue;
    swap.recv(group);
    swap.expect_result();
  }
}

BOOST_AUTO_TEST_CASE(requests_that_are_only_tested_end_too) {
  Swap swap(large);
  swap.start(group);
  for (cohort_request_t &request : swap.requests) {
    for (int done = 0; done == 0;) SUCCEEDS(cohort_test(&request, &done));
  }
  swap.expect_result();
}

BOOST_AUTO_TEST_SUITE_END()

// Only for the simulator, with an MPI that is CUDA-aware.
BOOST_AUTO_TEST_SUITE(message_costs)

// First in its process, whose pool has no pinned memory yet.
BOOST_FIXTURE_TEST_CASE(while_nccl_has_work_messages_pass_through_pinned_memory, BesideNccl) {
  const Group other = group_for(COHORT_MEMORY_ANY);
  constexpr size_t mebibyte = size_t{1} << 20;
  std::array<Swap, 2> swaps{Swap(large), Swap(3 * mebibyte + 5)};
  {
    SUCCEEDS(cohort_group_synchronize(group));
    const Hold hold(stream);
    SUCCEEDS(sum(values));
    const size_t pageable = simulated_calls("a pageable copy");
    for (Swap &swap : swaps) {
      const size_t copies = calls_during("cudaMemcpyAsync", [&] {
        swap.start(other);
        swap.wait_all();
      });
      // The second is too large for the reserve, and passes in four pieces.
      BOOST_TEST(copies == (&swap == swaps.data() ? 2U : 8U));
    }
    BOOST_TEST(simulated_calls("a pageable copy") == pageable);
  }
  for (const Swap &swap : swaps) swap.expect_result();
}

BOOST_FIXTURE_TEST_CASE(while_it_has_none_requests_and_batches_stay_on_the_gpu, BesideNccl) {
  const Group any = group_for(COHORT_MEMORY_ANY);
  const Pattern halo(periodic_halo({6, 5}, 1, world_size()), any);
  for (cohort_group_t each : {static_cast<cohort_group_t>(group), static_cast<cohort_group_t>(any)}) {
    Swap swap(large);
    const ExchangeTrial trial({}, halo);
    SUCCEEDS(cohort_group_synchronize(group));
    // The first one uploads tables.
    trial.start(nullptr);
    const auto expect_no_copy = [&](const char *what, const auto &operation) {
      BOOST_TEST(calls_during("cudaMemcpyAsync", operation) == 0U, what);
    };
    cohort_request_t idle = nullptr;
    SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, COHORT_ANY_RANK, 9, nullptr, each, &idle));
    expect_no_copy("requests", [&] {
      swap.start(each);
      swap.wait_all();
    });
    FAILS(cohort_cancel(&idle), COHORT_ERR_CANCELLED);
    swap.expect_result();
    for (const Ending ending : {blocking, with_request}) {
      expect_no_copy("a batch", [&] {
        SUCCEEDS(cohort_batch_begin(each));
        swap.recv(each);
        swap.send(each);
        int on_host = 1;
        if (each == any) trial.start(nullptr);
        if (each == any) SUCCEEDS(cohort_allreduce(&on_host, &on_host, 1, COHORT_INT32, COHORT_SUM, each, nullptr));
        end(each, ending);
      });
    }
    expect_no_copy("an exchange", [&] {
      trial.start(swap.requests.data());
      swap.wait_all();
    });
    trial.expect_result();
  }
}

BOOST_AUTO_TEST_SUITE_END()
