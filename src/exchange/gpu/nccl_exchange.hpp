// Runs an exchange over NCCL: a kernel packs, one NCCL group carries all messages, and a kernel unpacks.
#pragma once

#include "collectives/gpu/route.hpp"
#include "exchange/gpu/stager.hpp"
#include "exchange/gpu_exchanger.hpp"

namespace cohort::exchange {

// NCCL has no tags, so it takes its turn among the group's collectives. All ranks take this way whatever their arrays:
// those that the group's GPU can't pack by itself pass through the host, and the call then waits for its result.
//
// It keeps its memory from one start to the next, and what it throws breaks the group.
class NcclExchange {
 public:
  explicit NcclExchange(collectives::DeviceRoute &route) : route_(route), messages_(route.facts().rank) {}

  // Within the program's call.
  void begin(std::span<const Field> fields, const Placement &placement, Caller caller);
  // Puts its tables and its buffer on the GPU. It waits for NCCL's work there, unless it finds them in place.
  progress::Task warm_up();

  // `checker` is NULL without COHORT_CHECK. `sequence` is that of the group's last collective.
  progress::Task run(collectives::Runner *checker, uint64_t sequence);
  // Ends it, whether it is done or not.
  void release() noexcept;

 private:
  cohort_signature_t signature(uint64_t sequence) const;
  progress::Task run_on_gpu(uint64_t sequence);
  progress::Task run_through_host(uint64_t sequence);
  progress::Task launch();
  progress::Task carry(std::byte *buffer);

  collectives::DeviceRoute &route_;
  Caller caller_ = Caller::waits;
  Placement placement_;
  PackedMessages messages_;
  Packer packer_;
  std::vector<cohort_transfer_t> transfers_;
  ArrayDependencies dependencies_;
  Stager stager_{messages_, placement_};
};

}  // namespace cohort::exchange
