// Whom a value is handed to: the ranks of a group, or the members of a device set.
#pragma once

#include <optional>

#include "bootstrap/agree.hpp"
#include "values/pack_cursor.hpp"

namespace cohort::values {

// This process acts for a range of the members, the local ones: one rank of a group, or all members of a device set.
// All processes make the same calls.
class Members {
 public:
  Members(int size, int first_local, int locals) : size_(size), first_local_(first_local), locals_(locals) {}
  virtual ~Members() = default;
  Members(const Members &) = delete;

  size_t size() const { return static_cast<size_t>(size_); }
  size_t locals() const { return static_cast<size_t>(locals_); }
  int local(size_t i) const { return first_local_ + static_cast<int>(i); }
  bool is_local(int member) const { return member >= first_local_ && member < first_local_ + locals_; }

  // Runs a local step, and then fails in all processes or in none. It also fails if their `terms` differ.
  template <class Step>
  void agree(Step step, uint64_t terms = 0) {
    attempt(step);
    conclude(terms);
  }

  // ---- Local ----

  // Allocates what the transfers need. It is called within the first agree(), so that its failure reaches all ranks.
  virtual void prepare() = 0;
  virtual Tree read(const cohort_value_t *value, int member) = 0;
  // The GPU on which a local member's results are allocated, or gpu::host.
  virtual int device_for(int member, cohort_memory_t memory) = 0;

  // ---- Structure. If one of these fails, it fails in all processes. ----

  // Broadcasts from the root.
  virtual void spread(Schema &schema, int root) = 0;
  virtual void spread(std::span<size_t> numbers, int root) = 0;
  // Allgathers the members' schemas. The pointers are valid for as long as both `own` and this object live.
  virtual std::vector<const Schema *> collect(std::span<const Tree> own) = 0;

  // ---- Elements. `lengths` are each member's packed bytes. A local failure may not show until the next agree(). ----

  // `to` is for each local member. The root gets nothing.
  virtual void broadcast(PackCursor &from, std::span<const gpu::Pointer> to, size_t length, int root) = 0;
  // `from` is for each member, where the root is local.
  virtual void scatter(std::span<PackCursor> from, std::span<const gpu::Pointer> to, std::span<const size_t> lengths,
                       int root) = 0;
  // `from` is for each local member, and `to` has, for each local member that receives, a cursor for each sender.
  virtual void gather(std::span<PackCursor> from, std::span<PackCursor> to, std::span<const size_t> lengths,
                      int root) = 0;
  virtual void sum(std::span<PackCursor> from, PackCursor &to, size_t length, cohort_dtype_t dtype, int root) = 0;

 protected:
  // Runs a local step, unless an earlier one has failed. A failure is kept for the next agree().
  template <class Step>
  void attempt(Step step) noexcept {
    bootstrap::run_unless_failed(failure_, step);
  }
  virtual void conclude(uint64_t terms) = 0;

  std::optional<Error> failure_;

 private:
  int size_, first_local_, locals_;
};

}  // namespace cohort::values
