#!/usr/bin/env bash
# The cases of `make check-large`, which need 8 GiB of memory.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

run_suites large
finish
