#!/usr/bin/env bash
# What was built for release 0.1 runs on this library, and its C++ and Fortran sources still compile.
# shellcheck source=tests/compatibility/common.bash
source "${top_srcdir:?}/tests/compatibility/common.bash"
built=$PWD

# A built program asks for each symbol by its version, and a new one must be refused by the old library as it loads.
symbols_are_in_their_nodes() {
  nm -D --defined-only .libs/libcohort.so | sed -n 's/.* \(.*\)@@COHORT_0\.1$/\1/p' | LC_ALL=C sort | diff "$old/symbols.txt" -
  [[ $(readelf -d .libs/libcohort.so) == *'[libcohort.so.0]'* ]]
}

values_work() {
  build_old "$old/fields.c"
  run 0 4 "$scratch/fields"
  expect 1 "$out" '^Cells on each rank: 144 144 96 96$'
  expect 1 "$out" '^The pressure is correct$'
}

the_solver_works() {
  build_old "$old/poisson.c"
  run 0 3 "$scratch/poisson" --exact 41
  expect 1 "$out" '^Largest error: .*: correct$'
}

the_transport_works() {
  "${cc[@]}" -w -shared -fPIC -I"$old/include" "$old/transport.c" -o "$scratch/sockets.so"
  export COHORT_PLUGIN_PATH=$scratch
  run 0 3 ./cohort-conform sockets
  build_old "$old/poisson.c"
  COHORT_TRANSPORTS=sockets run 0 2 "$scratch/poisson" 20
  expect 1 "$out" 'transport sockets,'
  expect 1 "$out" '^Largest error: .*: correct$'
}

# cxx_works HEADERS
cxx_works() {
  read -ra cxx <<<"${TEST_CXX:?} ${MPI_CPPFLAGS?}"
  "${cxx[@]}" -std=c++17 -I"$1" "$old/header.cpp" -o "$scratch/header" "${libraries[@]}"
  run 0 3 "$scratch/header"
}

# fortran_works old|new: with that module file. The old module's object is not linked: its procedures must be in the library.
fortran_works() {
  local modules=$built edit='/call refused(.*"not contiguous")/d' alone
  needs_build_with Fortran
  needs_build_with mpi_f08
  read -ra fc <<<"${FC:?} ${MPI_FCFLAGS?}"
  read -ra mpi <<<"${MPI_FCLIBS?}"
  cd "$(mktemp -d -p "$scratch")"
  if [[ $1 == old ]]; then
    "${fc[@]}" -c "$old/cohort.f90"
    modules=. edit=''
  fi
  # Only the new module takes sections with strides.
  sed "$edit" "$old/module.f90" >module.f90
  for source in module.f90 "$old/heat.f90" "$old/../sections.f90"; do
    "${fc[@]}" -I"$modules" "$source" -o "$(basename "$source" .f90)" -lcohort-fortran "${libraries[@]}" "${mpi[@]}"
  done
  run 0 3 ./module
  run 0 3 ./sections
  expect 3 "$out" "^$([[ $1 == old ]] && echo 5 || echo 0) refusals$"
  run 0 1 ./heat
  alone=$(<"$out")
  run 0 3 ./heat
  [[ $alone == "total heat"* && $(<"$out") == "$alone" ]] || fail "one rank printed $alone"
}

check "the symbols of 0.1, and no others, are in its node" symbols_are_in_their_nodes
check "fields.c with the old headers" values_work
check "poisson.c with the old headers" the_solver_works
check "transport.c with the old headers" the_transport_works
check "C++ with the old headers" cxx_works "$old/include"
check "C++ with the new headers" cxx_works "$top_srcdir/include"
check "Fortran with the old module" fortran_works old
check "Fortran with the new module" fortran_works new
finish
