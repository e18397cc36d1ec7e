#!/usr/bin/env bash
# What ranks may find on their machine, and what may go wrong there.
# shellcheck source=tests/gpu/common.bash
source "$(dirname "$0")/common.bash"
look_at_the_machine

# And with the modules as they ship.
with_the_installed_runtime() {
  local rank_prefix=()
  "$@"
}

runs_the_pages_program() { [[ $(launch 2 tests/gpu/from-page) == "The sum is 3." ]]; }

check "the program in cohort-gpu(7)" runs_the_pages_program
run_suites gpu_machines
run_suites gpu_simulator_only
finish
