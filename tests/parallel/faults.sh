#!/usr/bin/env bash
# Each step of making a group fails in turn; and a cgroup's quota makes a node crowded.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

# with_quota MICROSECONDS TEXT: both ranks say so.
with_quota() {
  if (($(env -u OMP_NUM_THREADS nproc) < 2)) || ! unshare --mount true; then
    skip "the quota needs two CPUs and a mount namespace"
  fi
  local output
  output=$(launch 2 tests/parallel/faults "$1")
  [[ $(grep -c "$2" <<<"$output") == 2 ]] || fail "$output"
}

check "faults on 2 ranks" launch 2 tests/parallel/faults
check "faults on nodes aab" launch aab tests/parallel/faults

TEST_DIRECTORY=$(mktemp -d)
export TEST_DIRECTORY
trap 'rm -rf "$TEST_DIRECTORY"' EXIT
check "two ranks with a quota of one CPU" with_quota 100000 "shares its core"
check "two ranks with a quota of two CPUs" with_quota 200000 "keeps its core"
finish
