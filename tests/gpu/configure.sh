#!/usr/bin/env bash
# configure's search for CUDA and NCCL, in the layouts of conda-forge and of Python's wheels. Those are made of links
# to this build's toolkit, and searched by a configure script that does nothing else.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"
needs_build_with NCCL
command -v autoconf >/dev/null || skip "there is no autoconf"

configured() { sed -n "s/^$1 = //p" "${2:-Makefile}"; }
# folder_of HEADER
folder_of() {
  # shellcheck disable=SC2046
  dirname "$($cxx $(configured NCCL_CPPFLAGS) $(configured CUDA_CPPFLAGS) -M -xc++ - <<<"#include <$1>" | grep -om1 "[^ ]*/$1")"
}
# library NAME
library() { ldd .libs/cohort/{cuda,nccl}.so | awk -v name="lib$1.so" 'index($1, name) == 1 && !seen++ { print $3 }'; }

cxx=$(configured CXX)
conda=$scratch/conda
target=$conda/targets/$(uname -m)-linux
wheel=$scratch/wheel
mkdir -p "$conda/bin" "$target/lib" "$wheel"/{include,lib}
printf '#!/bin/sh\nexec %s "$@"\n' "$(configured NVCC) $(configured NVCCFLAGS)" >"$conda/bin/nvcc"
chmod +x "$conda/bin/nvcc"
ln -s "$(folder_of cuda.h)" "$target/include"
ln -s "$(library cudart)" "$target/lib/libcudart.so"
ln -s "$(folder_of nccl.h)/nccl.h" "$wheel/include"
ln -s "$(library nccl)" "$wheel/lib/libnccl.so.2"

cd "$scratch"
cat >configure.ac <<END
AC_INIT([search], [1])
m4_define([AM_CONDITIONAL])
m4_include([$top_srcdir/m4/cohort_gpu.m4])
AC_PROG_CXX
AC_LANG([C++])
COHORT_CUDA
COHORT_NCCL
AC_CONFIG_FILES([found])
AC_OUTPUT
END
printf '%s\n' "CUDA = @CUDA_CPPFLAGS@ @CUDA_LIBS@" "NCCL = @NCCL_LIBS@" "ARCH = @CUDA_ARCH_FLAGS@" >found.in
autoconf
search() { ./configure CXX="$cxx" --with-cuda="$conda" --with-cuda-arch=80 --with-nccl="$wheel" "$@" >"$out" 2>"$err"; }

finds_both() {
  search || fail "configure failed"
  expect 1 found "^CUDA = -isystem $target/include -L$target/lib "
  expect 1 found "^NCCL = -L$wheel/lib .* -l:libnccl.so.2$"
}

# A driver that is older than the toolkit can't compile its PTX. A GPU runs code for an earlier one of its generation.
covers_each_gpu() {
  search --with-cuda-arch=yes || fail "configure failed"
  local gpu code gpus covered
  gpus=$("$conda/bin/nvcc" --list-gpu-code | tr -dc '0-9\n')
  [[ $gpus ]] || fail "nvcc lists no GPU"
  for gpu in $gpus; do
    covered=
    for ((code = gpu / 10 * 10; code <= gpu; ++code)); do
      if grep -q "code=sm_$code " found; then covered=yes; fi
    done
    [[ $covered ]] || fail "there is no machine code for sm_$gpu: $(grep ^ARCH found)"
  done
  expect 1 found "code=compute_[0-9]*$"
}

# nvcc has its own way to the headers, and so proves nothing. A broken one hides any in the compiler's own folders.
misses_the_headers() {
  rm "$target/include"
  mkdir "$target/include"
  echo "#error" >"$target/include/cuda.h"
  if search; then fail "configure succeeded"; fi
  expect 1 "$err" "can't use cuda.h"
}

check "conda-forge's toolkit and a wheel's NCCL are found" finds_both
check "by default each GPU that the toolkit knows gets machine code" covers_each_gpu
check "a toolkit without usable headers is refused" misses_the_headers
finish
