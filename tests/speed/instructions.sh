#!/usr/bin/env bash
# instructions.sh [--allreduce|--message|--halo] [BUILD-DIRECTORY [NODES]]: the instructions of one warm call, from its
# entry to its return, on a rank that never waits. That is an 8-byte allreduce, an 8-byte send and a receive, or the halo
# of 16 by 16 doubles. The turn that the MPI gets every 50 us is left out, since under Valgrind every call would take
# one. The build directory is only read.
#
# The job is 2 ranks on one node. NODES, such as aabb, instead names each rank's made-up node, which needs root. The
# count is then the first node's leader's, without what the MPI does for its messages.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
call=allreduce
case ${1:-} in --allreduce | --message | --halo) call=${1#--} && shift ;; esac
build=$(realpath "${1:-.}")
nodes=${2:-}

die() {
  echo "instructions.sh: $*" >&2
  exit 1
}
command -v valgrind >/dev/null || die "this needs Valgrind (Debian: valgrind)"
[[ -e $build/.libs/libcohort.so ]] || die "$build is no build directory, or make has not run there"

# From the file, since make would bring the build up to date.
configured() { sed -n "s/^$1 = //p" "$build/Makefile"; }
MPIEXEC=$(configured MPIEXEC) MPI_FAMILY=$(configured MPI_FAMILY)
export MPIEXEC MPI_FAMILY

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc -O2 -I"$here/../../include" "$here/instructions.c" -L"$build/.libs" -Wl,-rpath,"$build/.libs" -lcohort -o "$work/program"

job=("$here/../launch" 2)
left_out=()
if [[ $nodes ]]; then
  job=(env TEST_NODES="$nodes" "$here/../launch" "${#nodes}" bash "$here/../cluster/as-node.sh")
  for name in Isend Irecv Test Get_count Get_elements_x; do left_out+=(--toggle-collect="*MPI_$name"); done
fi

# The other ranks run at full speed.
# shellcheck disable=SC2016
"${job[@]}" bash -c '((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} == 0)) || exec "$0" "$1"; exec "${@:2}" "$0" "$1"' \
  "$work/program" "$call" \
  valgrind --quiet --tool=callgrind --compress-strings=no --toggle-collect=cohort_{allreduce,send,recv,exchange} \
  "${left_out[@]}" \
  --callgrind-out-file="$work/call" >"$work/log" 2>&1 ||
  die "the job failed: $(cat "$work/log")"

# A file for each call. The median leaves out housekeeping that only some calls do, and any call that a rank was late for.
# The turn is subtracted, since toggling it off would toggle on the MPI's calls within it.
awk '/^cfn=/ { is_turn = /take_turn/ }
     is_turn && /^calls=/ { getline; turns += $2; is_turn = 0 }
     $1 == "totals:" { print $2 - turns; turns = 0 }' "$work"/call.* | sort -n | awk '
  { counts[NR] = $1 }
  END { if (counts[1] == 0) exit 1
        printf "%d instructions (the median of %d calls, from %d to %d)\n", counts[int((NR + 1) / 2)], NR, counts[1], counts[NR] }' ||
  die "callgrind counted nothing"
