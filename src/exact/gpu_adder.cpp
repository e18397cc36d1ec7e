#include "exact/gpu_adder.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <set>

#include "gpu/arbiter.hpp"
#include "gpu/staging_buffer.hpp"
#include "reduce/types.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace cohort::exact {
namespace {

// Scratch memory whose GPU has loaded the kernels. Never destroyed: the runtime may be gone before static destructors.
struct Shelf {
  static Shelf &only() {
    static Shelf &shelf = *new Shelf;
    return shelf;
  }

  std::mutex mutex;
  std::list<gpu::Memory> idle;
  std::set<int> without_kernels;
};

// Empty if there is none to be had now.
gpu::Memory take_scratch(int device) {
  Shelf &shelf = Shelf::only();
  const std::lock_guard lock(shelf.mutex);
  const auto found =
      std::ranges::find(shelf.idle, device, [](const gpu::Memory &each) { return each.pointer().device; });
  if (found != shelf.idle.end()) {
    gpu::Memory scratch = std::move(*found);
    shelf.idle.erase(found);
    return scratch;
  }
  // Loading and allocating may wait for an NCCL kernel, whose peer may be waiting for this sum.
  if (shelf.without_kernels.contains(device) || !gpu::Arbiter::all_are_quiet()) return {};
  try {
    const gpu::Scope scope(device);
    shelf.without_kernels.insert(device);
    gpu::check(gpu::table().load_kernels());
    shelf.without_kernels.erase(device);
    return gpu::Memory::on_device(device, COHORT_EXACT_SCRATCH_BYTES);
  } catch (const Error &error) {
    warn_once("exact", true, concat("the terms of exact sums are copied to the host, which is slower: ", error.what()));
    return {};
  }
}

bool is_aligned(const void *array, size_t size) { return reinterpret_cast<uintptr_t>(array) % size == 0; }

const void *advanced(const void *array, size_t bytes) {
  return array == nullptr ? nullptr : static_cast<const std::byte *>(array) + bytes;
}

}  // namespace

GpuAdder::GpuAdder(const reduce::Terms &terms, int device) : terms_(terms), device_(device) {
  const size_t size = reduce::element_size(terms.dtype);
  if (gpu::table().add_exactly != nullptr && is_aligned(terms.x, size) && is_aligned(terms.y, size)) {
    scratch_ = take_scratch(device);
  }
}

GpuAdder::~GpuAdder() {
  if (!is_usable()) return;
  try {
    const std::lock_guard lock(Shelf::only().mutex);
    Shelf::only().idle.push_back(std::move(scratch_));
  } catch (...) {  // NOLINT(bugprone-empty-catch): the memory goes back to the pool instead.
  }
}

progress::Task GpuAdder::add_to(reduce::ExactSum &sum) {
  constexpr size_t bytes = COHORT_EXACT_WORDS * sizeof(int64_t);
  // If the task ends early, this waits for the kernels too, so they leave the terms and the scratch memory alone.
  gpu::StagingBuffer words;
  words.reserve(device_, bytes);
  for (size_t done = 0; done < terms_.count; done += COHORT_EXACT_MOST_TERMS) {
    const size_t offset = done * reduce::element_size(terms_.dtype);
    const cohort_exact_terms_t piece{advanced(terms_.x, offset), advanced(terms_.y, offset),
                                     std::min<size_t>(terms_.count - done, COHORT_EXACT_MOST_TERMS), terms_.dtype,
                                     scratch_.get()};
    words.start_copy(gpu::stream_to_host(device_), [&](const gpu::Stream &stream) {
      const gpu::Scope scope(device_);
      gpu::check(gpu::table().add_exactly(&piece, stream.handle));
      stream.copy(words.data(), scratch_.get(), bytes);
    });
    co_await progress::until([&] { return words.is_copy_done(); });
    sum.add_words(reinterpret_cast<const int64_t *>(words.data()));
  }
}

}  // namespace cohort::exact
