#!/usr/bin/env bash
# Includes point down the layers, and other libraries' headers stay in their places.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

check() { find include src transports -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu' | sort | xargs awk -f "$here/layers.awk"; }
(cd "$here/../.." && check)

# The check itself must notice each kind of fault.
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cd "$tree"
mkdir include src transports
while read -r file header; do
  mkdir -p "${file%/*}"
  echo "#include $header" >"$file"
  if check >/dev/null; then
    echo "FAILED: $file may include $header"
    exit 1
  fi
  rm "$file"
done <<'END'
src/core/a.cpp "group/group.hpp"
src/core/a.cpp "core/../group/group.hpp"
src/core/a.cpp "transports/shm/collectives/collective_segment.hpp"
src/core/a.cpp <mpi.h>
src/core/a.cpp <cuda.h>
src/group/a.cpp <nccl.h>
src/topology/a.hpp <hwloc.h>
src/pmpi/a.cpp "collectives/call.hpp"
src/new/a.cpp <vector>
transports/shm/a.cpp "collectives/call.hpp"
transports/shm/a.cpp "transports/mpi/link.hpp"
transports/cuda/a.cu "reduce/kernels.hpp"
include/cohort.h "support/error.hpp"
END
