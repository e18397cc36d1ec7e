#include "pmpi/pieces.hpp"

#include <algorithm>
#include <cstring>

namespace cohort::pmpi {

template <bool packs>
void PieceCursor::move(std::byte *packed, size_t bytes) {
  while (bytes != 0) {
    size_t step = 0;
    if (const size_t count = bytes / type_.size; done_ == 0 && count != 0) {
      step = count * type_.size;
      packs ? pmpi::pack(element_, count, type_, packed, comm_) : pmpi::unpack(packed, element_, count, type_, comm_);
    } else {
      step = std::min(bytes, type_.size - done_);
      move_part<packs>(packed, step);
    }
    element_ = displaced(element_, static_cast<MPI_Aint>((done_ + step) / type_.size) * type_.extent);
    done_ = (done_ + step) % type_.size;
    packed += step;
    bytes -= step;
  }
}

template <bool packs>
void PieceCursor::move_part(std::byte *packed, size_t bytes) {
  if (layout_ != nullptr) {
    if (done_ == 0) cursor_ = layout::Cursor(*layout_, 1);
    return packs ? cursor_.pack(element_, packed, bytes) : cursor_.unpack(element_, packed, bytes);
  }
  if (!whole_) whole_ = allocate_bytes(1, type_.size);
  if constexpr (packs) {
    if (done_ == 0) pmpi::pack(element_, 1, type_, whole_.get(), comm_);
    std::memcpy(packed, whole_.get() + done_, bytes);
  } else {
    std::memcpy(whole_.get() + done_, packed, bytes);
    if (done_ + bytes == type_.size) pmpi::unpack(whole_.get(), element_, 1, type_, comm_);
  }
}

template void PieceCursor::move<true>(std::byte *, size_t);
template void PieceCursor::move<false>(std::byte *, size_t);

}  // namespace cohort::pmpi
