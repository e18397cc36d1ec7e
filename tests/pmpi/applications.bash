# Runs real programs. For each NAME in $applications:
#   prepare_NAME                   sets $program, or else $missing to what to install
#   run_NAME RANKS [PREFIX...]     leaves its results in $results, and its own idea of its time in $seconds
# shellcheck disable=SC2034
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

applications=(hpcc lammps hypre petsc mpi4py)
results=$scratch/results
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

mpi_of() { ldd "$1" | awk '$1 ~ /^libmpi(ch)?\.so/ { print $1 }' | sort; }

# is_usable NAME: says why not.
is_usable() {
  program='' missing=''
  "prepare_$1"
  if [[ -n $missing ]]; then
    echo "SKIP: $1 is not installed (Debian: $missing)"
  elif [[ $(mpi_of "$program") != "$(mpi_of "$drop_in")" ]]; then
    echo "SKIP: $1 was built with another MPI than Cohort"
  else
    return 0
  fi
  return 1
}

prepare_hpcc() { program=$(command -v hpcc) || missing=hpcc; }

# HPL's input is one setting a line: here one matrix of 400 rows in blocks of 50, on one row of ranks.
run_hpcc() {
  printf '%s\n' '' '' HPL.out 8 1 400 1 50 0 1 1 "$1" 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 '' 0 '' 0 '' \
    >"$scratch/hpccinf.txt"
  local report=$scratch/hpccoutf.txt start=$EPOCHREALTIME
  rm -f "$report"
  run 0 "$1" env -C "$scratch" "${@:2}" "$program"
  seconds=$(awk -v start="${start/,/.}" -v end="${EPOCHREALTIME/,/.}" 'BEGIN { print end - start }')
  expect 1 "$report" '^Success=1$'
  expect 0 "$report" 'FAILED'
  expect 2 "$report" '^MPIRandomAccess_(LCG_)?Errors=0$'
  grep -E '^(HPL_(Anorm1|AnormI|Xnorm1|XnormI)|MPIFFT_maxErr|PTRANS_residual)=' "$report" | tr '=' ' ' >"$results"
  expect 6 "$results" .
}

prepare_lammps() { program=$(command -v lmp) || missing=lammps; }

run_lammps() {
  run 0 "$@" "$program" -in "$top_srcdir/tests/pmpi/melt.lammps" -var steps "${steps:-200}" -log none -nocite
  seconds=$(awk '/^Loop time/ { print $4 }' "$out")
  grep '^result' "$out" >"$results" || fail "LAMMPS printed no results"
}

prepare_hypre() {
  program=$scratch/hypre_cg
  local headers=${HYPRE_INCLUDE:-/usr/include/hypre}
  [[ -f $headers/HYPRE.h ]] || { missing=libhypre-dev && return; }
  # These hold several words.
  # shellcheck disable=SC2086
  ${CC:?} -O2 -I"$headers" "$top_srcdir/tests/pmpi/hypre_cg.c" -o "$program" -lHYPRE ${MPI_FLAGS:?} -lm || exit 1
}

# read_results NUMBER PATTERN: for a program of ours, which prints so many results, and its seconds.
read_results() {
  seconds=$(awk '$1 == "seconds" { print $2 }' "$out")
  grep -v '^seconds' "$out" >"$results"
  expect "$1" "$results" "$2"
}

run_hypre() {
  run 0 "$@" "$program" "${side:-16}" "${solves:-3}"
  read_results 2 '^(iterations|norm) [1-9]'
}

prepare_petsc() {
  program=$scratch/petsc_bratu
  local flags
  flags=$(pkg-config --cflags --libs PETSc 2>/dev/null) || { missing=libpetsc-real-dev && return; }
  # shellcheck disable=SC2086
  ${CC:?} -O2 "$top_srcdir/tests/pmpi/petsc_bratu.c" -o "$program" $flags ${MPI_FLAGS:?} -lm || exit 1
}

run_petsc() { run_hypre "$@"; }

# The program is the module that links the MPI.
prepare_mpi4py() {
  for python in python3 /usr/bin/python3; do
    program=$("$python" -c 'import importlib.util as u; print(u.find_spec("mpi4py.MPI").origin)' 2>/dev/null) && return
  done
  missing=python3-mpi4py
}

run_mpi4py() {
  run 0 "$@" "$python" "$top_srcdir/tests/pmpi/heat.py" 50 "${steps:-200}"
  read_results 4 '^(energy|spread|last|shares) [0-9]'
}

# The percentage of calls that the summary in $err says were taken.
share_taken() { sed -n 's/^cohort: the drop-in took .*(\([0-9.]*\)%).*/\1/p' "$err"; }
