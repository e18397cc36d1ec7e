#include "exact/gpu_adder.hpp"

#include <algorithm>
#include <utility>

#include "gpu/arbiter.hpp"
#include "gpu/staging_buffer.hpp"
#include "reduce/types.hpp"

namespace cohort::exact {
namespace {

// As many terms as one launch takes, from number `first` on.
cohort_exact_terms_t piece_of(const reduce::Terms &terms, size_t first, const GpuScratch &scratch) {
  const auto advanced = [&](const void *array) -> const void * {
    if (array == nullptr || terms.count == 0) return nullptr;
    return static_cast<const std::byte *>(array) + first * reduce::element_size(terms.dtype);
  };
  return {advanced(terms.x), advanced(terms.y), std::min<size_t>(terms.count - first, COHORT_EXACT_MOST_TERMS),
          terms.dtype, scratch.get()};
}

}  // namespace

bool are_aligned(const reduce::Terms &terms) {
  const uintptr_t both = reinterpret_cast<uintptr_t>(terms.x) | reinterpret_cast<uintptr_t>(terms.y);
  return terms.count == 0 || both % reduce::element_size(terms.dtype) == 0;
}

GpuAdder::GpuAdder(const reduce::Terms &terms, int device) : terms_(terms), device_(device) {
  // Loading and allocating may wait for an NCCL kernel, whose peer may be waiting for this sum.
  if (gpu::table().add_exactly != nullptr && are_aligned(terms))
    scratch_ = GpuScratch(device, nullptr, gpu::Arbiter::all_are_quiet());
}

progress::Task GpuAdder::add_to(reduce::ExactSum &sum) {
  constexpr size_t bytes = COHORT_EXACT_WORDS * sizeof(int64_t);
  // If the task ends early, this waits for the kernels too, so they leave the terms and the scratch memory alone.
  gpu::StagingBuffer words;
  words.reserve(device_, bytes);
  for (size_t done = 0; done < terms_.count; done += COHORT_EXACT_MOST_TERMS) {
    const cohort_exact_terms_t piece = piece_of(terms_, done, scratch_);
    words.start_copy(gpu::stream_to_host(device_), [&](const gpu::Stream &stream) {
      const gpu::Scope scope(device_);
      gpu::check(gpu::table().add_exactly(&piece, stream.handle));
      stream.copy(words.data(), scratch_.get(), bytes);
    });
    co_await progress::until([&] { return words.is_copy_done(); });
    sum.add_words(reinterpret_cast<const int64_t *>(words.data()));
  }
}

StreamAdder::StreamAdder(const gpu::Stream &stream, GpuScratch scratch, reduce::Window window, bool is_captured)
    : stream_(stream),
      scratch_(std::move(scratch)),
      packed_{reinterpret_cast<int64_t *>(scratch_.get()), window.first, window.digits},
      is_captured_(is_captured) {}

StreamAdder::~StreamAdder() {
  if (is_unfinished_) scratch_.memory()->quarantine();
}

void StreamAdder::pack(const reduce::Terms &terms) {
  const gpu::Scope scope(stream_.device);
  is_unfinished_ = true;
  // The group's last sum may be on another stream.
  if (!is_captured_) stream_.hold_until(scratch_.last_use());
  for (size_t done = 0; done == 0 || done < terms.count; done += COHORT_EXACT_MOST_TERMS) {
    const cohort_exact_terms_t piece = piece_of(terms, done, scratch_);
    gpu::check(gpu::table().pack_exactly(&piece, &packed_, static_cast<int>(done != 0), stream_.handle));
  }
}

void StreamAdder::round(cohort_dtype_t dtype, void *result) {
  const gpu::Scope scope(stream_.device);
  gpu::check(gpu::table().round_exactly(&packed_, dtype, result, stream_.handle));
  if (!is_captured_) scratch_.last_use().record(stream_);
  is_unfinished_ = false;
}

}  // namespace cohort::exact
