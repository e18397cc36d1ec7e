// How the library shares out the tags of the collective lane. Every MPI has at least the tags 0 to 32767.
#pragma once

#include "cohort.h"

namespace cohort::progress {

enum : int {
  // Those below this are for the data of large messages: see messages::InterNode.
  first_pattern_tag = 1024,
  pattern_tags = 15360,  // each pattern has one
  first_plan_tag = first_pattern_tag + pattern_tags,
  plan_tags = 16000,                              // each plan has one
  communicator_tag = first_plan_tag + plan_tags,  // for MPI_Comm_create_group
  first_control_tag,                              // one for each topic of the control channel
  control_tags = 16,
  step_tag = first_control_tag + control_tags,  // for the envelopes of a large group's schedules
  sized_tags = 256,  // for the messages of a schedule whose tag tells their size: see collectives::Executor
  first_sized_tag = COHORT_MAX_TAG - sized_tags,
};

// The MPI transport waits for the last tag, with which nothing is sent.
static_assert(step_tag < first_sized_tag);

}  // namespace cohort::progress
