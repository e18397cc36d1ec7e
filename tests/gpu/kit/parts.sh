#!/usr/bin/env bash
# parts.sh [--list | PART...]: all that one GPU can prove, in parts. It runs in the build directory or in the kit.
# shellcheck source=tests/gpu/common.bash
source "$(dirname "$0")/../common.bash"

part_seconds=${TEST_PART_SECONDS:-460}
rows_in_a_part=8
routes=(staging nccl aware-mpi)
export LAUNCH_SECONDS=${LAUNCH_SECONDS:-180}

# rows_over ROUTE: the rows of the set gpu_routes that name it, as arguments of run_row.
rows_over() {
  rows | awk -v route="$1" '$1 == "gpu_routes" && index("," $5 ",", "," route ",") { $1 = ""; $5 = route; print }'
}

all_parts() {
  local route
  printf '%s\n' machine kernels sanitizer
  for route in "${routes[@]}"; do
    seq -f "$route-%g" $((($(rows_over "$route" | wc -l) + rows_in_a_part - 1) / rows_in_a_part))
  done
  printf '%s\n' programs cost
}

# part_of_route ROUTE NUMBER
part_of_route() {
  local lines line fields
  mapfile -t lines < <(rows_over "$1")
  for line in "${lines[@]:($2 - 1) * rows_in_a_part:rows_in_a_part}"; do
    read -ra fields <<<"$line"
    run_row "${fields[@]:0:4}" "${fields[*]:4}"
  done
}

nccl_loads() {
  needs_build_with NCCL
  ((has_nccl)) || fail "see the transport nccl in cohort-info's report"
}

part_machine() {
  check "cohort-info" launch 1 ./cohort-info
  check "NCCL loads" nccl_loads
  run_suites gpu_machines
}

# The program of the device sets links neither CUDA nor libcohort, beside which the modules lie.
on_gpu_0() {
  local runtime rank_prefix=("${rank_prefix[@]}")
  runtime=$(ldd tests/gpu/cases | awk '$1 ~ /^libcudart/ { print $3 }')
  [[ ${TEST_GPUS:-} != real ]] || rank_prefix=(env "LD_PRELOAD=$runtime" "${rank_prefix[@]}")
  COHORT_PLUGIN_PATH=$PWD/lib/cohort:$PWD/.libs/cohort TEST_GPUS=1 "$@"
}

part_kernels() { run_suites gpu_kernels; }

part_sanitizer() {
  local sanitizer
  sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer) || true
  if [[ ${TEST_GPUS:-} != real || -z $sanitizer ]]; then
    check "kernels under compute-sanitizer" skip "it needs a real GPU and compute-sanitizer"
    return
  fi
  # Cohort asks CUDA about pointers and streams in ways that may fail, which is no error.
  local rank_prefix=("$sanitizer" --tool memcheck --report-api-errors no --error-exitcode 99)
  local name_prefix="under compute-sanitizer, "
  run_suites gpu_kernels
}

# solves [OPTION]
solves() {
  local solver=examples/poisson_cuda output
  [[ ${TEST_GPUS:-} == real ]] || solver=tests/tools/simulated-poisson
  output=$(launch "$ranks" "$solver" "$@" 24) || fail "$output"
  echo "$output"
  [[ $output == *": correct"* ]] || fail "the solution is wrong"
  [[ $output == *"transport $TEST_ROUTE,"* ]] || fail "the route is not $TEST_ROUTE"
}

# cohort-bench checks its results, and fails if one is wrong.
benches() {
  local output
  output=$(launch "$ranks" ./cohort-bench --memory device -c allreduce,allgather --size 8,1M --calls 4 --seconds 0 --csv) ||
    fail "$output"
  echo "$output"
  awk -F, -v route="$TEST_ROUTE" '$1 == "collective" { while ($++column != "transport" && column < NF); }
                                  /^all/ && $column == route { ++right }
                                  END { exit right != 4 }' <<<"$output" || fail "the route is not $TEST_ROUTE"
}

part_programs() {
  local transport ranks=2
  for transport in "${routes[@]}"; do
    check "the solver on 2 ranks over $transport" over_transport solves
    check "cohort-bench on 2 ranks over $transport" over_transport benches
  done
  transport=nccl
  check "the solver as a graph" over_transport solves --graph
}

# timed PROGRAM REAL_ARGUMENTS SIMULATED_ARGUMENTS
timed() {
  local arguments
  read -ra arguments <<<"$2"
  [[ ${TEST_GPUS:-} == real ]] || { read -ra arguments <<<"$3" && echo "These times are the simulator's, and mean nothing."; }
  launch "$ranks" "tests/gpu/kit/$1" "${arguments[@]}"
}

# Ranks that share a GPU wait for their time slices between two calls, so they make fewer.
part_cost() {
  local transport=nccl ranks=1
  check "the host's time for a launch" with_nccl timed launch-cost 2000 2
  check "the GPU's time for Cohort's kernels" with_nccl timed kernel-speed "256 30" "6 1 --without-cub"
  ranks=2
  check "the host's time for a launch on 2 ranks" over_transport timed launch-cost 200 2
}

mapfile -t parts < <(all_parts)
if [[ ${1:-} == --list ]]; then printf '%s\n' "${parts[@]}" && exit; fi
for part in "$@"; do
  [[ " ${parts[*]} " == *" $part "* ]] || { echo "There is no part \"$part\"; choose from: ${parts[*]}" && exit 2; }
done
(($# == 0)) || parts=("$@")

[[ ${TEST_GPUS:-} == real ]] || export CUDA_VISIBLE_DEVICES=0
LAUNCH_SECONDS=60 look_at_the_machine
# The first part has paid for that.
deadline=$part_seconds
echo "GPUs: $gpus; the route without NCCL: $route_without_nccl"
for part in "${parts[@]}"; do
  echo "==== Part $part"
  if [[ $part == *-[0-9]* ]]; then part_of_route "${part%-*}" "${part##*-}"; else "part_$part"; fi
  deadline=$((SECONDS + part_seconds))
done
finish
