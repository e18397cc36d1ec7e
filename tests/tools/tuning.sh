#!/usr/bin/env bash
# cohort-bench --tune, and the file that it writes.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bench=("$launcher" 2 ./cohort-bench -t 0 --calls 2)

says 0 "[2 of 2] barrier" "${bench[@]}" --tune="$work/tuned" -c allreduce,barrier -s 8,64K
grep -qE '^allreduce +1 +2 +(any|0-)' "$work/tuned" || fail "no rule for small allreduces: $(cat "$work/tuned")"
COHORT_TUNING_FILE=$work/tuned says 0 allreduce "${bench[@]}" -s 8,64K
says 2 "File exists" "${bench[@]}" --tune="$work/tuned"
says 2 "No such file" "${bench[@]}" --tune="$work/missing/tuned"
says 2 "Not a directory" "${bench[@]}" --tune="$work/tuned/again" -c barrier
says 2 "sendrecv can't be tuned" "${bench[@]}" --tune="$work/new" -c sendrecv
says 2 "gatherv can't be tuned" "${bench[@]}" --tune="$work/new" -c gatherv

# Rules decide, in their order, and only where they fit.
printf 'format 1\nallreduce 2 any any rabenseifner\nallreduce 1 2 1K-4K ring\nallreduce 1 2 4K-1M recursive_doubling\n' >"$work/0"
routes=$(COHORT_TUNING_FILE=$work/0 "${bench[@]}" -s 8,4K,8K | awk '$1 == "allreduce" { printf "%s ", $NF }')
[[ $routes == "inline ring recursive_doubling " ]] || fail "the routes are $routes"

# Each rank reads the file that has its number.
# shellcheck disable=SC2016
own_file=("$launcher" 2 bash -c 'COHORT_TUNING_FILE=$0/${OMPI_COMM_WORLD_RANK:-$PMI_RANK} exec ./cohort-bench -t 0 -s 8' "$work")
says 2 "on rank 1: COHORT_TUNING_FILE" "${own_file[@]}"
sed 's/ring/chain/; s/^allreduce 1 2 1K/broadcast 1 2 1K/' "$work/0" >"$work/1"
says 2 "COHORT_TUNING_FILE differs between rank 0 and rank 1" "${own_file[@]}"
sed 's/$/ # the same rules\r/' "$work/0" >"$work/1"
says 0 allreduce "${own_file[@]}"
