#!/usr/bin/env bash
# The Fortran module works, its constants are the header's, and libcohort does without its runtime.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

needs_build_with Fortran
launch=${top_srcdir:?}/tests/launch
read -ra compiler <<<"${EXAMPLE_CC:?}"
{
  echo '#include "cohort.h"'
  sed -n 's/.*parameter :: \(COHORT_[A-Z0-9_]*\) = \(.*\)/typedef char same_\1[\1 == \2 ? 1 : -1];/p' "$top_srcdir/src/fortran/"{cohort.f90,patterns.inc} | grep same_
  sed -n 's/.*opaque(\([0-9]*\)).*/typedef char same_size[sizeof(cohort_accumulator_t) == 8 * \1 ? 1 : -1];/p' "$top_srcdir/src/fortran/cohort.f90" | grep same_
} | "${compiler[@]}" -I"$top_srcdir/include" -fsyntax-only -x c -
if readelf -d .libs/libcohort.so | grep 'NEEDED.*fortran'; then exit 1; fi

"$launch" 3 tests/languages/module
"$launch" 4 tests/languages/module-patterns
alone=$("$launch" 1 examples/heat)
[[ $alone == "total heat"*": correct" ]]
for ranks in 3 4; do [[ $("$launch" $ranks examples/heat) == "$alone" ]]; done
