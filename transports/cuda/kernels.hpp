// The reduction kernels. Each is a `void(Work)` that cudaLaunchKernel starts on a grid of one dimension, and covers all
// of its work whatever the grid's size. So kernels.cu also compiles as plain C++, given threadIdx, blockIdx, blockDim
// and gridDim.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "cohort_device.h"

namespace cohort::cuda {

// A pointer that the kernel doesn't use is NULL.
struct Work {
  void *out;
  const void *left;
  const void *right;
  size_t scalars;  // a complex element counts as two
  double factor;
  int64_t ranks;  // so that there is no padding
};

// Loads all kernels into the current context. CUDA would otherwise load each at its first launch, which may wait for
// the GPU.
void load_kernels();

void launch(const cohort_kernel_t &kernel, cudaStream_t stream);

}  // namespace cohort::cuda
