// Exact sums' folds for AVX2 with FMA.
#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#define COHORT_TARGET gnu::target("avx2,fma")

namespace cohort::reduce {
namespace {

struct Vectors {
  using Doubles = __m256d;

  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const double *at) { return _mm256_loadu_pd(at); }
  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const float *at) {
    return _mm256_cvtps_pd(_mm_loadu_ps(at));
  }
  // The first few, and zeros after them.
  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const double *at, size_t count) {
    return _mm256_maskload_pd(
        at, _mm256_cmpgt_epi64(_mm256_set1_epi64x(static_cast<int64_t>(count)), _mm256_setr_epi64x(0, 1, 2, 3)));
  }
  [[COHORT_TARGET, gnu::always_inline]] static Doubles load(const float *at, size_t count) {
    return _mm256_cvtps_pd(
        _mm_maskload_ps(at, _mm_cmpgt_epi32(_mm_set1_epi32(static_cast<int>(count)), _mm_setr_epi32(0, 1, 2, 3))));
  }

  [[COHORT_TARGET, gnu::always_inline]] static Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
    return _mm256_fmadd_pd(a, b, c);
  }
  // As integers.
  [[COHORT_TARGET, gnu::always_inline]] static int64_t add_lanes(Doubles bits) {
    const __m256i lanes = _mm256_castpd_si256(bits);
    const __m128i pair = _mm256_castsi256_si128(lanes) + _mm256_extracti128_si256(lanes, 1);
    return pair[0] + pair[1];
  }
};

}  // namespace
}  // namespace cohort::reduce

#include "reduce/exact_fold_loops.hpp"

size_t cohort::reduce::add_by_avx2_folds(ExactSum &sum, const Terms &terms) { return add_in_vectors(sum, terms); }
