// The sends and receives of a plan.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "batch/partner.hpp"
#include "gpu/ordering.hpp"
#include "layout/runs.hpp"
#include "messages/matching/transfer.hpp"
#include "progress/channel.hpp"
#include "support/scratch.hpp"

namespace cohort::batch {

class DeviceBatch;

// In host memory, the small messages for one partner are packed into one, and others to this rank are copied. Those
// that NCCL can carry are handed to the plan's device batch, and an outside transport's channel takes those that it
// can. The rest go through the router, under a tag that the receiver's plan has to itself.
class PlanMessages {
 public:
  // Collective, once every message is known to have a partner. Fails on all ranks or on none. `devices` may be NULL.
  void connect(group::Group &group, std::span<const messages::SendRecv> messages, int own_tag, DeviceBatch *devices);

  bool leaves_nccl() const { return !copies_.empty() || !packs_.empty() || !channels_.empty() || !steps_.empty(); }
  bool is_empty() const { return !leaves_nccl() && envelopes_.empty(); }

  // `is_unattended` is as in a transfer. `may_spin` is for a blocking start of nothing else, and lets it wait
  // briefly for its messages.
  void start(bool is_unattended, bool may_spin);
  // Whether all is done. Somebody else must poll the group's port.
  bool advance();
  // A rank that it is waiting for, or the last that it did wait for.
  int laggard() const { return laggard_; }

  // Does nothing once all is done.
  void abandon() noexcept;

 private:
  struct Copy {
    void *to;
    const void *from;
    size_t bytes;
  };
  struct Pack {
    layout::ByteLayout places;  // by their addresses
    std::byte *packed;
  };
  struct Envelope {
    cohort_envelope_t *place;
    cohort_envelope_t value;
  };
  struct Step {
    messages::Transfer transfer;
    bool is_send;
    size_t turn;
  };

  std::vector<Partner> list(group::Group &group, std::span<const messages::SendRecv> messages,
                            const DeviceBatch *devices);
  void route(Partner &partner, int own_rank, int own_tag, DeviceBatch *devices);
  void add_step(const PlannedMessage &message, int peer, int tag, bool is_send);
  // Says where their packed form lies: at `packed`, unless that is NULL.
  std::byte *pack_small_messages(std::vector<PlannedMessage> &messages, std::vector<Pack> &packs, std::byte *packed);
  void launch(bool may_spin);

  std::vector<Copy> copies_;   // first,
  std::vector<Pack> packs_;    // then these before the sends,
  std::vector<Pack> unpacks_;  // and these after the receives
  std::vector<std::unique_ptr<progress::Channel>> channels_;
  std::vector<Step> steps_;
  size_t finished_ = 0;  // the steps before this are done
  std::vector<Envelope> envelopes_;
  messages::Endpoint *endpoint_ = nullptr;
  int laggard_ = COHORT_NO_RANK;
  bool is_unattended_ = false;
  Scratch snapshots_;  // of what calls in place send from the host
  std::deque<Scratch> packed_;

  // Where the group can take a stream or a buffer is pinned, the GPU's work comes first.
  const gpu::Stream *stream_ = nullptr;
  int user_of_pinned_ = gpu::none;
  gpu::DependencyEvents dependencies_;
  bool awaits_stream_ = false;
};

}  // namespace cohort::batch
