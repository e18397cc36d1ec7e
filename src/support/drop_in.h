/* What the library does for the drop-in alone. The two are built and installed together, so none of this is stable. */
#ifndef COHORT_DROP_IN_H
#define COHORT_DROP_IN_H

#include "cohort_mpi.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  double timeout_seconds;
  int check, report;
} cohort_drop_in_settings_t;

/* The first of these two calls reads the environment, and all later ones use what it read. Settings that are invalid
 * count as unset here, and make the other call fail. Neither prints a failure. The speaker warns of misspelt names. */
COHORT_API cohort_drop_in_settings_t cohort_drop_in_settings(int speaker);
COHORT_API cohort_result_t cohort_drop_in_make_group(MPI_Comm comm, const cohort_options_t *options,
                                                     cohort_group_t *group);
/* Groups that this process has destroyed, but whose communicators must last until their other ranks have too. */
COHORT_API int cohort_drop_in_retiring_groups(void);

/* Becomes a part of the signatures of the group's next collectives, to tell apart the communicators that share it. */
COHORT_API void cohort_drop_in_set_context(cohort_group_t group, uint32_t context);
/* Uses up a sequence number, as a collective does that the library refuses. */
COHORT_API void cohort_drop_in_skip_call(cohort_group_t group);

#ifdef __cplusplus
}
#endif

#endif
