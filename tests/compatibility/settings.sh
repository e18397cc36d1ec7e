#!/usr/bin/env bash
# The settings, algorithm names and tuning files of release 0.1 still have their effects.
# shellcheck source=tests/compatibility/common.bash
source "${top_srcdir:?}/tests/compatibility/common.bash"
build_old "$top_srcdir/tests/compatibility/routes.c"
routes=$scratch/routes.txt

# query NODES ARGUMENT...: runs routes.c on three ranks, and leaves its lines in $routes.
query() {
  local prefix=()
  if [[ $1 != aaa ]]; then
    unshare --uts true || skip "made-up nodes need a namespace for host names"
    prefix=(bash "$top_srcdir/tests/cluster/as-node.sh")
  fi
  TEST_NODES=$1 run 0 3 "${prefix[@]}" "$scratch/routes" "$routes" "${@:2}"
  cat "$routes"
}

every_rule_takes_effect() {
  # The call, its algorithm, mpi_is_faster, and the line of the file that decides.
  local table='barrier:0 dissemination 1 6
    allreduce:256 recursive_doubling 0 7
    allreduce:264 hierarchical 0 8
    allreduce:16384 hierarchical 0 8
    allreduce:16392 rabenseifner 1 9
    allreduce:1048584 ring 0 10
    broadcast:1024 chain 1 13
    broadcast:2048 scatter_ring 0 14
    broadcast:1048576 binomial 0 15
    broadcast:1073741824 chain 0 18
    broadcast:2147483648 chain 0 18
    broadcast:1099511627776 scatter_ring 0 19
    broadcast:1032 knomial 0 20
    broadcast:2056 knomial 0 20
    broadcast:1099511627768 knomial 0 20
    reduce:8 native 1 22
    gatherv:8 direct 0 23
    allgatherv:64 ring 0 24' calls call algorithm faster line
  mapfile -t calls < <(awk '{ print $1 }' <<<"$table")
  COHORT_TUNING_FILE=$old/tuning.txt query aab "${calls[@]}"
  while read -r call algorithm faster line; do
    expect 1 "$routes" "^$call [a-z+]+ $algorithm $faster .*line $line\\b"
  done <<<"$table"
}

# names_are_chosen NODES PATTERN: those algorithms, for each collective that had them.
names_are_chosen() {
  local pairs pair arguments=()
  mapfile -t pairs < <(awk '{ for (i = 2; i <= NF; ++i) print $1 ":" $i }' "$old/algorithms.txt" | grep -E "$2")
  for pair in "${pairs[@]}"; do arguments+=("COHORT_ALGORITHM=$pair" "${pair%:*}:4096"); done
  query "$1" "${arguments[@]}"
  # Shared memory gives the name of its method in place of an algorithm.
  awk '/COHORT_ALGORITHM/ { sub(/:.*/, "", $1); print $1 ":" ($2 == "shm" ? $2 : $3) }' "$routes" |
    diff <(printf '%s\n' "${pairs[@]}") -
}

transports_are_chosen() {
  query aaa 'COHORT_TRANSPORTS= SHM , mpi' barrier:0 COHORT_TRANSPORTS=mpi barrier:0 COHORT_TRANSPORTS=^shm,cuda barrier:0 \
    COHORT_TRANSPORTS=^nccl barrier:0
  [[ $(cut -d' ' -f2 "$routes" | xargs) == "shm mpi mpi shm" ]]
}

# Their effects have tests of their own. A name that is no longer known would get a warning.
values_are_accepted() {
  query aaa COHORT_{CHECK,REPORT,CUDA_AWARE_MPI}={1,on,TRUE,yes,0,off,false,no} COHORT_TIMEOUT={600,60.5s,off,0,-1} \
    "COHORT_PLUGIN_PATH=$scratch:/nowhere"
  expect 0 "$err" 'not a setting'
}

the_report_and_the_trace_are_written() {
  build_old "$old/poisson.c"
  COHORT_REPORT=1 COHORT_TRACE=$scratch/trace.json run 0 2 "$scratch/poisson" 8
  grep -q '^cohort: .*report' "$err" || fail "there is no report"
  cp "$scratch/trace.json" "$out"
  holds '.traceEvents | map(select(.ph == "X" and .name == "batch")) |
    (map(.pid) | unique) == [0, 1] and all(has("ts") and has("dur") and (.args | has("bytes") and has("number")))'
}

check "every rule of a tuning file of format 1" every_rule_takes_effect
check "the names of algorithms on one node" names_are_chosen aaa ':shm$'
check "the names of algorithms on two nodes" names_are_chosen aab ':([^s]|sc)'
check "COHORT_TRANSPORTS" transports_are_chosen
check "the values of the other settings" values_are_accepted
check "COHORT_REPORT and COHORT_TRACE" the_report_and_the_trace_are_written
finish
