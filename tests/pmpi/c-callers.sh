#!/usr/bin/env bash
# Legal but unusual MPI programs stay correct under the drop-in, and wrong ones run as meant or get an error.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

# Each of these two takes "multiple", or nothing.
collectives() {
  passes 3 "${plain[@]}" "$@" finalize moves read-only reductions pairs passed-on tolerated bits
  expect 1 "$out" '^reduced within MPI_Finalize'
  expect 0 "$err" cohort
}

communicators() {
  passes 3 "${plain[@]}" "$@" idup constructors inter handles delete-callback free-pending
  passes 2 tests/pmpi/linked "$@" late-setting many
  expect 0 "$err" cohort
}

threads() { passes 3 "${plain[@]}" multiple limit threads; }

errors() {
  passes 3 "${plain[@]}" errors lone-refusal order
  expect 3 "$err" '^cohort: MPI_Allgather failed on rank . of solver: it sends blocks of 2 x MPI_INT \(8 bytes\) but'
  expect 3 "$err" '^cohort: MPI_Allreduce failed on rank . of solver: the send buffer is NULL'
  expect 1 "$err" "^cohort: MPI_Allgather failed .* disagree, and this one's blocks are 2 x MPI_INT"
  grep -qE 'sum\) on communicator #[0-9]+ but ranks 0-1 called allreduce' "$err" || fail "the communicators look alike"
  expect 0 "$err" 'cohort_[a-z]'
}

strict() {
  COHORT_CHECK=1 passes 3 "${plain[@]}" strict
  grep -q 'MPI_Allgather failed .* buffers overlap.*MPI_IN_PLACE' "$err" || fail "the overlap is not explained"
  expect 0 "$err" 'cohort_[a-z]'
  COHORT_TRANSPORTS=mpi COHORT_CHECK=1 refused 'allreduce.*max' 2 "${plain[@]}" mismatch
}

# Only the name of the library matters.
datatypes() {
  cp tests/pmpi/.libs/tool.so "$scratch/libcuda.so.1"
  TEST_RUNTIME=$scratch/libcuda.so.1 passes 2 "${plain[@]}" pieces types gpu-runtime moves
}

over_mpi() {
  COHORT_TRANSPORTS=mpi COHORT_TIMEOUT=0.0s COHORT_ALGORITHM=scan:recursive_doubling passes 2 "${plain[@]}" only-scan
  COHORT_ALGORITHM=allreduce:native,barrier:native passes 2 "${plain[@]}" only-scan
  COHORT_TRANSPORTS=mpi COHORT_TIMEOUT=200 passes 2 "${plain[@]}" constructors moves reductions
}

exhausted() {
  passes 2 "${plain[@]}" exhausted
  expect 1 "$err" "^cohort: a communicator's collectives stay with the MPI"
}

# MPICH 4.0 can't start a second session by itself.
sessions() {
  passes 2 "${plain[@]}" sessions sum
  local count=2
  "${launcher[@]}" 2 tests/pmpi/plain no-world 2 &>"$out" || count=1
  COHORT_REPORT=1 passes 2 "${plain[@]}" no-world $count
  expect 1 "$err" '^cohort: the drop-in took no call, since .* sessions'
}

check "collectives" collectives
check "collectives under MPI_THREAD_MULTIPLE" collectives multiple
check "communicators" communicators
check "communicators under MPI_THREAD_MULTIPLE" communicators multiple
check "groups that only one rank has dropped" passes 4 "${plain[@]}" multiple lopsided
check "threads and the limit of groups" threads
check "errors" errors
check "COHORT_CHECK refuses what MPI forbids" strict
check "datatypes" datatypes
check "calls over the MPI's messages" over_mpi
if [[ $MPI_FAMILY == mpich ]]; then
  check "the MPI runs out of communicators" exhausted
  check "sessions" sessions
fi
finish
