// The drop-in's start in MPI_Init, where all ranks decide what holds for the whole job, and its end in MPI_Finalize.
#pragma once

#include "cohort.h"
#include "pmpi/summary.hpp"

namespace cohort::pmpi {

// Alike on all ranks.
struct Job {
  Way way = Way::not_running;    // Way::taken, or why no communicator gets a group
  bool is_threaded = false;      // some rank has MPI_THREAD_MULTIPLE
  bool is_strict = false;        // COHORT_CHECK: a wrong call is refused even where its meaning is plain
  bool wants_diagnosis = false;  // so Cohort takes every call that it can, whatever that does to speed
  cohort_options_t options = COHORT_OPTIONS_INIT;
};

// Written only by MPI_Init and MPI_Finalize.
inline constinit Job job;

// For when the MPI has just started. Collective over the world; a second call does nothing. A failure ends the job.
void start_job() noexcept;

// For just before the MPI ends.
void explain_if_never_started() noexcept;

}  // namespace cohort::pmpi
