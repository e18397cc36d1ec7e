// A rank with which a plan has messages, and how the two come to agree on them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "group/group.hpp"
#include "messages/send_recv.hpp"
#include "progress/channel.hpp"

namespace cohort::batch {

// One end of a plan's message.
struct PlannedMessage : cohort_message_t {
  // What can carry it, besides the group's link. After the introduction, what both ends can use.
  enum Reach : uint8_t { host, nccl, link_only };

  Reach reach;
  const messages::SendRecv *call;
  size_t turn;  // among the plan's messages on this rank
};

// Messages are listed by tag and then in the order of their calls, so one rank's sends line up with the other's
// receives.
struct Partner {
  int rank = 0;
  std::vector<PlannedMessage> sends, receives;
  int tag = 0;                                 // of the partner's plan
  std::unique_ptr<progress::Channel> channel;  // for those on the host
};

// Collective, though only partners talk to each other. Cuts each receive to the size of its message, and opens the
// channels that can be had. Throws COHORT_ERR_TRUNCATED on all ranks if a message doesn't fit.
void introduce(group::Group &group, std::span<Partner> partners, int own_tag);

}  // namespace cohort::batch
