#!/usr/bin/env bash
# A new collective or algorithm doesn't compile until every table has its row.
set -euo pipefail
export LC_ALL=C
here=$(cd "$(dirname "$0")" && pwd)
read -ra cxx <<<"${TABLES_CXX:?run this through make}"

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cp -R "$here"/../../{include,src,transports} "$tree"
chmod -R u+w "$tree" # `make distcheck` makes the sources read-only
cd "$tree"

# With no warnings asked for: the tables must hold in a user's build too.
compile() { "${cxx[@]}" -fsyntax-only -Wfatal-errors -Iinclude -Isrc -I. "$1" 2>errors; }

give_up() {
  echo "FAILED: $1"
  cat errors
  exit 1
}

# refused FILE PATTERN: the compiler stops, for the reason that the pattern matches.
refused() {
  if compile "$1"; then give_up "$1 compiles without its row"; fi
  grep -qE "error: .*($2)" errors || give_up "$1 fails for another reason than its missing row"
}

traits=src/support/collective_traits.hpp
rules=src/collectives/algorithms/rules.cpp
family=src/collectives/algorithms/barrier.cpp
echo "#include \"$traits\"" >traits.cpp

for file in traits.cpp $rules $family; do compile "$file" || give_up "the unchanged $file doesn't compile"; done

echo 'namespace cohort::algorithms { void barrier_unlisted(const Shape &, Schedule &) {} }' >>$family
refused $family barrier_unlisted

last=$(sed -n '/^} cohort_collective_t;/{x;s/.*= *\([0-9]*\).*/\1/p;};h' include/cohort.h)
sed -i "s/^} cohort_collective_t;/, COHORT_UNLISTED = $((last + 1)) &/" include/cohort.h
refused traits.cpp COHORT_UNLISTED

sed -i 's/^ *case COHORT_BARRIER:/case COHORT_UNLISTED: return {"unlisted"}; &/' $traits
compile traits.cpp || give_up "$traits doesn't compile with the new row"
refused $rules 'lacks its rules'
refused src/collectives/hierarchy/hierarchy.cpp COHORT_UNLISTED
refused src/batch/fusion.cpp COHORT_UNLISTED
refused src/tools/info/survey.cpp 'static.assert'
refused src/tools/bench/collectives.cpp 'static.assert'
