// The kernels of exact sums. Each is a `void(ExactWork)`. As with kernels.cu, the source also compiles as plain C++.
#pragma once

#include <cuda_runtime_api.h>

#include "cohort_device.h"

namespace cohort::cuda {

// What a kernel doesn't use is zero.
struct ExactWork : cohort_exact_terms_t {
  cohort_exact_packed_t packed;
  void *result;
  bool adds;
};

void load_exact_kernels();

void launch(const cohort_exact_terms_t &terms, cudaStream_t stream);
void launch(const cohort_exact_terms_t &terms, const cohort_exact_packed_t &packed, bool adds, cudaStream_t stream);
void launch_rounding(const cohort_exact_packed_t &packed, cohort_dtype_t dtype, void *result, cudaStream_t stream);

}  // namespace cohort::cuda
