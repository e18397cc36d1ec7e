#!/usr/bin/env bash
# Real programs give the same results with the drop-in as without, and their calls go through Cohort.
# shellcheck source=tests/pmpi/applications.bash
source "${top_srcdir:?}/tests/pmpi/applications.bash"

# agree FILE FILE: the same words, and the same numbers within rounding.
agree() {
  paste "$1" "$2" | awk '
    function abs(x) { return x < 0 ? -x : x }
    NF % 2 == 1 || $1 != $(NF / 2 + 1) { exit 1 }
    { for (i = 2; i <= NF / 2; ++i) if ($i !~ /^-?[0-9]/ || $(i + NF / 2) !~ /^-?[0-9]/ ||
                                        abs($i - $(i + NF / 2)) > 1e-9 * abs($i) + 1e-13) exit 1 }'
}

# HPCC spins in its own loops, and so gets no more ranks than a small machine has cores.
declare -A ranks=([hpcc]=2 [lammps]=3 [hypre]=3 [petsc]=3 [mpi4py]=3)
# HPCC reduces with operators of its own.
declare -A least_percent=([hpcc]=50 [lammps]=95 [hypre]=95 [petsc]=95 [mpi4py]=95)

runs_alike() {
  local name=$1
  is_usable "$name" || return 77
  "run_$name" "${ranks[$name]}"
  mv "$results" "$scratch/without"
  COHORT_REPORT=1 "run_$name" "${ranks[$name]}" "${preloaded[@]}"
  agree "$scratch/without" "$results" || fail "the results differ: $(diff "$scratch/without" "$results")"
  grep '^cohort: the drop-in took' "$err" || fail "there is no summary"
  local share
  share=$(share_taken)
  ((${share%.*} >= ${least_percent[$name]})) || fail "the drop-in took only $share% of the calls"
}

for name in "${applications[@]}"; do check "$name" runs_alike "$name"; done
finish
