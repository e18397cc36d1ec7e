#!/usr/bin/env bash
# Calls through mpif.h, `use mpi` and `use mpi_f08` reach Cohort, and give the right results.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

needs_build_with mpi_f08
for start in f08 f08-thread header header-thread; do
  run 0 3 "${preloaded[@]}" tests/pmpi/fortran $start
  expect 3 "$out" '^all three bindings passed'
done
