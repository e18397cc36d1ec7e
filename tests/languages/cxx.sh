#!/usr/bin/env bash
# cohort.hpp works as C++17, and clang++ accepts it too.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

clang_accepts_it() {
  command -v clang++ || skip "there is no clang++"
  read -ra flags <<<"${MPI_CPPFLAGS?}"
  clang++ -std=c++17 -Wall -Wextra -Werror -fsyntax-only -I"${top_srcdir:?}/include" "${flags[@]}" \
    "$top_srcdir/tests/languages/"{header,header_patterns}.cpp
}

check "cohort.hpp on 3 ranks" "${top_srcdir:?}/tests/launch" 3 tests/languages/header
check "cohort_pattern.hpp on 3 ranks" "$top_srcdir/tests/launch" 3 tests/languages/header-patterns
check "cohort.hpp with clang++" clang_accepts_it
finish
