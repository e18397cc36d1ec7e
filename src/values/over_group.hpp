// Moves values among a group's ranks. Elements are packed into buckets on the host, which have a fixed size, so the
// memory needed beyond the results is bounded.
#pragma once

#include "bootstrap/oob.hpp"
#include "gpu/staging_buffer.hpp"
#include "values/members.hpp"

namespace cohort::values {

// One blocking collective on host memory. `counts` are those of a v form, whose blocks lie back to back.
struct HostCollective {
  cohort_collective_t collective;
  const void *send;
  void *recv;
  size_t count;
  int root = 0;
  const size_t *counts = nullptr;
  cohort_dtype_t dtype = COHORT_BYTE;
  cohort_op_t op = 0;
};

// The API layer derives from this, and supplies the members that need the group itself.
class OverGroup : public Members {
 public:
  OverGroup(int rank, int size) : Members(size, rank, 1) {}

  void prepare() override;

  void spread(Schema &schema, int root) override;
  void spread(std::span<size_t> numbers, int root) override;
  std::vector<const Schema *> collect(std::span<const Tree> own) override;

  void broadcast(PackCursor &from, std::span<const gpu::Pointer> to, size_t length, int root) override;
  void scatter(std::span<PackCursor> from, std::span<const gpu::Pointer> to, std::span<const size_t> lengths,
               int root) override;
  void gather(std::span<PackCursor> from, std::span<PackCursor> to, std::span<const size_t> lengths, int root) override;
  void sum(std::span<PackCursor> from, PackCursor &to, size_t length, cohort_dtype_t dtype, int root) override;

 private:
  // Runs each operation to its end, as a collective of its own.
  class BlockingOob final : public bootstrap::Oob {
   public:
    explicit BlockingOob(OverGroup &members) : members_(members) {}
    int rank() const override { return members_.rank(); }
    int size() const override { return static_cast<int>(members_.size()); }
    bool test() override { return true; }

   private:
    void start(const Operation &operation) override;

    OverGroup &members_;
  };

  // Runs one collective on the group. A failure breaks the group.
  virtual void run(const HostCollective &exchange) = 0;

  void run_on_buckets(const HostCollective &exchange);

  void conclude(uint64_t terms) override;
  int rank() const { return local(0); }
  size_t share_bytes() const;
  bool count_round(std::span<const size_t> lengths, size_t done);
  const std::byte *outgoing(PackCursor &from, size_t bytes);
  std::byte *landing(gpu::Pointer to, size_t done) const;
  void deliver(gpu::Pointer to, size_t done, size_t bytes);

  gpu::StagingBuffer own_bucket_;
  gpu::StagingBuffer common_bucket_;  // a share for each rank
  BlockingOob oob_{*this};
  std::vector<size_t> counts_;
  std::vector<Schema> schemas_;
};

}  // namespace cohort::values
