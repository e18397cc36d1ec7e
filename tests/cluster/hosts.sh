#!/usr/bin/env bash
# The parallel suite on several hosts over TCP.
# shellcheck source=tests/cluster/namespaces.bash
source "$(dirname "$0")/namespaces.bash"
TEST_LAUNCHER=$(dirname "$0")/on-hosts.sh
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

require ip
[[ ${MPI_FAMILY:-openmpi} == openmpi ]] || skip "the hosts are set up for Open MPI's launcher"

node_prefix=()
run_suites hosts
finish
