#!/usr/bin/env bash
# steps.sh [PAIRS]: the time of a whole step of two examples on 2 ranks, beside that of their twins in plain MPI.
# Run it in a build directory, after make. Each case runs as PAIRS pairs of jobs (default 7), and the two take turns at
# going first. It prints the medians, and fails if the answers of a pair differ in any bit.
set -euo pipefail
export LC_ALL=C
top=$(realpath "$(dirname "$0")/../..")
pairs=${1:-7}
[[ $pairs =~ ^[1-9][0-9]*$ ]] || { echo "Usage: steps.sh [PAIRS]" >&2 && exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
configured() { make -s --no-print-directory --eval="configured: ; \$(info $1)@:" configured; }

# shellcheck disable=SC2016
{
  read -ra compile <<<"$(configured '$(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) $(CFLAGS)')"
  read -ra mpi <<<"$(configured '$(MPI_LIBS)')"
  read -ra launch <<<"$(configured 'MPIEXEC=$(MPIEXEC) MPI_FAMILY=$(MPI_FAMILY)')"
}
# Both sides are built here, so that each kernel is a function of its own, with the same instructions and alignment in
# both. Inlined into two different programs, one loop differed by 15%, which is more than its messages take.
compile+=(-falign-functions=64 -falign-loops=64)
if "${compile[@]}" -dM -E -x c /dev/null | grep __clang__ >/dev/null; then
  compile+=(-finline-hint-functions)
else
  compile+=(-fno-inline-functions -fno-inline-functions-called-once -fno-inline-small-functions -fno-ipa-cp -fno-ipa-sra)
fi
for example in poisson particles; do
  "${compile[@]}" "$top/examples/$example.c" -L.libs -Wl,-rpath,"$PWD/.libs" -lcohort -lm -o "$work/$example-cohort"
done
"${compile[@]}" "$top"/{tests/speed/poisson_mpi.c,examples/tutorial/{main,sums_mpi}.c} "${mpi[@]}" -lm -o "$work/poisson-mpi"
"${compile[@]}" "$top/tests/speed/particles_mpi.c" "${mpi[@]}" -lm -o "$work/particles-mpi"

field() { sed -n "s/^$1.*: \([^ ]*\).*/\1/p" "$work/$2"; }
median() { sort -g | awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'; }

# compare EXAMPLE ARGUMENT...
compare() {
  local pair side sides=(cohort mpi)
  for ((pair = 0; pair < pairs; ++pair)); do
    for side in "${sides[@]}"; do
      env "${launch[@]}" LAUNCH_BIND=core "$top/tests/launch" 2 "$work/$1-$side" "${@:2}" >"$work/$side"
    done
    sides=("${sides[1]}" "${sides[0]}")
    [[ -n $(field Checksum mpi) && $(field Checksum cohort) == "$(field Checksum mpi)" ]] ||
      { echo "$*: the answers differ" >&2 && exit 1; }
    echo "$(field Time cohort) $(field Time mpi)"
  done >"$work/times"
  printf '%-24s %10.2f %10.2f %13.2f\n' "$*" "$(cut -d' ' -f1 "$work/times" | median)" \
    "$(cut -d' ' -f2 "$work/times" | median)" "$(awk '{ print $2 / $1 }' "$work/times" | median)"
}

printf '%-24s %10s %10s %13s\n' case 'Cohort us' 'MPI us' 'MPI / Cohort'
for points in 32 128 400; do compare poisson $points; done
compare particles 1000 20000
compare particles 10000 2000
compare particles 100000 200
