// A fused call: one collective that carries the data of several small ones.
#pragma once

#include <span>
#include <vector>

#include "collectives/call.hpp"

namespace cohort::batch {

// Which collective a fused call runs, and on what. Calls of equal kinds can be fused.
struct FusionKind {
  enum Payload {
    alone,     // one call, which runs as it is
    bytes,     // inputs, which each receiver copies or reduces for itself
    elements,  // the inputs of reductions of one type and operator, end to end
    partials,  // one opaque element that holds the partials of any reductions
  };

  Payload payload = alone;
  cohort_collective_t collective{};
  int root = 0;
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;

  bool operator==(const FusionKind &) const = default;
};

// One of the program's calls, and where its data lies in a fused call.
struct FusedEntry {
  collectives::Call *call;
  uint32_t fused;
  uint32_t offset;
  uint32_t block;  // bytes for one block of the call, and for the sender's factor after it if there is one
};

// What packing needs besides the fused call. One serves all fused calls of a batch in turn.
struct Packing {
  int rank = 0;
  int size = 0;
  std::vector<const void *> inputs;  // one for each rank
  std::vector<double> factors;
};

class FusedCall {
 public:
  explicit FusedCall(const FusionKind &kind) : kind_(kind) {}

  const FusionKind &kind() const { return kind_; }

  // Adds a call with blocks of up to `count` elements. False if one rank's share would then exceed `limit` bytes.
  bool add(FusedEntry &entry, size_t count, int ranks, size_t limit);
  size_t memory_bytes(int ranks) const;
  // Ends the adding. From now on this object must not move. It has `memory` to itself from pack() to unpack().
  void seal(std::span<const FusedEntry> entries, std::byte *memory, const Packing &packing);

  collectives::Call &call() { return kind_.payload == FusionKind::alone ? *entries_[0].call : call_; }
  void pack(const Packing &packing) const;
  void unpack(Packing &packing) const;

 private:
  size_t stride() const;
  void pack_blocks(const FusedEntry &entry, int ranks) const;
  void unpack_any(const FusedEntry &entry, Packing &packing) const;
  static void combine(const void *left, void *right, size_t count, cohort_dtype_t dtype, void *fused);

  FusionKind kind_;
  size_t calls_ = 0;
  size_t filled_ = 0;
  size_t alignment_ = 1;
  std::span<const FusedEntry> entries_;
  std::byte *out_ = nullptr;
  std::byte *in_ = nullptr;
  size_t in_stride_ = 0;  // from one sender's share to the next; 0 if one share arrives
  collectives::Call call_{};
};

// The allreduce of one opaque element that a fused call of partials runs.
collectives::Call opaque_allreduce(const reduce::Reduction &reduction);

}  // namespace cohort::batch
