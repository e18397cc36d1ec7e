#include "patterns/array.hpp"

#include <new>

#include "support/rounding.hpp"

namespace cohort::patterns {
namespace {

constexpr size_t huge_page_bytes = size_t{2} << 20;
constexpr std::align_val_t huge_page_alignment{huge_page_bytes};
// Smaller arrays gain little, and in a virtual machine the first touch of a huge page can cost more than it saves.
constexpr size_t least_huge_bytes = 4 * huge_page_bytes;

}  // namespace

void *allocate_temporary(size_t bytes) {
  if (bytes < least_huge_bytes) return pool::allocate(bytes);
  bytes = round_up(bytes, huge_page_bytes);
  void *block = ::operator new(bytes, huge_page_alignment);
  pool::prefer_huge_pages(block, bytes);
  return block;
}

void release_temporary(void *block, size_t bytes) noexcept {
  bytes < least_huge_bytes ? pool::release(block, bytes) : ::operator delete(block, huge_page_alignment);
}

}  // namespace cohort::patterns
