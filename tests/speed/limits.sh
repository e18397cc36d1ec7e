#!/usr/bin/env bash
# The short paths stay short. Each limit is about a tenth above what GCC 12 gives with -O2.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"
unset "${!COHORT_@}"

read -ra cxx <<<"${COUNTED_CXX:?run this through make}"
macros=$("${cxx[@]}" -dM -E -x c++ /dev/null)
defines() { [[ $macros == *"#define $1"* ]]; }
if ! defines '__GNUC__ 12' || ! defines __x86_64__ || [[ $(grep -o ' -O[^ ]*' <<<"$COUNTED_CXX" | tail -n 1) != ' -O2' ||
  $COUNTED_CXX =~ -fsanitize|--coverage|-DCOHORT_ASSERTIONS || ${MPI_FAMILY:?} != openmpi ]]; then
  skip "the limits are for GCC 12 with -O2 on x86-64, with Open MPI and without assertions"
fi
command -v valgrind >/dev/null || skip "there is no Valgrind"

# at_most LIMIT CALL [NODES]
at_most() {
  local counted
  [[ -z ${3:-} ]] || unshare --uts true || skip "made-up nodes need a namespace for host names"
  counted=$(bash "$(dirname "$0")/instructions.sh" --"$2" . "${3:-}")
  echo "$counted; the limit is $1"
  ((${counted%% *} <= $1))
}

check "an allreduce on one node" at_most 580 allreduce
check "an allreduce on two nodes" at_most 1630 allreduce aabb
check "a message" at_most 630 message
check "a halo" at_most 3980 halo
finish
