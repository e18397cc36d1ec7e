#!/usr/bin/env bash
# Configures for flang, builds only the Fortran library, and runs fortran.sh on that.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

# Older ones can't pass arrays of assumed rank.
flang=${FLANG:-$(command -v flang-22 flang-21 flang-20 flang | head -n 1 || true)}
[[ -n $flang ]] || skip "there is no flang of version 20 or later; set FLANG"
built=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

configured() { make -s --eval="configured: ; @echo '\$($1)'" configured; }

builds() {
  "${top_srcdir:?}/configure" --quiet --enable-fortran --without-cuda --disable-dependency-tracking \
    FC="$flang" FCFLAGS=-O0 CXXFLAGS=-O0 MPICC="${MPICC?}"
  # The C++ that reads no descriptor is the same for any Fortran compiler.
  mkdir .libs
  ln -s "$built"/libcohort.la .
  ln -s "$built"/.libs/libcohort.so* .libs
  local object borrowed=(-o libcohort.la)
  for object in $(configured am_libcohort_fortran_la_OBJECTS); do
    [[ $object != src/fortran/* ]] || continue
    install -D "$built/$object" "$object"
    install -D "$built/${object%/*}/.libs/$(basename "$object" .lo).o" -t "${object%/*}/.libs"
    borrowed+=(-o "$object")
  done
  MAKEFLAGS='' make -j2 "${borrowed[@]}" libcohort-fortran.la src/fortran/i8/cohort.mod
}

TEST_ONLY='' check "the module builds with flang" builds
((failures == 0)) || exit 1
# The size of integers changes little that is the compiler's.
export TEST_ONLY=${TEST_ONLY:-32-bit|^messages|^reductions}
FC=$flang MPI_FCFLAGS=$(configured MPI_FCFLAGS) MPI_FCLIBS=$(configured MPI_FCLIBS) BUILT_WITH=$(configured built_with) \
  bash "$top_srcdir/tests/languages/fortran.sh"
