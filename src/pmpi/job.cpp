#include "pmpi/job.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <utility>

#include "pmpi/arithmetic.hpp"
#include "pmpi/directory.hpp"
#include "pmpi/failure.hpp"
#include "pmpi/gpu_memory.hpp"
#include "pmpi/greeting.hpp"
#include "pmpi/loading.hpp"
#include "support/drop_in.h"

namespace cohort::pmpi {
namespace {

bool has_started = false;

int world_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF from the newest to the oldest. So on every rank this comes after
// all of the program's callbacks, which may call collectives, and before the library's.
int end(MPI_Comm /*comm*/, int /*key*/, void * /*value*/, void * /*state*/) {
  job.way = Way::not_running;
  directory::close();
  SharedGroup::destroy_all();
  try {
    if (summary::is_wanted) summary::print();
    return MPI_SUCCESS;
  } catch (...) {
    return current_failure().code;
  }
}

void end_with_mpi() {
  int key = MPI_KEYVAL_INVALID;
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &key, nullptr));
  check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  PMPI_Comm_free_keyval(&key);
}

// Making a group fails on all ranks, and with the same words.
[[noreturn]] void refuse_settings(cohort_result_t result) {
  if (world_rank() == 0) {
    std::fprintf(
        stderr, "cohort: the drop-in can't start: %s%s\n", last_cause(),
        result == COHORT_ERR_MISMATCH
            ? ". Open MPI's mpirun sends a variable to other hosts only if it is named, as in -x COHORT_TIMEOUT"
            : "");
  }
  PMPI_Barrier(MPI_COMM_WORLD);
  end_job();
}

void start() {
  const cohort_drop_in_settings_t settings = cohort_drop_in_settings(static_cast<int>(world_rank() == 0));
  greet_all_ranks(settings.timeout_seconds);

  int level = MPI_THREAD_SINGLE;
  check_mpi(PMPI_Query_thread(&level));
  std::array<int, 3> words{own_buffers(), static_cast<int>(level == MPI_THREAD_MULTIPLE), settings.report};
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, words.data(), words.size(), MPI_INT, MPI_MAX, MPI_COMM_WORLD));
  const auto [buffers, is_threaded, reports] = words;
  job.way =
      provide_for_buffers(static_cast<Buffers>(buffers), world_rank() == 0, job.options) ? Way::taken : Way::gpu_memory;
  job.is_threaded = is_threaded != 0;
  job.is_strict = settings.check != 0;
  job.wants_diagnosis = job.is_strict || settings.timeout_seconds > 0;
  summary::is_wanted = reports != 0;

  learn_predefined_types();
  learn_operators();
  directory::open();
  // Also if it will take no call, since making a group checks the settings and compares them.
  const SharedGroup::Outcome world = SharedGroup::acquire(MPI_COMM_WORLD, nullptr, false);
  if (world.result != COHORT_SUCCESS && !is_shortage(world.result)) refuse_settings(world.result);
  if (world.group == nullptr) job.way = world.way;
  directory::Entry &entry = directory::entry_of(MPI_COMM_WORLD);
  entry.is_within_world = true;
  if (entry.way == Way::unknown_origin) entry.settle(world);
  end_with_mpi();
}

}  // namespace

void start_job() noexcept {
  if (std::exchange(has_started, true)) return;
  try {
    start();
  } catch (...) {
    hand_to_handler("MPI_Init", MPI_COMM_WORLD, current_failure());
    end_job();
  }
}

// The ranks have not met, so rank 0 speaks for itself.
void explain_if_never_started() noexcept {
  int is_started = 0;
  int has_ended = 0;
  PMPI_Initialized(&is_started);
  PMPI_Finalized(&has_ended);
  if (std::exchange(has_started, true) || is_started == 0 || has_ended != 0) return;
  if (world_rank() == 0 && cohort_drop_in_settings(1).report != 0) {
    std::fprintf(stderr,
                 "cohort: the drop-in took no call, since MPI_Init didn't reach it; load it before any other tool\n");
  }
}

}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// A library's constructor may call these two before the drop-in's own constructors have run.
COHORT_ENTRY int MPI_Init(int *argc, char ***argv) {
  require_own_mpi();
  const int code = next_definition(__func__, &PMPI_Init)(argc, argv);
  if (code == MPI_SUCCESS) start_job();
  return code;
}

COHORT_ENTRY int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  require_own_mpi();
  const int code = next_definition(__func__, &PMPI_Init_thread)(argc, argv, required, provided);
  if (code == MPI_SUCCESS) start_job();
  return code;
}

COHORT_ENTRY int MPI_Finalize() {
  explain_if_never_started();
  return next_definition(__func__, &PMPI_Finalize)();
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
// A program that uses only sessions never comes to MPI_Finalize.
COHORT_ENTRY int MPI_Session_finalize(MPI_Session *session) {
  static std::atomic<bool> has_looked;
  if (session != nullptr && *session != MPI_SESSION_NULL && !has_started && !has_looked.exchange(true)) {
    MPI_Group all = MPI_GROUP_NULL;
    int rank = MPI_UNDEFINED;
    if (PMPI_Group_from_session_pset(*session, "mpi://WORLD", &all) == MPI_SUCCESS) {
      PMPI_Group_rank(all, &rank);
      PMPI_Group_free(&all);
    }
    if (rank == 0 && cohort_drop_in_settings(1).report != 0)
      std::fprintf(stderr,
                   "cohort: the drop-in took no call, since it leaves the communicators of sessions to the MPI\n");
  }
  return next_definition(__func__, &PMPI_Session_finalize)(session);
}
#endif
