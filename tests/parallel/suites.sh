#!/usr/bin/env bash
# The suites on this host and on made-up nodes, and the wrappers that their rows in tests/suites.txt name.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

# Rounded sums have the same bits in a second job.
with_the_same_bits_again() {
  local first second status=0
  first=$(mktemp) second=$(mktemp)
  TEST_DIGESTS=$first "$@" &&
    TEST_DIGESTS=$second suite=numbers/same_bits_on_every_rank_and_every_time "$@" &&
    [[ -s $first ]] && diff "$first" "$second" || status=$?
  rm "$first" "$second"
  ((status == 0)) || fail "a run failed, or two runs gave different bits"
}

two_at_once() {
  "$@" &
  local other=$! status=0
  "$@" || status=$?
  wait "$other"
  return "$status"
}

# on_machine DESCRIPTION: in hwloc's words. The launcher would take the synthetic cores for real ones, and let MPI spin.
on_machine() { HWLOC_SYNTHETIC=$1 OMPI_MCA_mpi_yield_when_idle=1 "${@:2}"; }

# on_topology NAME: of a file in tests/topologies. Rank r counts as bound to core r, modulo the number of cores.
on_topology() {
  local rank_prefix=(env HWLOC_XMLFILE="${top_srcdir:?}/tests/topologies/$1.xml" HWLOC_THISSYSTEM=0)
  "${@:2}"
}

# As on a cluster, each node seems to have a kernel of its own, and each rank a core that no quota limits.
on_own_hardware() {
  local pretend='mount --bind /proc/sys/kernel/hostname /proc/sys/kernel/random/boot_id && mount -t tmpfs none /sys/fs/cgroup'
  unshare --mount sh -c "$pretend" || skip "mounting in a namespace is not permitted"
  local rank_prefix=(unshare --mount sh -c "$pretend"' && exec "$@"' -)
  TEST_CORES=64 "$@"
}

# Open MPI takes UCX on most clusters, and by itself refuses to without a fabric.
over_ucx() {
  [[ ${MPI_FAMILY:-openmpi} == openmpi ]] || skip "the MPI is not Open MPI"
  [[ $("$(dirname "$(command -v "${MPIEXEC:-mpiexec}")")/ompi_info") == *"pml: ucx"* ]] || skip "Open MPI lacks UCX"
  local rank_prefix=(env OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "UCX_TLS=self,sm")
  "$@"
}

# The launcher watches a shell, which outlives the rank that is killed.
outliving_a_rank() {
  local output rank_prefix=(bash -c '"$@" || sleep 30' -)
  output=$(OMPI_MCA_odls_base_sigkill_timeout=0 "$@" 2>&1) || true
  [[ $output == *"the survivors went on"* ]] || fail "$output"
}

run_suites parallel
finish
