#!/usr/bin/env bash
# A program's own messages move under the drop-in as they do without it.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

check "a late rank moves its messages" passes 2 "${plain[@]}" late-rank barrier-then-probe
check "also where a probe drives no progress" passes 2 "${plain[@]}" idle-probe
finish
