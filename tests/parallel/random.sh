#!/usr/bin/env bash
# The random suites at length, from TEST_SEED: `make check-random`.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

echo "TEST_SEED=${TEST_SEED:?}"
run_suites random
finish
