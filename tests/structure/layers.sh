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
src/collectives/a.cpp "group/group.hpp"
src/collectives/a.cpp "collectives/../group/group.hpp"
src/collectives/a.cpp "transports/shm/collectives/collective_segment.hpp"
src/collectives/a.cpp <mpi.h>
src/collectives/a.cpp <cuda.h>
src/group/a.cpp <nccl.h>
src/topology/a.hpp <hwloc.h>
src/pmpi/a.cpp "collectives/call.hpp"
src/collectives/hierarchy/a.cpp "group/group.hpp"
src/group/a.cpp "batch/batch.hpp"
src/progress/a.cpp "gpu/device.hpp"
src/new/a.cpp <vector>
transports/shm/a.cpp "collectives/call.hpp"
transports/shm/a.cpp "transports/mpi/link.hpp"
transports/cuda/a.cu "reduce/kernels.hpp"
include/cohort.h "support/error.hpp"
END

for parent in src/collectives src/tools transports/shm; do
  mkdir -p "$parent/inner"
  echo "#include \"${parent#src/}/a.hpp\"" >"$parent/inner/b.hpp"
  check
  echo "#include \"${parent#src/}/inner/b.hpp\"" >"$parent/a.hpp"
  if check >/dev/null; then
    echo "FAILED: $parent and a folder in it may include each other"
    exit 1
  fi
  rm -r "$parent/a.hpp" "$parent/inner"
done
