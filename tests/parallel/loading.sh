#!/usr/bin/env bash
# The library before its own initializers have run, and after it has been unloaded.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

as_plugin() {
  [[ -e .libs/libcohort.so ]] || skip "Cohort was configured without a shared library"
  launch 2 tests/parallel/unloading "$PWD/.libs/libcohort.so"
}

check "cohort_init in a global constructor" launch 2 tests/parallel/early
check "MPI_Finalize after a plugin has been unloaded" as_plugin
finish
