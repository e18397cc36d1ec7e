// Packs or unpacks a long buffer a piece at a time. A piece may end within an element.
#pragma once

#include "pmpi/packing.hpp"

namespace cohort::pmpi {

class PieceCursor {
 public:
  PieceCursor(const void *elements, const Type &type, MPI_Comm comm)
      : element_(displaced(elements, 0)), type_(type), comm_(comm), layout_(host_layout_of(type, comm)) {}

  // Each moves the next bytes. A cursor serves only one of the two.
  void pack(std::byte *packed, size_t bytes) { move<true>(packed, bytes); }
  void unpack(const std::byte *packed, size_t bytes) { move<false>(const_cast<std::byte *>(packed), bytes); }

 private:
  template <bool packs>
  void move(std::byte *packed, size_t bytes);
  template <bool packs>
  void move_part(std::byte *packed, size_t bytes);

  std::byte *element_;
  size_t done_ = 0;  // bytes of that element
  Type type_;
  MPI_Comm comm_;
  const layout::Layout *layout_;
  layout::Cursor cursor_;
  OwnedBytes whole_;  // the packed element, if there is no layout, since MPI_Pack can't stop within one
};

}  // namespace cohort::pmpi
