#!/usr/bin/env bash
# Legal but unusual MPI programs stay correct under the drop-in, and wrong ones get an error.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

plain=("${preloaded[@]}" tests/pmpi/plain)

# refused PATTERN RANKS PROGRAM...: the job fails, not by a timeout, and says that.
refused() {
  local status=0
  echo "${*:3} (ranks: $2)"
  "$top_srcdir/tests/launch" "${@:2}" >"$out" 2>"$err" || status=$?
  ((status != 0 && status != 124)) || fail "the status is $status"
  grep -qE -- "$1" "$err" || fail "no line matches '$1'"
}

run 0 3 "${plain[@]}" finalize lazy moves read-only reductions pairs passed-on inter limit errors
cat "$out"
expect 3 "$out" '^reduced within MPI_Finalize'
expect 3 "$err" '^cohort: MPI_Allgather sends blocks of 4 bytes, but expects blocks of 8'
expect 3 "$err" '^cohort: .*send and recv overlap'

run 0 2 tests/pmpi/linked lazy moves reductions pairs handles threads
cat "$out"
expect 0 "$err" cohort

cp tests/unit/.libs/sample.so "$scratch/libcuda.so.1"
TEST_RUNTIME=$scratch/libcuda.so.1 run 0 2 "${plain[@]}" lazy types gpu-runtime moves

COHORT_TRANSPORTS=mpi COHORT_TIMEOUT=0.0s COHORT_ALGORITHM=scan:recursive_doubling run 0 2 "${plain[@]}" only-scan
COHORT_ALGORITHM=allreduce:native,barrier:native run 0 2 "${plain[@]}" only-scan
COHORT_TRANSPORTS=mpi COHORT_TIMEOUT=200 run 0 2 "${plain[@]}" eager moves reductions
COHORT_TRANSPORTS=mpi COHORT_CHECK=1 refused 'allreduce.*max' 2 "${plain[@]}" mismatch
COHORT_TRANSPORTS=smh refused 'COHORT_TRANSPORTS.*smh' 2 "${plain[@]}" read-only

run 0 2 "${preloaded[@]}" ./cohort-bench --drop-in --collective all --size 8,200K --in-place --calls 2 --seconds 0 --csv
expect_rows 31 'f["mpi_wrong"] == "0"'

if [[ $MPI_FAMILY == mpich ]]; then
  run 0 2 "${plain[@]}" exhausted
  expect 1 "$err" "^cohort: a communicator's collectives stay with the MPI"
fi
