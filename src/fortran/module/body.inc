! The module, for either size of integer. ENTRY names a function that calls.cpp or its like defines for that size.
!
! Arrays go straight to C, with no Fortran procedure in between that could make a temporary.
  use, intrinsic :: iso_c_binding, only: c_associated, c_char, c_double, c_f_pointer, c_funloc, c_funptr, c_int, &
      c_int64_t, c_loc, c_null_char, c_null_ptr, c_ptr, c_size_t, c_sizeof
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  implicit none
  private :: c_associated, c_char, c_double, c_f_pointer, c_funloc, c_funptr, c_int, c_int64_t, c_loc, c_null_char
  private :: c_null_ptr, c_ptr, c_size_t, c_sizeof, int32, int64, real32, real64, clamped, from_c

  ! The kinds of the program's integers and logicals.
  integer, parameter, private :: ik = INTEGER_KIND, lk = storage_size(0_ik) / 8

#include "constants.inc"
#include "types.inc"
#include "groups.inc"
#include "collectives.inc"
#include "exact_sums.inc"
#include "messages.inc"
#include "requests.inc"
#include "patterns.inc"

contains

#include "conversions.inc"
#include "group_procedures.inc"
#include "message_procedures.inc"
#include "request_procedures.inc"
#include "allocatables.inc"
