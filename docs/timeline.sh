#!/usr/bin/env bash
# timeline.sh TRACE [FROM_MS TO_MS] >FILE.svg: draws the file of COHORT_TRACE, or that part of it, with a line for each
# rank. It needs jq.
set -euo pipefail
if (($# != 1 && $# != 3)); then
  echo "Usage: timeline.sh TRACE [FROM_MS TO_MS] >FILE.svg" >&2
  exit 2
fi
jq -r '.traceEvents[] | select(.ph == "X") | [.pid, .name, .ts / 1000, .dur / 1000] | @tsv' "$1" |
  awk -v from="${2:-0}" -v to="${3:-}" '
function x(time) { return left + width * (time - from) / (to - from) }
function text(at_x, at_y, anchor, words) {
  printf "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\">%s</text>\n", at_x, at_y, anchor, words
}
function box(at_x, at_y, wide, high, color) {
  printf "<rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", at_x, at_y, wide, high, color
}
function key(name, color) {
  box(left + 160 * (keys % 5), 12 + 20 * int(keys / 5), 12, 12, color)
  text(left + 160 * (keys % 5) + 18, 22 + 20 * int(keys / 5), "start", name)
  ++keys
}
$3 + $4 > from && (to == "" || $3 < to) {
  ++count
  rank[count] = $1; name[count] = $2; start[count] = $3; end[count] = $3 + $4
  if (!($2 in place)) names[place[$2] = ++name_count] = $2
  if ($1 >= ranks) ranks = $1 + 1
  if ($3 + $4 > last) last = $3 + $4
}
END {
  if (count == 0) { print "timeline.sh: the trace has no call in that time" >"/dev/stderr"; exit 1 }
  if (to == "") to = last
  color_count = split("#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #000000", colors, " ")
  left = 70; width = 840; top = 40 + 20 * int(name_count / 5); bottom = top + 30 * ranks
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 940 %d\"", bottom + 28
  print " font-family=\"sans-serif\" font-size=\"12\">"
  box(0, 0, 940, bottom + 28, "white")
  key("outside Cohort", "#e4e4e4")
  for (i = 1; i <= name_count; ++i) key(names[i], color_of[names[i]] = colors[(i - 1) % color_count + 1])
  for (r = 0; r < ranks; ++r) {
    text(left - 10, top + 30 * r + 15, "end", "rank " r)
    box(left, top + 30 * r, width, 22, "#e4e4e4")
  }
  for (i = 1; i <= count; ++i) {
    first = x(start[i] > from ? start[i] : from)
    wide = x(end[i] < to ? end[i] : to) - first
    box(first, top + 30 * rank[i], wide > 1 ? wide : 1, 22, color_of[name[i]])
  }
  for (i = 0; i <= 4; ++i) text(left + width * i / 4, bottom + 12, "middle", sprintf("%.4g ms", from + (to - from) * i / 4))
  print "</svg>"
}'
