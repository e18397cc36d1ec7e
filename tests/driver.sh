#!/usr/bin/env bash
# driver.sh --test-name NAME --log-file FILE --trs-file FILE -- COMMAND...: Automake's test driver, for tests that may
# have many results.
#
# Each line of a test's output that begins with "PASS: ", "FAIL: " or "SKIP: " is a result. A test that prints none has
# its exit status for a result, where 77 is a skip. Any other status than 0 and 77 is a failure whatever was printed.
set -euo pipefail

while [[ $1 != -- ]]; do
  case $1 in
    --test-name) name=$2 ;;
    --log-file) log=$2 ;;
    --trs-file) trs=$2 ;;
  esac
  shift 2
done
shift

results=()
has() { [[ " ${results[*]} " == *" $1 "* ]]; }
record() {
  results+=("$1")
  echo "$1: $name${2:+: $2}"
}

# The loop runs in this shell, and shows each result as it comes.
shopt -s lastpipe
set +e
"$@" 2>&1 | tee "$log" | while IFS= read -r line || [[ -n $line ]]; do
  if [[ $line =~ ^(PASS|FAIL|SKIP):\ (.*) ]]; then record "${BASH_REMATCH[@]:1}"; fi
done
status=${PIPESTATUS[0]}
set -e

case $status in
  0) ((${#results[@]} > 0)) || record PASS ;;
  77) has SKIP || record SKIP ;;
  *) has FAIL || record FAIL "exit status $status" ;;
esac

overall=SKIP failed=no
if has PASS; then overall=PASS; fi
if has FAIL; then overall=FAIL failed=yes; fi
{
  printf ':test-result: %s\n' "${results[@]}"
  printf '%s\n' ":global-test-result: $overall" ":recheck: $failed" ":copy-in-global-log: $failed"
} >"$trs"
