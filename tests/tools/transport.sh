#!/usr/bin/env bash
# An outside transport, built from the public headers alone, and the tool that checks it.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source_dir=$(dirname "$0")/../..
conform=$PWD/cohort-conform

# build DIRECTORY [SED-SCRIPT]: the example, or a changed copy of it.
build() {
  mkdir "$work/$1"
  sed "${2:-}" "$source_dir/examples/transport.c" >"$work/$1/transport.c"
  [[ -z ${2:-} ]] || ! cmp -s "$source_dir/examples/transport.c" "$work/$1/transport.c" || fail "$1 changes nothing"
  cc -std=c99 -Wall -Wextra -shared -fPIC -I"$source_dir/include" "$work/$1/transport.c" -o "$work/$1/sockets.so"
}

# with_module DIRECTORY
with_module() { COHORT_PLUGIN_PATH=$work/$1 "${@:2}"; }

# with_channels: the job must also have used one.
with_channels() { with_module channels says 0 "a channel was started" "$@"; }
with_a_channel_that_fails() { TEST_CHANNEL_FAILS=1 with_module channels says 0 "do without their channel" "$@"; }

is_refused_in_the_current_directory() {
  cd "$work/good"
  COHORT_PLUGIN_PATH=: says 2 "there is no module sockets.so" "$launcher" 2 "$conform" sockets
}

build good
build careless 's/(int)receive->lane == header->lane && //'
build old 's/\.abi = COHORT_TRANSPORT_ABI/.abi = 0/'
build partial '/\.test = test,/d'
mkdir "$work/channels"
cc -std=c99 -Wall -Wextra -shared -fPIC -I"$source_dir/include" -I"$source_dir" "$source_dir/tests/tools/channels.c" \
  -o "$work/channels/sockets.so"
export COHORT_PLUGIN_PATH=$work/good

for transport in sockets shm mpi; do
  check "$transport conforms" says 0 "ok     groups don't mix" "$launcher" 3 "$conform" "$transport"
done
run_suites outside_transport

sockets=("$launcher" 2 "$conform" sockets)
COHORT_TIMEOUT=2 check "mixed lanes are found" with_module careless says 1 "FAILED the lanes don't mix" "${sockets[@]}"
check "an old ABI is refused" with_module old says 2 "was built for ABI 0" "${sockets[@]}"
check "a missing entry is refused" with_module partial says 2 "lacks" "${sockets[@]}"
check "--version" says 0 "Cohort " "$conform" --version
check "a path is no name" says 2 "no transport" "$launcher" 2 "$conform" ../good/sockets
check "a blank is no name" says 2 "Usage: " "$launcher" 2 "$conform" " ,"
check "an empty path is not the current directory" is_refused_in_the_current_directory
finish
