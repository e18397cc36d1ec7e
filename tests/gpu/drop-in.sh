#!/usr/bin/env bash
# The drop-in beside GPU memory, on the simulator.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"
needs_build_with NCCL
unset "${!GPUSIM_@}" COHORT_PMPI_MEMORY CUDA_VISIBLE_DEVICES
simulate=$top_srcdir/tests/sim/simulate.sh
aware=("${preloaded[@]}" "$simulate" --aware-mpi)
program=tests/gpu/drop-in

# takes CALLS WARNING COMMAND...: Cohort takes so many calls, and gives that warning once, or none.
takes() {
  run 0 2 "${@:3}"
  expect 2 "$out" "^Cohort took $1$"
  expect $((${#2} > 0)) "$err" "stay with the MPI.*$2"
}

# takes_on ROUTE
takes_on() {
  COHORT_PMPI_MEMORY=cuda COHORT_DEBUG=1 takes 2 '' "${aware[@]}" $program device
  grep -q "device memory on GPU 0 takes $1" "$err" || fail "the route is not $1"
}

takes_nccl() { COHORT_TRANSPORTS=shm,mpi,cuda,nccl takes_on nccl; }

lacks_the_module() {
  touch "$scratch/cuda.so"
  COHORT_PMPI_MEMORY=cuda takes 0 "CUDA module" "${aware[@]}" env COHORT_PLUGIN_PATH="$scratch" $program device
}

# Only the name of the library matters, and only one rank has it.
meets_hip() {
  cp tests/sim/module/.libs/cuda.so "$scratch/libamdhip64.so.6"
  # shellcheck disable=SC2016
  takes 0 HIP "${preloaded[@]}" "$simulate" \
    bash -c '((${PMIX_RANK:-$PMI_RANK} == 0)) || LD_PRELOAD+=:$0; exec "$@"' "$scratch/libamdhip64.so.6" $program
}

refuses_a_bad_setting() {
  if COHORT_PMPI_MEMORY=gpu "$top_srcdir/tests/launch" 2 "${aware[@]}" $program >"$out" 2>"$err"; then fail "it ran"; fi
  grep -q 'COHORT_PMPI_MEMORY is "gpu"' "$err" || fail "the setting is not named"
}

check "a CUDA-aware MPI keeps its calls" takes 0 "COHORT_PMPI_MEMORY" "${aware[@]}" $program device
check "no driver is started" takes 2 '' "${preloaded[@]}" "$simulate" $program late
check "nor for a program that promises host memory" takes 2 '' env COHORT_PMPI_MEMORY=host "${aware[@]}" $program late
check "device memory is taken when asked, without NCCL" takes_on mpi
check "NCCL is used when asked" takes_nccl
check "without the CUDA module, device memory is passed on" lacks_the_module
check "what may be HIP's memory is passed on" meets_hip
check "a bad setting is refused" refuses_a_bad_setting
finish
