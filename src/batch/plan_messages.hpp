// The sends and receives of a plan.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "batch/partner.hpp"
#include "gpu/ordering.hpp"
#include "progress/channel.hpp"
#include "support/scratch.hpp"

namespace cohort::batch {

class DeviceBatch;

// In host memory, messages to this rank are copied, and those to another go through a channel if the two have one.
// Those that NCCL can carry are handed to the plan's device batch. The rest go over the group's link, in the
// collectives' lane, under a tag that the receiver's plan has to itself.
class PlanMessages {
 public:
  // Collective, once every message is known to have a partner. Fails on all ranks or on none. `devices` may be NULL.
  void connect(group::Group &group, std::span<const messages::SendRecv> messages, int own_tag, DeviceBatch *devices);

  bool leaves_nccl() const { return !copies_.empty() || !channels_.empty() || !steps_.empty(); }
  bool is_empty() const { return !leaves_nccl() && notices_.empty(); }
  // Whether it moves without the engine's help, so that spinning on it makes sense.
  bool needs_no_link() const { return steps_.empty() && stream_ == nullptr; }

  // Each says whether all is done, after at most `patience` fruitless polls.
  bool start(unsigned patience);
  bool advance(unsigned patience);
  // A rank that the last poll was still waiting for, or COHORT_NO_RANK.
  int laggard() const { return laggard_; }
  // Does nothing once all is done.
  void abandon() noexcept;

 private:
  struct Copy {
    void *to;
    const void *from;
    size_t bytes;
  };
  struct Notice {
    cohort_envelope_t *place;
    cohort_envelope_t envelope;
  };

  struct Step {
    cohort_transfer_t pattern;
    bool is_sent;
    size_t turn;
    cohort_transfer_t transfer{};
  };

  std::vector<Partner> list(group::Group &group, std::span<const messages::SendRecv> messages,
                            const DeviceBatch *devices);
  void route(Partner &partner, int own_rank, int own_tag, DeviceBatch *devices);
  void launch();

  std::vector<Copy> copies_;
  std::vector<std::unique_ptr<progress::Channel>> channels_;
  std::vector<Step> steps_;
  std::vector<Notice> notices_;
  progress::Link *link_ = nullptr;
  int laggard_ = COHORT_NO_RANK;
  Scratch snapshots_;  // of what exchanges in place send from the host

  // Where the group can take a stream, whose work comes first.
  const gpu::Stream *stream_ = nullptr;
  gpu::DependencyEvents dependencies_;
  bool awaits_stream_ = false;
};

}  // namespace cohort::batch
