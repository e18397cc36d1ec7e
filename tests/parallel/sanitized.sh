#!/usr/bin/env bash
# The suites for a build with AddressSanitizer and UBSan.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/common.bash"

# UCX's hooks on the allocator clash with the sanitizer's, and hwloc's plugins leak after they are unloaded.
# A broken group leaves messages behind, of which UCX would warn.
export UCX_LOG_LEVEL=error UCX_MEM_EVENTS=no UCX_HANDLE_ERRORS=none HWLOC_PLUGINS_PATH=/nonexistent
export ASAN_OPTIONS=detect_leaks=1
export UBSAN_OPTIONS=print_stacktrace=1 LSAN_OPTIONS=suppressions=$PWD/leaks.supp:print_suppressions=0
printf 'leak:%s\n' libmpich libucp libucs libuct >leaks.supp

run_suites sanitized
finish
