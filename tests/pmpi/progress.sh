#!/usr/bin/env bash
# A program's own messages move under the drop-in as they do without it.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

moves_messages() {
  run 0 2 "${preloaded[@]}" tests/pmpi/plain late-rank barrier-then-probe
  expect 2 "$out" ': done in '
}

check "a late rank moves its messages" moves_messages
finish
