// What the GPU suites add to those of tests/parallel. They use only the real CUDA API.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <string>

#include "cohort_device.h"
#include "tests/parallel/trial.hpp"

#define CUDA(call) ::cohort::test::expect_cuda(TEST_PLACE(__LINE__) #call, (call))

namespace cohort::test {

void expect_cuda(const char *call, cudaError_t result);

int gpu_count();
int current_gpu();
// The GPUs on which this process has a context.
std::vector<int> contexts();

// Buffers on the current GPU.
extern const Memory device_memory;
// Each buffer by chance in pageable, pinned, managed or pooled memory, or on the current GPU or the next.
extern const Memory mixed_memory;

// Makes a GPU current, and has new buffers go there.
void use_gpu(int device);

// While one exists, buffers are written and read in its order, and nothing else waits for it. Otherwise they are
// written on the legacy default stream, and read without waiting for any work but that.
class ProgramStream {
 public:
  ProgramStream();
  ProgramStream(const ProgramStream &) = delete;
  ~ProgramStream();

  operator cudaStream_t() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
  cudaStream_t outer_;
};

// What `calls` puts on the stream, captured.
class Graph {
 public:
  template <class Calls>
  Graph(cudaStream_t stream, Calls calls) : stream_(stream) {
    cudaGraph_t graph = nullptr;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    calls();
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiate(&ready_, graph, 0));
    CUDA(cudaGraphDestroy(graph));
  }
  Graph(const Graph &) = delete;
  ~Graph() { CUDA(cudaGraphExecDestroy(ready_)); }

  void launch() const { CUDA(cudaGraphLaunch(ready_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t ready_ = nullptr;
};

// All ranks.
Group group_for(cohort_memory_t memory, const char *transports = nullptr, double timeout_seconds = 0);

// Keeps a stream from going on, for its scope.
class Hold {
 public:
  explicit Hold(cudaStream_t stream) : stream_(stream) {
    const auto wait = [](void *released) { static_cast<std::atomic<bool> *>(released)->wait(false); };
    CUDA(cudaLaunchHostFunc(stream, wait, &released_));
  }
  Hold(const Hold &) = delete;
  ~Hold() {
    released_ = true;
    released_.notify_all();
    CUDA(cudaStreamSynchronize(stream_));
  }

 private:
  cudaStream_t stream_;
  std::atomic<bool> released_ = false;
};

struct GroupOnStream {
  GroupOnStream() { SUCCEEDS(cohort_group_set_stream(group, stream)); }

  cohort_result_t sum(const Array &values, cohort_request_t *request = nullptr) const {
    return cohort_allreduce(values.data(), values.data(), 1, COHORT_INT32, COHORT_SUM, group, request);
  }

  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  const double size = world_size();
};

// Above the size from which a group for COHORT_MEMORY_ANY leaves the host's route.
constexpr size_t large_count = 10007;

cohort_route_t device_route_of(cohort_group_t group, cohort_collective_t collective = COHORT_ALLREDUCE,
                               size_t count = large_count, cohort_op_t op = COHORT_SUM);
void expect_route(const cohort_route_t &route, const std::string &transport, const std::string &word_in_reason = {});

// The option "memory" that the driver has given the world.
cohort_memory_t world_memory();
// Whether the driver's word for this job, in TEST_ROUTE, is this one.
bool route_is(const std::string &transport);

// How often this process has made a call, by the simulator's count. See gpusim_calls().
size_t simulated_calls(const char *name);
template <class Operation>
size_t calls_during(const char *name, const Operation &operation) {
  const size_t before = simulated_calls(name);
  operation();
  return simulated_calls(name) - before;
}

// That of the module which Cohort loads on the simulator.
const cohort_device_t &simulated_device_table();

// Each collective once, checked.
void run_each_collective(cohort_group_t group, size_t count);

}  // namespace cohort::test
