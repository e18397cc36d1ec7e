#!/usr/bin/env bash
# The examples give the right answers on any number of ranks.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

run 0 3 examples/first
expect 3 "$out" '^rank [012] of 3: the sum is 6$'

run 0 4 examples/fields
expect 1 "$out" '^Cells on each rank: 144 144 96 96$'
expect 1 "$out" '^The pressure is correct$'

# solves RANKS POINTS TRANSPORT: with the error that one rank gets.
solves() {
  run 0 "$1" examples/poisson "$2"
  expect 1 "$out" "^Largest error: ${errors[$2]}, .*: correct$"
  expect 1 "$out" "transport $3,"
}

declare -A errors
for points in 3 40; do
  run 0 1 examples/poisson $points
  errors[$points]=$(sed -n 's/^Largest error: \([^,]*\),.*/\1/p' "$out")
done
COHORT_TRANSPORTS=shm,mpi solves 3 40 shm
COHORT_TRANSPORTS=mpi solves 2 40 mpi
COHORT_TRANSPORTS=shm,mpi solves 5 3 shm

# bits RANKS [OPTION]: leaves the answer's checksum in $checksum.
bits() {
  run 0 "$1" examples/poisson "${@:2}" 41
  expect 1 "$out" "^Checksum of the answer's bits: [0-9a-f]{16}$"
  checksum=$(grep '^Checksum' "$out")
}
bits 1 --exact
on_one_rank=$checksum
for ranks in {2..8}; do
  bits "$ranks" --exact
  [[ $checksum == "$on_one_rank" ]] || fail "with --exact, $ranks ranks and one rank give different bits"
done
bits 3
[[ $checksum != "$on_one_rank" ]] || fail "the checksum doesn't show the rounding of plain sums"

run 1 2 examples/poisson 12x
expect 1 "$err" '^Usage: poisson'

# moves RANKS: the particles end as they do on one rank, and some change their rank on the way.
moves() {
  run 0 "$1" examples/particles 500 40
  expect 1 "$out" "^$on_one_rank$"
  expect 1 "$out" '^Migrations: [1-9][0-9]*, .*: correct$'
}
run 0 1 examples/particles 500 40
on_one_rank=$(grep '^Checksum' "$out")
COHORT_TRANSPORTS=mpi moves 3
moves 4

# Ranks outnumber the pencils of the smallest grid, which is 4 x 2 x 1.
for job in '1 4' '3 1' '4 8'; do
  run 0 "${job% *}" examples/fft "${job#* }"
  expect 1 "$out" '^Largest error.*: correct$'
done
