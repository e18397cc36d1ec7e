#!/usr/bin/env bash
# The simulator enforces its rules.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

needs_build_with NCCL
tests/sim/rules
