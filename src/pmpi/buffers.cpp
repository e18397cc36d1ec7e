#include "pmpi/buffers.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "support/text.hpp"

namespace cohort::pmpi {

std::string in_mpi_terms(MPI_Count count, MPI_Datatype type) {
  if (count == 0) return "nothing";
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  MPI_Count size = 0;
  PMPI_Type_get_name(type, name.data(), &length);
  PMPI_Type_size_x(type, &size);
  return concat(count, " x ", length != 0 ? name.data() : "a derived type", " (", count * size, " bytes)");
}

std::byte *PackedCopy::reserve() {
  if (!bytes_) bytes_ = allocate_bytes(blocks_, count_ * type_.size);
  return bytes_.get();
}

std::byte *PackedCopy::load(size_t first, size_t blocks) {
  const std::byte *elements = displaced(address_, static_cast<MPI_Aint>(first * count_) * type_.extent);
  pack(elements, blocks * count_, type_, reserve() + first * count_ * type_.size, comm_);
  return bytes_.get();
}

void PackedCopy::store() const {
  if (count_ == room_) return unpack(bytes_.get(), displaced(address_, 0), blocks_ * count_, type_, comm_);
  for (size_t block = 0; block < blocks_; ++block) {
    std::byte *elements = displaced(address_, static_cast<MPI_Aint>(block * room_) * type_.extent);
    unpack(bytes_.get() + block * count_ * type_.size, elements, count_, type_, comm_);
  }
}

EvenBuffer EvenBuffer::copied(const void *address, MPI_Count count, MPI_Datatype handle, int blocks, size_t bytes,
                              MPI_Comm comm) {
  const Type type = type_of(handle, comm);
  EvenBuffer buffer;
  buffer.block_bytes_ = bytes;
  buffer.copy_ = std::make_unique<PackedCopy>(address, bytes / type.size, count, type, blocks, comm);
  return buffer;
}

EvenBuffer EvenBuffer::examine(const void *address, MPI_Count count, MPI_Datatype handle, int blocks, MPI_Comm comm) {
  EvenBuffer buffer;
  buffer.is_legal_ = address != MPI_IN_PLACE && count >= 0 && (count == 0 || handle != MPI_DATATYPE_NULL);
  if (!buffer.is_legal_ || count == 0) return buffer;
  const Type type = type_of(handle, comm);
  buffer.is_legal_ = !__builtin_mul_overflow(count, type.size, &buffer.block_bytes_);
  if (type.is_dense) {
    buffer.bytes_ = displaced(address, type.start);
  } else if (type.size != 0) {
    buffer.copy_ = std::make_unique<PackedCopy>(address, count, count, type, blocks, comm);
  }
  return buffer;
}

std::optional<size_t> Integers::sum(int length) const {
  if (values_ == nullptr) return std::nullopt;
  size_t total = 0;
  for (int i = 0; i < length; ++i) {
    const MPI_Count count = (*this)[i];
    if (count < 0 || __builtin_add_overflow(total, count, &total)) return std::nullopt;
  }
  return total;
}

UnevenBuffer::UnevenBuffer(const void *address, Integers counts, Integers displacements, MPI_Datatype type,
                           const Communicator &communicator)
    : address_(address),
      element_counts_(counts),
      displacements_(displacements),
      blocks_(communicator.size()),
      comm_(communicator.handle()) {
  const std::optional<size_t> total = counts.sum(blocks_);
  is_legal_ = address != MPI_IN_PLACE && total && (*total == 0 || (displacements && type != MPI_DATATYPE_NULL));
  if (!is_legal_ || *total == 0) return;
  type_ = type_of(type, comm_);
  is_legal_ = !__builtin_mul_overflow(*total, type_.size, &total_bytes_);
}

void UnevenBuffer::lay_out(std::span<size_t> arrays) {
  counts_ = arrays.first(static_cast<size_t>(blocks_));
  offsets_ = arrays.last(static_cast<size_t>(blocks_));
  for (int i = 0; i < blocks_; ++i) {
    counts_[i] = static_cast<size_t>(element_counts_[i]) * type_.size;
    offsets_[i] = 0;
  }
  if (total_bytes_ == 0) return;
  if (!type_.is_dense) return use_copy();
  // Displacements may be negative, and Cohort's offsets may not.
  MPI_Count lowest = std::numeric_limits<MPI_Count>::max();
  for (int i = 0; i < blocks_; ++i) {
    if (counts_[i] != 0) lowest = std::min(lowest, displacements_[i]);
  }
  for (int i = 0; i < blocks_; ++i) {
    if (counts_[i] == 0) continue;
    offsets_[i] = static_cast<size_t>(displacements_[i] - lowest) * type_.size;
    blocks_ascend_ = blocks_ascend_ && offsets_[i] >= hull_bytes_;
    hull_bytes_ = std::max(hull_bytes_, offsets_[i] + counts_[i]);
  }
  bytes_ = displaced(address_, type_.start + lowest * type_.extent);
}

void UnevenBuffer::use_copy() {
  std::exclusive_scan(counts_.begin(), counts_.end(), offsets_.begin(), size_t{0});
  copy_ = allocate_bytes(total_bytes_, 1);
  bytes_ = copy_.get();
}

std::vector<Span> UnevenBuffer::spans() const {
  std::vector<Span> blocks;
  for (int i = 0; !copy_ && i < blocks_; ++i) {
    if (counts_[i] != 0) blocks.emplace_back(at(i), counts_[i]);
  }
  return blocks;
}

std::byte *UnevenBuffer::load(int block) const {
  if (copy_) pack(elements_of(block), static_cast<size_t>(element_counts_[block]), type_, at(block), comm_);
  return at(block);
}

std::byte *UnevenBuffer::load() const {
  for (int i = 0; copy_ && i < blocks_; ++i) load(i);
  return bytes_;
}

void UnevenBuffer::store() const {
  for (int i = 0; copy_ && i < blocks_; ++i) {
    unpack(at(i), elements_of(i), static_cast<size_t>(element_counts_[i]), type_, comm_);
  }
}

}  // namespace cohort::pmpi
