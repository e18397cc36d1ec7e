// CUB's sum, for kernel_speed.cpp. The simulator can't run it.
#include <cub/device/device_reduce.cuh>

// With no scratch memory it only finds the size of that.
cudaError_t cub_sum(void *scratch, size_t &scratch_bytes, const double *terms, double *sum, int count,
                    cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, terms, sum, count, stream);
}
