#!/usr/bin/env bash
# mutants.sh COMPILER [FLAG...]: shows that the simulator bites. Each mutant is the library without one of its waits or
# copies, and must fail a job that the library itself passes. The source tree is only read.
# shellcheck source=tests/gpu/common.bash
source "$(dirname "$0")/common.bash"
look_at_the_machine

compiler=("$@" -O0 -g0 -w -fPIC)
read -ra libraries <<<"$LIBS"
scratch=$(mktemp -d "$PWD/mutant.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
export TEST_SEED=1 TEST_ROUNDS=40 GPUSIM_DELAY_MS=1000 COHORT_PLUGIN_PATH=$PWD/.libs/cohort
passed_jobs=

# mutant FILE STATEMENT ROUTE MEMORY FILTER [RANKS]: in place of the statement it has $instead, or nothing.
mutant() {
  local file=$1 statement=$2 job=("$3" "$4" "${6:-2}" "$5") text output
  [[ $3 != nccl ]] || ((has_nccl)) || return 0
  if [[ $passed_jobs != *"<${job[*]}>"* ]]; then
    output=$(on_route "${job[@]}" 2>&1) || fail "the library itself fails: $output"
    passed_jobs+="<${job[*]}>"
  fi

  [[ $(grep -cF -- "$statement" "${top_srcdir:?}/$file") == 1 ]] || fail "$file must hold this once: $statement"
  text=$(<"$top_srcdir/$file")
  echo "${text/"$statement"/"${instead:-;}"}" >"$scratch/mutant.cpp"
  # The first definition of a symbol is the one that counts.
  "${compiler[@]}" -shared -o "$scratch/mutant.so" -Wl,-soname,libcohort.so.0,--allow-multiple-definition \
    "$scratch/mutant.cpp" -Wl,--whole-archive .libs/libinternal.a -Wl,--no-whole-archive "${libraries[@]}"

  local simulator=(env "LD_PRELOAD=$scratch/mutant.so" "${simulator[@]}")
  if output=$(on_route "${job[@]}" 2>&1); then fail "no test misses this in $file: $statement"; fi
  echo "without $statement"
  grep -m1 -oE '(is wrong from byte [0-9]+|bytes beside a buffer|GPU simulator: .*)' <<<"$output" | sed 's/^/  /' ||
    fail "the mutant failed for another reason: $output"
}

calls=collectives/random_calls
mutant src/collectives/gpu/route.cpp 'dependencies_.hold(*stream_);' nccl stream $calls
mutant src/collectives/gpu/route.cpp 'binding_.stream.hold_until(end);' nccl stream $calls
mutant src/collectives/gpu/route.cpp 'if (is_chained) arbiter_->follow_nccl(*stream_);' nccl device own_gpus
mutant src/collectives/gpu/workspace.cpp 'if (std::exchange(has_new_work_, false)) caught_up_.record(stream_);' mpi device $calls
mutant src/collectives/gpu/staging.cpp 'co_await progress::until([&] { return dependencies_.is_open(); });' staging device $calls
mutant src/collectives/gpu/staging.cpp 'piece(index).fetch_input(stream);' staging device $calls
mutant src/gpu/staging_buffer.cpp 'if (busy_stream_.device != none && !copied_.is_done()) return false;' staging device $calls
GPUSIM_PATIENCE_MS=3000 mutant src/collectives/executor.cpp '    connect_new_peers(call);' nccl device \
  on_nccl/ranks_that_launch_in_different_steps_still_connect 3
instead='std::erase_if(open, [](progress::Link *link) { return link->finish(); });' \
  mutant src/device_sets/by_nccl.cpp 'while (!open.empty() && open.back()->finish()) open.pop_back();' nccl device \
  a_device_set_ends_its_communicators_one_at_a_time 1
