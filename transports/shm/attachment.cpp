#include "transports/shm/attachment.hpp"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "support/error.hpp"
#include "transports/shm/floor.hpp"

namespace cohort::shm {

Attachment::Card Attachment::prepare() {
  if (site_.rank != 0) return {descriptor_socket_.emplace().address(), 0};
  file_ = create_file();
  return {};
}

// At most half of the free space, since later groups need /dev/shm too.
size_t Attachment::available_bytes() const { return std::min(room_for(file_) / 2, room_above_floor()); }

void Attachment::set_size(size_t bytes) {
  if (bytes > available_bytes()) {
    fail(COHORT_ERR_TRANSPORT, "/dev/shm has only ", room_for(file_) / 1024,
         " KiB free, and the MPI needs some of that");
  }
  resize(file_, bytes);
}

size_t Attachment::hand_out(const void *cards) {
  const std::span all(static_cast<const Card *>(cards), static_cast<size_t>(site_.size));
  if (site_.rank == 0) {
    for (const Card &card : all.subspan(1)) DescriptorSocket::post(file_, card.address);
  }
  return all[0].choice;
}

std::byte *Attachment::attach(size_t own_offset, size_t own_bytes, size_t total_bytes) {
  const FileDescriptor file = site_.rank == 0 ? std::move(file_) : descriptor_socket_->take();
  descriptor_socket_.reset();
  // Rank 0 also takes what lies before its part.
  const size_t begin = site_.rank == 0 ? 0 : own_offset;
  reserve(file, begin, own_offset + own_bytes - begin);
  return mapping_.emplace(file, total_bytes).data();
}

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace cohort::shm
