#!/usr/bin/env bash
# All of cohort-bench's ways to do a pattern's work are right on any number of ranks, and its checks notice faults.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

quick=(--seconds 0 --calls 1)
all_right='f["wrong"] == "0" && f["mpi_wrong"] == "0" && f["time_us"] > 0 && f["ratio"] != "" && f["hand_ratio"] != ""'

# An extent has 8 + 8 halos, 4 kinds of ghosts, 3 transposes and 2 migrations. One of 2 has no halos of width 3.
run 0 1 ./cohort-bench "${quick[@]}" --csv --patterns --extent 2,9
expect_rows 42 "$all_right"
run 0 2 ./cohort-bench "${quick[@]}" --csv --patterns --extent 3,12 --request
expect_rows 50 "$all_right"' && f["request"] == 1'
expect_rows 50 'index(f["peers_us"], f["peer"] "=" f["mpi_time_us"]) == 1'
expect_rows 8 'f["collective"] == "halo3d" && split(f["peers_us"], ways, " ") == 7'
# Slabs are uneven, or empty. MPICH's ranks spin while they wait, so where they outnumber cores, few cells must do.
run 0 3 ./cohort-bench "${quick[@]}" --csv --patterns --extent 2,13 \
  --only 'n=13 w=3 f=5,ghosts n=13 mixed,transpose n=13,yzx,migration n=13'
expect_rows 12 "$all_right"

# A filter takes whole words, after scaling.
run 0 2 ./cohort-bench "${quick[@]}" -c ghosts,migration --scale 0.75 --only 'N=75 sum,n=750'
expect 2 "$out" '^  ghosts sum n=75 '
expect 2 "$out" '^  migration [a-z]+ n=750 '
expect 4 "$out" '^  [a-z]'
expect 2 "$out" '^# +.*nbx=[0-9.]+'
expect 2 "$out" '^# [a-z]+, 2 cells, to the fastest peer: geometric mean [0-9.]+; worst [0-9.]+, [a-z]'

faulty=(tests/tools/faulty-bench "${quick[@]}" --csv --patterns --extent 8 --only 'w=3 f=1,ghosts,transpose,migration')
FAULT=idle run 1 2 "${faulty[@]}"
expect_rows 13 'f["wrong"] > 0 && f["mpi_wrong"] == "0"'
# One element, in the check before the timing and in the one after.
FAULT=bit run 1 2 "${faulty[@]}"
expect_rows 13 'f["wrong"] == 2 && f["mpi_wrong"] == "0"'
expect 1 "$err" 'Cohort got 2 elements wrong in transpose yzx n=8'
FAULT=peer run 1 2 "${faulty[@]}"
expect_rows 3 'f["wrong"] == "0" && f["mpi_wrong"] > 0'
expect 3 "$err" 'alltoallw got [0-9]+ elements wrong in transpose'
