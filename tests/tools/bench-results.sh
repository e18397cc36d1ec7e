#!/usr/bin/env bash
# cohort-bench runs everything that it offers, its figures agree with each other, and its checks notice faults.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

quick=(--seconds 0 --calls 3 --csv)
both_right='f["wrong"] == "0" && f["mpi_wrong"] == "0" && f["time_us"] > 0 && f["ratio"] != ""'

# 15 collectives and two kinds of message at three sizes, and barrier.
run 0 3 ./cohort-bench "${quick[@]}" -c all,sendrecv,pingpong --size 0,24,20000
expect_rows 52 "$both_right"
expect_rows 46 'f["transport"] != "" && f["algorithm"] != ""'
run 0 2 ./cohort-bench "${quick[@]}" -c all,sendrecv,pingpong --size 0,24,20000 --request
expect_rows 52 "$both_right"' && f["request"] == 1'
# Without this setting, MPICH 4.0 crashes in a large MPI_Reduce in place at a root other than 0.
MPIR_CVAR_REDUCE_DEVICE_COLLECTIVE=0 run 0 3 ./cohort-bench "${quick[@]}" -c all --size 24,20000 --in-place
expect_rows 30 "$both_right"' && f["in_place"] == 1'

run 0 2 ./cohort-bench "${quick[@]}" -c halo,batch,plan --size 0,1K,200K
expect_rows 5 "$both_right"
run 0 3 ./cohort-bench "${quick[@]}" -c overlap --size 1K,200K
expect_rows 2 "$both_right"
run 0 2 ./cohort-bench "${quick[@]}" -c pending --type byte --size 1,1000
expect_rows 2 "$both_right"
run 0 2 ./cohort-bench "${quick[@]}" -c replicate --size 0,1K,300K
expect_rows 3 "$both_right"
run 0 3 ./cohort-bench "${quick[@]}" -c halo,batch,plan --size 1K --request
expect_rows 3 "$both_right"' && f["bare_us"] == ""'

# The MPI has 80 pairings on integers, 8 on floats, 4 on complex numbers, and 3 each on bytes and bools.
run 0 2 ./cohort-bench "${quick[@]}" --type all --op all --size 1K
expect_rows 98 "$both_right"
expect_rows 5 'f["type"] == "bfloat16" && f["wrong"] == "0" && f["mpi_time_us"] f["mpi_wrong"] f["ratio"] == ""'

# An allgather of 2 x 1 MiB: the bandwidths follow from the time.
run 0 2 ./cohort-bench "${quick[@]}" -c allgather --size 1M
expect_rows 1 '(f["algbw_gbps"] - 2097.152 / f["time_us"])^2 < 1e-4 && (f["busbw_gbps"] - f["algbw_gbps"] / 2)^2 < 1e-4'

run 0 2 ./cohort-bench --grid --size 8,8K --seconds 0 --calls 3
expect 13 "$out" '^  [a-z]'
expect 1 "$out" '^# Geometric mean of 13 ratios: [0-9.]+$'
expect 1 "$out" '^# Worst cell: [0-9.]+, [a-z]'

run 0 2 ./cohort-bench "${quick[@]}" --exact
expect_rows 18 'f["wrong"] == "0" && f["time_us"] > 0 && f["plain_time_us"] > 0 && f["cost"] > 0'

# Ten pairs of runs of 10 calls: the fault strikes one element of the last call.
faulty=(tests/tools/faulty-bench --seconds 0 --calls 10 --csv --size 9000)
run 0 2 "${faulty[@]}"
for fault in bit stale; do
  FAULT=$fault run 1 2 "${faulty[@]}"
  expect_rows 1 'f["wrong"] == 1 && f["mpi_wrong"] == "0"'
  expect 1 "$err" 'Cohort got 1 elements wrong in allreduce'
done
FAULT=failure run 1 2 "${faulty[@]}"
expect 1 "$err" '^cohort-bench: rank 1: .*band'
