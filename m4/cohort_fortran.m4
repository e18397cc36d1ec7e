# COHORT_MPI_FORTRAN: sets MPI_FCFLAGS and MPI_FCLIBS. Comes before AC_PROG_FC: module files suit only the compiler
# that wrote them, so the default FC is the one behind the MPI's wrapper.
AC_DEFUN([COHORT_MPI_FORTRAN], [
  AC_REQUIRE([COHORT_MPI])
  AC_ARG_VAR([MPIFC], [the MPI's Fortran wrapper (default: the mpifort beside the C wrapper)])

  cohort_fortran_wrapper=${MPIFC:-`echo "$cohort_mpi_wrapper" | sed -n 's,mpic[[cx+]]*\([[^/ ]]*\)\( .*\)*$,mpifort\1,p'`}
  cohort_fortran_line=`${cohort_fortran_wrapper:-false} -show 2>/dev/null | tr -d '"'`
  MPI_FCFLAGS=
  MPI_FCLIBS=
  previous=
  for word in $cohort_fortran_line; do
    AS_CASE([$previous:$word],
            [:*], [AS_IF([test -z "$FC" && command -v "$word" >/dev/null], [FC=$word])],
            [-Xlinker:*], [MPI_FCLIBS="$MPI_FCLIBS -Wl,$word"],
            [*:-I*], [MPI_FCFLAGS="$MPI_FCFLAGS $word"],
            [*:-L* | *:-l* | *:-Wl,* | *:-pthread], [MPI_FCLIBS="$MPI_FCLIBS $word"])
    previous=$word
  done
])

# COHORT_FORTRAN_BINDING: sets cohort_binding to the ISO_Fortran_binding.h that describes FC's arrays, or to "no". Each
# compiler lays them out in its own way, and g++ finds gfortran's header whatever FC is.
AC_DEFUN([COHORT_FORTRAN_BINDING], [
  AC_MSG_CHECKING([for the ISO_Fortran_binding.h that describes the arrays of $FC])
  cohort_fc_home=`set x $FC; command -v "$[2]"`
  cohort_fc_home=`readlink -f "$cohort_fc_home" | sed 's,/[[^/]]*/[[^/]]*$,,'`
  cat >cohort-binding.cpp <<\SOURCE
extern "C" int misreads(const CFI_cdesc_t *x) {
  return x->version != CFI_VERSION || x->rank != 2 || x->type != CFI_type_double || x->elem_len != 8 ||
         x->dim[[0]].extent != 3 || x->dim[[0]].sm != 16 || x->dim[[1]].extent != 7;
}
SOURCE
  cohort_binding=no
  cohort_saved_LIBS=$LIBS
  LIBS="cohort-binding.$OBJEXT $LIBS"
  if test -n "$FORTRAN_BINDING_H"; then
    set x "$FORTRAN_BINDING_H"
  else
    set x "`$FC -print-file-name=include/ISO_Fortran_binding.h 2>/dev/null`" \
      "$cohort_fc_home"/include/flang/ISO_Fortran_binding.h "$cohort_fc_home"/include/ISO_Fortran_binding.h \
      "$cohort_fc_home"/opt/compiler/include/ISO_Fortran_binding.h \
      `echo '#include <ISO_Fortran_binding.h>' | $CXX $CPPFLAGS -E -x c++ - 2>/dev/null |
         sed -n 's,^[[^"]]*"\(/.*/ISO_Fortran_binding\.h\)".*,\1,p' | sed 1q`
  fi
  shift
  for header; do
    test -f "$header" && $CXX $CXXFLAGS -D_Bool=bool -include "$header" -c cohort-binding.cpp >&AS_MESSAGE_LOG_FD 2>&1 ||
      continue
    AC_RUN_IFELSE([AC_LANG_PROGRAM([], [[
      use, intrinsic :: iso_c_binding
      interface
        integer(c_int) function misreads(x) bind(c)
          import
          type(*), intent(in) :: x(..)
        end function
      end interface
      real(c_double) :: x(5, 7) = 0
      if (misreads(x(::2, :)) /= 0) error stop]])],
                  [cohort_binding=$header], [], [AC_LINK_IFELSE([], [cohort_binding=$header])])
    test "$cohort_binding" = no || break
  done
  LIBS=$cohort_saved_LIBS
  rm -f cohort-binding.*
  AC_MSG_RESULT([$cohort_binding])
])

# COHORT_MPI_MODULES: sets cohort_have_mpi_modules. The MPI's Fortran flags are dropped if they are another compiler's.
AC_DEFUN([COHORT_MPI_MODULES], [
  cohort_saved_FCFLAGS=$FCFLAGS
  cohort_saved_LIBS=$LIBS
  FCFLAGS="$FCFLAGS $MPI_FCFLAGS"
  LIBS="$MPI_FCLIBS $LIBS"
  AC_MSG_CHECKING([whether a Fortran program that uses mpi_f08 links])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[
      use mpi_f08
      call MPI_Barrier(MPI_COMM_WORLD)]])],
                 [cohort_have_mpi_modules=yes cohort_fortran=$FC],
                 [cohort_fortran="$FC, which can't use this MPI's modules" MPI_FCFLAGS= MPI_FCLIBS=])
  AC_MSG_RESULT([$cohort_have_mpi_modules])
  FCFLAGS=$cohort_saved_FCFLAGS
  LIBS=$cohort_saved_LIBS
])

# COHORT_FORTRAN: sets the conditional HAVE_FORTRAN. Fortran is optional, unless --enable-fortran asks for it.
# HAVE_MPI_MODULES says that FC can also use the MPI's modules, which only some tests need.
# The conditional FINT_IS_INT says that the MPI's Fortran INTEGER is a C int.
AC_DEFUN([COHORT_FORTRAN], [
  AC_ARG_ENABLE([fortran], [AS_HELP_STRING([--disable-fortran], [build nothing that needs a Fortran compiler])])
  AC_ARG_VAR([FORTRAN_BINDING_H], [the full path of FC's ISO_Fortran_binding.h (default: search beside FC)])

  cohort_have_fortran=no
  cohort_have_mpi_modules=no
  AS_IF([test "$enable_fortran" = no], [cohort_fortran="off"],
        [test -z "$FC"], [cohort_fortran="no compiler (Debian: gfortran)"],
        [AC_LANG_PUSH([Fortran])
         AC_FC_SRCEXT([f90], [], [:])
         COHORT_FORTRAN_BINDING
         AS_IF([test "$cohort_binding" = no],
               [cohort_fortran="no ISO_Fortran_binding.h describes the arrays of $FC; set FC or FORTRAN_BINDING_H"],
               [cohort_have_fortran=yes
                AC_FC_LIBRARY_LDFLAGS
                COHORT_MPI_MODULES])
         AC_LANG_POP([Fortran])])

  # The header gets a folder of its own, since gfortran's lies among GCC's others, which Clang can't read.
  AS_IF([test "$cohort_have_fortran" = yes],
        [AC_CONFIG_LINKS([src/fortran/binding/ISO_Fortran_binding.h:$cohort_binding], [],
                         [cohort_binding='$cohort_binding'])])
  AS_IF([test "$enable_fortran:$cohort_have_fortran" = yes:no], [AC_MSG_ERROR([no Fortran: $cohort_fortran.])])
  AC_SUBST([MPI_FCFLAGS])
  AC_SUBST([MPI_FCLIBS])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$cohort_have_fortran" = yes])
  AM_CONDITIONAL([HAVE_MPI_MODULES], [test "$cohort_have_mpi_modules" = yes])

  cohort_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[int *same = static_cast<MPI_Fint *>(nullptr); return *same;]])],
                    [cohort_fint_is_int=yes], [cohort_fint_is_int=no])
  CPPFLAGS=$cohort_saved_CPPFLAGS
  AM_CONDITIONAL([FINT_IS_INT], [test "$cohort_fint_is_int" = yes])
])
