// Which kernels this processor can run.
#pragma once

#include <span>

#include "reduce/exact_folds.hpp"
#include "reduce/kernels.hpp"

namespace cohort::reduce {

struct InstructionSet {
  const char *name;
  const KernelTable *kernels;
  FoldAdder fold_adder;  // NULL in the portable set
};

// From the portable one to the fastest.
std::span<const InstructionSet> usable_instruction_sets() noexcept;

}  // namespace cohort::reduce
