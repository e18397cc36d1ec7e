// What the kit's two timing programs share. They fail for a wrong route or result, but never for a time.
#pragma once

#include <cohort.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

namespace kit {

inline void require(bool holds, const char *complaint) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", complaint);
  std::_Exit(EXIT_FAILURE);
}
inline void check(cohort_result_t result) { require(result == COHORT_SUCCESS, cohort_last_error()); }
inline void check(cudaError_t result) { require(result == cudaSuccess, cudaGetErrorString(result)); }

using Work = std::function<void()>;

// A group of all ranks on NCCL, and its stream.
class Job {
 public:
  Job() {
    check(cohort_init(nullptr));
    int gpus = 0;
    check(cudaGetDeviceCount(&gpus));
    check(cudaSetDevice(cohort_rank(cohort_world()) % gpus));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cohort_options_t options = COHORT_OPTIONS_INIT;
    options.memory = COHORT_MEMORY_DEVICE;
    check(cohort_group_split(cohort_world(), 0, cohort_rank(cohort_world()), &options, &group));
    check(cohort_group_set_stream(group, stream));
    check(cohort_group_queue_exact_sums(group, 1));
    check(cohort_barrier(group, nullptr));
    check(cohort_group_synchronize(group));
    cohort_route_t route = COHORT_ROUTE_INIT;
    check(cohort_query_route(COHORT_ALLREDUCE, 1, COHORT_INT64, COHORT_SUM, COHORT_MEMORY_DEVICE, group, &route));
    require(route.transport == std::string_view("nccl"), "the route is not nccl");
  }
  ~Job() {
    check(cohort_group_destroy(&group));
    check(cohort_finalize());
  }
  Job(const Job &) = delete;

  cudaStream_t stream = nullptr;
  cohort_group_t group = nullptr;
};

// Doubles on the GPU. Both copies wait for the stream.
class Array {
 public:
  Array(size_t count, cudaStream_t stream) : count_(count), stream_(stream) {
    check(cudaMalloc(reinterpret_cast<void **>(&data_), count * sizeof *data_));
  }
  ~Array() { check(cudaFree(data_)); }
  Array(const Array &) = delete;

  double *data() const { return data_; }
  void write(const std::vector<double> &values) const { copy(data_, values.data()); }
  std::vector<double> read() const {
    std::vector<double> values(count_);
    copy(values.data(), data_);
    return values;
  }

 private:
  void copy(double *to, const double *from) const {
    check(cudaMemcpyAsync(to, from, count_ * sizeof *data_, cudaMemcpyDefault, stream_));
    check(cudaStreamSynchronize(stream_));
  }

  double *data_ = nullptr;
  size_t count_;
  cudaStream_t stream_;
};

class Graph {
 public:
  Graph(cudaStream_t stream, const Work &work) : stream_(stream) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&ready_, graph, 0));
    check(cudaGraphDestroy(graph));
  }
  ~Graph() { check(cudaGraphExecDestroy(ready_)); }
  Graph(const Graph &) = delete;

  void launch() const { check(cudaGraphLaunch(ready_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t ready_ = nullptr;
};

// The median of the host's times. The stream is empty before each run, so that none waits for room in its queue.
inline double microseconds(const Work &work, size_t runs, cudaStream_t stream) {
  std::vector<double> times(runs);
  for (double &time : times) {
    check(cudaStreamSynchronize(stream));
    const auto before = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - before).count();
  }
  check(cudaStreamSynchronize(stream));
  std::ranges::sort(times);
  return times[runs / 2];
}

}  // namespace kit
