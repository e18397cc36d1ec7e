#!/usr/bin/env bash
# What the drop-in decides in MPI_Init, what it says in MPI_Finalize, and how it gets on with other libraries.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

tool=$PWD/tests/pmpi/.libs/tool.so

unequal_settings() {
  refused 'COHORT_TIMEOUT differs .* -x ' 2 "${on_rank[@]}" 0 COHORT_TIMEOUT=300 "${plain[@]}" sum
  expect 1 "$err" '^cohort'
  refused 'COHORT_REPORT differs' 2 "${on_rank[@]}" 1 COHORT_REPORT=1 "${plain[@]}" sum
}

bad_settings() {
  COHORT_TRANSPORTS=smh refused 'COHORT_TRANSPORTS.*smh' 2 "${plain[@]}" sum
  refused 'on rank 1: COHORT_TUNING_FILE' 2 "${on_rank[@]}" 1 COHORT_TUNING_FILE="$scratch/none" "${plain[@]}" sum
  expect 1 "$err" '^cohort'
  COHORT_TIMEOUT=00:05:00 COHORT_TIMOUT=300 passes 2 "${plain[@]}" sum constructors
  expect 1 "$err" 'COHORT_TIMOUT.*COHORT_TIMEOUT'
}

# lacks RANK
lacks() {
  COHORT_TIMEOUT=1 refused "^cohort: rank $1 seems to lack the drop-in.*-x LD_PRELOAD" 2 \
    "${on_rank[@]}" $((1 - $1)) "${preloaded[1]}" tests/pmpi/plain sum
}

summary() {
  COHORT_REPORT=1 passes 2 "${plain[@]}" sum passed-on inter
  expect 1 "$err" '^cohort: the drop-in took 6 of 12 blocking collectives \(50.0%\), counted over 2 ranks$'
  expect 1 "$err" '^cohort:   MPI_Allreduce +4  taken$'
  expect 1 "$err" "^cohort:   MPI_Allreduce +2  passed on: the operator is the program's own$"
  expect 1 "$err" "^cohort:   MPI_Allreduce +2  passed on: Cohort doesn't reduce this datatype"
  expect 1 "$err" '^cohort:   MPI_Allreduce +2  passed on: it is an intercommunicator$'
  expect 1 "$err" "^cohort: the job's 2 ranks spent "
  expect 1 "$err" '^cohort: report on group "MPI_COMM_WORLD" of 2 ranks'
  COHORT_REPORT=1 passes 2 "${plain[@]}"
  expect 1 "$err" '^cohort: the drop-in took 0 of 0 '
  COHORT_REPORT=1 passes 2 env COHORT_PMPI_MEMORY= MV2_USE_CUDA=1 "${plain[@]}" sum
  expect 1 "$err" '^cohort:   MPI_Allreduce +4  passed on: buffers may lie on a GPU$'
}

stall() {
  COHORT_STALL=0.5 passes 2 "${plain[@]}" absent
  grep -qE '^cohort: .*allreduce' "$err" || fail "the wait is not explained"
}

tools() {
  passes 2 env LD_PRELOAD="$runtime$drop_in $tool" tests/pmpi/plain passed-on handles
  expect 1 "$err" '^tool: starts 1, splits 20, allreduces 2$'
  passes 2 env LD_PRELOAD="$runtime$drop_in $tool" tests/pmpi/plain wide-integers
  expect 1 "$err" '^tool: '
}

# Only the name of the library matters.
standard_abi() {
  cp "$tool" "$scratch/libmpi_abi.so.0"
  refused 'libcohort-pmpi: .*standard ABI' 2 env LD_PRELOAD="$runtime$drop_in $scratch/libmpi_abi.so.0" tests/pmpi/plain
}

unseen_start() {
  COHORT_REPORT=1 passes 2 "${plain[@]}" unseen-start
  expect 1 "$err" "^cohort: the drop-in took no call, since MPI_Init didn't reach it"
}

check "settings that differ are named" unequal_settings
check "bad settings are named" bad_settings
check "the last rank lacks the drop-in" lacks 1
check "the first rank lacks the drop-in" lacks 0
check "the summary" summary
check "a wait that lasts is explained" stall
check "a tool that is loaded later gets its calls" tools
check "the standard ABI is refused" standard_abi
check "MPI is started past the drop-in" unseen_start
finish
