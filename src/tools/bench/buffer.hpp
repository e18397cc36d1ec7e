// The memory that calls work on, and the only ways in which the benchmark touches it.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "support/rounding.hpp"
#include "support/text.hpp"
#include "tools/bench/gpu.hpp"
#include "tools/bench/sequence.hpp"

namespace cohort::bench {

// Starts on a page, so that no row depends on where the allocator left off. On a GPU, it has a pinned twin on the host.
class Buffer {
 public:
  explicit Buffer(size_t bytes, const Gpu *gpu = nullptr) : gpu_(gpu) {
    const size_t room = round_up(bytes + 1, page);
    if (gpu == nullptr) {
      host_.reset(static_cast<std::byte *>(std::aligned_alloc(page, room)));
    } else {
      host_ = gpu->allocate_pinned(room);
      device_ = gpu->allocate(room);
    }
    if (!host_)
      throw std::runtime_error(concat("no memory for a buffer of ", bytes, " bytes. Choose a smaller --size."));
    wipe(0, bytes);
  }

  std::byte *at(size_t offset) const { return (gpu_ != nullptr ? device_ : host_).get() + offset; }
  std::byte *on_host(size_t offset) const { return host_.get() + offset; }

  // Both return when the copy is done, and do nothing without a GPU.
  void upload(size_t offset, size_t bytes) const { copy(at(offset), on_host(offset), bytes); }
  void download(size_t offset, size_t bytes) const { copy(on_host(offset), at(offset), bytes); }

  void wipe(size_t offset, size_t bytes) {
    std::memset(on_host(offset), 0xff, bytes);
    upload(offset, bytes);
  }
  void fill(size_t offset, size_t count, const Sequence &sequence, size_t phase) {
    sequence.fill(on_host(offset), count, phase);
    upload(offset, count * sequence.element_size());
  }
  uint64_t count_wrong(size_t offset, size_t count, const Sequence &sequence, size_t phase) const {
    download(offset, count * sequence.element_size());
    return sequence.count_wrong(on_host(offset), count, phase);
  }

 private:
  void copy(void *to, const void *from, size_t bytes) const {
    if (gpu_ == nullptr || bytes == 0) return;
    gpu_->copy(to, from, bytes);
    gpu_->synchronize();
  }

  static constexpr size_t page = 4096;
  const Gpu *gpu_;
  Gpu::Memory host_{nullptr, std::free};
  Gpu::Memory device_{nullptr, std::free};
};

}  // namespace cohort::bench
