# Shared by the drop-in's tests, which run in the build directory.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

unset "${!COHORT_@}"
# Or a machine with a GPU might keep all calls with its MPI.
export COHORT_PMPI_MEMORY=host
drop_in=$PWD/.libs/libcohort-pmpi.so
# A sanitizer's run-time library must come first.
runtime=$(ldd "$drop_in" | awk '/lib[at]san/ { printf "%s ", $3 }')
# Goes in front of a program, so that the launcher stays as it is.
# shellcheck disable=SC2034
preloaded=(env "LD_PRELOAD=$runtime$drop_in")
