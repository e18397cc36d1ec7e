// The runtime's allocations, copies and kernel launches.
#include <cstring>

#include "tests/sim/kernels.hpp"
#include "tests/sim/memory.hpp"
#include "tests/sim/streams.hpp"

using namespace gpusim;

namespace {

// An allocation may wait for the device. Only the dangerous part of that is simulated: the rest would hide faults.
cudaError_t allocate_now(void **address, size_t bytes, cudaMemoryType type, const char *name = __builtin_FUNCTION()) {
  return runtime_call(
      [&] {
        refuse_during_capture();
        const int device = use_context();
        finish_all([&](const Work &work) { return work.device == device && !work.communicators.empty(); });
        *address = bytes == 0 ? nullptr : allocate(bytes, type, device).start;
      },
      name);
}

const Allocation &allocation_from(void *start, cudaError_t otherwise = cudaErrorInvalidValue) {
  const Allocation *found = allocation_at(start);
  require(found != nullptr && found->start == start, otherwise);
  return *found;
}

void free_now(const Allocation &allocation) {
  refuse_during_capture();
  finish_all([&](const Work &work) { return work.device == allocation.device; });
  release(allocation);
}

bool is_pageable(const void *address) { return allocation_at(address) == nullptr && !is_on_device(address); }

bool host_may_touch(const void *address) { return !is_on_device(address); }

void check_range(const void *address, size_t bytes) {
  const Allocation *found = allocation_at(address);
  require(address != nullptr && (found != nullptr ? found->holds(address, bytes) : !is_on_device(address)));
}

// Rows of a rectangle. A plain copy is one row.
struct Copy {
  void *to;
  size_t to_pitch;
  const void *from;
  size_t from_pitch;
  size_t width;
  size_t height;

  size_t extent(size_t pitch) const { return pitch * (height - 1) + width; }

  void check(cudaMemcpyKind kind) const {
    require(width <= to_pitch && width <= from_pitch, cudaErrorInvalidPitchValue);
    check_range(to, extent(to_pitch));
    check_range(from, extent(from_pitch));
    const auto suits = [](const void *address, bool device) {
      return device ? !is_pageable(address) : host_may_touch(address);
    };
    if (kind != cudaMemcpyDefault &&
        !(suits(to, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) &&
          suits(from, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice))) {
      violation("a copy's direction doesn't suit its pointers");
    }
    if (height == 1 && to < static_cast<const std::byte *>(from) + width &&
        from < static_cast<std::byte *>(to) + width) {
      violation("a copy's ranges overlap");
    }
  }

  void operator()() const {
    std::byte *target = reach(to, extent(to_pitch));
    const std::byte *source = reach(from, extent(from_pitch));
    for (size_t row = 0; row < height; ++row) std::memcpy(target + row * to_pitch, source + row * from_pitch, width);
  }
};

// With pageable memory the copy may block, or may not.
cudaError_t copy_async(const Copy &copy, cudaMemcpyKind kind, cudaStream_t handle,
                       const char *name = __builtin_FUNCTION()) {
  return runtime_call(
      [&] {
        use_context();
        if (copy.width == 0 || copy.height == 0) return;
        copy.check(kind);
        const std::shared_ptr<Stream> stream = stream_of(handle);
        const WorkPtr work = work_of(copy);
        enqueue(*stream, work);
        const bool within_host = host_may_touch(copy.to) && host_may_touch(copy.from);
        const bool pageable = is_pageable(copy.to) || is_pageable(copy.from);
        if (pageable && !within_host) count_call("a pageable copy");
        if (stream->capture == nullptr && (within_host || (pageable && one_in(2)))) finish(work);
      },
      name);
}

}  // namespace

cudaError_t gpusim::launch(std::function<void()> kernel, std::vector<const void *> pointers, dim3 grid, dim3 block,
                           cudaStream_t stream) {
  return runtime_call(
      [&] {
        const int device = use_context();
        const std::shared_ptr<Stream> place = stream_of(stream);
        require(place->device == device, cudaErrorInvalidResourceHandle);
        const size_t threads = size_t{block.x} * block.y * block.z;
        require(threads >= 1 && threads <= 1024 && grid.x - 1 < INT32_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535,
                cudaErrorInvalidConfiguration);
        for (const void *pointer : pointers) {
          if (pointer != nullptr && is_pageable(pointer))
            violation("a kernel was given a pointer to pageable host memory");
          const Allocation *found = allocation_at(pointer);
          if (found != nullptr && is_on_device(pointer) && found->device != device &&
              !device_at(device).peers.contains(found->device)) {
            violation("a kernel on GPU ", device, " was given memory of GPU ", found->device, " without peer access");
          }
        }
        enqueue(*place, work_of([kernel = std::move(kernel), pointers = std::move(pointers)] {
          std::set<const Allocation *> named;
          for (const void *pointer : pointers) {
            const Allocation *found = allocation_at(pointer);
            if (found != nullptr && found->usable) named.insert(found);
          }
          for (const Allocation *allocation : named) set_accessible(*allocation, true);
          kernel();
          for (const Allocation *allocation : named) set_accessible(*allocation, false);
        }));
      },
      "cudaLaunchKernel");
}

// Loading may wait for the device, as an allocation may.
cudaError_t gpusim::load_kernel(const void *kernel) {
  return runtime_call([&] {
    require(kernel != nullptr, cudaErrorInvalidDeviceFunction);
    require(!fault_is("no-kernels"), cudaErrorUnsupportedPtxVersion);
    finish_all(
        [device = use_context()](const Work &work) { return work.device == device && !work.communicators.empty(); });
  });
}

// ---- Allocations ----

cudaError_t cudaMalloc(void **devPtr, size_t size) { return allocate_now(devPtr, size, cudaMemoryTypeDevice); }

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned /*flags*/) {
  return allocate_now(devPtr, size, cudaMemoryTypeManaged);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) { return allocate_now(ptr, size, cudaMemoryTypeHost); }

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned /*flags*/) { return cudaMallocHost(pHost, size); }

cudaError_t cudaFree(void *devPtr) {
  return runtime_call([&] {
    use_context();
    if (devPtr == nullptr) return;
    require(allocation_from(devPtr).type != cudaMemoryTypeHost);
    free_now(allocation_from(devPtr));
  });
}

cudaError_t cudaFreeHost(void *ptr) {
  return runtime_call([&] {
    use_context();
    if (ptr == nullptr) return;
    require(allocation_from(ptr).type == cudaMemoryTypeHost && !allocation_from(ptr).registered);
    free_now(allocation_from(ptr));
  });
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned /*flags*/) {
  return runtime_call([&] {
    refuse_during_capture();
    require(ptr != nullptr && size != 0);
    register_range(ptr, size, use_context());
  });
}

cudaError_t cudaHostUnregister(void *ptr) {
  return runtime_call([&] {
    require(allocation_from(ptr, cudaErrorHostMemoryNotRegistered).registered, cudaErrorHostMemoryNotRegistered);
    free_now(allocation_from(ptr));
  });
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> stream = stream_of(hStream);
    *devPtr = nullptr;
    if (size == 0) return;
    Allocation &made = allocate(size, cudaMemoryTypeDevice, stream->device);
    made.pooled = true;
    made.usable = false;
    enqueue(*stream, work_of([&made] {
      made.usable = true;
      spoil(made);
    }));
    *devPtr = made.start;
  });
}

// The address is taken for as long as the work, or a graph that holds it, may run.
cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
  return runtime_call([&] {
    if (devPtr == nullptr) return;
    require(allocation_from(devPtr).type == cudaMemoryTypeDevice);
    const std::shared_ptr<Allocation> held(allocation_at(devPtr), [](Allocation *ended) { release(*ended); });
    enqueue(*stream_of(hStream), work_of([held] {
      if (!std::exchange(held->usable, false)) violation("memory was freed outside its lifetime");
    }));
  });
}

// ---- Copies ----

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_async({dst, count, src, count, count, 1}, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_async({dst, dpitch, src, spitch, width, height}, kind, stream);
}

// Between pitched pointers, from their starts.
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *p, cudaStream_t stream) {
  const auto is_origin = [](cudaPos place) { return place.x == 0 && place.y == 0 && place.z == 0; };
  if (p->srcArray != nullptr || p->dstArray != nullptr || !is_origin(p->srcPos) || !is_origin(p->dstPos))
    return cudaErrorNotSupported;
  cudaError_t error = cudaSuccess;
  for (size_t z = 0; z < p->extent.depth && error == cudaSuccess; ++z) {
    const auto slice = [&](cudaPitchedPtr side) {
      return static_cast<std::byte *>(side.ptr) + z * side.pitch * side.ysize;
    };
    error = copy_async(
        {slice(p->dstPtr), p->dstPtr.pitch, slice(p->srcPtr), p->srcPtr.pitch, p->extent.width, p->extent.height},
        p->kind, stream);
  }
  return error;
}

// A copy into device memory returns before its data has landed, unless it comes from pinned memory.
cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, cudaMemcpyKind kind) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> stream = stream_on(use_context(), cudaStreamLegacy);
    if (count == 0) return;
    const Copy copy{dst, count, src, count, count, 1};
    copy.check(kind);
    if (is_on_device(dst) && is_pageable(src)) {
      finish(mark(*stream));
      const auto *first = static_cast<const std::byte *>(src);
      enqueue(*stream, work_of([dst, staged = std::vector(first, first + count)] {
        std::memcpy(reach(dst, staged.size()), staged.data(), staged.size());
      }));
      return;
    }
    enqueue(*stream, work_of(copy));
    if (host_may_touch(dst) || host_may_touch(src)) finish(WorkPtr(stream->last));
  });
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
  return runtime_call([&] {
    use_context();
    if (count == 0) return;
    check_range(devPtr, count);
    require(!is_pageable(devPtr));
    enqueue(*stream_of(stream), work_of([=] { std::memset(reach(devPtr, count), value, count); }));
  });
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
  return cudaMemsetAsync(devPtr, value, count, cudaStreamLegacy);
}
