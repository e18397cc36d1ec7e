#!/usr/bin/env bash
# speed.sh [PART...]: times the drop-in on 2 ranks. The parts are call, grid, communicators and the applications.
# PAIRS sets the number of alternating runs of each application.
# shellcheck source=tests/pmpi/applications.bash
source "${top_srcdir:?}/tests/pmpi/applications.bash"

export LAUNCH_BIND=core
declare -A pairs=([hpcc]=5 [lammps]=9 [hypre]=15 [petsc]=15 [mpi4py]=15)

# Reads lines of a name and the times without and with the drop-in, and prints each name's median pair, the
# quartiles of the ratios, and their range.
summarize() {
  awk '{ print $1, $2 / $3, $2, $3 }' | sort -k1,1 -k2,2g | awk '
    function flush() {
      if (n > 0) printf "%-12s %s; half of %d pairs within %.2f to %.2f, all within %.2f to %.2f\n", name,
                        line[int((n + 1) / 2)], n, ratio[int((n + 3) / 4)], ratio[n + 1 - int((n + 3) / 4)], ratio[1], ratio[n]
    }
    $1 != name { flush(); name = $1; n = 0 }
    { line[++n] = sprintf("%10.4g without, %10.4g with: ratio %.2f", $3, $4, $2); ratio[n] = $2 }
    END { flush() }'
}

time_call() {
  echo "# An 8-byte allreduce through the C API and through the drop-in, five times."
  for _ in 1 2 3 4 5; do
    run 0 2 "${preloaded[@]}" ./cohort-bench --collective allreduce --size 8 --drop-in >/dev/null
    grep -v '^#' "$out"
  done
}

time_grid() {
  echo "# The C API beside the drop-in. A ratio of 1.10 means that the drop-in takes 10% longer."
  run 0 2 "${preloaded[@]}" ./cohort-bench --grid --drop-in >/dev/null
  cat "$out"
}

time_communicators() {
  local level
  for level in '' multiple; do
    echo "# Microseconds to make one of 400 communicators, use it ten times and free it${level:+, under MPI_THREAD_MULTIPLE}."
    echo "# A ratio above 1 means that the drop-in is faster."
    run 0 2 "${plain[@]}" $level lives >/dev/null
    awk 'NF == 3' "$out" | summarize
  done
}

time_application() {
  is_usable "$1" || return 0
  echo "# Seconds. A ratio above 1 means that the drop-in is faster."
  local pair without steps=1500 solves=1000
  [[ $1 != mpi4py ]] || steps=30000
  [[ $1 != petsc ]] || solves=500
  COHORT_REPORT=1 "run_$1" 2 "${preloaded[@]}" >/dev/null
  echo "# The drop-in takes $(share_taken)% of the blocking collectives of $1."
  for ((pair = 0; pair < ${PAIRS:-${pairs[$1]}}; ++pair)); do
    "run_$1" 2 >/dev/null
    without=$seconds
    "run_$1" 2 "${preloaded[@]}" >/dev/null
    echo "$1 $without $seconds"
  done | summarize
}

(($# > 0)) || set -- call grid communicators "${applications[@]}"
for part; do
  case $part in
    call | grid | communicators) "time_$part" ;;
    hpcc | lammps | hypre | petsc | mpi4py) time_application "$part" ;;
    *) echo "speed.sh: choose from call, grid, communicators, ${applications[*]}" >&2 && exit 2 ;;
  esac
done
