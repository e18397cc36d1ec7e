#!/usr/bin/env bash
# Device sets and nested values on simulated GPUs.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

needs_build_with NCCL
rank_prefix=("$tests/sim/simulate.sh")
export COHORT_PLUGIN_PATH=$PWD/.libs/cohort TEST_GPUS=4 CUDA_VISIBLE_DEVICES=0,1,2,3

run_suites values_on_gpus
finish
