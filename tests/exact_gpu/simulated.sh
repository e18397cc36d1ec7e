#!/usr/bin/env bash
# Exact sums of device arrays, on simulated GPUs.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

needs_build_with CUDA
unset "${!COHORT_@}" "${!GPUSIM_@}" CUDA_VISIBLE_DEVICES
tests=$(dirname "${BASH_SOURCE[0]}")/..
"$tests/launch" 2 "$tests/sim/simulate.sh" tests/exact_gpu/main
