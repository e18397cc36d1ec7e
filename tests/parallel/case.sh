#!/usr/bin/env bash
# case.sh CASE RANKS TRANSPORTS: `make check-case`. Like a row of tests/suites.txt, but with the caller's settings.
# shellcheck source=tests/suites.bash
source "$(dirname "$0")/../suites.bash"

if [[ -z ${1:-} ]]; then
  echo "Usage: make check-case CASE=SUITE[/CASE] [RANKS=2] [TRANSPORTS=shm,mpi]" >&2
  exit 2
fi
run_row tests/parallel/suites "$1" "${2:-2}" "${3:--}"
finish
