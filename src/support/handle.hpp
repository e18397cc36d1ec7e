// Objects that the program holds handles of. A copy of a handle may outlive its object, and must then be refused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

namespace cohort {

// Unlikely values, which fit the immediate of a comparison.
enum class HandleKind : uint32_t { group = 0x636f6801, request, plan, pattern, device_set };

namespace handles {

void *allocate(size_t bytes, size_t alignment, HandleKind kind);
void release(void *object) noexcept;
[[noreturn]] void raise_stale(HandleKind kind);

}  // namespace handles

// A base class. Its objects' memory is recycled but never freed, so the word before a stale handle can still be read.
// That word holds the kind only while the object lives. A block moves its object on at each reuse, so a stale handle
// passes for a later object only at every 16th.
template <HandleKind Kind>
struct Handle {
  static void *operator new(size_t bytes) { return handles::allocate(bytes, alignof(std::max_align_t), Kind); }
  static void *operator new(size_t bytes, std::align_val_t alignment) {
    return handles::allocate(bytes, static_cast<size_t>(alignment), Kind);
  }
  static void operator delete(void *object) noexcept { handles::release(object); }
  static void operator delete(void *object, std::align_val_t /*alignment*/) noexcept { handles::release(object); }

  // Of an object that came from `new`. `handle` is not NULL.
  [[gnu::no_sanitize_address]] static bool is_live(const void *handle) {
    using Word [[gnu::may_alias]] = uint64_t;
    return static_cast<const Word *>(handle)[-1] == static_cast<uint32_t>(Kind);
  }
  // NULL passes.
  static void refuse_if_stale(const void *handle) {
    if (handle != nullptr && !is_live(handle)) [[unlikely]]
      handles::raise_stale(Kind);
  }
};

}  // namespace cohort
