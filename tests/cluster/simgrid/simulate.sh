#!/usr/bin/env bash
# simulate.sh HOSTS RANKS-ON-EACH ARGUMENT...: runs simgrid/program in the build directory on a simulated fat tree.
set -euo pipefail

hosts=$1
each=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for ((rank = 0; rank < hosts * each; ++rank)); do echo "host$((rank / each))"; done >"$scratch/hosts"

# Ranks run one at a time, so they can't wait for each other in shared memory.
unset "${!COHORT_@}"
export COHORT_TRANSPORTS=mpi HWLOC_SYNTHETIC="core:1 pu:1"

# Links are as fast as they say at every size, and a message costs each end 0.2 us. None leaves before its
# receive is posted, and the sender of one above 8 KiB waits for that. Arithmetic and copies are free. The blocking
# allreduce has the algorithm of Open MPI's MPI_Iallreduce.
settings=(smpi/simulate-computation:no network/model:CM02 network/crosstraffic:no network/TCP-gamma:0
  smpi/ois:0:2e-7:0 smpi/or:0:2e-7:0 smpi/wtime:0 smpi/iprobe:0 smpi/test:0
  smpi/allreduce:redbcast smpi/reduce:binomial smpi/bcast:binomial_tree smpi/barrier:ompi_bruck
  smpi/send-is-detached-thresh:8193 contexts/stack-size:512 "smpi/tmpdir:$scratch")
echo "== $hosts simulated hosts with $each ranks each"
stdbuf -oL smpirun -np $((hosts * each)) -platform "$(dirname "$0")/fat-tree.xml" -hostfile "$scratch/hosts" \
  "${settings[@]/#/--cfg=}" --log=root.threshold:warning simgrid/program "${@:3}"
