#!/usr/bin/env bash
# abi.sh [--record]: compares the binary interface with its record, or renews that. Runs in the build directory.
set -euo pipefail
export LC_ALL=C
here=$(cd "$(dirname "$0")" && pwd)
record=$here/abi.txt
read -ra cc <<<"${EXAMPLE_CC:?run this through make}"

if [[ $(getconf LONG_BIT) != 64 || ! -e .libs/libcohort.so ]]; then
  echo "SKIP: the record is of the shared libraries on a 64-bit machine"
  exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The drop-in has the names of MPI 4 only where the MPI has them.
symbols() {
  nm -D --defined-only ".libs/$1.so" | awk -v library="$1" '
    $2 != "A" && tolower($3) !~ /^mpi_.*_c$|^mpi_(comm_idup_with_info|session_)|@cohort_private$/ { print "symbol", library, $3 }'
}

printf '#include "%s"\n' "$here"/../../include/*.h >"$work/headers.c"
{
  cat "$work/headers.c"
  printf '#include <stdio.h>\nint main(void) {\n'
  "${cc[@]}" -E -dD "$work/headers.c" | awk -f "$here/abi.awk"
  echo "}"
} >"$work/facts.c"
"${cc[@]}" -o "$work/facts" "$work/facts.c"
{
  "$work/facts"
  symbols libcohort
  symbols libcohort-pmpi
  [[ ! -e .libs/libcohort-fortran.so ]] || symbols libcohort-fortran | grep -E ' (cohort_fortran_|__cohort(_i8)?_MOD_[a-z])'
} | sort >"$work/now"

# Only with Open MPI does the drop-in have all of Fortran's names.
optional='^$'
grep -qx 'symbol libcohort-pmpi mpi_allreduce_' "$work/now" || optional='^symbol libcohort-pmpi (mpi_|MPI_[A-Z_]+$)'
# The names of the module's procedures are gfortran's.
grep -q '^symbol libcohort-fortran __cohort_MOD_' "$work/now" || optional+='|^symbol libcohort-fortran '

if [[ ${1-} == --record ]]; then
  [[ $optional == '^$' ]] || { echo "Renew the record in a build against Open MPI, with gfortran." >&2 && exit 1; }
  cp "$work/now" "$record"
  exit
fi

lost=$(comm -23 <(grep -Ev "$optional" "$record") "$work/now")
new=$(comm -13 "$record" "$work/now")
[[ -z $lost ]] || printf 'FAILED: programs that have been built rely on these, which are gone or have changed:\n%s\n' "$lost"
[[ -z $new ]] || printf 'FAILED: these are new. If they are to stay for ever, run make record-abi:\n%s\n' "$new"
[[ -z $lost$new ]]
