// The program's buffers as plain bytes: themselves where their type is dense, and otherwise a packed copy. Ranks may
// describe the same data with different types, so bytes are all that they agree on.
//
// A constructor only looks at the arguments. `load` then packs the program's data, or `reserve` only allocates; both
// return the bytes' address. `store` unpacks what has arrived there into the program's buffer.
#pragma once

#include <climits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pmpi/communicator.hpp"
#include "pmpi/overlap.hpp"
#include "pmpi/packing.hpp"

namespace cohort::pmpi {

// "3 x MPI_INT (12 bytes)".
std::string in_mpi_terms(MPI_Count count, MPI_Datatype type);

// A packed copy of blocks of one size, of which the first `count` elements are used.
class PackedCopy {
 public:
  PackedCopy(const void *address, size_t count, size_t room, const Type &type, size_t blocks, MPI_Comm comm)
      : address_(address), count_(count), room_(room), blocks_(blocks), type_(type), comm_(comm) {}

  std::byte *reserve();
  std::byte *load() { return load(0, blocks_); }
  std::byte *load(size_t first, size_t blocks);
  void store() const;

 private:
  const void *address_;
  size_t count_, room_, blocks_;
  Type type_;
  MPI_Comm comm_;
  OwnedBytes bytes_;
};

// Blocks of one size, back to back. Made without arguments, it stands for a buffer that this rank doesn't use.
// Its address never leaves inlined code, so with a predefined type it lives in registers.
class EvenBuffer {
 public:
  EvenBuffer() = default;
  EvenBuffer(const void *address, MPI_Count count, MPI_Datatype type, int blocks, MPI_Comm comm) {
    const Type &known = datatypes::entry_for(type);
    if (known.is_dense && count >= 0 && count <= INT_MAX && address != MPI_IN_PLACE) [[likely]] {
      bytes_ = displaced(address, 0);
      block_bytes_ = static_cast<size_t>(count) * known.size;
    } else {
      *this = examine(address, count, type, blocks, comm);
    }
  }

  // Receives into a copy, whatever the type, and only the first `bytes` of each block. Those are whole elements.
  static EvenBuffer copied(const void *address, MPI_Count count, MPI_Datatype handle, int blocks, size_t bytes,
                           MPI_Comm comm);

  bool is_legal() const { return is_legal_; }
  size_t block_bytes() const { return block_bytes_; }
  // Empty if Cohort sees only a copy.
  Span span(int blocks) const { return copy_ ? Span() : Span(bytes_, block_bytes_ * static_cast<size_t>(blocks)); }

  std::byte *reserve() { return copy_ ? bytes_ = copy_->reserve() : bytes_; }
  std::byte *load() { return copy_ ? bytes_ = copy_->load() : bytes_; }
  std::byte *load(int block) {
    if (copy_) bytes_ = copy_->load(static_cast<size_t>(block), 1);
    return at(block);
  }
  std::byte *at(int block) const { return displaced(bytes_, block * static_cast<MPI_Aint>(block_bytes_)); }
  void store() const {
    if (copy_) copy_->store();
  }

 private:
  static EvenBuffer examine(const void *address, MPI_Count count, MPI_Datatype handle, int blocks, MPI_Comm comm);

  std::byte *bytes_ = nullptr;
  size_t block_bytes_ = 0;
  bool is_legal_ = true;
  std::unique_ptr<PackedCopy> copy_;
};

// An array of counts or displacements, from a classic call or from one with large counts.
class Integers {
 public:
  Integers() = default;
  template <class Integer>
  Integers(const Integer *values)
      : values_(values),
        read_([](const void *array, int i) -> MPI_Count { return static_cast<const Integer *>(array)[i]; }) {}

  explicit operator bool() const { return values_ != nullptr; }
  MPI_Count operator[](int i) const { return read_(values_, i); }
  // None if the array is missing, or a count is negative.
  std::optional<size_t> sum(int length) const;

 private:
  const void *values_ = nullptr;
  MPI_Count (*read_)(const void *, int) = nullptr;
};

// Rounded up, so that it is 0 only if all blocks are empty.
inline size_t mean_block(size_t total, const Communicator &c) {
  return total == 0 ? 0 : 1 + (total - 1) / static_cast<size_t>(c.size());
}

// A block for each rank, of any size and at any place.
class UnevenBuffer {
 public:
  UnevenBuffer() = default;
  UnevenBuffer(const void *address, Integers counts, Integers displacements, MPI_Datatype type,
               const Communicator &communicator);

  bool is_legal() const { return is_legal_; }
  size_t total_bytes() const { return total_bytes_; }

  // Must come before the functions below. Writes the counts and offsets to `arrays`, and allocates the packed copy if
  // one is needed.
  void lay_out(std::span<size_t> arrays);
  // The program's memory that Cohort sees, from its first block to its last, and block by block.
  Span hull() const { return copy_ ? Span() : Span(bytes_, hull_bytes_); }
  bool blocks_ascend() const { return blocks_ascend_; }
  std::vector<Span> spans() const;
  // Goes through a packed copy from now on.
  void use_copy();

  const size_t *counts() const { return counts_.data(); }
  const size_t *offsets() const { return offsets_.data(); }
  size_t bytes_of(int block) const { return counts_[static_cast<size_t>(block)]; }

  std::byte *data() const { return bytes_; }
  std::byte *at(int block) const { return displaced(bytes_, static_cast<MPI_Aint>(offsets()[block])); }
  std::byte *load() const;
  std::byte *load(int block) const;
  void store() const;

 private:
  std::byte *elements_of(int block) const { return displaced(address_, displacements_[block] * type_.extent); }

  const void *address_ = nullptr;
  Integers element_counts_, displacements_;
  int blocks_ = 0;
  MPI_Comm comm_{};
  Type type_;
  size_t total_bytes_ = 0;
  size_t hull_bytes_ = 0;
  bool is_legal_ = true;
  bool blocks_ascend_ = true;
  std::span<size_t> counts_, offsets_;  // in bytes
  std::byte *bytes_ = nullptr;
  OwnedBytes copy_;
};

}  // namespace cohort::pmpi
