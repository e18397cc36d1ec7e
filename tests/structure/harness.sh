#!/usr/bin/env bash
# The harness itself reports what happened. This script does without it, so that a fault there can't hide here.
set -euo pipefail
tests=$(realpath "$(dirname "$0")/..")
unset TEST_ONLY TEST_LIST TEST_ROUNDS
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# gives RESULTS SCRIPT
gives() {
  bash "$tests/driver.sh" --test-name x --log-file log --trs-file trs -- bash -c "source '$tests/suites.bash'; $2" >/dev/null
  local found
  found=$(sed -n 's/^:test-result: //p' trs | xargs)
  [[ $found == "$1" ]] && return
  echo "\"$2\" gives \"$found\", not \"$1\""
  sed 's/^/  /' log
  exit 1
}

gives PASS true
gives FAIL false
gives SKIP 'skip why'
gives SKIP 'echo "SKIP: why"'
gives SKIP 'BUILT_WITH=Fortran needs_build_with CUDA'
gives 'PASS FAIL' 'check a true; exit 3'
gives 'FAIL PASS SKIP' 'check a false; check b true; check c skip why; finish'
gives FAIL 'midway() { false; true; }; check a midway; finish'
gives FAIL 'both() { echo "SKIP: why"; false; }; check a both; finish'
gives FAIL 'check a exit 77; finish'
TEST_ONLY=b gives SKIP 'check a true; finish'

# Stand-ins for the launcher and for a Boost.Test program.
cat >launcher <<'SCRIPT'
#!/usr/bin/env bash
exec "${@:2}"
SCRIPT
cat >program <<'SCRIPT'
#!/usr/bin/env bash
echo "${1#--run_test=} ${TEST_RANKS:-} ${COHORT_TRANSPORTS:-} ${TEST_ROUNDS:-}" >>jobs
case $1 in
  *=bad) exit 1 ;;
  *=unmet) echo 'x.cpp(1): Test case "unmet" is skipped because precondition failed' ;;
esac
SCRIPT
chmod +x launcher program
printf '%s\n' '[some ./program TEST_ROUNDS=7]' 'bad 2 mpi' 'good 1,3 shm,mpi TEST_ROUNDS=8' 'unmet 2 mpi' 'typo 2 smh' >table
export TEST_TABLE=table TEST_LAUNCHER=./launcher
gives 'FAIL PASS PASS PASS PASS SKIP FAIL' 'run_suites some; finish'
TEST_ONLY='3 ranks over mpi' TEST_ROUNDS=9 gives PASS 'run_suites some; finish'
gives FAIL 'run_suites others; finish'
diff - jobs <<'TEXT'
bad 2 mpi 7
good 1 shm,mpi 8
good 1 mpi 8
good 3 shm,mpi 8
good 3 mpi 8
unmet 2 mpi 7
good 3 mpi 9
TEXT
