#!/usr/bin/env bash
# docs/tutorial.md is true. Each of its ```c blocks is a piece of a file in examples/tutorial, and its ```sh blocks are
# run here, in order.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

unset "${!COHORT_@}"
export COHORT_PMPI_MEMORY=host # or a machine with a GPU might keep all calls with its MPI
sed -e "s|^libdir=.*|libdir=$PWD/.libs|" -e "s|^includedir=.*|includedir=$top_srcdir/include|" cohort.pc >"$scratch/cohort.pc"
export PKG_CONFIG_PATH=$scratch
cp -r "$top_srcdir/examples" "$scratch"
chmod -R u+w "$scratch"
cd "$scratch/examples/tutorial"
awk -v directory="$scratch" '/^```/ { file = file != "" ? "" : directory "/" ++seen[$0] "." substr($0, 4); next }
                             file != "" { print >file }' "$top_srcdir/docs/tutorial.md"

sources=$(cat ./*.[ch] ../poisson_solver.h)
for block in "$scratch"/*.c; do
  [[ $sources == *"$(<"$block")"* ]] || fail "no file of the tutorial has this: $(<"$block")"
done

read -ra compiler <<<"${EXAMPLE_CC:?}"
read -ra libraries <<<"${EXAMPLE_LIBS?}"
mpicc() { "${compiler[@]}" -Werror "$@" "${libraries[@]}"; }
mpiexec() { "$top_srcdir/tests/launch" "${@:2}"; }

# follow: runs the page's next commands, and leaves the checksums that they print in $checksums.
followed=0
follow() {
  followed=$((followed + 1))
  cat "$scratch/$followed.sh"
  # Not in a condition, where bash would ignore set -e.
  set +e
  (
    set -e
    # shellcheck source=/dev/null
    source "$scratch/$followed.sh"
  ) >"$out" 2>"$err"
  local status=$?
  set -e
  ((status == 0)) || fail "those commands failed"
  mapfile -t checksums < <(grep -E "^Checksum of the answer's bits: [0-9a-f]{16}$" "$out")
}

# sums_are NUMBER DISTINCT
sums_are() {
  ((${#checksums[@]} == $1 && $(printf '%s\n' "${checksums[@]}" | sort -u | wc -l) == $2)) ||
    fail "there should be $1 checksums, with $2 different values"
}

follow
sums_are 2 2
plain=("${checksums[@]}")

# The sum of two ranks' numbers has only one order.
follow
[[ ${checksums[0]} == "${plain[0]}" ]] || fail "the drop-in changes the answer on 2 ranks"
grep -qi allreduce "$err" || fail "the report doesn't name the drop-in's allreduces"

follow
[[ ${checksums[*]} == "${plain[*]}" ]] || fail "the pattern changes the answer"
grep -q 'exchange.*packing' "$err" || fail "the report doesn't show the halo"

follow
sums_are 4 1
[[ ! -e $scratch/$((followed + 1)).sh ]] || fail "the page has more commands than this test runs"

# poisson checks its answer against the true one.
read -ra cohort <<<"$(pkg-config --cflags --libs cohort)"
mpicc ../poisson.c "${cohort[@]}" -lm -o poisson
run 0 1 ./poisson --exact 50
expect 1 "$out" "^${checksums[0]}$"
