#!/usr/bin/env bash
# The kit, moved to another folder and run with an empty environment, on the simulator.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../../results.bash"

needs_build_with NCCL
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
bash "$(dirname "$0")/assemble.sh" "$scratch/made" || status=$?
((status != 77)) || skip "this MPI can't be bundled"
((status == 0))
kit=$(realpath "$scratch")/moved
mv "$scratch/made" "$kit"
cd "$scratch"

# ends_with STATUS [VARIABLE=VALUE...] COMMAND...: with a fresh log. The kit's results are marked, so as not to count.
ends_with() {
  local status=0
  rm -f cohort-gpu-kit.log
  env -i PATH=/usr/bin:/bin "${@:2}" | sed 's/^/| /' || status=$?
  echo "The status is $status."
  ((status == $1))
}
logs() { grep -qE -- "$1" cohort-gpu-kit.log || { echo "The log lacks: $1" && false; }; }

is_small() { (($(du -sb "$kit" | cut -f1) < 50000000)); }

# The loader notes each library that it starts, in a file for each process.
runs_on_its_own_libraries() {
  ends_with 0 LD_DEBUG=libs LD_DEBUG_OUTPUT="$scratch/loader" \
    TEST_ONLY='^route on 3|^sets/every|^cohort-info|^NCCL|^the solver.*nccl|bench.*nccl|launch on 2|kernels$' "$kit/run" --simulate
  logs '^10 passed, 0 failed, 0 skipped$'
  logs '^Open MPI v4'
  logs '^ +nccl +2\.[0-9]+'
  grep -l 'calling init: .*lib\(open-pal\|cohort\)' loader.* | xargs sed -n 's/.*calling init: //p' | sort -u >libraries
  grep -q "^$kit/lib/libmpi" libraries
  # libtinfo is that of the shells which run before the programs, in the same processes.
  if grep -vE "^$kit/|/(ld-|lib(c|m|dl|rt|pthread|util|tinfo|nss_.*|cudart)\.so)" libraries; then false; fi
}

# Without their made-up hosts, ranks on one GPU fall back, and get right results.
goes_on_after_a_wrong_route() {
  echo 'exec "$@"' >"$kit/tests/gpu/kit/as-host.sh"
  local parts
  mapfile -t parts < <("$kit/run" --list | grep ^nccl)
  ends_with 1 TEST_ONLY='^long_calls.*nccl|^NCCL' "$kit/run" --simulate "${parts[@]}" machine
  logs 'the route is not nccl'
  logs '^1 passed, 1 failed'
}

ends_a_part_in_time() {
  ends_with 1 TEST_PART_SECONDS=0 "$kit/run" --simulate cost
  logs 'no time left'
}

skips_without_a_gpu() {
  ends_with 77 CUDA_VISIBLE_DEVICES= "$kit/run"
  logs '^SKIP: there is no GPU'
  logs '^0 passed'
}

check "the kit has under 50 MB" is_small
check "it runs on its own libraries" runs_on_its_own_libraries
check "it notices a wrong route, and goes on" goes_on_after_a_wrong_route
check "it ends a part in time" ends_a_part_in_time
check "it skips without a GPU" skips_without_a_gpu
check "it refuses an unknown part" ends_with 2 "$kit/run" nccl-99
finish
