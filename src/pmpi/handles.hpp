// MPI's handles are pointers in Open MPI and integers in MPICH.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cohort::pmpi {

// A handle's index in a hash table of 2^Bits entries.
template <int Bits, class Handle>
size_t hash_of(Handle handle) {
  uint64_t number = 0;
  if constexpr (std::is_pointer_v<Handle>) {
    number = reinterpret_cast<uintptr_t>(handle);
  } else {
    number = static_cast<uint64_t>(handle);
  }
  return number * 0x9e3779b97f4a7c15U >> (64 - Bits);
}

}  // namespace cohort::pmpi
