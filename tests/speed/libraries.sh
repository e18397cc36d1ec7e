#!/usr/bin/env bash
# libraries.sh [making] [OPTION...]: patterns on 2 bound ranks beside PETSc's star forests and FFTW's transposes, and
# beside the peers of cohort-bench, whose options it takes. With `making`, it times cohort_pattern_from_ids beside a star
# forest's set-up. With `build`, it only builds.
#
# Run it in a build directory. It needs libpetsc-real-dev and libfftw3-mpi-dev, for the same MPI. RANKS overrides the 2.
set -euo pipefail
top=$(realpath "$(dirname "$0")/../..")
source=$top/tests/speed/libraries.cpp
program=tests/speed/libraries
configured() { make -s --no-print-directory --eval="configured: ; \$(info $1)@:" configured; }

if ! pkg-config --exists PETSc fftw3; then
  echo "libraries.sh: install libpetsc-real-dev and libfftw3-mpi-dev first" >&2
  exit 2
fi
# shellcheck disable=SC2016
{
  read -ra compile <<<"$(configured '$(CXX) $(AM_CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS)')"
  read -ra cohort <<<"$(configured '$(cohort_bench_LDADD)')"
  read -ra launch <<<"$(configured 'MPIEXEC=$(MPIEXEC) MPI_FAMILY=$(MPI_FAMILY)')"
}
read -ra headers <<<"$(pkg-config --cflags-only-I PETSc fftw3 | sed -E 's/(^| )-I/ -isystem /g')"
read -ra libraries <<<"-lfftw3_mpi $(pkg-config --libs PETSc fftw3)"

make -s --no-print-directory cohort-bench >&2
if [[ $source -nt $program || libbench.la -nt $program ]]; then
  mkdir -p "$(dirname "$program")"
  "${compile[@]}" "${headers[@]}" -c "$source" -o "$program.o"
  ./libtool --quiet --tag=CXX --mode=link "${compile[@]}" -no-install -o "$program" "$program.o" \
    "${cohort[@]}" "${libraries[@]}"
fi
[[ ${1:-} == build ]] || env "${launch[@]}" LAUNCH_BIND=core "$top/tests/launch" "${RANKS:-2}" "$program" "$@"
