#include "reduce/instruction_sets.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace cohort::reduce {
namespace {

#ifdef __x86_64__

constexpr InstructionSet instruction_sets[] = {{"portable", &portable_kernels, nullptr},
                                               {"AVX2", &avx2_kernels, add_by_avx2_folds},
                                               {"AVX-512", &avx512_kernels, add_by_avx512_folds}};

// Not every compiler's __builtin_cpu_supports knows F16C.
bool has_f16c() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

size_t usable_count() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c()) return 1;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? 3 : 2;
}

#else

constexpr InstructionSet instruction_sets[] = {{"portable", &portable_kernels, nullptr}};

size_t usable_count() { return 1; }

#endif

[[gnu::constructor]] void choose_kernels() {
  best_kernels = usable_instruction_sets().back().kernels;
  best_fold_adder = usable_instruction_sets().back().fold_adder;
}

}  // namespace

constinit const KernelTable *best_kernels = &portable_kernels;
constinit FoldAdder best_fold_adder = nullptr;

std::span<const InstructionSet> usable_instruction_sets() noexcept { return {instruction_sets, usable_count()}; }

}  // namespace cohort::reduce
