#!/usr/bin/env bash
# What comparing calls costs an 8-byte allreduce on 2 ranks. Run it in a build directory, after make.
# The peer is a copy of the library whose shared memory neither digests, sends, compares nor logs signatures.
set -euo pipefail
top=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
configured() { make -s --no-print-directory --eval="configured: ; \$(info $1)@:" configured; }

mkdir "$work/transports"
cp -r "$top/transports/shm" "$work/transports"
segment=$work/transports/shm/collectives/collective_segment.hpp
for edit in '/history_ = extended(/d' '/line.history = history_/d' '/own.signatures\[.*= /d' '/own.logged.store/d' \
  's/if (line.history != history_)/if (false)/'; do
  before=$(<"$segment")
  sed -i "$edit" "$segment"
  [[ $(<"$segment") != "$before" ]] || { echo "signature.sh: $edit matches nothing" >&2 && exit 1; }
done
# shellcheck disable=SC2016
{
  read -ra compile <<<"$(configured '$(CXX) -I'"$work"' $(AM_CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS)')"
  read -ra mpi <<<"$(configured '$(MPI_CPPFLAGS) $(MPI_LIBS) $(HWLOC_LIBS)')"
  read -ra launch <<<"$(configured 'MPIEXEC=$(MPIEXEC) MPI_FAMILY=$(MPI_FAMILY)')"
}
"${compile[@]}" -w -fPIC -shared "$work"/transports/shm/collectives/{pipeline,collective_segment,link}.cpp -Wl,--allow-multiple-definition \
  -Wl,--whole-archive .libs/libinternal.a -Wl,--no-whole-archive "${mpi[@]}" \
  -Wl,--version-script="$top/src/libcohort.map" -o "$work/without.so"
cc -O2 -I"$top/include" "$top/tests/speed/signature.c" "${mpi[@]}" -o "$work/signature"
for _ in {1..25}; do
  env "${launch[@]}" LAUNCH_BIND=core "$top/tests/launch" 2 "$work/signature" "$PWD/.libs/libcohort.so" "$work/without.so"
done
