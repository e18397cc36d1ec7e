#!/usr/bin/env bash
# COHORT_REPORT and COHORT_TRACE show the calls that a program made.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

unset "${!COHORT_@}"
command -v jq >/dev/null || skip "the trace needs jq to check it"
trace="$scratch/A trace.json"
section=$scratch/section

observe() { COHORT_REPORT=1 COHORT_TRACE=$trace run 0 "$1" tests/tools/observed "$2"; }
# pick PATTERN: leaves that section of the report in $section. Only one rank has written to $err.
pick() { awk -v title="$1" '/^cohort: [^ ]/ { is_shown = $0 ~ title } is_shown' "$err" >"$section"; }
# blames RANK: first in the section.
blames() {
  grep -m 1 'the others waited' "$section" | grep -qE "^cohort:   the others waited [0-9.]+ s for rank $1 \(on " ||
    fail "the report doesn't blame rank $1"
}
# holds EXPRESSION: for the trace's events.
holds() { jq -e ".traceEvents | $1" "$trace" >"$out" || fail "the trace doesn't satisfy $1"; }

COHORT_TRACE=$scratch/no/file run 1 2 tests/tools/observed
grep -q '^observed: .*COHORT_TRACE is .*/no/file.*No such file' "$err" || fail "the error doesn't name the file"

echo "what an earlier job left" >"$trace"
observe 3 collectives
expect 1 "$err" "^cohort: the job's 3 ranks spent [0-9.]+% of [0-9.]+ s in Cohort: .*allreduce [0-9.]+%.*; rank 1 \(on "
expect 5 "$err" '^cohort: report on group '
expect 1 "$err" '^cohort: report on group "alone" of 1 rank, with world rank 0$'
expect 1 "$err" '^cohort: report on group "broken" of 3 ranks, with world ranks 0-2$'
pick '"all"'
expect 1 "$section" '^cohort:   allreduce +600 +9600 +[0-9.]+ +[0-9.]+ +[02]  shm$'
expect 1 "$section" '^cohort:   gather +1 +40 '
expect 1 "$section" '^cohort:   batch +1 +16 '
blames 1
pick '"world"'
expect 1 "$section" '^cohort:   group_split +4 '
expect 1 "$section" '^cohort:   barrier +2 '
holds 'map(select(.name == "allreduce") | .pid) | group_by(.) | map(length) == [600, 600, 600]'
holds 'map(select(.name == "gather" and .ph == "X") | [.pid, .args.bytes, .args.number]) ==
       [[0, 24, 601], [1, 24, 601], [2, 72, 601]]'
holds 'map(select(.args.name == "\"\\\n\u00e9\ufffd (1-2), rank 0 of 2") | .pid) == [1]'
# On one timeline, every allreduce starts on all ranks before it ends on any.
holds 'map(select(.name == "allreduce")) | group_by(.args.number) | all((map(.ts) | max) < (map(.ts + .dur) | min) + 5)'
iconv -f UTF-8 -t UTF-8 "$trace" >/dev/null || fail "the trace is not UTF-8"
echo "PASS: collectives"

observe 4 stencil
expect 1 "$err" '^cohort: the job.*; rank 2 \(on .*\) was waited for most$'
expect 0 "$err" allreduce
pick '"grid"'
expect 1 "$section" '^cohort:   pattern_from_halo +1 '
expect 1 "$section" '^cohort:   exchange +4 +3072 .*  shm$'
expect 1 "$section" '^cohort:     of that, packing +0\.0[0-9]+$'
expect 1 "$section" '^cohort:     of that, waiting and transfer +[0-9.]+$'
expect 1 "$section" '^cohort:   exact_dot +4 +64 .*  shm$'
blames 2
pick 'group "world"'
blames 2
pick '"chain"'
expect 1 "$section" '^cohort:   recv +0\.50 +8 +[0-9.]+ +(0\.[3-9]|[1-9])[0-9.]+ +[01]  shm$'
expect 1 "$section" '^cohort:   send +0\.50 +8 '
blames 2
pick '"planned"'
expect 1 "$section" '^cohort:   batch_end_plan +1 '
expect 1 "$section" '^cohort:   plan +2 +16 '
blames 2
expect 1 "$err" '^cohort: report on 2 subgroups of "world", of 2 ranks each, with world ranks 0, 2; 1, 3$'
holds 'map(select(.name == "exchange")) | length == 16 and all(.args.packing_us > 0)'
holds 'any(.name == "exchange" and .pid == 3 and .args.waited_for == 2)'
holds 'map(select(.name == "send") | [.pid, .args.to, .args.tag]) == [[1, 0, 7], [2, 1, 7]]'
holds 'map(select(.name == "wait") | [.pid, .args.call]) | sort ==
       [[0, "plan"], [0, "recv"], [1, "plan"], [1, "recv"], [2, "plan"], [3, "plan"]]'
holds 'map(select(.cat == "request")) | group_by(.id2) | length == 6 and all(map(.ph) == ["b", "e"])'
holds 'any(.args.name == "subgroup of world (1, 3), rank 1 of 2")'
# A viewer drops the slices of a track that overlap.
# shellcheck disable=SC2016
holds 'map(select(.ph == "X")) | group_by(.tid) |
       all(. as $s | all(range(1; length); $s[.].ts >= $s[. - 1].ts + $s[. - 1].dur - 0.001))'
"$top_srcdir/docs/timeline.sh" "$trace" >"$out" 2>"$err" || fail "the trace can't be drawn"
expect 4 "$out" '>rank [0-3]<'
echo "PASS: messages, plans and patterns"

observe 4 within_mpi
expect 1 "$err" '^cohort: the job'
expect 1 "$err" '^cohort: report on 4 groups "row" of 2 ranks each, with world ranks 0-1; 2-3$'
expect 1 "$err" '^cohort: report on 4 groups "column" of 2 ranks each, with world ranks 0, 2; 1, 3$'
expect 2 "$err" '^cohort:   barrier +2 '
holds 'map(select(.name == "barrier") | .pid) | group_by(.) | map(length) == [5, 5, 5, 5]'
observe 4 within_mpi_apart
expect 2 "$err" "^cohort: the job's 2 ranks"
holds 'map(select(.name == "barrier") | .pid) | group_by(.) | map(length) == [4, 2, 2]'
echo "PASS: groups from MPI"

observe 1 many_groups
expect 8 "$err" '^cohort: report on '
expect 1 "$err" '^cohort: report on 200 groups "step 0" of 1 rank each, with world rank 0$'
expect 1 "$err" '^cohort: 1094 other groups took '
holds 'any(.args.name == "other groups")'
COHORT_TRACE=$trace run 0 1 tests/tools/observed many_calls
expect 0 "$err" cohort:
holds 'map(select(.ph == "X") | .args.number) == [range(4465; 70001)]'
holds 'any(.args.name == "world (0), rank 0 of 1, without its first 4464 calls")'
echo "PASS: many groups and many calls"

unshare --uts true || skip "made-up nodes need a namespace for host names"
# shellcheck disable=SC2016
COHORT_TRACE=$trace TEST_NODES=aba run 0 3 bash "$top_srcdir/tests/cluster/as-node.sh" \
  bash -c '[[ $(hostname) == node-a ]] || export TEST_CLOCK_IS_AHEAD=1; exec tests/tools/observed barrier'
expect 1 "$out" '^the clock was ahead$'
holds 'map(select(.name == "barrier") | .ts) | length == 3 and max - min < 10e6'
echo "PASS: nodes whose clocks differ"
