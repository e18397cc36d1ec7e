# Shared by the drivers, which run in the build directory.
# shellcheck shell=bash
# shellcheck source=tests/suites.bash
source "$(dirname "${BASH_SOURCE[0]}")/../suites.bash"

# The drivers decide every setting.
unset "${!COHORT_@}"

fail() {
  echo "FAILED: $*"
  exit 1
}

# says STATUS TEXT COMMAND...
says() {
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] || fail "expected status $1 and \"$2\", got $status and: $output"
}
