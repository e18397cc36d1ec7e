// Loops over float16 that convert with the processor's instructions, which compilers don't vectorise on their own. The
// 8-bit floats take the same way, since each is the leading bits of a float16.
#pragma once

#include <immintrin.h>

#include "reduce/kernel_loops.hpp"

namespace cohort::reduce {
namespace {

template <class Format>
constexpr bool is_float8 = std::is_same_v<Format, Float8E4M3> || std::is_same_v<Format, Float8E5M2>;
template <class Format>
constexpr bool passes_through_float16 = is_float8<Format> || std::is_same_v<Format, Float16>;

template <size_t Width>
struct Floats {
  float lane[Width];
};

// As one vector. GCC's memcpy moves halves, and reading those back as a whole stalls.
template <size_t Width>
COHORT_TARGET COHORT_SCALAR void copy_floats(void *to, const void *from) {
  if constexpr (Width == 16) {
    _mm512_storeu_ps(to, _mm512_loadu_ps(from));
  } else if constexpr (Width == 8) {
    _mm256_storeu_ps(static_cast<float *>(to), _mm256_loadu_ps(static_cast<const float *>(from)));
  } else {
    std::memcpy(to, from, sizeof(float));
  }
}

// An E4M3 is a float16 without the top bit of the exponent, which makes it 256 times too small.
template <class Format>
struct Float8InFloat16 {
  static constexpr bool has_infinity = std::is_same_v<Format, Float8E5M2>;
  static constexpr int dropped_bits = has_infinity ? 8 : 7;
  static constexpr uint16_t below_half = (1 << (dropped_bits - 1)) - 1;
  static constexpr float scale = has_infinity ? 1 : 256;
  using Words = int16_t __attribute__((vector_size(16)));
  using UnsignedWords = uint16_t __attribute__((vector_size(16)));

  COHORT_TARGET COHORT_SCALAR static __m256 decode(__m128i bytes) {
    const auto high = reinterpret_cast<Words>(_mm_unpacklo_epi8(_mm_setzero_si128(), bytes));
    if constexpr (has_infinity) return _mm256_cvtph_ps(reinterpret_cast<__m128i>(high));
    const Words is_nan = (high & 0x7f00) == 0x7f00;
    return _mm256_cvtph_ps(reinterpret_cast<__m128i>(((high >> 1) & int16_t{~0x4000}) | is_nan)) * scale;
  }

  // Rounding twice is harmless if the first rounding truncates, and sets the last bit where that lost anything.
  COHORT_TARGET COHORT_SCALAR static __m128i encode(__m256 floats) {
    if constexpr (!has_infinity) floats *= 1 / scale;
    const __m128i truncated = _mm256_cvtps_ph(floats, _MM_FROUND_TO_ZERO);
    const __m256i lost = _mm256_castps_si256(_mm256_cmp_ps(_mm256_cvtph_ps(truncated), floats, _CMP_NEQ_OQ));
    const auto is_inexact =
        reinterpret_cast<Words>(_mm_packs_epi32(_mm256_castsi256_si128(lost), _mm256_extracti128_si256(lost, 1)));
    const auto halves = reinterpret_cast<Words>(truncated);
    const auto size = reinterpret_cast<UnsignedWords>((halves & 0x7fff) | (is_inexact & 1));
    const auto rounded = reinterpret_cast<Words>((size + below_half + ((size >> dropped_bits) & 1)) >> dropped_bits);
    const Words is_nan = rounded > Format::greatest;
    const auto bytes =
        reinterpret_cast<__m128i>(((rounded | ((halves >> 8) & 0x80)) & ~is_nan) | (is_nan & Format::nan));
    return _mm_packus_epi16(bytes, bytes);
  }
};

template <class Format, size_t Width>
COHORT_TARGET COHORT_SCALAR Floats<Width> read_floats(const void *array, size_t i) {
  const auto *from = static_cast<const std::byte *>(array) + i * sizeof(typename Format::Stored);
  Floats<Width> floats;
  if constexpr (!passes_through_float16<Format>) {
    copy_floats<Width>(floats.lane, from);
  } else if constexpr (is_float8<Format> && Width == 1) {
    floats.lane[0] = Format::decode(load<uint8_t>(array, i));
  } else if constexpr (is_float8<Format>) {
    _mm256_storeu_ps(floats.lane, Float8InFloat16<Format>::decode(_mm_cvtsi64_si128(load<int64_t>(from, 0))));
  } else if constexpr (Width == 16) {
    // The unmasked intrinsics make GCC 12 warn about its own headers.
    const __m256i halves = _mm256_loadu_si256(reinterpret_cast<const __m256i_u *>(from));
    _mm512_storeu_ps(floats.lane, _mm512_maskz_cvtph_ps(0xffff, halves));
  } else if constexpr (Width == 8) {
    _mm256_storeu_ps(floats.lane, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i_u *>(from))));
  } else {
    floats.lane[0] = _cvtsh_ss(load<uint16_t>(array, i));
  }
  return floats;
}

// The conversion to float16 keeps a NaN's sign and payload, so the NaN is made canonical before it.
template <class Format, size_t Width>
COHORT_TARGET COHORT_SCALAR void write_floats(void *array, size_t i, const Floats<Width> &floats) {
  constexpr int rounding = _MM_FROUND_TO_NEAREST_INT;
  auto *to = static_cast<std::byte *>(array) + i * sizeof(typename Format::Stored);
  const auto nan = same_bits<float>(Float32::nan);
  if constexpr (!passes_through_float16<Format>) {
    copy_floats<Width>(to, floats.lane);
  } else if constexpr (is_float8<Format> && Width == 1) {
    store(array, i, Format::encode(floats.lane[0]));
  } else if constexpr (is_float8<Format>) {
    store(to, 0, _mm_cvtsi128_si64(Float8InFloat16<Format>::encode(_mm256_loadu_ps(floats.lane))));
  } else if constexpr (Width == 16) {
    __m512 all = _mm512_loadu_ps(floats.lane);
    all = _mm512_mask_mov_ps(all, _mm512_cmp_ps_mask(all, all, _CMP_UNORD_Q), _mm512_set1_ps(nan));
    _mm256_storeu_si256(reinterpret_cast<__m256i_u *>(to), _mm512_maskz_cvtps_ph(0xffff, all, rounding));
  } else if constexpr (Width == 8) {
    __m256 all = _mm256_loadu_ps(floats.lane);
    all = _mm256_blendv_ps(all, _mm256_set1_ps(nan), _mm256_cmp_ps(all, all, _CMP_UNORD_Q));
    _mm_storeu_si128(reinterpret_cast<__m128i_u *>(to), _mm256_cvtps_ph(all, rounding));
  } else {
    const __m128 one = _mm_set_ss(same_bits<float>(Float32::encode(floats.lane[0])));
    store(array, i, static_cast<uint16_t>(_mm_cvtsi128_si32(_mm_cvtps_ph(one, rounding))));
  }
}

template <class Out, class... In>
requires(passes_through_float16<Out> || ... || passes_through_float16<In>) struct Map<Out, In...> {
  template <class Function, class... Void>
  COHORT_TARGET COHORT_SCALAR static void run(Function function, size_t count, void *out, const Void *...in) {
    constexpr size_t width = (is_float8<Out> || ... || is_float8<In>) ? 8 : COHORT_VECTOR_BYTES / sizeof(float);
    const size_t body = count / width * width;
    for (size_t i = 0; i < body; i += width) step<width>(function, out, i, read_floats<In, width>(in, i)...);
    for (size_t i = body; i < count; ++i) step<1>(function, out, i, read_floats<In, 1>(in, i)...);
  }

  template <size_t Width, class Function, class... Inputs>
  COHORT_TARGET COHORT_SCALAR static void step(Function function, void *out, size_t i, const Inputs &...in) {
    Floats<Width> result;
    for (size_t j = 0; j < Width; ++j) result.lane[j] = function(in.lane[j]...);
    write_floats<Out>(out, i, result);
  }
};

}  // namespace
}  // namespace cohort::reduce
