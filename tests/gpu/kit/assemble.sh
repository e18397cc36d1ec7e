#!/usr/bin/env bash
# assemble.sh FOLDER: makes the kit, from the build directory. Scripts lie in it as in the source tree and programs as
# in the build tree, so that parts.sh runs in both.
set -euo pipefail

kit=$1
mpi_bin=$(dirname "$(command -v "${MPIEXEC:?}")")
refuse() { echo "make gpu-kit: $*" >&2 && exit 77; }
[[ " $BUILT_WITH " == *" NCCL "* ]] || refuse "Cohort was configured without NCCL"
[[ $MPI_FAMILY == openmpi && $("$mpi_bin/ompi_info" --version 2>&1) == *" v4."* ]] ||
  refuse "only Open MPI 4 can be bundled; with another MPI, run make check-gpu on the machine"

mpi_path() { "$mpi_bin/ompi_info" --parsable --path "$1" | cut -d: -f3-; }
# libraries_of FILE...: a name and a path on each line.
libraries_of() { ldd "$@" | awk '$3 ~ /^\// && !seen[$1]++ { print $1, $3 }'; }
# Where libtool has made a wrapper script, the program is in .libs.
add_program() {
  local hidden
  hidden=$(dirname "$1")/.libs/$(basename "$1")
  install -D "$([[ -f $hidden ]] && echo "$hidden" || echo "$1")" "$kit/$1"
}

rm -rf "$kit"
mkdir -p "$kit"/{bin,etc,share,lib/{cohort,hwloc,openmpi,pmix}}
kit=$(realpath "$kit")

# ---- Cohort ----
for program in cohort-info cohort-bench examples/poisson_cuda tests/{gpu,values}/cases \
  tests/gpu/kit/{launch-cost,kernel-speed} tests/tools/simulated-poisson; do
  add_program "$program"
done
cp -L .libs/libcohort.so.0 "$kit/lib"
cp -L .libs/cohort/{cuda,nccl}.so "$kit/lib/cohort"
cp -L --parents tests/gpu/kit/.libs/host_name.so tests/sim/{.libs/{libcuda.so.1,aware_mpi.so},module/.libs/cuda.so} \
  tests/sim/nccl/.libs/libnccl.so.2 "$kit"
(cd "${top_srcdir:?}" && cp --parents tests/{launch,results.bash,suites.bash,suites.txt,parallel/common.bash} \
  tests/gpu/{common.bash,kit/{as-host,parts}.sh} tests/sim/simulate.sh "$kit")
install "$top_srcdir/tests/gpu/kit/run.sh" "$kit/run"

# ---- Open MPI, without what needs a fabric's libraries ----
cp -L "$MPIEXEC" "$kit/bin/mpiexec"
cp -L "$mpi_bin"/{ompi_info,orted} "$kit/bin"
find -L "$(mpi_path pkglibdir)" -name 'mca_*.so' -regextype posix-extended \
  ! -regex '.*_(ucx|uct|ofi|psm2?|openib|usnic|hcoll|ucc|slurm|tm|lsf|flux|netlink)\.so' \
  ! -regex '.*/mca_(atomic|memheap|scoll|spml|sshmem|io|fs|fbtl|fcoll|sharedfp)_[^/]*' -exec cp -Lt "$kit/lib/openmpi" {} +
cp -rL "$(mpi_path pkgdatadir)" "$kit/share/openmpi"
# PMIx is a library of its own, or a part of Open MPI. Either way, its components lie beside that library.
pmix=$(libraries_of "$(mpi_path pkglibdir)"/mca_pmix_*.so | awk '$1 ~ /^libpmix/ { print $2 }')
for components in "$(mpi_path libdir)/pmix" ${pmix:+"$(dirname "$(realpath "$pmix")")/pmix"}; do
  if [[ -d $components ]]; then cp -L "$components"/*.so "$kit/lib/pmix"; fi
done

# ---- All libraries that those need, except the C library's and NVIDIA's ----
mapfile -t binaries < <(LC_ALL=C grep -rlaPm1 '\A\x7fELF' "$kit")
LD_LIBRARY_PATH=$kit/lib:$(mpi_path libdir)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} libraries_of "${binaries[@]}" |
  awk '$1 !~ /^lib(c|m|dl|rt|pthread|util|resolv|cuda|cudart|nccl)\.so/' | while read -r name path; do
  [[ -e $kit/lib/$name ]] || cp -L "$path" "$kit/lib/$name"
done
chmod -R u+w "$kit"
strip --strip-unneeded "${binaries[@]}" "$kit"/lib/*.so*

{
  ./cohort-info --version
  git -C "$top_srcdir" describe --always --dirty 2>/dev/null | sed 's/^/revision /' || true
  "$mpi_bin/ompi_info" --version | head -n 1
  echo "built with $(getconf GNU_LIBC_VERSION) on $(uname -m)"
} >"$kit/about"
echo "Copy $kit ($(du -sm "$kit" | cut -f1) MiB) to a machine with a GPU, and start its script \"run\"."
