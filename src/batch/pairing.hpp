// The checks that the ranks' plans fit together.
#pragma once

#include <span>

#include "group/group.hpp"
#include "messages/send_recv.hpp"

namespace cohort::batch {

// Local.
void refuse_wildcards(std::span<const messages::SendRecv> messages);

// The others are collective, fail on all ranks or on none, and cost one small allreduce when all is well.

// Breaks the group with COHORT_ERR_MISMATCH unless all ranks pass the same signature.
void require_same_collectives(group::Group &group, const cohort_signature_t &signature);

// Throws COHORT_ERR_ARGUMENT unless any two ranks have as many receives as sends for each tag. Takes no wildcards.
void require_partners(bootstrap::Communicators &comms, std::span<const messages::SendRecv> messages);

}  // namespace cohort::batch
