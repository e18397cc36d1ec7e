#!/usr/bin/env bash
# cohort-bench gets right results from every collective of the drop-in's.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

COHORT_REPORT=1 run 0 2 "${preloaded[@]}" ./cohort-bench --drop-in --collective all --size 8,200K --in-place --calls 2 \
  --seconds 0 --csv
expect_rows 31 'f["mpi_wrong"] == "0"'
expect 16 "$err" '^cohort:   MPI_.* taken$'
