#!/usr/bin/env bash
# The suites of tests/parallel on device memory, on each route that the machine has.
# shellcheck source=tests/gpu/common.bash
source "$(dirname "$0")/common.bash"
look_at_the_machine

# seeded SEED: each route gets other calls.
seeded() {
  local -A offsets=([nccl]=0 ["aware-mpi"]=6000 [staging]=12000)
  TEST_SEED=${TEST_SEED:-$(($1 + ${offsets[$transport]}))} "${@:2}"
}

run_suites gpu_routes
finish
