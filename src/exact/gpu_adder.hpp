// Adds the terms of an exact sum on the GPU that holds them, so that only the digits come to the host.
#pragma once

#include "gpu/memory.hpp"
#include "progress/task.hpp"
#include "reduce/exact.hpp"

namespace cohort::exact {

// Borrows scratch memory of the GPU for its lifetime. The process keeps that for the next one.
class GpuAdder {
 public:
  // `device` holds all of the terms.
  GpuAdder(const reduce::Terms &terms, int device);
  ~GpuAdder();
  GpuAdder(const GpuAdder &) = delete;

  // If not, the terms have to be staged.
  bool is_usable() const { return scratch_.get() != nullptr; }
  // The program's work on the terms must have ended.
  progress::Task add_to(reduce::ExactSum &sum);

 private:
  reduce::Terms terms_;
  int device_;
  gpu::Memory scratch_;
};

}  // namespace cohort::exact
