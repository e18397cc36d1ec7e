#!/usr/bin/env bash
# The shared-memory protocols under ThreadSanitizer, which can't start where addresses are randomised too widely.
set -euo pipefail
fixed=()
if setarch -R true 2>/dev/null; then fixed=(setarch -R); fi
TSAN_OPTIONS=halt_on_error=1 "${fixed[@]}" tests/threads/shm
