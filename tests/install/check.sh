#!/usr/bin/env bash
# check.sh LIBDIR INCLUDEDIR: builds programs against an installation, outside the tree, and runs them.
set -euo pipefail
libdir=$1 includedir=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "${top_srcdir:?}"/{examples/{first.c,heat.f90},tests/languages/{header.cpp,expect.hpp},tests/install/{CMakeLists.txt,foreign.c}} .

# build COMPILER PACKAGE SOURCE. The directories are given, since the installation may be a staged one.
build() {
  local compiler flags
  read -ra compiler <<<"$1"
  read -ra flags <<<"$(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --define-variable=libdir="$libdir" \
    --define-variable=includedir="$includedir" --cflags --libs "$2")"
  "${compiler[@]}" "$3" -o "${3%.*}" "${flags[@]}"
}

programs=(first header)
build "${CC:?}" cohort first.c
build "${CXX:?} -std=c++17" cohort header.cpp
if [[ -e $libdir/libcohort-fortran.so ]]; then
  programs+=(heat heat_i8)
  build "${FC:?}" cohort-fortran heat.f90
  cp heat.f90 heat_i8.f90
  build "$FC -fdefault-integer-8" cohort-fortran-i8 heat_i8.f90
else
  echo "SKIP: Cohort was configured without Fortran"
fi
if command -v cmake >/dev/null; then
  cmake -S . -B cmake -DCohort_DIR="$libdir/cmake/Cohort" >/dev/null
  MAKEFLAGS='' cmake --build cmake --parallel 2 >/dev/null
  programs+=("${programs[@]/#/cmake/}")
else
  echo "SKIP: there is no cmake"
fi
for program in "${programs[@]}"; do
  "$top_srcdir/tests/launch" 2 "./$program" >/dev/null
  echo "PASS: $program"
done

other=mpicc.mpich
[[ ${MPI_FAMILY:?} != mpich ]] || other=mpicc.openmpi
if [[ $MPI_FAMILY != other ]] && command -v $other >/dev/null; then
  MPICH_CC=$CC OMPI_CC=$CC $other foreign.c -o foreign -I"$includedir" -L"$libdir" -Wl,-rpath,"$libdir" -lcohort
  ./foreign
  if LD_PRELOAD=$libdir/libcohort-pmpi.so ./foreign 2>errors; then exit 1; fi
  grep -q 'libcohort-pmpi: .*use one MPI for both' errors
  echo "PASS: another MPI is refused"
else
  echo "SKIP: there is no second MPI"
fi
