// Put in front of CUDA sources, so that the host's compiler takes them. A kernel becomes a function that is called
// once for each thread of its grid, so it can't synchronise threads or use shared memory.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// In place of the constants of device_launch_parameters.h. Kernels run one at a time.
#define __DEVICE_LAUNCH_PARAMETERS_H__
inline uint3 threadIdx;
inline uint3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

inline unsigned long long atomicAdd(unsigned long long *address, unsigned long long value) {
  return std::exchange(*address, *address + value);
}

namespace gpusim {

__attribute__((visibility("default"))) cudaError_t launch(std::function<void()> kernel,
                                                          std::vector<const void *> pointers, dim3 grid, dim3 block,
                                                          cudaStream_t stream);

__attribute__((visibility("default"))) cudaError_t load_kernel(const void *kernel);

// Last first, which a kernel that relies on an order is least likely to expect.
template <class Body>
void for_each_index(dim3 extent, uint3 &index, Body body) {
  for (unsigned z = extent.z; z-- > 0;) {
    for (unsigned y = extent.y; y-- > 0;) {
      for (unsigned x = extent.x; x-- > 0;) {
        index = {x, y, z};
        body();
      }
    }
  }
}

// A kernel reaches only the device memory that its arguments point into. Specialise this for a struct with pointers.
template <class Argument>
void append_pointers(std::vector<const void *> &pointers, const Argument &argument) {
  if constexpr (std::is_pointer_v<Argument>) pointers.push_back(argument);
}

// cudaLaunchKernel, which needs the types of the parameters to copy them.
template <class... Parameters>
cudaError_t launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments, cudaStream_t stream) {
  const auto next = [&] { return *arguments++; };
  const std::tuple<Parameters...> values{*static_cast<Parameters *>(next())...};
  std::vector<const void *> pointers;
  std::apply([&](const auto &...value) { (append_pointers(pointers, value), ...); }, values);
  const auto run = [=] {
    gridDim = grid;
    blockDim = block;
    for_each_index(grid, blockIdx, [&] { for_each_index(block, threadIdx, [&] { std::apply(kernel, values); }); });
  };
  return launch(run, std::move(pointers), grid, block, stream);
}

}  // namespace gpusim
