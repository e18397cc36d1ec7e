# Reads tests/suites.txt and runs its jobs. The scripts that use this run in the build directory.
# shellcheck shell=bash
tests=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck source=tests/results.bash
source "$tests/results.bash"

table=${TEST_TABLE:-$tests/suites.txt}
# Another launcher takes the same arguments: RANKS PROGRAM [ARGUMENT...].
launcher=${TEST_LAUNCHER:-$tests/launch}
# What each rank runs in front of the program.
rank_prefix=()
# The same, for a rank on a made-up node. A launcher with hosts of its own needs none.
node_prefix=(bash "$tests/cluster/as-node.sh")
# The value of SECONDS by which all jobs must have ended, if there is one.
deadline=
# What goes in front of the name of each job of the table.
name_prefix=

# launch RANKS PROGRAM [ARGUMENT...]: one job. RANKS is as in the table: 3, aab or -.
launch() {
  if [[ -n $deadline ]]; then
    local left=$((deadline - SECONDS))
    ((left > 0)) || { echo "there is no time left; run this job alone, with TEST_ONLY" && return 1; }
    local -x LAUNCH_SECONDS=$((left < ${LAUNCH_SECONDS:-left} ? left : ${LAUNCH_SECONDS:-left}))
  fi
  case $1 in
    -)
      OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self OMPI_MCA_osc=^ucx UCX_TLS=self \
        OMPI_MCA_oob_tcp_if_include=lo timeout --kill-after=10 "${LAUNCH_SECONDS:-1200}" "${rank_prefix[@]}" "${@:2}"
      ;;
    [0-9]*) TEST_RANKS=$1 "$launcher" "$1" "${rank_prefix[@]}" "${@:2}" ;;
    *)
      unshare --uts true || skip "made-up nodes need a namespace for host names"
      TEST_NODES=$1 TEST_RANKS=${#1} "$launcher" "${#1}" "${node_prefix[@]}" "${rank_prefix[@]}" "${@:2}"
      ;;
  esac
}

# The job that $program, $suite and $ranks describe. Only at this log level does Boost.Test say that it skipped a case.
launch_suite() {
  launch "$ranks" "$program" --run_test="$suite" --log_level=test_suite --report_level=no --color_output=no |
    sed -E -e '/(Entering|Leaving) test |skipped because disabled|did not check any assertions|^Running [0-9]+ test|^$/d' \
      -e 's/.*Test (case|suite) (".*" is skipped because (precondition|dependency).*)/SKIP: \2/'
}

# over_transport COMMAND...: with the settings that $transport stands for. The GPU scripts have their own.
over_transport() {
  case $transport in
    -) "$@" ;;
    shm) COHORT_TRANSPORTS=shm,mpi TEST_TRANSPORT=shm "$@" ;;
    mpi) COHORT_TRANSPORTS=mpi TEST_TRANSPORT=mpi "$@" ;;
    *) echo "there is no transport \"$transport\"; choose from: shm mpi -" && return 1 ;;
  esac
}

# run_job [VARIABLE=VALUE...] [WRAPPER...]: runs in a subshell.
run_job() {
  local callers=" ${TEST_SEED+TEST_SEED} ${TEST_ROUNDS+TEST_ROUNDS} ${TEST_CALLS+TEST_CALLS} ${LAUNCH_SECONDS+LAUNCH_SECONDS} "
  while [[ ${1:-} == *=* ]]; do
    [[ $callers == *" ${1%%=*} "* ]] || export "${1?}"
    shift
  done
  over_transport "$@" launch_suite
}

# cases_of PROGRAM: a line for each case: its path, and "enabled" or "disabled" for its outermost suite.
cases_of() {
  "$1" --list_content 2>&1 | awk '
    { match($0, /^ */); depth = RLENGTH / 4; name = $1; is_enabled = sub(/\*:?$/, "", name); sub(/:$/, "", name) }
    NR > 1 && depth <= last_depth { print path[last_depth], state }
    depth == 0 { state = is_enabled ? "enabled" : "disabled" }
    { path[depth] = (depth > 0 ? path[depth - 1] "/" : "") name; last_depth = depth }
    END { if (NR > 0) print path[last_depth], state }'
}

# expand PROGRAM SUITE: the filters of Boost.Test that a row's first column stands for, one for each job.
expand() {
  case $2 in
    '*') cases_of "$1" | awk -F'[/ ]' '$NF == "enabled" && !seen[$1]++ { print $1 }' ;;
    */'*') cases_of "$1" | awk -v suite="${2%\*}" 'index($1, suite) == 1 { print $1 }' ;;
    *) echo "$2" ;;
  esac
}

# rows: the table, with each row as SET PROGRAM SUITE RANKS TRANSPORTS SETTINGS-OF-THE-SET|THE-REST.
rows() {
  awk '/^ *(#|$)/ { next }
       /^\[/ { gsub(/^\[|\]$/, ""); set = $1 " " $2; $1 = $2 = ""; settings = $0; next }
       NF < 3 || set == "" { print FILENAME ":" NR ": a row needs a set, a suite, ranks and transports" >"/dev/stderr"; exit 1 }
       { head = $1 " " $2 " " $3; $1 = $2 = $3 = ""; sub(/^ +/, ""); print set, head, settings "|" $0 }' "$table"
}

# run_row PROGRAM SUITE RANKS TRANSPORTS [SETTINGS-OF-THE-SET|THE-REST]
run_row() {
  local program=$1 rest=${5:-|} suite ranks transport name words suites
  # xargs knows quotes.
  mapfile -t words < <(xargs -r printf '%s\n' <<<"${rest/|/ }")
  rest=${rest#*|}
  mapfile -t suites < <(expand "$1" "$2")
  ((${#suites[@]} > 0)) || check "$2 of $1" false
  for suite in "${suites[@]}"; do
    for ranks in ${3//,/ }; do
      for transport in ${4//,/ }; do
        case $ranks in
          -) name=$suite ;;
          1) name="$suite on 1 rank" ;;
          [0-9]*) name="$suite on $ranks ranks" ;;
          *) name="$suite on nodes $ranks" ;;
        esac
        [[ $transport == - ]] || name+=" over $transport"
        check "$name_prefix$name${rest:+, $rest}" run_job "${words[@]}"
      done
    done
  done
}

# run_suites SET: all jobs of the set, whether or not earlier ones fail.
run_suites() {
  local all lines line fields
  all=$(rows)
  mapfile -t lines < <(grep "^$1 " <<<"$all")
  ((${#lines[@]} > 0)) || check "$table has the set $1" false
  for line in "${lines[@]}"; do
    read -ra fields <<<"$line"
    run_row "${fields[@]:1:4}" "${fields[*]:5}"
  done
}
