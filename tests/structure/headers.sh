#!/usr/bin/env bash
# Each public header compiles alone, and twice over, in the oldest standard that it is for.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

include=${top_srcdir:?run this through make}/include
read -ra cc <<<"${TEST_CC:?}"
read -ra cxx <<<"${TEST_CXX:?}"
read -ra mpi <<<"${MPI_CPPFLAGS//-I/-isystem }"

# compiles HEADER COMPILER...
compiles() {
  local flags=(-Wall -Wextra -Werror -pedantic-errors -fsyntax-only -I"$include")
  # No other header may need MPI's.
  if [[ $1 == cohort_mpi.h || $1 == cohort.hpp || $1 == cohort_pattern.hpp ]]; then flags+=("${mpi[@]}"); fi
  printf '#include <%s>\n' "$1" "$1" | "${@:2}" "${flags[@]}" -
}

for path in "$include"/*.h; do
  check "${path##*/} as C99" compiles "${path##*/}" "${cc[@]}" -std=c99 -x c
  check "${path##*/} as C++11" compiles "${path##*/}" "${cxx[@]}" -std=c++11 -x c++
done
for path in "$include"/*.hpp; do
  check "${path##*/} as C++17" compiles "${path##*/}" "${cxx[@]}" -std=c++17 -x c++
done
finish
