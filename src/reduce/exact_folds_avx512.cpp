// Exact sums' folds for AVX-512.
#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#define COHORT_TARGET gnu::target("avx512f,avx512dq,avx512vl,fma")

namespace cohort::reduce {
namespace {

struct Vectors {
  using Doubles = __m512d;

  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const double *at) { return _mm512_loadu_pd(at); }
  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const float *at) {
    return __builtin_convertvector(_mm256_loadu_ps(at), Doubles);
  }
  // The first few, and zeros after them.
  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const double *at, size_t count) {
    return _mm512_maskz_loadu_pd(first(count), at);
  }
  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const float *at, size_t count) {
    return __builtin_convertvector(_mm256_maskz_loadu_ps(first(count), at), Doubles);
  }
  static __mmask8 first(size_t count) { return static_cast<__mmask8>((1U << count) - 1); }

  [[COHORT_TARGET, gnu::always_inline]] static Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
    return _mm512_fmadd_pd(a, b, c);
  }
  // As integers.
  [[COHORT_TARGET, gnu::always_inline]] static int64_t add_lanes(Doubles bits) {
    const __m512i lanes = _mm512_castpd_si512(bits);
    const __m256i four =
        _mm512_maskz_extracti64x4_epi64(0xf, lanes, 0) + _mm512_maskz_extracti64x4_epi64(0xf, lanes, 1);
    const __m128i pair = _mm256_castsi256_si128(four) + _mm256_extracti128_si256(four, 1);
    return pair[0] + pair[1];
  }
};

}  // namespace
}  // namespace cohort::reduce

#include "reduce/exact_fold_loops.hpp"

size_t cohort::reduce::add_by_avx512_folds(ExactSum &sum, const Terms &terms) { return add_in_vectors(sum, terms); }
