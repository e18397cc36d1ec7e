# Shared by the drop-in's tests, which run in the build directory.
# shellcheck disable=SC2034
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

unset "${!COHORT_@}"
# A machine with a GPU might keep all calls with its MPI. Any other runs with the default.
export COHORT_PMPI_MEMORY=
if [[ -e /dev/nvidiactl || -e /dev/dxg || -e /dev/kfd ]]; then COHORT_PMPI_MEMORY=host; fi
drop_in=$PWD/.libs/libcohort-pmpi.so
# A sanitizer's run-time library must come first.
runtime=$(ldd tests/pmpi/plain | awk '/lib(clang_rt\.)?[at]san/ { printf "%s ", $3 }')
if [[ -n $runtime ]]; then
  # UCX's hooks on the allocator clash with the sanitizer's. Jobs that end in an error leak, and so does env.
  export UCX_MEM_EVENTS=no UCX_HANDLE_ERRORS=none ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=4
fi
# A broken group leaves messages behind, of which UCX would warn.
export UCX_LOG_LEVEL=error
# Goes in front of a program, so that the launcher stays as it is.
preloaded=(env "LD_PRELOAD=$runtime$drop_in")
plain=("${preloaded[@]}" tests/pmpi/plain)
# Followed by a rank, NAME=VALUE and a program: sets the variable on that rank alone.
# shellcheck disable=SC2016
on_rank=(bash -c '((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} != $0)) || export "$1"; exec "${@:2}"')

# refused PATTERN RANKS PROGRAM...: the job fails, not by a timeout and not by a wrong result, and says that.
refused() {
  local status=0
  echo "${*:3} (ranks: $2)"
  "${launcher[@]}" "${@:2}" >"$out" 2>"$err" || status=$?
  ((status != 0 && status != 124)) || fail "the status is $status"
  grep -qE -- "$1" "$err" || fail "no line matches '$1'"
  expect 0 "$err" '\.c:[0-9]+: failed'
}

# passes RANKS PROGRAM...
passes() {
  echo "${*:2} (ranks: $1)"
  "${launcher[@]}" "$@" >"$out" 2>"$err" || fail "the status is $?"
  cat "$out"
}
launcher=("$top_srcdir/tests/launch")
