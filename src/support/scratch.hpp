// The library's own memory for messages.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "support/quarantine.hpp"

namespace cohort {

// Starts on a cache line, and grows on demand.
class Scratch {
 public:
  // The contents are lost if it grows.
  std::byte *reserve(size_t bytes) {
    if (bytes > capacity_) {
      clear();
      memory_.reset(static_cast<std::byte *>(::operator new(bytes, alignment)));
      capacity_ = bytes;
    }
    return memory_.get();
  }

  size_t capacity() const { return capacity_; }

  void clear() {
    memory_.reset();
    capacity_ = 0;
  }

  // Gives the memory up for good, because an abandoned transfer may still touch it.
  void quarantine() noexcept {
    cohort::quarantine(memory_.release());
    capacity_ = 0;
  }

 private:
  static constexpr std::align_val_t alignment{64};
  struct Free {
    void operator()(std::byte *memory) const { ::operator delete(memory, alignment); }
  };

  std::unique_ptr<std::byte, Free> memory_;
  size_t capacity_ = 0;
};

}  // namespace cohort
