// The kernels of exact sums. Each is a `void(ExactWork)`. As with kernels.cu, the source also compiles as plain C++.
#pragma once

#include <cuda_runtime_api.h>

#include "cohort_device.h"

namespace cohort::cuda {

using ExactWork = cohort_exact_terms_t;

void load_exact_kernels();

void launch(const cohort_exact_terms_t &terms, cudaStream_t stream);

}  // namespace cohort::cuda
