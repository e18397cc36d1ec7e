# How a script reports results. tests/driver.sh counts them.
# shellcheck shell=bash
set -euo pipefail

checks_run=0
failures=0

# skip REASON: ends the script, or within `check` that one check.
skip() {
  echo "SKIP: $*"
  exit 77
}

# needs_build_with PART: skips unless configure found CUDA, NCCL or Fortran. Outside make, it is taken for found.
needs_build_with() { [[ " ${BUILT_WITH-$1} " == *" $1 "* ]] || skip "Cohort was configured without $1"; }

# check NAME COMMAND...: one result. The command runs in a subshell and stops at its first failure; the script goes on.
# A command that prints a line "SKIP: REASON" has skipped, even if it did the rest of its work.
# Don't call this in a condition, where bash ignores set -e.
#
# TEST_ONLY is a regular expression that selects checks by name. TEST_LIST=1 prints the names and runs nothing.
check() {
  [[ $1 =~ ${TEST_ONLY:-.} ]] || return 0
  echo "== $1"
  [[ -z ${TEST_LIST:-} ]] || return 0
  checks_run=$((checks_run + 1))

  local check_log check_status check_reason check_start=$SECONDS
  check_log=$(mktemp)
  set +e
  (
    set -e
    "${@:2}"
  ) >"$check_log" 2>&1
  check_status=$?
  set -e
  check_reason=$(sed -n '/^SKIP: /{s///p;q}' "$check_log")
  # Indented, so that nothing in it counts as a result.
  awk '{ print "  " $0 }' "$check_log"
  rm "$check_log"

  if [[ -n $check_reason ]] && ((check_status == 0 || check_status == 77)); then
    echo "SKIP: $1: $check_reason"
  elif ((check_status == 0)); then
    echo "PASS: $1 ($((SECONDS - check_start)) s)"
  else
    echo "FAIL: $1 (exit status $check_status)"
    failures=$((failures + 1))
  fi
}

# The last command of a script that uses `check`.
finish() {
  ((checks_run > 0)) || echo "SKIP: no job was selected to run"
  ((failures == 0))
}
