#!/usr/bin/env bash
# The drop-in on several hosts over TCP, where a variable reaches the ranks only if the launcher is told to send it.
# shellcheck source=tests/cluster/namespaces.bash
source "${top_srcdir:?}/tests/cluster/namespaces.bash"
# shellcheck source=tests/pmpi/common.bash
source "$top_srcdir/tests/pmpi/common.bash"

require ip
[[ $MPI_FAMILY == openmpi ]] || skip "the hosts are set up for Open MPI's launcher"
launcher=(env TEST_NODES=aabb TEST_FIRST_HOST_IS_LOCAL=1 bash "$top_srcdir/tests/cluster/on-hosts.sh")
sent=(-x COHORT_PMPI_MEMORY)

# With a timeout, Cohort takes also the calls for which it expects the MPI to be faster.
suites() {
  passes 4 "${sent[@]}" -x COHORT_TIMEOUT=200 "${plain[@]}" "$@" idup constructors moves reductions pairs tolerated bits \
    inter free-pending
}

random_program() { passes 4 "${sent[@]}" --mca coll basic,libnbc,self "${plain[@]}" random; }

unsent_setting() { COHORT_TIMEOUT=300 refused 'COHORT_TIMEOUT differs .*ranks 2-3.* -x ' 4 "${sent[@]}" "${plain[@]}" sum; }

# Only the ranks get it, so that the launcher stays as it is.
unsent_drop_in() {
  # shellcheck disable=SC2016
  COHORT_TIMEOUT=1 TEST_PRELOAD=$runtime$drop_in refused 'rank 2 seems to lack the drop-in' 4 "${sent[@]}" \
    bash -c 'LD_PRELOAD=${TEST_PRELOAD:-} exec tests/pmpi/plain sum'
}

offload() {
  printf '%s\n' 'format 1' 'barrier 2- any any offload' 'allreduce 2- any any offload' >"$scratch/rules"
  passes 4 "${sent[@]}" -x COHORT_TUNING_FILE="$scratch/rules" "${plain[@]}" offload
}

check "the drop-in on two hosts" suites
check "the drop-in on two hosts under MPI_THREAD_MULTIPLE" suites multiple
check "a random program on two hosts" random_program
check "a setting that reaches one host" unsent_setting
check "a drop-in that reaches one host" unsent_drop_in
check "floats are offloaded where the tuning file asks for offload" offload
finish
