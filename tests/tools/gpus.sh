#!/usr/bin/env bash
# The choice of GPUs, the tools and the solver, on simulated GPUs. On a recorded machine, rank i is on core i.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"
needs_build_with NCCL
simulate=$top_srcdir/tests/sim/simulate.sh
pairs=$top_srcdir/tests/topologies/pairs.xml
switched=$top_srcdir/tests/topologies/switched.xml
export GPUSIM_BUS_IDS=0000:E8:00.0,0000:E9:00.0,0000:EA:00.0,0000:EB:00.0
unset CUDA_VISIBLE_DEVICES

# Goes before a list such as 0/1,2 and a program: gives each rank its own visible devices, as Slurm does.
# shellcheck disable=SC2016
showing=(bash -c 'IFS=/ read -ra lists <<<"$0"; CUDA_VISIBLE_DEVICES=${lists[${PMIX_RANK:-$PMI_RANK}]} exec "$@"')

devices_are() {
  local found
  found=$(sort "$out" | sed -n 's/.* device \([-0-9]*\), contexts 0,.*/\1/p' | xargs)
  [[ $found == "$1" ]] || fail "the devices of ranks without a context are '$found', not '$1'"
}

run 0 5 "$simulate" tests/tools/nearest "$pairs"
devices_are '2 3 2 1 0'
expect 4 "$out" '^rank [0-3]: package of 4,'
expect 5 "$out" '^16 KiB: staging$'
CUDA_VISIBLE_DEVICES=3,2 run 0 2 "$simulate" tests/tools/nearest "$pairs"
expect 2 "$out" '^16 KiB: nccl$'
run 0 2 "${showing[@]}" 0/2 "$simulate" tests/tools/nearest "$switched"
expect 2 "$out" '^16 KiB: nccl$'
run 0 4 "${showing[@]}" 0,2/3,2/-1/3 "$simulate" tests/tools/nearest "$pairs"
devices_are '0 1 -1 0' # the one way in which no GPU is shared
expect 1 "$out" '^rank 2: .*no GPU is visible'

run 0 3 env HWLOC_THISSYSTEM=0 HWLOC_XMLFILE="$switched" "${showing[@]}" 0/1/2 "$simulate" ./cohort-info --json
holds '[.ranks[].device] == [0, 0, 0] and [.gpus[].ranks] == [[0], [1], [2]]'
holds '[.warnings[] | select(.kind | endswith("gpu")) | [.kind, .ranks]] == [["far_gpu", [1]]]'
run 0 3 env HWLOC_THISSYSTEM=0 HWLOC_XMLFILE="$switched" "${showing[@]}" 0/0/-1 "$simulate" ./cohort-info
expect 1 "$out" '^  cuda .* unavailable on rank 2: no GPU is visible$'
expect 1 "$out" '^  ranks 0-1: on a GPU with another rank'
expect 1 "$out" "^  rank 2: can use none of the node's GPUs"

run 0 2 "$simulate" ./cohort-info --json
holds 'any(.routes[]; .memory == "device" and .collective == "allreduce" and .transport == "nccl")'

brief=(--memory device --size '8,40K' --calls 2 --seconds 0 --csv)
all_right='f["wrong"] == 0 && f["mpi_wrong"] == "0"'
run 0 2 "$simulate" ./cohort-bench "${brief[@]}" -c all,sendrecv
expect_rows 33 "$all_right"
expect_rows 14 'f["nccl_wrong"] == "0" && f["nccl_ratio"] != ""'
CUDA_VISIBLE_DEVICES=0 run 0 2 "$simulate" ./cohort-bench "${brief[@]}" -c allreduce,allgather --in-place
expect_rows 4 "$all_right"' && f["transport"] == "staging" && f["nccl_time_us"] == ""'

# solves RANKS TRANSPORT SIMULATOR_OPTION SOLVER_ARGUMENT...: with the error that the host's solver gets, and with the
# bits of the first run of that size.
declare -A checksums
solves() {
  local points=${*: -1} verdict
  run 0 1 examples/poisson "$points"
  verdict=$(grep '^Largest error' "$out")
  run 0 "$1" "$simulate" ${3:+"$3"} tests/tools/simulated-poisson "${@:4}"
  expect 1 "$out" "^$verdict$"
  expect 1 "$out" "transport $2,"
  expect 1 "$out" "^${checksums[$points]:=$(grep '^Checksum' "$out")}$"
}
# Each of 8 iterations has 5 kernels of the solver's, an exchange with 2, and two exact dot products with 4 each.
export TEST_COSTS=$out.costs
TEST_OVERLAP=1 solves 3 nccl "" 12
expect 1 "$TEST_COSTS" '^120 cudaLaunchKernel, 1 cudaMemcpyAsync, 24 ncclLaunch$'
solves 2 nccl "" --graph 12
expect 1 "$TEST_COSTS" '^1 cudaMemcpyAsync$'
rm "$TEST_COSTS"
unset TEST_COSTS
CUDA_VISIBLE_DEVICES=0 solves 3 staging "" 2
CUDA_VISIBLE_DEVICES=0 TEST_OVERLAP=1 solves 2 mpi --aware-mpi 12
