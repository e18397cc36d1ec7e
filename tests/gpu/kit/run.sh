#!/usr/bin/env bash
# Tests Cohort on this machine's GPUs. It needs only NVIDIA's driver, the CUDA runtime and NCCL.
#
#   ./run [--simulate] [--log FILE] [PART...]   all parts, or the named ones; each ends within 8 minutes
#   ./run --list                                the names of the parts
#
# LD_LIBRARY_PATH may say where CUDA and NCCL are. The log is cohort-gpu-kit.log in the current directory, and each run
# adds to it. --simulate uses Cohort's simulator of one GPU. The status is 0 if all went well, 77 if nothing could be
# tested, 2 for bad usage and 1 otherwise.
set -euo pipefail

kit=$(dirname "$(realpath "$0")")
log=cohort-gpu-kit.log
export TEST_GPUS=real
while [[ ${1:-} == -* && $1 != --list ]]; do
  case $1:${2:+given} in
    --simulate:*) unset TEST_GPUS ;;
    --log:given) log=$2 && shift ;;
    *) sed -n '2,/^set/s/^# \?//p' "$0" && exit "$([[ $1 == --help ]] && echo 0 || echo 2)" ;;
  esac
  shift
done
log=$(realpath "$log")
cd "$kit"
if [[ $kit == *[\ :]* ]]; then echo "The loader can't use a path with a space or a colon: $kit" && exit 2; fi

# Nothing of the machine's own MPI or scheduler may reach the kit's.
unset "${!OMPI_@}" "${!OPAL_@}" "${!ORTE_@}" "${!PMI@}" "${!SLURM_@}" "${!PBS_@}" "${!HWLOC_@}"
export PATH=$kit/bin:$PATH MPIEXEC=$kit/bin/mpiexec MPI_FAMILY=openmpi BUILT_WITH="CUDA NCCL"
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${CUDA_HOME:+:$CUDA_HOME/lib64}
export OPAL_PREFIX=$kit OPAL_BINDIR=$kit/bin OPAL_LIBDIR=$kit/lib OPAL_PKGLIBDIR=$kit/lib/openmpi
export OPAL_SYSCONFDIR=$kit/etc OPAL_PKGDATADIR=$kit/share/openmpi
export OMPI_MCA_mca_base_component_path=$kit/lib/openmpi OMPI_MCA_plm=isolated
# An Open MPI with a PMIx of its own sets these itself, and refuses to be told.
if compgen -G "lib/libpmix.so*" >/dev/null; then
  export PMIX_INSTALL_PREFIX=$kit PMIX_PREFIX=$kit PMIX_LIBDIR=$kit/lib PMIX_PKGLIBDIR=$kit/lib/pmix
fi
export PMIX_MCA_mca_base_component_path=$kit/lib/pmix HWLOC_PLUGINS_PATH=$kit/lib/hwloc

versions() {
  echo "==== $(date -u '+%F %T UTC'), on $(uname -snrm)${TEST_GPUS:+, }${TEST_GPUS-, SIMULATED} GPUs"
  cat about
  getconf GNU_LIBC_VERSION
  nvidia-smi --query-gpu=index,name,compute_cap,driver_version,memory.total --format=csv 2>/dev/null ||
    echo "nvidia-smi gives no answer"
  ldd lib/cohort/*.so | awk '$1 ~ /^lib(cudart|nccl)/ && !seen[$1]++ { sub(/ \(0x.*/, ""); $1 = $1; print }'
  env | grep -E '^(CUDA|NCCL|TEST)_' | sort || true
}

run_parts() {
  versions
  if ldd tests/gpu/cases 2>&1 | grep 'not found'; then
    echo "FAIL: the programs can't start; set LD_LIBRARY_PATH to CUDA's libraries, or use a newer C library"
    return 1
  fi
  bash tests/gpu/kit/parts.sh "$@"
}

# Repeats the failures at the end.
summarize() {
  local line failures=() passed=0 skipped=0
  while IFS= read -r line; do
    echo "$line"
    case $line in
      PASS:*) passed=$((passed + 1)) ;;
      SKIP:*) skipped=$((skipped + 1)) ;;
      FAIL:*) failures+=("  ${line#FAIL: }") ;;
      FAILED:*) failures+=("  the first job, which looks at the machine") ;;
    esac
  done
  ((${#failures[@]} == 0)) || printf '%s\n' Failed: "${failures[@]}"
  echo "$passed passed, ${#failures[@]} failed, $skipped skipped"
  ((${#failures[@]} == 0)) || return 1
  ((passed > 0)) || return 77
}

if [[ ${1:-} == --list ]]; then exec bash tests/gpu/kit/parts.sh --list; fi
set +e
run_parts "$@" 2>&1 | summarize | tee -a "$log"
statuses=("${PIPESTATUS[@]}")
for status in "${statuses[@]}"; do ((status == 0)) || exit "$status"; done
