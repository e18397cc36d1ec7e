// launch-cost CALLS: the host's time to start one message from a rank to itself, as a plan and in plain NCCL, and each
// of them as a graph. One rank runs it. It fails for a wrong route or result, but never for a time.
#include <cohort.h>
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

namespace {

void require(bool holds, const char *complaint) {
  if (holds) return;
  std::fprintf(stderr, "launch-cost: %s\n", complaint);
  std::_Exit(EXIT_FAILURE);
}
void check(cohort_result_t result) { require(result == COHORT_SUCCESS, cohort_last_error()); }
void check(cudaError_t result) { require(result == cudaSuccess, cudaGetErrorString(result)); }
void check(ncclResult_t result) { require(result == ncclSuccess, ncclGetErrorString(result)); }

using Start = std::function<void()>;

struct Message {
  Message() {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&from, sizeof value));
    check(cudaMalloc(&to, sizeof value));
  }

  // The median. The stream is empty before each call, so that none waits for room in its queue.
  double microseconds(const Start &start, size_t calls) {
    ++value;
    check(cudaMemcpyAsync(from, &value, sizeof value, cudaMemcpyDefault, stream));
    std::vector<double> times(calls);
    for (double &time : times) {
      check(cudaStreamSynchronize(stream));
      const auto before = std::chrono::steady_clock::now();
      start();
      time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - before).count();
    }
    int64_t received = 0;
    check(cudaMemcpyAsync(&received, to, sizeof received, cudaMemcpyDefault, stream));
    check(cudaStreamSynchronize(stream));
    require(received == value, "the message did not arrive");
    std::ranges::sort(times);
    return times[calls / 2];
  }

  void report(const char *name, const Start &start, size_t calls) {
    const double direct = microseconds(start, calls);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    start();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&ready, graph, 0));
    const double captured = microseconds([&] { check(cudaGraphLaunch(ready, stream)); }, calls);
    check(cudaGraphExecDestroy(ready));
    check(cudaGraphDestroy(graph));
    std::printf("%-14s %8.2f us a start, %8.2f us as a graph\n", name, direct, captured);
  }

  cudaStream_t stream = nullptr;
  void *from = nullptr;
  void *to = nullptr;
  int64_t value = 0;
};

void time_cohort(Message &message, size_t calls) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.memory = COHORT_MEMORY_DEVICE;
  check(cohort_init(&options));
  cohort_group_t group = cohort_world();
  check(cohort_group_set_stream(group, message.stream));
  cohort_route_t route = COHORT_ROUTE_INIT;
  check(cohort_query_route(COHORT_ALLREDUCE, 1, COHORT_INT64, COHORT_SUM, COHORT_MEMORY_DEVICE, group, &route));
  require(route.transport == std::string_view("nccl"), "the route is not nccl");

  cohort_plan_t plan = nullptr;
  check(cohort_batch_begin(group));
  check(cohort_sendrecv(message.from, 1, 0, message.to, 1, 0, COHORT_INT64, 0, nullptr, group, nullptr));
  check(cohort_batch_end_plan(group, &plan));
  const auto start = [&] { check(cohort_plan_start(plan, nullptr)); };
  message.report("Cohort's plan", start, calls);
  check(cohort_plan_destroy(&plan));
  check(cohort_finalize());
}

void time_nccl(Message &message, size_t calls) {
  const int device = 0;
  ncclComm_t communicator = nullptr;
  check(ncclCommInitAll(&communicator, 1, &device));
  const auto start = [&] {
    check(ncclGroupStart());
    check(ncclSend(message.from, 1, ncclInt64, 0, communicator, message.stream));
    check(ncclRecv(message.to, 1, ncclInt64, 0, communicator, message.stream));
    check(ncclGroupEnd());
  };
  message.report("Plain NCCL", start, calls);
  check(ncclCommDestroy(communicator));
}

}  // namespace

int main(int argc, char **argv) {
  const long calls = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  require(calls > 0, "give the number of calls");
  check(cudaSetDevice(0));
  Message message;
  time_cohort(message, static_cast<size_t>(calls));
  time_nccl(message, static_cast<size_t>(calls));
}
