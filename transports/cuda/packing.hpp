// The kernels that pack and unpack exchanges. Each is a `void(PackingWork)`, with one row of its grid for each field,
// and covers a field whatever the row's length. As with kernels.cu, the source also compiles as plain C++.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "cohort_device.h"

namespace cohort::cuda {

// The fields travel as a kernel's parameters, so that other arrays need no upload. Those may take up to 4 KiB.
struct PackingWork {
  static constexpr size_t most_fields = 32;

  struct Field {
    cohort_item_table_t table;
    std::byte *array;
    const uint64_t *parts;
    uint64_t item_bytes;
    uint32_t word_bytes;  // what one thread moves or folds at a time
    int32_t operation;    // its number in the catalogue, or -1 to copy
  };

  std::byte *packed;
  Field fields[most_fields];
};

void load_packing_kernels();

void launch(const cohort_packing_t &packing, cudaStream_t stream);

}  // namespace cohort::cuda
