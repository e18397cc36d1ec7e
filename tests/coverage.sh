#!/usr/bin/env bash
# coverage.sh [MAKE-ARGUMENT...]: `make coverage`. Builds a copy of this build with counters in coverage/, makes the
# given targets there (check, if none), and reports which lines of the library ran.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")

if ! command -v gcovr >/dev/null; then
  echo "make coverage needs gcovr (Debian: gcovr, PyPI: gcovr)." >&2
  exit 1
fi

# config.status quotes the options for the shell.
options=()
eval "options=($(./config.status --config))"
mkdir -p coverage
cd coverage
if [[ ! -x config.status ]]; then
  "$top/configure" --quiet "${options[@]}" {C,CXX}FLAGS='-O0 --coverage' LDFLAGS="${LDFLAGS:-} --coverage"
fi

# The counts of earlier runs, and what configure's probes left.
find . \( -name '*.gcda' -o -name '*conftest*.gcno' \) -delete
status=0
"${MAKE:-make}" --no-print-directory "${@:-check}" || status=$?

# Threads race for the counters, which leaves counts that gcovr would refuse.
mkdir -p report
gcovr --root "$top" --filter "$top/(src|transports|include)/" --gcov-executable "${GCOV:-gcov}" \
  --gcov-ignore-parse-errors --exclude-throw-branches --print-summary --html-details report/index.html .
echo "The report is $PWD/report/index.html"
exit "$status"
