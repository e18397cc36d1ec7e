// How the library shares out the tags of the collective lane. Every MPI has at least the tags 0 to 32767.
#pragma once

#include "cohort.h"

namespace cohort::progress {

enum : int {
  // A collective's tag is its sequence number modulo this, so that ranks out of step don't take each other's data.
  collective_tags = 16384,
  // Each plan has one.
  first_plan_tag = collective_tags,
  plan_tags = 16000,
  communicator_tag = first_plan_tag + plan_tags,  // for MPI_Comm_create_group
  first_control_tag,                              // one for each topic of the control channel
  control_tags = 16,
};

// The MPI transport probes for the last tag, with which nothing is sent.
static_assert(first_control_tag + control_tags <= COHORT_MAX_TAG);

}  // namespace cohort::progress
