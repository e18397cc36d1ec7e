#!/usr/bin/env bash
# The drop-in's part of `make check-large`, which needs 6 GiB of memory.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

run 0 2 tests/pmpi/linked huge
