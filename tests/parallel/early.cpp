// Uses the library from a global constructor. It is linked statically, so the library's own run later.
#include <cstdio>
#include <cstdlib>

#include "cohort.h"

namespace {

bool sums_up() {
  int sum = 1;
  return cohort_allreduce(&sum, &sum, 1, COHORT_INT32, COHORT_SUM, cohort_world(), nullptr) == COHORT_SUCCESS &&
         sum == cohort_size(cohort_world());
}

const bool worked_early = cohort_init(nullptr) == COHORT_SUCCESS && sums_up();

}  // namespace

int main() {
  // Finding the world shows that the list of groups has not been made anew since.
  const int everyone[] = {0, 1};
  cohort_group_t found = nullptr;
  const bool works = worked_early && sums_up() && cohort_group_find(everyone, 2, "world", &found) == COHORT_SUCCESS;
  if (!works) std::fprintf(stderr, "%s\n", cohort_last_error());
  return cohort_finalize() == COHORT_SUCCESS && works ? EXIT_SUCCESS : EXIT_FAILURE;
}
