#!/usr/bin/env bash
# Device sets of host members, and nested values over those and over groups. TEST_SEED and TEST_ROUNDS choose the trees.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

run_suites values
finish
