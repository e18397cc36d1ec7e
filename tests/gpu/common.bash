# Shared by the GPU drivers, which run in the build directory. They use the simulator, unless TEST_GPUS is "real".
# shellcheck shell=bash
# shellcheck source=tests/parallel/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../parallel/common.bash"

needs_build_with CUDA
unset "${!GPUSIM_@}"
simulator=("$(dirname "${BASH_SOURCE[0]}")/../sim/simulate.sh")
if [[ ${TEST_GPUS:-} == real ]]; then simulator=(); else unset CUDA_VISIBLE_DEVICES; fi
rank_prefix=("${simulator[@]}")

# ---- Wrappers for the rows of tests/suites.txt ----

# seeded SEED: each route gets other calls.
seeded() {
  local -A offsets=([nccl]=0 ["aware-mpi"]=6000 [staging]=12000)
  TEST_SEED=${TEST_SEED:-$(($1 + ${offsets[$transport]}))} "${@:2}"
}

# simulating OPTION: one of simulate.sh's. On real GPUs, --aware-mpi turns on what the MPI has for CUDA.
simulating() {
  local rank_prefix=("${rank_prefix[@]}")
  if [[ ${TEST_GPUS:-} != real ]]; then
    rank_prefix+=("$1")
  elif [[ $1 == --aware-mpi ]]; then
    local -x LAUNCH_CUDA=1
  fi
  "${@:2}"
}

with_nccl() {
  ((has_nccl)) || skip "there is no NCCL"
  "$@"
}

# with_gpus NUMBER
with_gpus() {
  ((gpus >= $1)) || skip "it needs $1 GPUs"
  "${@:2}"
}

# With fewer ranks, if there are too few GPUs for one each. If there is only one, all ranks have it, on made-up hosts.
on_own_gpus() {
  local ranks=$ranks rank_prefix=("${rank_prefix[@]}")
  if ((gpus == 1)); then
    rank_prefix=(bash "$tests/gpu/kit/as-host.sh" "${rank_prefix[@]}")
  elif ((gpus < ranks)); then
    ranks=$gpus
  fi
  "$@"
}

# with_ranks NUMBER: for a suite that can't do with fewer.
with_ranks() {
  ((ranks == $1)) || skip "it needs $1 GPUs, or only one"
  "${@:2}"
}

over_transport() {
  case $transport in
    -) "$@" ;;
    nccl) if ((ranks == 1)); then TEST_ROUTE=nccl "$@"; else TEST_ROUTE=nccl with_nccl on_own_gpus "$@"; fi ;;
    aware-mpi)
      [[ $route_without_nccl == mpi ]] || skip "MPI is not CUDA-aware"
      TEST_ROUTE=mpi COHORT_TRANSPORTS=^nccl simulating --aware-mpi "$@"
      ;;
    staging) TEST_ROUTE=staging COHORT_TRANSPORTS=^nccl COHORT_CUDA_AWARE_MPI=0 "$@" ;;
    *) fail "there is no transport \"$transport\"; choose from: nccl aware-mpi staging -" ;;
  esac
}

# ---- Jobs outside the table ----

# on_route nccl|mpi|staging MEMORY RANKS FILTER: under $simulator, as it is at the call.
on_route() {
  local program=tests/gpu/cases transport=${1/mpi/aware-mpi} ranks=$3 suite=$4 rank_prefix=("${simulator[@]}")
  TEST_MEMORY=$2 over_transport launch_suite
}

# Sets gpus, has_nccl and route_without_nccl, or skips where there is no GPU.
look_at_the_machine() {
  local description
  # Without the usual log, whose lines the launcher may mix with the description.
  description=$(simulating --aware-mpi launch 2 tests/gpu/cases --run_test=describe_the_machine --log_level=error \
    --report_level=no --color_output=no) || fail "$description"
  read -r _ gpus has_nccl route_without_nccl < <(grep '^machine' <<<"$description")
  ((gpus > 0)) && return
  [[ ${TEST_GPUS:-} == real ]] || fail "the simulator shows no GPU"
  skip "there is no GPU"
}
