// Shows that each rule of the simulator bites. A scenario runs in a process of its own, on a fresh machine.
#define BOOST_TEST_MODULE simulator
#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <csignal>
#include <thread>

#include "tests/sim/kernels.hpp"

#define EXPECT(condition) expect(condition, #condition)
#define OK(call) expect((call) == 0, #call)
#define PASSES(...) BOOST_TEST(outcome_of([&] { __VA_ARGS__; }) == "")
#define ENDS_WITH(words, ...)                                                         \
  {                                                                                   \
    const std::string outcome = outcome_of([&] { __VA_ARGS__; });                     \
    BOOST_TEST(outcome.find(words) != std::string::npos, "it ended with " + outcome); \
  }

namespace {

void expect(bool condition, const char *text) {
  if (condition) return;
  std::fprintf(stderr, "false: %s", text);
  _exit(1);
}

// What the scenario's processes wrote to standard error, and whether it faulted.
std::string outcome_of(const std::function<void()> &scenario) {
  std::array<int, 2> ends{};
  BOOST_REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    std::signal(SIGSEGV, [](int) { _exit(static_cast<int>(write(STDERR_FILENO, "a fault", 7))); });
    std::signal(SIGABRT, SIG_DFL);
    for (const char *name : {"CUDA_VISIBLE_DEVICES", "NCCL_COMM_BLOCKING"}) unsetenv(name);
    setenv("GPUSIM_DELAY_MS", "60000", 1);
    scenario();
    _exit(0);
  }
  close(ends[1]);
  std::string outcome;
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) outcome += letter;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return status == 0 ? outcome : outcome + " (failed)";
}

void be_impatient() { setenv("GPUSIM_PATIENCE_MS", "20", 1); }

float *on_device(float value = 0) {
  float *memory = nullptr;
  const std::vector<float> values(4, value);
  OK(cudaMalloc(&memory, sizeof(float) * 4));
  OK(cudaMemcpy(memory, values.data(), sizeof(float) * 4, cudaMemcpyDefault));
  OK(cudaStreamSynchronize(nullptr));
  return memory;
}

float first_of(const float *memory) {
  float value = 0;
  OK(cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

cudaEvent_t recorded_on(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event, stream));
  return event;
}

__global__ void add_one(float *values) { values[threadIdx.x] += 1; }

cudaError_t increment(float *values, cudaStream_t stream, unsigned count = 4) {
  void *argument = &values;
  return gpusim::launch_kernel(add_one, 1, count, &argument, stream);
}

struct Rank {
  int rank;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  float *in = nullptr;
  float *out = nullptr;

  ncclResult_t sum(size_t count = 4) const { return ncclAllReduce(in, out, count, ncclFloat, ncclSum, comm, stream); }
  ncclResult_t send(int to, size_t count = 4) const { return ncclSend(in, count, ncclFloat, to, comm, stream); }
  ncclResult_t recv(int from, size_t count = 4) const { return ncclRecv(out, count, ncclFloat, from, comm, stream); }
  float result() const {
    OK(cudaStreamSynchronize(stream));
    return first_of(out);
  }
};

Rank rank_on_device(int rank) {
  OK(cudaSetDevice(rank));
  return {rank, nullptr, new_stream(), on_device(static_cast<float>(rank + 1)), on_device()};
}

// Two GPUs of this process.
struct Pair {
  std::array<Rank, 2> ranks{rank_on_device(0), rank_on_device(1)};

  Pair() {
    std::array<ncclComm_t, 2> comms{};
    OK(ncclCommInitAll(comms.data(), 2, nullptr));
    for (Rank &each : ranks) each.comm = comms[each.rank];
  }

  ncclResult_t group(const std::function<void(const Rank &)> &calls) const {
    OK(ncclGroupStart());
    for (const Rank &each : ranks) calls(each);
    return ncclGroupEnd();
  }
  ncclResult_t sum() const {
    return group([](const Rank &r) { r.sum(); });
  }
  void exchange() const {
    OK(group([](const Rank &r) { r.send(1 - r.rank), r.recv(1 - r.rank); }));
  }
  float after(const std::function<void(const Rank &)> &calls) const {
    OK(group(calls));
    return ranks[0].result();
  }
};

void *symbol(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW);
  EXPECT(handle != nullptr);
  return dlsym(handle, name);
}
#define AWARE(name) reinterpret_cast<decltype(&(name))>(symbol("tests/sim/.libs/aware_mpi.so", #name))

}  // namespace

BOOST_AUTO_TEST_CASE(device_memory_faults_and_starts_as_garbage) {
  ENDS_WITH("a fault", *static_cast<volatile float *>(on_device()) = 1);
  ENDS_WITH("a fault", OK(increment(on_device(), nullptr, 65)); cudaDeviceSynchronize());
  ENDS_WITH("pageable", float local = 0; increment(&local, nullptr));
  PASSES(float *memory = on_device(); OK(cudaFree(memory)); OK(cudaMalloc(&memory, 16)); EXPECT(first_of(memory) != 0));
}

BOOST_AUTO_TEST_CASE(work_is_ordered_only_by_streams_and_events) {
  PASSES({
    float *values = on_device();
    cudaStream_t first = new_stream();
    cudaStream_t second = new_stream();
    OK(increment(values, first));
    cudaEvent_t event = recorded_on(first);
    OK(increment(values, first));
    OK(cudaStreamSynchronize(second));
    EXPECT(first_of(values) == 0);
    OK(cudaStreamWaitEvent(second, event));
    OK(cudaEventRecord(event, first));
    OK(cudaStreamSynchronize(second));
    EXPECT(first_of(values) == 1);
    OK(increment(values, new_stream(cudaStreamDefault)));
    EXPECT(first_of(values) == 2);
    OK(cudaFree(on_device()));
    EXPECT(first_of(values) == 3);
  });
  PASSES({
    setenv("GPUSIM_DELAY_MS", "1", 1);
    float *values = on_device();
    OK(increment(values, new_stream()));
    for (int polls = 0; first_of(values) == 0; usleep(1000)) EXPECT(++polls < 60000);
  });
}

BOOST_AUTO_TEST_CASE(pageable_copies_may_block_or_not) {
  PASSES({
    const float *values = on_device(1);
    std::array<float, 32> copies{};
    for (float &copy : copies) OK(cudaMemcpyAsync(&copy, values, sizeof copy, cudaMemcpyDefault, new_stream()));
    EXPECT(std::ranges::min(copies) == 0 && std::ranges::max(copies) == 1);
  });
}

BOOST_AUTO_TEST_CASE(host_functions_share_a_thread_and_may_not_call_cuda) {
  const cudaHostFn_t note = [](void *id) { *static_cast<std::thread::id *>(id) = std::this_thread::get_id(); };
  PASSES({
    std::vector<std::thread::id> ids(2);
    for (std::thread::id &id : ids) OK(cudaLaunchHostFunc(new_stream(), note, &id));
    OK(cudaDeviceSynchronize());
    EXPECT(ids[0] == ids[1] && ids[0] != std::thread::id() && ids[0] != std::this_thread::get_id());
  });
  const cudaHostFn_t misbehave = [](void *) { cudaGetLastError(); };
  ENDS_WITH("a host function called", cudaLaunchHostFunc(nullptr, misbehave, nullptr); cudaDeviceSynchronize());
}

BOOST_AUTO_TEST_CASE(devices_and_contexts) {
  PASSES({
    setenv("CUDA_VISIBLE_DEVICES", "3,1,x,2", 1);
    int number = 0;
    unsigned flags = 0;
    EXPECT(cuDeviceGetCount(&number) == CUDA_ERROR_NOT_INITIALIZED);
    EXPECT(cudaGetDeviceCount(&number) == cudaSuccess && number == 2);
    std::string bus_id(13, ' ');
    OK(cudaDeviceGetPCIBusId(bus_id.data(), 13, 0));
    EXPECT(bus_id.starts_with("0000:EB:00.0"));
    const Rank other = rank_on_device(1);
    EXPECT(cuDevicePrimaryCtxGetState(0, &flags, &number) == CUDA_SUCCESS && number == 0);
    std::thread([&] {
      EXPECT(increment(other.in, other.stream) == cudaErrorInvalidResourceHandle);
      EXPECT(cudaEventRecord(recorded_on(nullptr), other.stream) == cudaErrorInvalidResourceHandle);
    }).join();
    EXPECT(cuDevicePrimaryCtxGetState(0, &flags, &number) == CUDA_SUCCESS && number == 1);
  });
  ENDS_WITH("without peer access", float *values = on_device(); cudaSetDevice(1); increment(values, nullptr));
}

BOOST_AUTO_TEST_CASE(graphs) {
  PASSES({
    float *values = on_device();
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(increment(values, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph));
    for (int launch = 0; launch < 2; ++launch) OK(cudaGraphLaunch(ready, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(first_of(values) == 2);

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT(cudaMalloc(&values, 4) == cudaErrorStreamCaptureUnsupported);
    EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);

    cudaStream_t branch = new_stream();
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamWaitEvent(branch, recorded_on(stream)));
    OK(increment(values, branch));
    EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
  });
}

BOOST_AUTO_TEST_CASE(making_a_communicator_spoils_a_global_capture_even_from_a_relaxed_thread) {
  PASSES({
    cudaStream_t stream = new_stream();
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    ncclComm_t comm = nullptr;
    EXPECT(ncclCommInitAll(&comm, 1, nullptr) == ncclUnhandledCudaError);
    cudaGraph_t graph = nullptr;
    EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  });
}

BOOST_AUTO_TEST_CASE(nccl_between_processes) {
  PASSES({
    ncclUniqueId id;
    OK(ncclGetUniqueId(&id));
    const pid_t peer = fork();
    Rank own = rank_on_device(peer == 0 ? 1 : 0);
    OK(ncclCommInitRank(&own.comm, 2, id, own.rank));
    OK(own.sum());
    EXPECT(first_of(own.out) == 0 && own.result() == 3);
    OK(ncclAllReduce(own.rank == 0 ? on_device(NAN) : own.in, own.out, 4, ncclFloat, ncclMax, own.comm, own.stream));
    EXPECT(own.result() == 2);
    OK(ncclCommDestroy(own.comm));
  });
}

BOOST_AUTO_TEST_CASE(nccl_calls_are_compared_and_checked) {
  ENDS_WITH("mismatch", Pair().after([](const Rank &r) { r.sum(r.rank + 1); }));
  ENDS_WITH("mismatch", Pair().after([](const Rank &r) { r.rank == 0 ? r.recv(1, 4) : r.send(0, 3); }));
  ENDS_WITH("mismatch",
            Pair().after([](const Rank &r) { ncclBroadcast(r.in, r.out, 1, ncclInt, r.rank, r.comm, r.stream); }));
  ENDS_WITH("overlap", Pair().after([](const Rank &r) { ncclAllGather(r.in, r.in, 1, ncclInt, r.comm, r.stream); }));
  ENDS_WITH("pageable", Pair().after([](Rank r) { r.in = reinterpret_cast<float *>(&r), r.sum(); }));
  ENDS_WITH("another GPU", Pair().after([](Rank r) { r.in = on_device(), r.sum(); }));
  ENDS_WITH("lack equal receives", Pair().after([](const Rank &r) { r.send(r.rank); }));
  ENDS_WITH("lack equal receives", Pair().after([](const Rank &r) { r.send(r.rank, 1), r.recv(r.rank, 2); }));
  ENDS_WITH("in the same group", Pair().after([](const Rank &r) { r.sum(), r.sum(); }));
}

BOOST_AUTO_TEST_CASE(nccl_sends_are_unbuffered_and_need_partners) {
  PASSES(const Pair pair; pair.exchange(); EXPECT(pair.ranks[0].result() == 2 && pair.ranks[1].result() == 1));
  ENDS_WITH("deadlock", {
    be_impatient();
    const Pair pair;
    pair.exchange();
    for (const Rank &r : pair.ranks) OK(r.send(1 - r.rank));
    pair.after([](const Rank &r) { r.recv(1 - r.rank); });
  });
  ENDS_WITH("waits for rank 1", be_impatient(); const Pair pair; pair.exchange(); pair.ranks[0].send(1, 0);
            pair.ranks[0].result());
  ENDS_WITH("the host waits", be_impatient(); Pair().ranks[0].send(1));
}

BOOST_AUTO_TEST_CASE(nccl_groups_are_deferred_and_dropped_whole) {
  PASSES({
    const Pair pair;
    EXPECT(ncclGroupEnd() == ncclInvalidUsage);
    OK(pair.ranks[0].sum(0));
    EXPECT(pair.group([](const Rank &r) { r.sum(), r.send(7); }) == ncclInvalidArgument);
    OK(ncclGroupStart());
    OK(pair.sum());
    std::thread([] { EXPECT(ncclGroupEnd() == ncclInvalidUsage); }).join();
    EXPECT(pair.ranks[0].result() == 0);
    OK(ncclGroupEnd());
    EXPECT(pair.ranks[0].result() == 3);
  });
}

BOOST_AUTO_TEST_CASE(nccl_communicators) {
  ENDS_WITH("used before", {
    ncclUniqueId id;
    ncclComm_t comm = nullptr;
    OK(ncclGetUniqueId(&id));
    OK(ncclCommInitRank(&comm, 1, id, 0));
    ncclCommInitRank(&comm, 1, id, 0);
  });
  std::array<ncclComm_t, 2> comms{};
  const std::array<int, 2> twice{1, 1};
  PASSES(EXPECT(ncclCommInitAll(comms.data(), 2, twice.data()) == ncclInvalidUsage));
  ENDS_WITH("no order between them", const Pair first; const Pair second; first.sum(); second.sum());
}

BOOST_AUTO_TEST_CASE(nccl_connects_each_algorithm_and_holds_its_caller) {
  const auto broadcast = [](const Rank &r) { ncclBroadcast(r.in, r.out, 1, ncclInt, 0, r.comm, r.stream); };
  ENDS_WITH("the host waits", be_impatient(); const Pair pair; pair.sum(); broadcast(pair.ranks[0]));
  ENDS_WITH("another thread is in a call", {
    const Pair pair;
    std::thread([&] { pair.ranks[0].sum(); }).detach();
    for (int polls = 0, count = 0; polls < 60000; ++polls, usleep(1000)) OK(ncclCommCount(pair.ranks[0].comm, &count));
  });
  PASSES(const Pair pair; setenv("GPUSIM_FAULT", "nccl-connect", 1); EXPECT(pair.sum() == ncclSystemError));
}

BOOST_AUTO_TEST_CASE(switchable_faults) {
  for (const std::pair<const char *, int> &fault :
       {std::pair{"stub-driver", 34}, {"no-driver", 35}, {"no-device", 100}}) {
    PASSES({
      setenv("GPUSIM_FAULT", fault.first, 1);
      int count = -7;
      EXPECT(cudaGetDeviceCount(&count) == fault.second && count == -7);
      EXPECT(cudaGetLastError() == fault.second && cudaGetLastError() == fault.second);
    });
  }
  PASSES({
    float *values = on_device();
    setenv("GPUSIM_FAULT", "illegal-address", 1);
    OK(increment(values, nullptr));
    EXPECT(cudaDeviceSynchronize() == 700 && cudaGetLastError() == 700 && cudaFree(values) == 700);
  });
  PASSES({
    const Pair pair;
    setenv("GPUSIM_FAULT", "nccl-async", 1);
    OK(pair.sum());
    for (int polls = 0; polls < 50; ++polls) EXPECT(cudaStreamQuery(pair.ranks[0].stream) == cudaErrorNotReady);
    ncclResult_t state = ncclSuccess;
    EXPECT(ncclCommGetAsyncError(pair.ranks[0].comm, &state) == ncclSuccess && state == ncclSystemError);
    OK(ncclCommAbort(pair.ranks[0].comm));
    EXPECT(pair.ranks[0].result() == 0);
  });
  ENDS_WITH("still in progress", {
    setenv("NCCL_COMM_BLOCKING", "0", 1);
    ncclUniqueId id;
    Rank own = rank_on_device(0);
    OK(ncclGetUniqueId(&id));
    EXPECT(ncclCommInitRank(&own.comm, 1, id, 0) == ncclInProgress);
    for (ncclResult_t state = ncclInProgress; state != ncclSuccess;) OK(ncclCommGetAsyncError(own.comm, &state));
    OK(ncclGroupStart());
    own.send(0), own.recv(0);
    EXPECT(ncclGroupEnd() == ncclInProgress);
    own.result();
  });
  ENDS_WITH("on another communicator", {
    setenv("NCCL_COMM_BLOCKING", "0", 1);
    for (const int device : {0, 1}) {
      ncclUniqueId id;
      Rank own = rank_on_device(device);
      OK(ncclGetUniqueId(&id));
      EXPECT(ncclCommInitRank(&own.comm, 1, id, 0) == ncclInProgress);
    }
  });
  const char *oldest = "tests/sim/nccl/oldest/.libs/libnccl.so.2";
  PASSES(EXPECT(symbol(oldest, "ncclAllGather") != nullptr && symbol(oldest, "ncclAlltoAll") == nullptr));
}

BOOST_AUTO_TEST_CASE(what_a_cuda_aware_mpi_rejects) {
  MPI_Request request = MPI_REQUEST_NULL;
  const auto send = [&](float *values) { AWARE(PMPI_Isend)(values, 1, MPI_FLOAT, 0, 0, MPI_COMM_SELF, &request); };
  ENDS_WITH("can't take device memory",
            AWARE(PMPI_Iallreduce)(MPI_IN_PLACE, on_device(), 1, MPI_FLOAT, MPI_SUM, MPI_COMM_SELF, &request));
  ENDS_WITH("not the current one", send(Pair().ranks[0].in));
  ENDS_WITH("while NCCL has work", const Pair pair; pair.sum(); send(pair.ranks[1].in));
}
