// Calls that a higher layer builds of one collective between two local steps, as src/exact does with an allreduce of
// digits. In a batch that collective is fused like any other.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "collectives/call.hpp"
#include "progress/task.hpp"
#include "support/rounding.hpp"
#include "support/scratch.hpp"

namespace cohort::batch {

class DerivedCall : public pool::Pooled {
 public:
  using NoteUse = std::function<void(const void *base, size_t offset, size_t bytes, bool writes)>;

  DerivedCall() = default;
  DerivedCall(const DerivedCall &) = delete;
  virtual ~DerivedCall() = default;

  // The collective. It works in place on one block, for which the batch supplies the buffer.
  virtual collectives::Call collective() const = 0;
  // Lists the program's memory that the local steps touch.
  virtual void list_uses(const NoteUse &note) const = 0;

  // The local steps before and after the collective, if all of the program's arrays are on the host.
  virtual void prepare(std::byte *buffer) const = 0;
  virtual void finish(std::byte *buffer) const = 0;
  // The same steps, if arrays may lie on a GPU.
  virtual progress::Task prepare_from_any_memory(std::byte *buffer) const = 0;
  virtual progress::Task finish_to_any_memory(std::byte *buffer) const = 0;
  // All three steps, for a batch on NCCL, which doesn't fuse the collective. Only this can stay on the group's stream.
  virtual progress::Task run_alone(const cohort_signature_t &batch_signature) const = 0;
  // Throws if a stream is being captured and run_alone() can't be part of a graph.
  virtual void admit_alone() const = 0;
};

// The derived calls of one batch, and their buffers.
class DerivedCalls {
 public:
  struct Entry {
    std::unique_ptr<DerivedCall> steps;
    size_t call;    // the number of its collective in the batch
    size_t offset;  // of its buffer
  };

  std::span<const Entry> all() const { return entries_; }
  bool is_empty() const { return entries_.empty(); }
  // NULL unless the batch's collective with this number is a derived call's.
  const DerivedCall *owner_of(size_t call) const {
    const auto found = std::ranges::lower_bound(entries_, call, {}, &Entry::call);
    return found != entries_.end() && found->call == call ? found->steps.get() : nullptr;
  }
  void clear() {
    entries_.clear();
    bytes_ = 0;
  }

  // Returns the call's collective, which gets its buffer from give_buffers.
  collectives::Call add(std::unique_ptr<DerivedCall> steps, size_t number) {
    const collectives::Call call = steps->collective();
    entries_.push_back({std::move(steps), number, bytes_});
    bytes_ += round_up(call.count * call.element_size, alignof(std::max_align_t));
    return call;
  }

  void give_buffers(std::span<collectives::Call> calls) {
    buffers_ = memory_.reserve(bytes_);
    for (const Entry &entry : entries_) calls[entry.call].send = calls[entry.call].recv = buffers_ + entry.offset;
  }

  void prepare() const {
    for (const Entry &entry : entries_) entry.steps->prepare(buffers_ + entry.offset);
  }
  void finish() const {
    for (const Entry &entry : entries_) entry.steps->finish(buffers_ + entry.offset);
  }
  progress::Task prepare_from_any_memory() const {
    for (const Entry &entry : entries_) co_await entry.steps->prepare_from_any_memory(buffers_ + entry.offset);
  }
  progress::Task finish_to_any_memory() const {
    for (const Entry &entry : entries_) co_await entry.steps->finish_to_any_memory(buffers_ + entry.offset);
  }

  void quarantine() noexcept { memory_.quarantine(); }

 private:
  std::vector<Entry> entries_;
  size_t bytes_ = 0;
  std::byte *buffers_ = nullptr;
  Scratch memory_;
};

}  // namespace cohort::batch
