// With TEST_MEMORY set, the cases of tests/parallel run on GPUs. The environment may hold:
//   TEST_MEMORY   the world's memory: "any", "device", or "stream" for device memory with a stream
//   TEST_BUFFERS  "mixed", for buffers of all kinds
//   TEST_ROUTE    the route that the world must have: "nccl", "mpi" or "staging"
#include "tests/gpu/gpu.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>

#include "cohort_mpi.h"
#include "cohort_transport.h"

namespace cohort::test {
namespace {

enum class Kind { pageable, pinned, managed, pooled, device, next_device };

struct Block {
  Kind kind;
  int device = 0;
  // Data passes through pinned memory, so that a write is still under way when the library is called.
  std::byte *twin = nullptr;
  cudaEvent_t written = nullptr;
};

std::map<const std::byte *, Block> blocks;
cudaStream_t program_stream = nullptr;

class OnDevice {
 public:
  explicit OnDevice(int device) { CUDA(cudaSetDevice(device)); }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() { CUDA(cudaSetDevice(before_)); }

 private:
  int before_ = current_gpu();
};

void *allocate(Kind kind, size_t bytes) {
  Block block{kind, (current_gpu() + (kind == Kind::next_device ? 1 : 0)) % std::max(gpu_count(), 1)};
  const OnDevice scope(block.device);
  void *address = nullptr;
  if (kind == Kind::pageable) address = std::malloc(bytes);
  if (kind == Kind::pinned) CUDA(cudaMallocHost(&address, bytes));
  if (kind == Kind::managed) CUDA(cudaMallocManaged(&address, bytes));
  if (kind == Kind::pooled) CUDA(cudaMallocAsync(&address, bytes, nullptr));
  if (kind == Kind::pooled) CUDA(cudaStreamSynchronize(nullptr));
  if (kind >= Kind::device) CUDA(cudaMalloc(&address, bytes));
  if (kind >= Kind::managed) {
    CUDA(cudaHostAlloc(reinterpret_cast<void **>(&block.twin), bytes, cudaHostAllocPortable));
    CUDA(cudaEventCreateWithFlags(&block.written, cudaEventDisableTiming));
  }
  blocks[static_cast<std::byte *>(address)] = block;
  return address;
}

void *allocate_by_chance(size_t bytes) {
  static Dice dice(static_cast<uint64_t>(world_rank()));
  constexpr std::array others{Kind::pageable, Kind::pinned, Kind::managed, Kind::pooled, Kind::next_device};
  return allocate(dice.one_in(3) ? dice.pick(others) : Kind::device, bytes);
}

// Failures are left alone, since some cases end with a GPU that has failed.
void release(void *address) {
  const Block block = blocks.extract(static_cast<std::byte *>(address)).mapped();
  if (block.kind == Kind::pageable) return std::free(address);
  if (block.kind == Kind::pinned) return static_cast<void>(cudaFreeHost(address));
  cudaFree(address);
  cudaFreeHost(block.twin);
  cudaEventDestroy(block.written);
}

// The block that holds an address, and that place in its twin.
std::pair<const Block &, std::byte *> find(const void *address) {
  const auto &[start, block] = *std::prev(blocks.upper_bound(static_cast<const std::byte *>(address)));
  return {block, block.twin == nullptr ? nullptr : block.twin + (static_cast<const std::byte *>(address) - start)};
}

void upload(void *to, const void *host, size_t bytes) {
  if (bytes == 0) return;
  const auto [block, twin] = find(to);
  std::memcpy(twin != nullptr ? twin : to, host, bytes);
  if (twin == nullptr) return;
  if (program_stream != nullptr) return CUDA(cudaMemcpyAsync(to, twin, bytes, cudaMemcpyDefault, program_stream));
  const OnDevice scope(block.device);
  CUDA(cudaMemcpyAsync(to, twin, bytes, cudaMemcpyDefault, nullptr));
  CUDA(cudaEventRecord(block.written, nullptr));
}

cudaStream_t unordered_stream() {
  static std::map<int, cudaStream_t> by_device;
  cudaStream_t &stream = by_device[current_gpu()];
  if (stream == nullptr) CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void download(void *host, const void *from, size_t bytes) {
  if (bytes == 0) return;
  const auto [block, twin] = find(from);
  cudaStream_t stream = program_stream != nullptr ? program_stream : unordered_stream();
  if (twin != nullptr) {
    CUDA(cudaStreamWaitEvent(stream, block.written, 0));
    CUDA(cudaMemcpyAsync(twin, from, bytes, cudaMemcpyDefault, stream));
  }
  CUDA(cudaStreamSynchronize(stream));
  std::memcpy(host, twin != nullptr ? twin : from, bytes);
}

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Cohort is started here first, so these options hold for the suites' world and the groups made from it.
class WorldOnGpus {
 public:
  void setup() {
    if (memory_.empty()) return;
    use_gpu(world_rank() % std::max(gpu_count(), 1));
    nccl_serves = route_is("nccl");
    cohort_options_t options = COHORT_OPTIONS_INIT;
    options.memory = world_memory();
    SUCCEEDS(cohort_init(&options));
    if (memory_ == "stream") SUCCEEDS(cohort_group_set_stream(cohort_world(), stream_.emplace()));
    if (variable("TEST_BUFFERS") != "mixed") return;
    // A group for any memory binds the GPUs of its first large call, and two ranks that chose one would lose NCCL.
    if (memory_ == "any") run(plain_call(COHORT_ALLREDUCE, 100000, 0), cohort_world());
    buffer_memory = &mixed_memory;
  }

  void teardown() {
    if (memory_.empty()) return;
    // Results alone would not show a fallback.
    if (!variable("TEST_ROUTE").empty()) expect_route(device_route_of(cohort_world()), variable("TEST_ROUTE"));
    SUCCEEDS(cohort_group_set_stream(cohort_world(), nullptr));
    stream_.reset();
    SUCCEEDS(cohort_finalize());
  }

 private:
  std::string memory_ = variable("TEST_MEMORY");
  std::optional<ProgramStream> stream_;
};

BOOST_TEST_GLOBAL_FIXTURE(WorldOnGpus);

}  // namespace

const Memory device_memory{COHORT_MEMORY_DEVICE, [](size_t bytes) { return allocate(Kind::device, bytes); }, release,
                           upload, download};
const Memory mixed_memory{COHORT_MEMORY_DEVICE, allocate_by_chance, release, upload, download};

void expect_cuda(const char *call, cudaError_t result) {
  if (result != cudaSuccess) abandon(std::string(call) + " failed: " + cudaGetErrorString(result));
}

int gpu_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

int current_gpu() {
  int device = 0;
  CUDA(cudaGetDevice(&device));
  return device;
}

std::vector<int> contexts() {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  BOOST_TEST_REQUIRE(driver != nullptr);
  const auto state =
      reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(dlsym(driver, "cuDevicePrimaryCtxGetState"));
  std::vector<int> found;
  for (int device = 0; device < gpu_count(); ++device) {
    unsigned flags = 0;
    int active = 0;
    BOOST_TEST(state(device, &flags, &active) == CUDA_SUCCESS);
    if (active != 0) found.push_back(device);
  }
  return found;
}

void use_gpu(int device) {
  CUDA(cudaSetDevice(device));
  buffer_memory = &device_memory;
}

ProgramStream::ProgramStream() : outer_(program_stream) {
  CUDA(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking));
  program_stream = handle_;
}

ProgramStream::~ProgramStream() {
  program_stream = outer_;
  cudaStreamDestroy(handle_);
}

Group group_for(cohort_memory_t memory, const char *transports, double timeout_seconds) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.memory = memory;
  options.transports = transports;
  options.timeout_seconds = timeout_seconds;
  world_size();
  Group group;
  SUCCEEDS(cohort_group_from_mpi(MPI_COMM_WORLD, &options, group.out()));
  return group;
}

cohort_route_t device_route_of(cohort_group_t group, cohort_collective_t collective, size_t count, cohort_op_t op) {
  cohort_route_t route = COHORT_ROUTE_INIT;
  SUCCEEDS(cohort_query_route(collective, count, COHORT_FLOAT64, op, COHORT_MEMORY_DEVICE, group, &route));
  return route;
}

void expect_route(const cohort_route_t &route, const std::string &transport, const std::string &word_in_reason) {
  if (route.transport == transport && std::strstr(route.reason, word_in_reason.c_str()) != nullptr) return;
  abandon("the route is not " + transport + " (" + word_in_reason + ") but " + route.transport + ": " + route.reason);
}

cohort_memory_t world_memory() { return variable("TEST_MEMORY") == "any" ? COHORT_MEMORY_ANY : COHORT_MEMORY_DEVICE; }

bool route_is(const std::string &transport) { return variable("TEST_ROUTE") == transport; }

size_t simulated_calls(const char *name) {
  static const auto count = reinterpret_cast<size_t (*)(const char *)>(dlsym(RTLD_DEFAULT, "gpusim_calls"));
  if (count == nullptr) abandon("this case needs the simulator");
  return count(name);
}

const cohort_device_t &simulated_device_table() {
  const std::string directories = variable("COHORT_PLUGIN_PATH");
  void *library = dlopen((directories.substr(0, directories.find(':')) + "/cuda.so").c_str(), RTLD_NOW);
  BOOST_TEST_REQUIRE(library != nullptr);
  return *static_cast<cohort_module_t *>(dlsym(library, "cohort_module"))->device;
}

void run_each_collective(cohort_group_t group, size_t count) {
  for (const Shape &shape : all_shapes()) {
    run(plain_call(shape.collective, count, static_cast<size_t>(cohort_size(group))), group);
  }
}

}  // namespace cohort::test
