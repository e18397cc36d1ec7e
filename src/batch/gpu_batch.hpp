// Runs a batch's collectives, and some of a plan's messages, in a group that has GPUs.
#pragma once

#include <span>
#include <vector>

#include "batch/fusion.hpp"
#include "batch/gpu_staging.hpp"
#include "group/group.hpp"
#include "messages/send_recv.hpp"

namespace cohort::batch {

// On the NCCL route, every call that NCCL has a collective for goes into one NCCL group. On the other routes, small
// calls are staged and fused on the host. The remaining calls run as they would outside a batch.
//
// Where the group's memory is COHORT_MEMORY_ANY, one agreement finds the route for all calls. A batch of only small
// calls needs no agreement.
class DeviceBatch {
 public:
  DeviceBatch(group::Group &group, Fusion &fusion) : group_(group), fusion_(fusion) {}

  // Not collective. The fusion must have been prepared with the same calls. Choosing the route later modifies them.
  void prepare(std::span<collectives::Call> calls, std::span<const messages::SendRecv> planned, uint64_t digest);
  // Collective. A plan chooses when it is made, and a batch as it runs.
  progress::Task choose_route(cohort_signature_t signature, bool always_locates);

  bool needs_no_gpu() const { return needs_no_gpu_ && user_of_pinned_ == gpu::none; }
  // The GPU whose work may be using a pinned buffer, or none.
  int user_of_pinned() const { return user_of_pinned_; }
  bool uses_nccl() const { return uses_nccl_; }
  // For a plan on NCCL: messages in the GPU's memory. Those between two ranks match in this order.
  void add_message(const cohort_message_t &message, int peer, bool is_sent);

  // At the time of the program's call. Throws if a stream is being captured, and the work can't be.
  void admit(bool has_other_messages) const;
  progress::Task start(uint64_t sequence);

 private:
  struct Message {
    cohort_transfer_t transfer;
    bool is_sent;
  };

  void arrange();
  progress::Task run(uint64_t sequence, std::unique_ptr<gpu::LaunchOrder> launch_order);
  progress::Task run_on_nccl(cohort_signature_t signature);
  progress::Task launch();

  group::Group &group_;
  Fusion &fusion_;
  std::span<collectives::Call> calls_;
  std::vector<collectives::PointerAttributes> attributes_;
  uint64_t digest_ = 0;
  int own_device_ = gpu::none;  // of one of the buffers
  int user_of_pinned_ = gpu::none;
  bool has_data_ = false;
  bool is_small_ = false;

  bool has_route_ = false;
  bool needs_no_gpu_ = false;
  bool uses_nccl_ = false;
  std::vector<collectives::Call *> launched_;
  std::vector<collectives::Call> of_keys_;  // what NCCL gets in place of some of those
  std::vector<Message> messages_;
  StagedCalls staging_;
  gpu::DependencyEvents dependencies_;
  gpu::Event finished_;
};

}  // namespace cohort::batch
