# Shared by the tests of the tools and examples, which run in the build directory.
# shellcheck source=tests/results.bash
source "$(dirname "${BASH_SOURCE[0]}")/../results.bash"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
out=$scratch/out
err=$scratch/err

# Open MPI otherwise waits two seconds before it ends a job that failed.
export OMPI_MCA_odls_base_sigkill_timeout=0

fail() {
  echo "FAILED: $*"
  tail -n 40 "$out" "$err"
  exit 1
}

# run STATUS RANKS PROGRAM [ARGUMENT...]: the job must end with that status. Its output is left in $out and $err.
run() {
  local status=0
  echo "${*:3} (ranks: $2)"
  "${top_srcdir:?}/tests/launch" "${@:2}" >"$out" 2>"$err" || status=$?
  ((status == $1)) || fail "the status is $status, not $1"
}

# expect NUMBER FILE PATTERN: that many lines match.
expect() {
  local found
  found=$(grep -cE -- "$3" "$2") || true
  ((found == $1)) || fail "$found lines match '$3', not $1"
}

# expect_rows NUMBER CONDITION: that many rows of the CSV in $out meet an awk condition on the fields f["name"].
expect_rows() {
  local found
  found=$(awk -F, "NR == 1 { split(\$0, names); next }
                   { for (i in names) f[names[i]] = \$i }
                   $2 { ++found }
                   END { print found + 0 }" "$out")
  ((found == $1)) || fail "$found rows have $2, not $1"
}

# holds CONDITION: $out is JSON, for which jq finds the condition true.
holds() {
  [[ $(jq "$1" "$out") == true ]] || fail "this does not hold: $1"
}
