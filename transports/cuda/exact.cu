// Adds terms into the digits of an exact sum. It is all integer addition, so the order of the threads doesn't matter.
//
// Neighbouring terms are mostly of like size, so a thread keeps a few digits in registers, and hands them on with
// atomics only when a term falls outside them. Those atomics go to one of many copies of the sum, so that few meet at
// one address. A last kernel adds the copies up. For a sum that stays on the GPU, one more rounds the ranks' total.
#include <device_launch_parameters.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "reduce/exact_number.hpp"
#include "reduce/exact_rounding.hpp"
#include "support/error.hpp"
#include "transports/cuda/calls.hpp"
#include "transports/cuda/exact.hpp"

#ifdef __CUDACC__
#define COHORT_UNROLL _Pragma("unroll")
#else
#define COHORT_UNROLL
#endif

namespace cohort::cuda {
namespace exact {
namespace {

using reduce::ExactSum;
using reduce::Number;
using Word = unsigned long long;  // what atomicAdd takes; it wraps as an int64 in two's complement does
__extension__ using uint128 = unsigned __int128;

constexpr unsigned digit_bits = ExactSum::digit_bits;
constexpr unsigned words = COHORT_EXACT_WORDS;
constexpr unsigned copies = 64;
static_assert(words == ExactSum::digit_count + ExactSum::mark_count);
static_assert(size_t{words} * (1 + copies) * sizeof(Word) <= COHORT_EXACT_SCRATCH_BYTES);

__device__ size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

// The copies follow the result. Those of one word lie together, so a warp's atomics on a digit share cache lines.
__device__ Word *copies_of(const ExactWork &work, size_t word) {
  return static_cast<Word *>(work.scratch) + words + word * copies;
}

// (-1)^sign * magnitude * 2^(position + ExactSum::unit_exponent), if it is finite.
template <class Format, int Factors>
struct Term {
  static constexpr unsigned magnitude_bits = Factors * (Format::fraction_bits + 1);
  using Magnitude = std::conditional_t<(magnitude_bits > 64), uint128, uint64_t>;

  __device__ Term(const ExactWork &work, size_t index) {
    multiply_by(work.x, index);
    if constexpr (Factors == 2) multiply_by(work.y, index);
  }

  __device__ void multiply_by(const void *array, size_t index) {
    const Number<Format> factor(static_cast<const typename Format::Bits *>(array)[index]);
    magnitude *= factor.significand();
    position += factor.exponent();
    sign ^= factor.sign();
    is_finite = is_finite && factor.is_finite();
    has_nan = has_nan || factor.is_nan();
  }

  // A bit for each of ExactSum's marks.
  __device__ unsigned marks() const {
    if (is_finite) return 1U << (sign != 0 && magnitude == 0 ? ExactSum::minus_zero : ExactSum::other_term);
    constexpr unsigned plus = 1U << ExactSum::plus_infinity;
    constexpr unsigned minus = 1U << ExactSum::minus_infinity;
    return has_nan || magnitude == 0 ? plus | minus : sign != 0 ? minus : plus;
  }

  Magnitude magnitude = 1;
  unsigned position = Factors * Format::lowest_exponent - ExactSum::unit_exponent;
  unsigned sign = 0;
  bool is_finite = true;
  bool has_nan = false;
};

// A run of digits. Every index into it is a constant once the loops are unrolled, which keeps it in registers.
template <class Term>
class Window {
 public:
  __device__ void add(const ExactWork &work, const Term &term) {
    const unsigned lowest = term.position / digit_bits;
    if (lowest - first_ >= places) {
      hand_on(work);
      first_ = lowest < places / 2 ? 0 : lowest - places / 2;
    }
    const unsigned shift = term.position % digit_bits;
    const auto upper = term.magnitude >> (digit_bits - shift);
    COHORT_UNROLL
    for (unsigned piece = 0; piece < pieces; ++piece) {
      const Word size = static_cast<uint32_t>(piece == 0 ? term.magnitude << shift : upper >> (piece - 1) * digit_bits);
      const Word value = term.sign != 0 ? -size : size;
      COHORT_UNROLL
      for (unsigned place = 0; place < places; ++place) digits_[place + piece] += lowest - first_ == place ? value : 0;
    }
  }

  __device__ void hand_on(const ExactWork &work) {
    COHORT_UNROLL
    for (unsigned i = 0; i < length; ++i) {
      if (digits_[i] != 0) atomicAdd(copies_of(work, first_ + i) + thread_index() % copies, digits_[i]);
      digits_[i] = 0;
    }
  }

 private:
  static constexpr unsigned pieces = (Term::magnitude_bits + 2 * (digit_bits - 1)) / digit_bits;  // of a term
  static constexpr unsigned places = 4;  // at which a term may begin
  static constexpr unsigned length = pieces + places - 1;

  Word digits_[length] = {};
  unsigned first_ = 0;
};

__global__ void clear_copies(ExactWork work) {
  for (size_t i = thread_index(); i < size_t{words} * copies; i += thread_count()) copies_of(work, 0)[i] = 0;
}

template <class Term>
__global__ void add_terms(ExactWork work) {
  Window<Term> window;
  unsigned marks = 0;
  for (size_t i = thread_index(); i < work.count; i += thread_count()) {
    const Term term(work, i);
    marks |= term.marks();
    if (term.is_finite && term.magnitude != 0) window.add(work, term);
  }
  window.hand_on(work);
  for (unsigned mark = 0; mark < ExactSum::mark_count; ++mark) {
    if ((marks >> mark & 1) != 0) atomicAdd(copies_of(work, ExactSum::digit_count + mark) + thread_index() % copies, 1);
  }
}

__device__ int64_t total_of(const ExactWork &work, size_t word) {
  Word total = 0;
  for (unsigned copy = 0; copy < copies; ++copy) total += copies_of(work, word)[copy];
  return static_cast<int64_t>(total);
}

__global__ void add_copies(ExactWork work) {
  for (size_t word = thread_index(); word < words; word += thread_count())
    static_cast<int64_t *>(work.scratch)[word] = total_of(work, word);
}

// A total may be as large as 2^61, and the ranks' sum would overflow. So each digit passes one carry on, which needs no
// order among the threads. No term reaches the highest digit.
__global__ void pack_copies(ExactWork work) {
  constexpr int64_t radix = reduce::rounding::radix;
  const auto carry_of = [](int64_t total) { return (total + radix / 2) >> digit_bits; };
  const cohort_exact_packed_t packed = work.packed;
  for (size_t i = thread_index(); i < packed.digits + ExactSum::mark_count; i += thread_count()) {
    int64_t word = 0;
    if (i < packed.digits) {
      const int64_t total = total_of(work, packed.first + i);
      word = total - carry_of(total) * radix + (i != 0 ? carry_of(total_of(work, packed.first + i - 1)) : 0);
    } else {
      word = total_of(work, ExactSum::digit_count + i - packed.digits) != 0 ? 1 : 0;
    }
    packed.words[i] = word + (work.adds ? packed.words[i] : 0);
  }
}

// One thread's work. It first fetches all words, with loads that needn't wait for each other.
template <class Format>
__global__ void round_words(ExactWork work) {
  if (thread_index() != 0) return;
  // Not on the stack: the driver waits for the GPU, and so for NCCL's peers, before it lets a stack grow past 1 KiB.
#ifdef __CUDACC__
  __shared__
#endif
      int64_t own[words];
  for (size_t i = 0; i < words; ++i) own[i] = i < work.packed.digits + ExactSum::mark_count ? work.packed.words[i] : 0;
  reduce::rounding::round_to<Format>({work.packed.first, work.packed.digits}, own, work.result);
}

using Kernel = void (*)(ExactWork);
using reduce::Binary32;
using reduce::Binary64;

// The adding kernels come first: for each type, the sum and then the dot product.
const std::array<Kernel, 9> kernels{add_terms<Term<Binary32, 1>>,
                                    add_terms<Term<Binary32, 2>>,
                                    add_terms<Term<Binary64, 1>>,
                                    add_terms<Term<Binary64, 2>>,
                                    clear_copies,
                                    add_copies, pack_copies, round_words<Binary32>, round_words<Binary64>};

void run(Kernel kernel, size_t wanted_threads, ExactWork work, cudaStream_t stream) {
  constexpr size_t threads = 256;
  constexpr size_t most_blocks = 1024;
  const auto blocks = static_cast<unsigned>(std::min(wanted_threads / threads + 1, most_blocks));
  void *arguments[] = {&work};
  check(cudaLaunchKernel(reinterpret_cast<const void *>(kernel), dim3(blocks), dim3(threads), arguments, 0, stream),
        "cudaLaunchKernel");
}

void add_into_copies(const ExactWork &work, cudaStream_t stream) {
  // Each thread ends with a few atomics, which should be a small part of its work.
  constexpr size_t terms_for_a_thread = 32;
  if ((work.dtype != COHORT_FLOAT32 && work.dtype != COHORT_FLOAT64) || work.count > COHORT_EXACT_MOST_TERMS) {
    fail(COHORT_ERR_UNSUPPORTED, "there is no kernel for the exact sum of ", work.count, " terms of type ", work.dtype);
  }
  run(clear_copies, size_t{words} * copies, work, stream);
  run(kernels[(work.dtype == COHORT_FLOAT64 ? 2 : 0) + (work.y != nullptr ? 1 : 0)], work.count / terms_for_a_thread,
      work, stream);
}

}  // namespace
}  // namespace exact

void load_exact_kernels() {
  for (const exact::Kernel kernel : exact::kernels) {
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(kernel)), "cudaFuncGetAttributes");
  }
}

void launch(const cohort_exact_terms_t &terms, cudaStream_t stream) {
  const ExactWork work{terms, {}, nullptr, false};
  exact::add_into_copies(work, stream);
  exact::run(exact::add_copies, exact::words, work, stream);
}

void launch(const cohort_exact_terms_t &terms, const cohort_exact_packed_t &packed, bool adds, cudaStream_t stream) {
  const ExactWork work{terms, packed, nullptr, adds};
  exact::add_into_copies(work, stream);
  exact::run(exact::pack_copies, exact::words, work, stream);
}

void launch_rounding(const cohort_exact_packed_t &packed, cohort_dtype_t dtype, void *result, cudaStream_t stream) {
  const exact::Kernel round =
      dtype == COHORT_FLOAT32 ? exact::round_words<exact::Binary32> : exact::round_words<exact::Binary64>;
  exact::run(round, 1, {{}, packed, result, false}, stream);
}

}  // namespace cohort::cuda
