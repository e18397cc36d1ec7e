! The procedures that make a pattern from arrays' own bounds. Only an allocatable dummy argument
! keeps its lower bounds, and that must have a type, so each type has a procedure around the same body.

  integer(ik) function halo_of_real32(array, width, group, pattern, periods, flags, width_after) result(status)
    real(real32), allocatable, intent(in) :: array(..)
#include "allocatable_halo.inc"
  end function

  integer(ik) function halo_of_real64(array, width, group, pattern, periods, flags, width_after) result(status)
    real(real64), allocatable, intent(in) :: array(..)
#include "allocatable_halo.inc"
  end function

  integer(ik) function halo_of_complex32(array, width, group, pattern, periods, flags, width_after) result(status)
    complex(real32), allocatable, intent(in) :: array(..)
#include "allocatable_halo.inc"
  end function

  integer(ik) function halo_of_complex64(array, width, group, pattern, periods, flags, width_after) result(status)
    complex(real64), allocatable, intent(in) :: array(..)
#include "allocatable_halo.inc"
  end function

  integer(ik) function halo_of_int32(array, width, group, pattern, periods, flags, width_after) result(status)
    integer(int32), allocatable, intent(in) :: array(..)
#include "allocatable_halo.inc"
  end function

  integer(ik) function halo_of_int64(array, width, group, pattern, periods, flags, width_after) result(status)
    integer(int64), allocatable, intent(in) :: array(..)
#include "allocatable_halo.inc"
  end function

  integer(ik) function boxes_of_real32(has, wants, group, pattern, periods, flags) result(status)
    real(real32), allocatable, intent(in) :: has(..), wants(..)
#include "allocatable_boxes.inc"
  end function

  integer(ik) function boxes_of_real64(has, wants, group, pattern, periods, flags) result(status)
    real(real64), allocatable, intent(in) :: has(..), wants(..)
#include "allocatable_boxes.inc"
  end function

  integer(ik) function boxes_of_complex32(has, wants, group, pattern, periods, flags) result(status)
    complex(real32), allocatable, intent(in) :: has(..), wants(..)
#include "allocatable_boxes.inc"
  end function

  integer(ik) function boxes_of_complex64(has, wants, group, pattern, periods, flags) result(status)
    complex(real64), allocatable, intent(in) :: has(..), wants(..)
#include "allocatable_boxes.inc"
  end function

  integer(ik) function boxes_of_int32(has, wants, group, pattern, periods, flags) result(status)
    integer(int32), allocatable, intent(in) :: has(..), wants(..)
#include "allocatable_boxes.inc"
  end function

  integer(ik) function boxes_of_int64(has, wants, group, pattern, periods, flags) result(status)
    integer(int64), allocatable, intent(in) :: has(..), wants(..)
#include "allocatable_boxes.inc"
  end function
