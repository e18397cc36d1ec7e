// Calls that were recorded to run together.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "batch/fusion.hpp"
#include "batch/independence.hpp"
#include "batch/recorder.hpp"
#include "exchange/field.hpp"
#include "exchange/gpu_exchanger.hpp"
#include "group/group.hpp"
#include "messages/send_recv.hpp"
#include "support/hash.hpp"

namespace cohort::batch {

class DeviceBatch;

class Batch {
 public:
  Batch();
  ~Batch();

  // Forgets the calls, and keeps their memory.
  void clear();
  // An ended batch mustn't keep destroyed patterns alive.
  void release_graphs() noexcept { graphs_.clear(); }

  // ---- Recording ----

  // `describe` checks a collective's arguments, fills in the call and returns its arrays. Its failure is the batch's.
  template <cohort_collective_t collective, class Describe>
  [[gnu::always_inline]] void add_collective(const char *function, const void *request, Describe describe) {
    is_collective_ = true;
    try {
      if (request != nullptr) raise_request();
      if (count_ == calls_.size()) calls_.emplace_back();
      collectives::Call &call = calls_[count_];
      collectives::BlockArrays layout = describe(call, 0);
      if constexpr (traits_of(collective).varies) {
        layouts_.push_back(std::move(layout));
      }
      note(call);
    } catch (...) {
      refuse(function);
    }
  }
  template <class Describe>
  void add_derived(const char *function, const void *request, Describe describe) {
    add_collective<COHORT_ALLREDUCE>(function, request, [&](collectives::Call &call, uint64_t /*sequence*/) {
      call = fusion_.derived().add(describe(), count_);
      return collectives::BlockArrays();
    });
  }
  template <class Describe>
  void add_message(const char *function, const void *request, Describe describe) {
    try {
      if (request != nullptr) raise_request();
      messages_.push_back(describe());
    } catch (...) {
      refuse(function);
    }
  }

  template <class Describe>
  void add_exchange(const char *function, const void *request, Describe describe) {
    try {
      if (request != nullptr) raise_request();
      const exchange::Field field = describe();
      graphs_.push_back(field.graph->shared_from_this());
      fields_.push_back(field);
    } catch (...) {
      refuse(function);
    }
  }

  // ---- Afterwards ----

  // Also if the collective was refused.
  bool is_collective() const { return is_collective_; }
  std::span<collectives::Call> calls() { return {calls_.data(), count_}; }
  std::span<const messages::SendRecv> messages() const { return messages_; }
  std::span<exchange::Field> fields() { return fields_; }
  // Of the signatures of the collectives and the exchanges.
  uint64_t digest_of_all() const;

  // Local. Throws if a call was bad, or if two depend on each other.
  void prepare(group::Group &group, bool as_plan);
  // NULL unless a GPU may be involved.
  DeviceBatch *on_devices() const { return on_devices_.get(); }
  void leave_devices();
  // NULL unless it has exchanges, and the rank has a GPU.
  exchange::GpuExchanger *gpu_exchanger(group::Group &group) const;

  // Returns whether it could run the collectives to their end with no request.
  bool run_directly(group::Group &group, uint64_t sequence) {
    const bool may_need_a_gpu = on_devices_ != nullptr || (group.devices() != nullptr && !fusion_.derived().is_empty());
    if (may_need_a_gpu || group.engine().has_collectives()) return false;
    fusion_.run(group, sequence);
    return true;
  }
  progress::Task start_collectives(group::Group &group, uint64_t sequence);

  // Starts every call as a request of its own, so that messages and collectives never queue behind each other.
  void start_parts(group::Group &group, uint64_t sequence, bool is_unattended);
  progress::Task finish_parts(progress::Request &whole);

  std::unique_ptr<Batch> next_spare;

 private:
  [[gnu::always_inline]] void note(const collectives::Call &call) {
    const cohort_signature_t &s = call.signature;
    const uint64_t kinds = uint64_t{s.op} << 48 | uint64_t{s.dtype} << 40 | uint64_t{s.collective} << 32;
    digest_ = mix(digest_, s.count * 0x94d049bb133111ebU +
                               (uint64_t{s.element_size} << 32 | s.counts_digest) * 0xd6e8feb86659fd93U +
                               (kinds | static_cast<uint32_t>(s.root)) * 0xa0761d6478bd642fU);
    places_ = mix(
        places_, reinterpret_cast<uintptr_t>(call.send) * 0x94d049bb133111ebU + reinterpret_cast<uintptr_t>(call.recv));
    ++count_;
  }
  [[noreturn]] static void raise_request();
  // Throws the exception being handled, and keeps the first for the batch's end.
  [[noreturn]] void refuse(const char *function);

  std::vector<collectives::Call> calls_;  // those past count_ are left over
  size_t count_ = 0;
  uint64_t digest_ = 0;
  uint64_t places_ = 0;  // a digest of the collectives' buffers
  bool is_collective_ = false;
  std::vector<collectives::BlockArrays> layouts_;  // one for each v form
  std::vector<messages::SendRecv> messages_;
  std::vector<exchange::Field> fields_;
  std::vector<std::shared_ptr<exchange::Graph>> graphs_;  // of the fields
  std::optional<Error> failure_;

  std::optional<uint64_t> last_checked_;  // the calls that were last found independent
  Independence independence_;
  Fusion fusion_;
  std::unique_ptr<DeviceBatch> on_devices_;
  // They outlast the batch's own request, since the engine may be inside one of them when that is dropped.
  std::vector<std::unique_ptr<progress::Request>> parts_;
};

// Runs the open batch. Returns when it is done, or else with a request.
void end_batch(group::Group &group, progress::Request **request);

// Waits for one part of a request. Meanwhile a timeout of the whole speaks of that part. The whole keeps the
// message of the last part that it has had to wait for.
inline auto until_done(const progress::Request &part, progress::Request &whole) {
  return progress::until([&] {
    whole.sequence = part.is_pending() ? part.sequence : 0;
    if (part.is_pending()) whole.message = part.message;
    return !part.is_pending();
  });
}

// Runs the task, and keeps `kept` for as long.
template <class Kept>
progress::Task keeping([[maybe_unused]] Kept kept, progress::Task task) {
  co_await task;
}

}  // namespace cohort::batch
