#!/usr/bin/env bash
# The Fortran module works with either size of integer. Its programs are compiled here as a user would compile them.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

needs_build_with Fortran
launch=${top_srcdir:?}/tests/launch
built=$PWD
read -ra fc <<<"${FC:?}"
read -ra mpi_flags <<<"${MPI_FCFLAGS?} ${MPI_FCLIBS?}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

has_the_headers_constants() {
  local compiler module=$top_srcdir/src/fortran/module
  read -ra compiler <<<"${EXAMPLE_CC:?}"
  cd "$built"
  {
    echo '#include "cohort.h"'
    sed -n 's/.*parameter :: \(COHORT_[A-Z0-9_]*\) = \(.*\)/typedef char same_\1[\1 == \2 ? 1 : -1];/p' "$module/constants.inc" | grep same_
    sed -n 's/.*opaque(\([0-9]*\)).*/typedef char same_size[sizeof(cohort_accumulator_t) == 8 * \1 ? 1 : -1];/p' "$module/types.inc" | grep same_
  } | "${compiler[@]}" -I"$top_srcdir/include" -fsyntax-only -x c -
}

libcohort_needs_no_runtime() { [[ $(readelf -d "$built/.libs/libcohort.so") != *fortran* ]]; }

tests_every_call() {
  local name untested=0
  while read -r name; do
    grep -qw "$name" "$top_srcdir"/tests/languages/{*.f90,expect.inc} || { echo "$name has no test" && untested=1; }
    grep -qw "$name" "$top_srcdir/man/cohort-fortran.7" || { echo "$name is not in the page" && untested=1; }
  done < <(grep -ohE '(function|interface) cohort_\w+' "$top_srcdir"/src/fortran/module/* | cut -d' ' -f2 | grep -v _fortran_)
  ((untested == 0))
}

# build BITS SOURCE: makes ./program. Optimised, since that is when a compiler relies on intents.
build() {
  local flags=(-I"$built" -O1)
  (($1 == 32)) || flags=(-I"$built/src/fortran/i8" -fdefault-integer-8)
  "${fc[@]}" "${flags[@]}" "$top_srcdir/$2" -o program -L"$built/.libs" -Wl,-rpath,"$built/.libs" \
    -lcohort-fortran -lcohort "${mpi_flags[@]}"
}

# passes BITS RANKS NAME
passes() {
  [[ $3 != mpi ]] || needs_build_with mpi_f08
  build "$1" "tests/languages/module_$3.f90"
  COHORT_ERRORS='return' "$launch" "$2" ./program
}

heat_is_reproducible() {
  local alone
  build "$1" examples/heat.f90
  alone=$("$launch" 1 ./program)
  [[ $alone == "total heat"*": correct" ]]
  for ranks in "${@:2}"; do [[ $("$launch" "$ranks" ./program) == "$alone" ]]; done
}

refusals_follow_the_setting() {
  local cause="cohort_allreduce: the sizes of send and recv don't fit"
  build 32 tests/languages/module_refusal.f90
  env -u COHORT_ERRORS "$launch" 1 ./program >out 2>errors
  [[ $(grep -c cohort_allreduce errors) == 1 && $(<errors) == *"$cause"* && $(<out) == "went on" ]]
  COHORT_ERRORS='return' "$launch" 1 ./program >out 2>errors
  [[ $(<errors) != *cohort_allreduce* && $(<out) == "went on" ]]
  if COHORT_ERRORS=abort "$launch" 1 ./program >out 2>errors; then return 1; fi
  [[ $(<errors) == *"$cause"* && $(<out) != *"went on"* ]]
}

check "the module's constants" has_the_headers_constants
check "libcohort needs no Fortran runtime" libcohort_needs_no_runtime
check "every call has a test and is in the page" tests_every_call
check "refusals follow COHORT_ERRORS" refusals_follow_the_setting
for bits in 32 64; do
  for name in collectives messages reductions sections mpi; do
    check "$name with $bits-bit integers" passes "$bits" 3 "$name"
  done
  check "patterns with $bits-bit integers" passes "$bits" 4 patterns
done
check "heat with 32-bit integers" heat_is_reproducible 32 3 4
check "heat with 64-bit integers" heat_is_reproducible 64 2
finish
