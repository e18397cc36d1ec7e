// The device table, on CUDA.
#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "cohort_transport.h"
#include "support/error.hpp"
#include "transports/cuda/calls.hpp"
#include "transports/cuda/exact.hpp"
#include "transports/cuda/kernels.hpp"
#include "transports/cuda/packing.hpp"

namespace cohort::cuda {
namespace {

// Set by the probe, before any entry runs.
Driver driver;
int gpu_count = 0;

template <class Body>
cohort_result_t entry(Body &&body) noexcept {
  try {
    body();
    return COHORT_SUCCESS;
  } catch (...) {
    return record_current_error("CUDA");
  }
}

// For what has nobody to tell.
void ignore(cudaError_t code) {
  if (code != cudaSuccess) cudaGetLastError();
}

// While any stream of the process is being captured, CUDA refuses calls that allocate or wait, in case they were meant
// for the graph, and spoils the capture. Cohort's never are.
class BesideCapture {
 public:
  BesideCapture() { exchange(); }
  ~BesideCapture() { exchange(); }
  BesideCapture(const BesideCapture &) = delete;

 private:
  void exchange() { ignore(cudaThreadExchangeStreamCaptureMode(&other_mode_)); }

  cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
};

cudaStream_t as_stream(void *stream) {
  return stream != nullptr ? static_cast<cudaStream_t>(stream) : cudaStreamLegacy;  // NOLINT(performance-no-int-to-ptr)
}
cudaEvent_t as_event(void *event) { return static_cast<cudaEvent_t>(event); }

const char *probe(int *major, int *minor, int *patch) {
  int version = 0;
  ignore(cudaRuntimeGetVersion(&version));
  *major = version / 1000;
  *minor = version % 1000 / 10;
  *patch = version % 10;
  static std::array<char, 256> reason;
  try {
    int count = 0;
    const cudaError_t code = cudaGetDeviceCount(&count);
    ignore(code);
    if (code == cudaErrorInsufficientDriver) return "there is no NVIDIA driver, or one that is older than the runtime";
    if (code == cudaErrorNoDevice || (code == cudaSuccess && count == 0)) return "no GPU is visible";
    check(code, "cudaGetDeviceCount");
    driver = Driver::load();
    gpu_count = count;
    return nullptr;
  } catch (...) {
    std::snprintf(reason.data(), reason.size(), "%s", current_error().what());
    return reason.data();
  }
}

cohort_result_t describe(int device, cohort_gpu_t *gpu) {
  return entry([&] {
    *gpu = {};
    std::array<char, 64> text{};
    check(cudaDeviceGetPCIBusId(text.data(), text.size(), device), "cudaDeviceGetPCIBusId");
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned slot = 0;
    unsigned function = 0;
    if (std::sscanf(text.data(), "%x:%x:%x.%x", &domain, &bus, &slot, &function) != 4) {
      fail(COHORT_ERR_TRANSPORT, "GPU ", device, " has the bus id ", in_quotes(text.data()));
    }
    std::snprintf(gpu->bus_id, sizeof gpu->bus_id, "%04x:%02x:%02x.%x", domain, bus & 0xff, slot & 0xff, function & 7);
    if (driver.device_name(gpu->name, sizeof gpu->name, device) != CUDA_SUCCESS) gpu->name[0] = 0;
  });
}

int current() {
  CUcontext context = nullptr;
  CUdevice device = 0;
  const bool has_one = driver.get_context(&context) == CUDA_SUCCESS && context != nullptr &&
                       driver.context_device(&device) == CUDA_SUCCESS;
  return has_one ? device : COHORT_NO_DEVICE;
}

cohort_location_t locate(const void *pointer) {
  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
  void *on_host = nullptr;
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void *, questions.size()> answers{&type, &managed, &device, &on_host};
  if (pointer == nullptr || driver.pointer_attributes(questions.size(), questions.data(), answers.data(),
                                                      reinterpret_cast<CUdeviceptr>(pointer)) != CUDA_SUCCESS) {
    return {COHORT_LOCATION_HOST, COHORT_NO_DEVICE};
  }
  if (managed != 0) return {COHORT_LOCATION_MANAGED, std::max(device, 0)};
  // Memory from a pool or from cuMemCreate can have the host's type and yet be out of its reach.
  if (type == CU_MEMORYTYPE_DEVICE || (type == CU_MEMORYTYPE_HOST && on_host == nullptr)) {
    return {COHORT_LOCATION_DEVICE, std::max(device, 0)};
  }
  return {type == CU_MEMORYTYPE_HOST ? COHORT_LOCATION_PINNED : COHORT_LOCATION_HOST, COHORT_NO_DEVICE};
}

// Going back through the driver needs no context where the thread had none.
cohort_result_t enter(int device, void **previous) {
  return entry([&] {
    CUcontext context = nullptr;
    driver.get_context(&context);
    *previous = context;
    check(cudaSetDevice(device), "cudaSetDevice");
  });
}

void leave(void *previous) { driver.set_context(static_cast<CUcontext>(previous)); }

cohort_result_t allocate(cohort_location_kind_t kind, size_t bytes, void **memory) {
  return entry([&] {
    const BesideCapture beside;
    if (kind == COHORT_LOCATION_DEVICE) return check(cudaMalloc(memory, bytes), "cudaMalloc");
    check(cudaHostAlloc(memory, bytes, cudaHostAllocPortable), "cudaHostAlloc");
  });
}

void release(cohort_location_kind_t kind, void *memory) {
  const BesideCapture beside;
  ignore(kind == COHORT_LOCATION_DEVICE ? cudaFree(memory) : cudaFreeHost(memory));
}

cohort_result_t create_stream(void **stream) {
  return entry([&] {
    cudaStream_t made = nullptr;
    // Other ranks wait for Cohort's kernels, so those go ahead of the blocks of a long one that have not started.
    int least = 0;
    int greatest = 0;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "cudaDeviceGetStreamPriorityRange");
    check(cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, greatest), "cudaStreamCreateWithPriority");
    *stream = made;
  });
}

cohort_result_t synchronize(void *stream) {
  return entry([&] {
    const BesideCapture beside;
    check(cudaStreamSynchronize(as_stream(stream)), "cudaStreamSynchronize");
  });
}

cohort_result_t is_capturing(void *stream, int *capturing) {
  return entry([&] {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t code = cudaStreamIsCapturing(as_stream(stream), &status);
    ignore(code);
    if (code != cudaErrorStreamCaptureImplicit) check(code, "cudaStreamIsCapturing");
    *capturing = static_cast<int>(code != cudaSuccess || status != cudaStreamCaptureStatusNone);
  });
}

cohort_result_t create_event(void **event) {
  return entry([&] {
    cudaEvent_t made = nullptr;
    check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    *event = made;
  });
}

cohort_result_t query(void *event, int *done) {
  return entry([&] {
    const BesideCapture beside;
    const cudaError_t code = cudaEventQuery(as_event(event));
    if (code != cudaErrorNotReady) check(code, "cudaEventQuery");
    *done = static_cast<int>(code == cudaSuccess);
  });
}

void copy_rows(const cohort_copy_t &copy, cudaStream_t stream) {
  if (copy.bytes == 0 || copy.rows == 0) return;
  const BesideCapture beside;
  const auto is_pitch = [&](size_t pitch) { return pitch >= copy.bytes && pitch <= INT_MAX; };
  if (copy.rows > 1 && is_pitch(copy.to_pitch) && is_pitch(copy.from_pitch)) {
    return check(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.bytes, copy.rows,
                                   cudaMemcpyDefault, stream),
                 "cudaMemcpy2DAsync");
  }
  for (size_t row = 0; row < copy.rows; ++row) {
    check(cudaMemcpyAsync(static_cast<char *>(copy.to) + row * copy.to_pitch,
                          static_cast<const char *>(copy.from) + row * copy.from_pitch, copy.bytes, cudaMemcpyDefault,
                          stream),
          "cudaMemcpyAsync");
  }
}

constexpr cohort_device_t table{
    .struct_size = sizeof(cohort_device_t),
    .last_error = last_error,
    .count = [] { return gpu_count; },
    .describe = describe,
    .current = current,
    .locate = locate,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .create_stream = create_stream,
    .destroy_stream = [](void *stream) { ignore(cudaStreamDestroy(as_stream(stream))); },
    .synchronize = synchronize,
    .is_capturing = is_capturing,
    .create_event = create_event,
    .destroy_event = [](void *event) { ignore(cudaEventDestroy(as_event(event))); },
    .record =
        [](void *event, void *stream) {
          return entry([&] { check(cudaEventRecord(as_event(event), as_stream(stream)), "cudaEventRecord"); });
        },
    .query = query,
    .hold_until =
        [](void *stream, void *event) {
          return entry(
              [&] { check(cudaStreamWaitEvent(as_stream(stream), as_event(event), 0), "cudaStreamWaitEvent"); });
        },
    .copy = [](const cohort_copy_t *copy, void *stream) { return entry([&] { copy_rows(*copy, as_stream(stream)); }); },
    .launch = [](const cohort_kernel_t *kernel,
                 void *stream) { return entry([&] { launch(*kernel, as_stream(stream)); }); },
    .load_kernels =
        [] {
          return entry([] {
            const BesideCapture beside;
            load_kernels();
            load_packing_kernels();
            load_exact_kernels();
          });
        },
    .pack = [](const cohort_packing_t *packing,
               void *stream) { return entry([&] { launch(*packing, as_stream(stream)); }); },
    .add_exactly = [](const cohort_exact_terms_t *terms,
                      void *stream) { return entry([&] { launch(*terms, as_stream(stream)); }); },
    .pack_exactly = [](const cohort_exact_terms_t *terms, const cohort_exact_packed_t *packed, int adds,
                       void *stream) { return entry([&] { launch(*terms, *packed, adds != 0, as_stream(stream)); }); },
    .round_exactly =
        [](const cohort_exact_packed_t *packed, cohort_dtype_t dtype, void *result, void *stream) {
          return entry([&] { launch_rounding(*packed, dtype, result, as_stream(stream)); });
        },
};

}  // namespace
}  // namespace cohort::cuda

constinit const cohort_module_t cohort_module{sizeof(cohort_module_t), COHORT_TRANSPORT_ABI, cohort::cuda::probe,
                                              nullptr, &cohort::cuda::table};
