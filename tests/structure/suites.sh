#!/usr/bin/env bash
# tests/suites.txt and the test programs agree: every case is run, every row runs something, and every set has a script.
# shellcheck source=tests/suites.bash
source "$(dirname "$0")/../suites.bash"

all_rows=$(rows)
# distinct COLUMN
distinct() { cut -d' ' -f"$1" <<<"$all_rows" | sort -u; }

# selections PROGRAM: what the program's rows select, a suite or a case on each line.
selections() {
  local filter
  awk -v program="$1" '$2 == program && !seen[$3]++ { print $3 }' <<<"$all_rows" | while read -r filter; do
    expand "$1" "$filter" | grep . || echo "$filter"
  done | awk -F'[/,]' 'NF == 1; { for (i = 2; i <= NF; ++i) print $1 "/" $i }'
}

agrees_with_the_table() {
  [[ $1 != tests/gpu/* ]] || needs_build_with CUDA
  local cases inherited=
  cases=$(cases_of "$1")
  # The GPU program holds the cases of tests/parallel too, and need not run them all.
  [[ $1 != tests/gpu/* ]] || inherited=$(cases_of tests/parallel/suites)
  awk 'FILENAME == ARGV[1] { used[$1] = 0; next }
       FILENAME == ARGV[2] { is_inherited[$1] = 1; next }
       { is_run = $1 in is_inherited
         for (selection in used) if (index($1 "/", selection "/") == 1) is_run = used[selection] = 1
         if (!is_run) { print "no row runs " $1; status = 1 } }
       END { for (selection in used) if (!used[selection]) { print "a row names " selection ", which is no case"; status = 1 }
             exit status }' <(selections "$1") <(echo "$inherited") <(echo "$cases")
}

every_set_has_a_script() {
  local set script scripts status=0
  # Without the caller's flags, which may hold a TESTS of their own.
  # shellcheck disable=SC2016
  scripts=$(MAKEFLAGS='' make -s --eval='scripts: ; @echo $(TESTS) $(other_tests)' scripts)
  for set in $(distinct 1); do
    script=$(cd "$tests/.." && grep -rlE --include='*.sh' "^[^#]*run_suites $set\b" tests | head -n 1) || true
    if [[ -z $script ]]; then
      echo "no script runs the set $set" && status=1
    elif [[ " $scripts " != *" $script "* ]]; then
      echo "no target runs $script" && status=1
    fi
  done
  return "$status"
}

for program in $(distinct 2); do
  check "the table runs every case of $program" agrees_with_the_table "$program"
done
check "every set is run" every_set_has_a_script
finish
