// Adds the terms of an exact sum on the GPU that holds them, so that only the digits travel.
#pragma once

#include "exact/gpu_scratch.hpp"
#include "progress/task.hpp"
#include "reduce/exact.hpp"

namespace cohort::exact {

// A GPU faults on a misaligned word, so other terms have to be staged.
bool are_aligned(const reduce::Terms &terms);

// Brings the digits to the host.
class GpuAdder {
 public:
  // `device` holds all of the terms.
  GpuAdder(const reduce::Terms &terms, int device);

  // If not, the terms have to be staged.
  bool is_usable() const { return !scratch_.is_empty(); }
  // The program's work on the terms must have ended.
  progress::Task add_to(reduce::ExactSum &sum);

 private:
  reduce::Terms terms_;
  int device_;
  GpuScratch scratch_;
};

// Leaves the digits on the GPU, and rounds them there. All of its work is on one stream, for which it never waits.
class StreamAdder {
 public:
  // The scratch memory is that of the stream's GPU. The window has the digits that the terms can reach.
  StreamAdder(const gpu::Stream &stream, GpuScratch scratch, reduce::Window window, bool is_captured);
  // Quarantines the memory if the sum was abandoned, since a transfer may still touch its words.
  ~StreamAdder();
  StreamAdder(const StreamAdder &) = delete;

  // The packed sum, in the GPU's memory.
  int64_t *words() const { return packed_.words; }
  void pack(const reduce::Terms &terms);
  void round(cohort_dtype_t dtype, void *result);

 private:
  gpu::Stream stream_;
  GpuScratch scratch_;
  cohort_exact_packed_t packed_;
  bool is_captured_;
  bool is_unfinished_ = false;
};

}  // namespace cohort::exact
