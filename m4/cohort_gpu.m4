# COHORT_DLOPEN: sets DL_LIBS.
AC_DEFUN([COHORT_DLOPEN], [
  cohort_saved_LIBS=$LIBS
  LIBS=
  AC_SEARCH_LIBS([dlopen], [dl], [], [AC_MSG_ERROR([dlopen is needed.])])
  AC_SUBST([DL_LIBS], [$LIBS])
  LIBS=$cohort_saved_LIBS
])

# _COHORT_LIBRARY_FLAGS(VARIABLE, PREFIX, NAME): the flags that link libNAME.so from under PREFIX, and find it at run
# time. The compiler's own directories get none, so that they don't get ahead of others. Python's wheels have only the
# name with a version, and conda-forge has CUDA under targets/.
AC_DEFUN([_COHORT_LIBRARY_FLAGS], [
  $1="-l$3"
  for directory in "$2/lib64" "$2/lib" "$2"/targets/*/lib; do
    AS_IF([test -z "$2" || test "$2" = /usr], [break])
    AS_IF([test -f "$directory/lib$3.so"], [$1="-L$directory -Wl,-rpath,$directory -l$3"; break])
    versioned=`ls "$directory" 2>/dev/null | grep "^lib$3\.so\.[[0-9]]*\$" | sed 1q`
    AS_IF([test -n "$versioned"], [$1="-L$directory -Wl,-rpath,$directory -l:$versioned"; break])
  done
])

# COHORT_CUDA: sets NVCC, CUDA_CPPFLAGS, CUDA_LIBS, CUDA_ARCH_FLAGS and the conditional HAVE_CUDA.
AC_DEFUN([COHORT_CUDA], [
  AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
                                      [build the CUDA module, with the toolkit 12 or later in DIR (default: if found)])])
  AC_ARG_WITH([cuda-arch], [AS_HELP_STRING([--with-cuda-arch=LIST],
                                           [compile kernels for these GPUs, such as 80,90 (default: all generations)])])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [its flags, such as -ccbin g++-12])

  have_cuda=no
  cuda_has_headers=no
  cohort_cuda="left out"
  AS_IF([test "$with_cuda" != no], [
    AS_CASE([$with_cuda],
            [yes | ""], [cuda_path="${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin" cuda_root=],
            [cuda_path=$with_cuda/bin cuda_root=$with_cuda])
    AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_path])
    cohort_cuda="not found (no nvcc)"
  ])
  AS_IF([test "$with_cuda" != no && test -n "$NVCC"], [
    AS_IF([test -z "$cuda_root"], [cuda_root=`command -v "$NVCC" | sed 's,/bin/[[^/]]*$,,'`])
    # As system headers, which the warning flags leave alone.
    for directory in "$cuda_root/include" "$cuda_root"/targets/*/include; do
      AS_IF([test "$cuda_root" != /usr && test -f "$directory/cuda.h"], [CUDA_CPPFLAGS="-isystem $directory"; break])
    done
    _COHORT_LIBRARY_FLAGS([CUDA_LIBS], [$cuda_root], [cudart])

    CUDA_ARCH_FLAGS=
    AS_CASE([$with_cuda_arch],
            [yes | no | ""],
            [# A driver that is older than the toolkit can't compile its PTX. Code for the first GPU of a generation
             # runs on the others, and making all from the oldest one's PTX compiles the source only once.
             cuda_firsts=`$NVCC --list-gpu-code 2>/dev/null | sed 's/sm_//' | sort -n | awk '!seen[[int($ 1 / 10)]]++'`
             cuda_ptx=`echo "$cuda_firsts" | sed 1q`
             for cuda_first in $cuda_firsts; do
               CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$cuda_ptx,code=sm_$cuda_first"
             done
             cuda_code="code for `echo $cuda_firsts | tr ' ' ,`"],
            [for cuda_ptx in `echo "$with_cuda_arch" | tr ',;' '  '`; do
               AS_CASE([$cuda_ptx], [[[0-9][0-9] | [0-9][0-9][0-9af] | [0-9][0-9][0-9][af]]], [],
                       [AC_MSG_ERROR([--with-cuda-arch has "$cuda_ptx". Give numbers, such as 80,90.])])
               CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$cuda_ptx,code=sm_$cuda_ptx"
             done
             cuda_code="code for $with_cuda_arch"])
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$cuda_ptx,code=compute_$cuda_ptx"

    # nvcc finds its headers by itself, but most of the module is compiled without it.
    AC_MSG_CHECKING([whether $CXX finds CUDA's headers])
    cohort_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <cuda.h>
                                         #include <cuda_runtime_api.h>]])],
                      [cuda_has_headers=yes],
                      [cuda_has_headers=no cohort_cuda="not usable ($CXX can't use cuda.h under $cuda_root)"])
    CPPFLAGS=$cohort_saved_CPPFLAGS
    AC_MSG_RESULT([$cuda_has_headers])
  ])
  AS_IF([test "$cuda_has_headers" = yes], [
    AC_MSG_CHECKING([whether $NVCC compiles C++20 that links with the shared CUDA runtime])
    echo '__global__ void kernel() {} int main() { return cudaLaunchKernel((void *)kernel, 1, 1, 0, 0, 0); }' >conftest.cu
    AS_IF([$NVCC -std=c++20 $CUDA_ARCH_FLAGS $NVCCFLAGS -Xcompiler -fPIC -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1 &&
           $CXX $LDFLAGS conftest.o $CUDA_LIBS -o conftest >&AS_MESSAGE_LOG_FD 2>&1],
          [have_cuda=yes
           cohort_cuda="`$NVCC --version | sed -n 's/.*release \([[0-9.]]*\).*/\1/p'` in $cuda_root, $cuda_code"
           cohort_modules=", cuda"],
          [cohort_cuda="not usable ($NVCC fails; see config.log)"])
    rm -f conftest.cu conftest.o conftest
    AC_MSG_RESULT([$have_cuda])
  ])
  AS_IF([test "$have_cuda" = no && test "${with_cuda:-no}" != no],
        [AC_MSG_ERROR([CUDA: $cohort_cuda. Give --with-cuda=DIR with a toolkit 12 or later, or --without-cuda.])])
  AC_SUBST([CUDA_CPPFLAGS])
  AC_SUBST([CUDA_LIBS])
  AC_SUBST([CUDA_ARCH_FLAGS])
  AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
])

# COHORT_NCCL: sets NCCL_CPPFLAGS, NCCL_LIBS and the conditional HAVE_NCCL. Comes after COHORT_CUDA.
AC_DEFUN([COHORT_NCCL], [
  AC_ARG_WITH([nccl], [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@],
                                      [build the NCCL module, with NCCL 2.18 or later in DIR (default: if found)])])
  have_nccl=no
  AS_IF([test "$with_nccl" = no], [cohort_nccl="left out"],
        [test "$have_cuda" = no], [cohort_nccl="left out (it needs CUDA)"], [
    AS_CASE([$with_nccl], [yes | ""], [nccl_root=${NCCL_HOME:-${NCCL_ROOT:-$cuda_root}}], [nccl_root=$with_nccl])
    AS_IF([test "$nccl_root" != /usr], [NCCL_CPPFLAGS="-isystem $nccl_root/include"])
    _COHORT_LIBRARY_FLAGS([NCCL_LIBS], [$nccl_root], [nccl])
    cohort_saved_CPPFLAGS=$CPPFLAGS
    cohort_saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $NCCL_CPPFLAGS $CUDA_CPPFLAGS"
    LIBS="$NCCL_LIBS $LIBS"
    AC_MSG_CHECKING([for NCCL 2.18 or later])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <nccl.h>
                                      static_assert(NCCL_VERSION_CODE >= 21800);]],
                                    [[return ncclCommFinalize(nullptr);]])],
                   [have_nccl=yes cohort_nccl=found cohort_modules="$cohort_modules, nccl"],
                   [cohort_nccl="not found (2.18 or later)"])
    AC_MSG_RESULT([$have_nccl])
    CPPFLAGS=$cohort_saved_CPPFLAGS
    LIBS=$cohort_saved_LIBS
  ])
  AS_IF([test "$have_nccl" = no && test "${with_nccl:-no}" != no],
        [AC_MSG_ERROR([NCCL: $cohort_nccl. Give --with-nccl=DIR, or --without-nccl.])])
  AC_SUBST([NCCL_CPPFLAGS])
  AC_SUBST([NCCL_LIBS])
  AM_CONDITIONAL([HAVE_NCCL], [test "$have_nccl" = yes])
])
