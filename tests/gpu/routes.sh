#!/usr/bin/env bash
# The suites of tests/parallel on device memory, on each route that the machine has.
# shellcheck source=tests/gpu/common.bash
source "$(dirname "$0")/common.bash"
look_at_the_machine

run_suites gpu_routes
finish
