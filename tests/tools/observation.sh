#!/usr/bin/env bash
# COHORT_REPORT and COHORT_TRACE show the calls that a program made.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

unset "${!COHORT_@}"
trace="$scratch/A trace.json"

COHORT_TRACE=$scratch/no/file run 1 2 tests/tools/observed many
grep -q '^observed: .*COHORT_TRACE is .*/no/file.*No such file' "$err" || fail "the error doesn't name the file"

echo "what an earlier job left" >"$trace"
COHORT_REPORT=1 COHORT_TRACE=$trace run 0 3 tests/tools/observed
expect 5 "$err" '^cohort: report on group '
expect 1 "$err" '^cohort: report on group "alone" of 1 rank,'
expect 1 "$err" '^cohort: report on group "broken" of 3 ranks,'
awk '/^cohort: report/ { is_shown = /"all"/ } is_shown' "$err" >"$scratch/all"
expect 1 "$scratch/all" '^cohort:   allreduce +600 +9600 +[0-9.]+ +[0-9.]+ +[02]  shm$'
expect 1 "$scratch/all" '^cohort:   gather +1 +40 '
expect 1 "$scratch/all" '^cohort:   batch +1 '
expect 1 "$scratch/all" '^cohort:   the others waited [0-9.]+ s for rank 1 \(on '
echo "PASS: the report"

command -v jq >/dev/null || skip "the trace needs jq to check it"

# holds EXPRESSION: for the trace's events.
holds() { jq -e ".traceEvents | $1" "$trace" >"$out" || fail "the trace doesn't satisfy $1"; }

holds 'map(select(.name == "allreduce") | .pid) | group_by(.) | map(length) == [600, 600, 600]'
holds 'map(select(.name == "gather") | [.pid, .args.bytes, .args.number]) == [[0, 24, 601], [1, 24, 601], [2, 72, 601]]'
holds 'map(select(.args.name == "\"\\\n\u00e9\ufffd, rank 0 of 2") | .pid) == [1]'
# On one timeline, every allreduce starts on all ranks before it ends on any.
holds 'map(select(.name == "allreduce")) | group_by(.args.number) | all((map(.ts) | max) < (map(.ts + .dur) | min) + 5)'
iconv -f UTF-8 -t UTF-8 "$trace" >/dev/null || fail "the trace is not UTF-8"

COHORT_TRACE=$trace run 0 1 tests/tools/observed many
expect 0 "$err" report
holds 'map(select(.ph == "X") | .args.number) == [range(4465; 70001)]'
holds 'any(.args.name == "world, rank 0 of 1, without its first 4464 calls")'
echo "PASS: the trace"
