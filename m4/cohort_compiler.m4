# COHORT_CXX20: adds the flag for C++20 to CXX, unless the compiler needs none.
AC_DEFUN([COHORT_CXX20], [
  AC_MSG_CHECKING([for the flag that turns on C++20])
  cohort_plain_cxx=$CXX
  cohort_cxx20=no
  for flag in "" -std=c++20; do
    CXX="$cohort_plain_cxx${flag:+ $flag}"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <bit>
                                         #include <span>]],
                                       [[return std::bit_cast<int>(0.0F) + int(std::span<int>().size());]])],
                      [cohort_cxx20=${flag:-none needed}; break])
  done
  AC_MSG_RESULT([$cohort_cxx20])
  AS_IF([test "$cohort_cxx20" = no],
        [AC_MSG_ERROR([$cohort_plain_cxx lacks C++20. Set CXX to GCC 11, Clang 14 or something later.])])
])

# COHORT_WARNINGS: sets WARNING_FLAGS.
AC_DEFUN([COHORT_WARNINGS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
  WARNING_FLAGS="-Wall -Wextra"
  AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
  AC_SUBST([WARNING_FLAGS])
])

# COHORT_ASSERTION_FLAGS: sets ASSERTION_CPPFLAGS.
AC_DEFUN([COHORT_ASSERTION_FLAGS], [
  AC_ARG_ENABLE([assertions],
                [AS_HELP_STRING([--enable-assertions], [check the library's invariants at run time, which slows it])],
                [], [enable_assertions=no])
  AS_CASE([$enable_assertions],
          [yes], [ASSERTION_CPPFLAGS=-DCOHORT_ASSERTIONS],
          [no], [ASSERTION_CPPFLAGS=],
          [AC_MSG_ERROR([--enable-assertions takes yes or no])])
  AC_SUBST([ASSERTION_CPPFLAGS])
])
