// Failures of the GPU and of NCCL. Only the simulator can cause them, and each rank needs a GPU of its own.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <optional>

#include "cohort_device_set.h"
#include "cohort_mpi.h"
#include "cohort_transport.h"
#include "tests/gpu/gpu.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

struct OnOwnGpu {
  OnOwnGpu() { use_gpu(world_rank()); }

  void strike(const char *name) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (is_struck) fault.emplace("GPUSIM_FAULT", name);
  }

  static cohort_result_t sum(const Array &values, cohort_group_t group, cohort_request_t *request = nullptr) {
    return cohort_allreduce(values.data(), values.data(), 1, COHORT_INT32, COHORT_SUM, group, request);
  }

  static cohort_result_t first_failure(const Array &values, cohort_group_t group, cudaStream_t stream) {
    for (;; usleep(1000)) {
      cudaStreamQuery(stream);
      if (const cohort_result_t result = sum(values, group)) return result;
    }
  }

  // A rank may hear of a failure from NCCL or from the rank that had it.
  void expect_broken(cohort_result_t result, const char *word) const {
    if (is_struck) FAILS(result, COHORT_ERR_TRANSPORT, word);
    BOOST_TEST(result >= COHORT_ERR_MISMATCH);
  }

  const bool is_struck = world_rank() == 1;
  std::optional<Variable> fault;
};

void sum_on_a_device_set() {
  const std::array members{0, 1};
  cohort_device_set_t set = nullptr;
  SUCCEEDS(cohort_device_set_create(members.data(), 2, &set));
  use_gpu(0);
  const Array first{1};
  use_gpu(1);
  const Array second{2};
  const std::array<void *, 2> buffers{first.data(), second.data()};
  SUCCEEDS(cohort_device_set_allreduce(buffers.data(), nullptr, 1, COHORT_INT32, COHORT_SUM, set, nullptr));
  HOLDS(second, 3);
  SUCCEEDS(cohort_device_set_destroy(&set));
}

// A thread that has been joined stays in /proc for a moment.
bool threads_come_to(size_t count) {
  for (int polls = 0; polls < 2000 && files_in("/proc/self/task").size() > count; ++polls) usleep(1000);
  return files_in("/proc/self/task").size() <= count;
}

}  // namespace

// Where they don't block, the simulator has the fault of NCCL 2.19 to 2.26.
BOOST_AUTO_TEST_CASE(a_device_set_ends_its_communicators_one_at_a_time) {
  const Variable nonblocking("NCCL_COMM_BLOCKING", "0");
  const size_t launches = simulated_calls("ncclLaunch");
  sum_on_a_device_set();
  // On each GPU, the trial's and the sum's.
  BOOST_TEST(simulated_calls("ncclLaunch") - launches == 4U);
}

// The MPI must be one that was built for CUDA.
BOOST_FIXTURE_TEST_CASE(an_mpi_whose_cuda_is_switched_off_gets_no_device_memory, OnOwnGpu) {
  const Variable off("GPUSIM_FAULT", "mpi-cuda-off");
  const Group group = group_for(COHORT_MEMORY_DEVICE, "^nccl");
  run_each_collective(group, large_count);
  expect_route(device_route_of(group), "staging", "not CUDA-aware");
}

BOOST_FIXTURE_TEST_SUITE(faults, OnOwnGpu)

BOOST_AUTO_TEST_CASE(a_wait_finds_nccls_asynchronous_error) {
  for (const bool blocking : {true, false}) {
    const Group group = group_for(COHORT_MEMORY_DEVICE);
    const Array values{1};
    SUCCEEDS(sum(values, group));
    strike("nccl-async");
    cohort_request_t request = nullptr;
    cohort_result_t result = sum(values, group, blocking ? nullptr : &request);
    if (result == COHORT_SUCCESS) result = cohort_wait(&request);
    fault.reset();
    expect_broken(result, "NCCL");
    BOOST_TEST(sum(values, group) >= COHORT_ERR_MISMATCH);
    CUDA(cudaDeviceSynchronize());
  }
  run_each_collective(group_for(COHORT_MEMORY_DEVICE), 1);
}

// The call has returned by the time it fails, so the program's stream stands still until a later one notices.
BOOST_AUTO_TEST_CASE(with_a_stream_a_later_call_finds_it) {
  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  SUCCEEDS(cohort_group_set_stream(group, stream));
  const Array values{1};
  strike("nccl-async");
  cohort_result_t result = sum(values, group);
  fault.reset();
  if (result == COHORT_SUCCESS) result = first_failure(values, group, stream);
  expect_broken(result, "NCCL");
  CUDA(cudaStreamSynchronize(stream));
}

BOOST_AUTO_TEST_CASE(so_does_a_wait_for_the_stream) {
  const GroupOnStream on_stream;
  const Array values{1};
  SUCCEEDS(on_stream.sum(values));
  SUCCEEDS(cohort_group_synchronize(on_stream.group));
  strike("nccl-async");
  cohort_result_t result = on_stream.sum(values);
  fault.reset();
  if (result == COHORT_SUCCESS) result = cohort_group_synchronize(on_stream.group);
  expect_broken(result, "NCCL");
  CUDA(cudaStreamSynchronize(on_stream.stream));
}

// NCCL's abort returns only when the graph is gone.
BOOST_AUTO_TEST_CASE(it_is_reported_while_a_graph_holds_the_communicator) {
  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  SUCCEEDS(cohort_group_set_stream(group, stream));
  const Array values{1};
  strike("nccl-async");
  const Graph graph(stream, [&] { SUCCEEDS(sum(values, group)); });
  fault.reset();
  // Or a slow rank would hear of the failure while it is still capturing.
  MPI_Barrier(MPI_COMM_WORLD);
  graph.launch();
  expect_broken(first_failure(values, group, stream), "NCCL");
  CUDA(cudaStreamSynchronize(stream));
  BOOST_TEST(contexts() == std::vector{world_rank()});
}

BOOST_AUTO_TEST_CASE(destroying_the_group_finds_it_too) {
  const ProgramStream stream;
  const Array values{1};
  const Warnings warnings;
  {
    const Group group = group_for(COHORT_MEMORY_DEVICE);
    SUCCEEDS(cohort_group_set_stream(group, stream));
    strike("nccl-async");
    const cohort_result_t result = sum(values, group);
    if (is_struck) SUCCEEDS(result);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  CUDA(cudaStreamSynchronize(stream));
  BOOST_TEST(warnings.count() >= 1);
}

BOOST_AUTO_TEST_CASE(a_timeout_ends_a_kernel_whose_peer_never_comes) {
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  const Group hasty = group_for(COHORT_MEMORY_DEVICE, nullptr, 2);
  const Array values{1};
  SUCCEEDS(sum(values, hasty));
  if (!is_struck) BOOST_TEST(sum(values, hasty) >= COHORT_ERR_TIMEOUT);
  CUDA(cudaDeviceSynchronize());
  MPI_Barrier(MPI_COMM_WORLD);
  run_each_collective(group, 1);
}

// The pool is empty only in a fresh process.
BOOST_AUTO_TEST_CASE(a_rank_without_memory_makes_all_fall_back) {
  strike("no-memory");
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  fault.reset();
  expect_route(device_route_of(group), "staging", "out of memory");
  run_each_collective(group, large_count);
}

// The other ranks wait inside NCCL for ever, unless their communicators can be aborted.
BOOST_AUTO_TEST_CASE(a_failure_to_connect_makes_all_fall_back_with_one_warning) {
  const Warnings warnings;
  const auto fall_back = [&] {
    strike("nccl-connect");
    const Group group = group_for(COHORT_MEMORY_DEVICE);
    fault.reset();
    expect_route(device_route_of(group), "staging", "/dev/shm");
    run(plain_call(COHORT_ALLREDUCE, large_count, static_cast<size_t>(world_size())), group);
  };
  // So that the threads of the MPI and of the simulator are there.
  run(plain_call(COHORT_ALLREDUCE, 1, static_cast<size_t>(world_size())), group_for(COHORT_MEMORY_DEVICE, "^nccl"));
  const size_t threads = files_in("/proc/self/task").size();
  fall_back();
  BOOST_TEST(files_in("/proc/self/task").size() == threads);

  // Once NCCL has worked, the first communicator is one that blocks.
  expect_route(device_route_of(group_for(COHORT_MEMORY_DEVICE)), "nccl");
  fall_back();
  BOOST_TEST(threads_come_to(threads));
  run_each_collective(group_for(COHORT_MEMORY_DEVICE), 1);
  BOOST_TEST(warnings.count("/dev/shm") == (world_rank() == 0 ? 1 : 0));
}

BOOST_AUTO_TEST_CASE(a_device_set_falls_back_too) {
  const Warnings warnings;
  const Variable unconnected("GPUSIM_FAULT", "nccl-connect");
  for (int i = 0; i < 2; ++i) sum_on_a_device_set();
  BOOST_TEST(warnings.count("/dev/shm") == 1);
}

// Rank 1 never makes the call, for which the others need new connections.
BOOST_AUTO_TEST_CASE(an_abort_ends_a_wait_for_a_connection) {
  {
    const Group group = group_for(COHORT_MEMORY_DEVICE);
    Trial trial(plain_call(COHORT_ALLTOALL, 1, static_cast<size_t>(world_size())), group);
    cohort_request_t request = nullptr;
    if (!is_struck) trial.start(&request);
    MPI_Barrier(MPI_COMM_WORLD);
    if (is_struck) SUCCEEDS(cohort_group_abort(group));
    if (!is_struck) BOOST_TEST(cohort_wait(&request) >= COHORT_ERR_MISMATCH);
  }
  run_each_collective(group_for(COHORT_MEMORY_DEVICE), 1);
}

// Rank 1 makes neither call. So the others have a kernel that waits for it, and then a launch that waits to connect.
BOOST_AUTO_TEST_CASE(an_abort_stops_the_kernels_before_a_wait_for_a_connection) {
  // Each but the first is set on one rank alone, which all must follow.
  for (const char *turned_off : {"", "NCCL_COMM_BLOCKING", "NCCL_COMM_SPLIT_SHARE_RESOURCES"}) {
    std::optional<Variable> setting;
    if (*turned_off != 0 && world_rank() == 0) setting.emplace(turned_off, "0");
    const GroupOnStream on;
    const Array values{1};
    SUCCEEDS(on.sum(values));
    Trial trial(plain_call(COHORT_ALLTOALL, 1, static_cast<size_t>(world_size())), on.group);
    SUCCEEDS(cohort_group_synchronize(on.group));
    MPI_Barrier(MPI_COMM_WORLD);
    if (!is_struck) {
      cohort_request_t request = nullptr;
      const size_t threads = files_in("/proc/self/task").size();
      SUCCEEDS(on.sum(values));
      trial.start(&request);
      SUCCEEDS(cohort_group_abort(on.group));
      BOOST_TEST(cohort_wait(&request) >= COHORT_ERR_MISMATCH);
      // Rank 1 still holds on to its communicator.
      CUDA(cudaStreamSynchronize(on.stream));
      BOOST_TEST(threads_come_to(threads));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    SUCCEEDS(cohort_group_abort(on.group));
    CUDA(cudaStreamSynchronize(on.stream));
  }
  run_each_collective(group_for(COHORT_MEMORY_DEVICE), 1);
}

BOOST_AUTO_TEST_CASE(kernels_that_do_not_load_make_all_fall_back_with_one_warning) {
  const Warnings warnings;
  strike("no-kernels");
  for (int i = 0; i < 2; ++i) {
    const Group group = group_for(COHORT_MEMORY_DEVICE);
    expect_route(device_route_of(group), "staging", "--with-cuda-arch");
    run(plain_call(COHORT_ALLREDUCE, large_count, static_cast<size_t>(world_size())), group);
  }
  BOOST_TEST(warnings.count("--with-cuda-arch") == (is_struck ? 1 : 0));
}

// The module's table is cut to its first release's size before Cohort loads it.
BOOST_AUTO_TEST_CASE(an_older_module_exchanges_only_host_arrays) {
  auto *table = const_cast<cohort_device_t *>(&simulated_device_table());
  char *const size = reinterpret_cast<char *>(&table->struct_size);
  expect_zero(mprotect(size - reinterpret_cast<uintptr_t>(size) % getpagesize(), 1, PROT_READ | PROT_WRITE),
              "mprotect");
  table->struct_size = offsetof(cohort_device_t, pack);

  const Group group = group_for(COHORT_MEMORY_DEVICE);
  expect_route(device_route_of(group), "nccl");
  expect_route(device_route_of(group, COHORT_ALLREDUCE, 1, COHORT_MAX), "nccl", "Cohort's kernels");
  const Pattern halo(periodic_halo({6, 5}, 1, world_size()), group);
  const ExchangeTrial trial({}, halo);
  FAILS(trial.issue(nullptr), COHORT_ERR_UNSUPPORTED, "module cuda is older");
  trial.expect_untouched();
  buffer_memory = &host_memory;
  run_each_way(halo);
}

BOOST_AUTO_TEST_CASE(an_exchange_finds_nccls_asynchronous_error) {
  const Warnings warnings;
  {
    const Group group = group_for(COHORT_MEMORY_DEVICE);
    const Pattern halo(periodic_halo({6, 5}, 1, world_size()), group);
    const ExchangeTrial trial({}, halo);
    trial.start(nullptr);
    strike("nccl-async");
    cohort_result_t result = trial.issue(nullptr);
    fault.reset();
    if (result == COHORT_SUCCESS) result = cohort_barrier(group, nullptr);
    expect_broken(result, "NCCL");
  }
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  run_each_way(Pattern(periodic_halo({7, 4}, 1, world_size()), group));
}

// It ends CUDA for the process.
BOOST_AUTO_TEST_CASE(an_illegal_address_breaks_the_group) {
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  const Array values{1};
  SUCCEEDS(sum(values, group));
  strike("illegal-address");
  CUDA(cudaMemsetAsync(values.data(), 0, 1, nullptr));
  expect_broken(sum(values, group), "illegal");
}

BOOST_AUTO_TEST_SUITE_END()
