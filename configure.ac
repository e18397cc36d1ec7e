AC_PREREQ([2.69])
AC_INIT([Cohort],
        m4_esyscmd_s([awk '/define COHORT_VERSION_(MAJOR|MINOR|PATCH)/ { printf "%s%s", dot, $3; dot = "." }' include/cohort.h]),
        [], [cohort])
AC_CONFIG_SRCDIR([include/cohort.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

# libtool's current:revision:age. A release that adds functions raises current and age, and adds a node to
# src/libcohort.map; any other raises revision.
AC_SUBST([COHORT_LIBTOOL_VERSION], [1:0:1])

AC_CANONICAL_HOST
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
AC_LANG([C++])

COHORT_CXX20
COHORT_WARNINGS
COHORT_ASSERTION_FLAGS
COHORT_MPI
COHORT_MPI_FORTRAN
AC_PROG_FC
COHORT_FORTRAN
COHORT_HWLOC
COHORT_DLOPEN
COHORT_CUDA
COHORT_NCCL
COHORT_BOOST_TEST

AS_CASE([$host_cpu],
        [x86_64], [cohort_kernels="AVX-512, AVX2 and portable, chosen at run time"],
        [cohort_kernels=portable])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_CONFIG_FILES([Makefile cohort.pc cohort-fortran.pc:packaging/cohort-fortran.pc.in])
AC_CONFIG_FILES([cohort-fortran-i8.pc:packaging/cohort-fortran-i8.pc.in])
AC_OUTPUT

cat <<SUMMARY

Cohort $PACKAGE_VERSION
  prefix       $prefix
  compiler     $CXX $CXXFLAGS
  assertions   $enable_assertions
  MPI          $cohort_mpi_name, through $cohort_mpi_wrapper
  launcher     ${MPIEXEC:-not found; set MPIEXEC for make check}
  Fortran      $cohort_fortran
  hwloc        $cohort_hwloc
  CUDA         $cohort_cuda
  NCCL         $cohort_nccl
  transports   shm, mpi$cohort_modules
  kernels      $cohort_kernels
  Boost.Test   $cohort_boost_test

SUMMARY
