#!/usr/bin/env bash
# The suites that need no MPI job.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

run_suites unit
finish
