// The CUDA module's kernels, for the host's compiler.
#include "tests/sim/kernels.hpp"

#include "transports/cuda/exact.cu"    // NOLINT(bugprone-suspicious-include)
#include "transports/cuda/kernels.cu"  // NOLINT(bugprone-suspicious-include)
#include "transports/cuda/packing.cu"  // NOLINT(bugprone-suspicious-include)

using cohort::cuda::PackingWork;
using cohort::cuda::Work;

template <>
void gpusim::append_pointers(std::vector<const void *> &pointers, const Work &argument) {
  pointers.insert(pointers.end(), {argument.out, argument.left, argument.right});
}

template <>
void gpusim::append_pointers(std::vector<const void *> &pointers, const PackingWork &argument) {
  pointers.push_back(argument.packed);
  for (const PackingWork::Field &field : argument.fields) {
    const cohort_item_table_t &table = field.table;
    pointers.insert(pointers.end(),
                    {field.array, field.parts, table.regions, table.axes, table.indices, table.overlaps, table.chains});
  }
}

template <>
void gpusim::append_pointers(std::vector<const void *> &pointers, const cohort::cuda::ExactWork &argument) {
  pointers.insert(pointers.end(), {argument.x, argument.y, argument.scratch, argument.packed.words, argument.result});
}

// The real runtime learns a kernel's parameters from nvcc.
cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t /*sharedMem*/,
                             cudaStream_t stream) {
  for (const auto kernel : cohort::cuda::packing_kernels) {
    if (func == reinterpret_cast<const void *>(kernel))
      return gpusim::launch_kernel(kernel, gridDim, blockDim, args, stream);
  }
  for (const auto kernel : cohort::cuda::exact::kernels) {
    if (func == reinterpret_cast<const void *>(kernel))
      return gpusim::launch_kernel(kernel, gridDim, blockDim, args, stream);
  }
  const auto kernel = reinterpret_cast<void (*)(Work)>(const_cast<void *>(func));
  return gpusim::launch_kernel(kernel, gridDim, blockDim, args, stream);
}

// Here a kernel needs no loading, but a driver may be too old for it.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attr, const void *func) {
  *attr = {};
  return gpusim::load_kernel(func);
}
