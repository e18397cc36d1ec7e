#!/usr/bin/env bash
# A /dev/shm that is small, full, absent or private. All mounts are in a namespace that ends with this script.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

if [[ ${1:-} != inside ]]; then
  isolate=(unshare --mount)
  ((EUID == 0)) || isolate+=(--map-root-user)
  "${isolate[@]}" mount -t tmpfs none /dev/shm || skip "mounting in a namespace is not permitted"
  exec "${isolate[@]}" bash "$0" inside
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TMPDIR=$scratch

# with_size SIZE
with_size() {
  mount -t tmpfs -o "size=$1" none /dev/shm
  "${@:2}"
}

# For a /dev/shm that is too small for the MPI itself, that the case hides, or in which only Cohort may leave a file.
without_the_mpis_files() {
  export OMPI_MCA_btl_vader_backing_directory=$scratch OMPI_MCA_btl_sm_backing_directory=$scratch
  export UCX_POSIX_DIR=$scratch MPIR_CVAR_NOLOCAL=1
  "$@"
}

leaving_nothing() {
  local output
  for _ in 1 2 3; do
    output=$(OMPI_MCA_odls_base_sigkill_timeout=0 "$@" 2>&1) && fail "the job was not killed"
    [[ $output == *"ready to be killed"* ]] || fail "$output"
    [[ -z $(ls -A /dev/shm) ]] || fail "a killed job left $(ls -A /dev/shm) in /dev/shm"
  done
}

run_suites dev_shm
finish
