! The declarations for patterns. Lists of integers are of assumed type, so that they may have 32 or 64 bits.

  private :: halo_of_real32, halo_of_real64, halo_of_complex32, halo_of_complex64, halo_of_int32, halo_of_int64
  private :: boxes_of_real32, boxes_of_real64, boxes_of_complex32, boxes_of_complex64, boxes_of_int32, boxes_of_int64

  ! These two are Pattern in pattern_call.hpp and Box in boxes.hpp.
  type, bind(c) :: cohort_pattern
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t), private :: shapes(47) = 0
  end type
  type, bind(c) :: cohort_box
    integer(c_int64_t), private :: place(64) = 0
  end type

  ! The names cohort_fortran_* are not for programs. gfortran warns of a private procedure that is bound to C.
  interface cohort_box
    type(cohort_box) function cohort_fortran_box(array, lower, within, order) bind(c)
      import
      type(*), intent(in) :: array(..), lower(..)
      type(*), intent(in), optional :: within(..), order(..)
    end function
  end interface

  interface cohort_pattern_from_halo
    integer(ik) function cohort_fortran_pattern_from_halo(array, width, group, pattern, periods, flags, &
        width_after) ENTRY("pattern_from_halo")
      import
      type(cohort_box), intent(in) :: array
      type(*), intent(in) :: width(..)
      type(cohort_group), value :: group
      type(cohort_pattern), intent(out) :: pattern
      type(*), intent(in), optional :: periods(..), width_after(..)
      integer(ik), intent(in), optional :: flags
    end function
    module procedure halo_of_real32, halo_of_real64, halo_of_complex32, halo_of_complex64, halo_of_int32, halo_of_int64
  end interface

  interface cohort_pattern_from_boxes
    integer(ik) function cohort_fortran_pattern_from_boxes(has, wants, group, pattern, periods, flags) &
        ENTRY("pattern_from_boxes")
      import
      type(cohort_box), intent(in) :: has(..), wants(..)
      type(cohort_group), value :: group
      type(cohort_pattern), intent(out) :: pattern
      type(*), intent(in), optional :: periods(..)
      integer(ik), intent(in), optional :: flags
    end function
    module procedure boxes_of_real32, boxes_of_real64, boxes_of_complex32, boxes_of_complex64
    module procedure boxes_of_int32, boxes_of_int64
  end interface

  interface
    integer(ik) function cohort_decompose(shape, group, lower, upper, parts, rank) &
        ENTRY("decompose")
      import
      type(*), intent(in) :: shape(..)
      type(cohort_group), value :: group
      type(*), intent(inout) :: lower(..), upper(..)
      type(*), intent(inout), optional :: parts(..)
      integer(ik), intent(in), optional :: rank
    end function
    integer(ik) function cohort_pattern_from_ids(has, wants, group, pattern, flags) &
        ENTRY("pattern_from_ids")
      import
      type(*), intent(in) :: has(..), wants(..)
      type(cohort_group), value :: group
      type(cohort_pattern), intent(out) :: pattern
      integer(ik), intent(in), optional :: flags
    end function
    integer(ik) function cohort_pattern_from_ranks(to, group, arriving, pattern, lengths) &
        ENTRY("pattern_from_ranks")
      import
      type(*), intent(in) :: to(..)
      type(cohort_group), value :: group
      type(*), intent(inout) :: arriving(..)
      type(cohort_pattern), intent(out) :: pattern
      type(*), intent(in), optional :: lengths(..)
    end function
    integer(ik) function cohort_pattern_destroy(pattern) ENTRY("pattern_destroy")
      import
      type(cohort_pattern), intent(inout) :: pattern
    end function
    integer(ik) function cohort_exchange(has, wants, pattern, request) ENTRY("exchange")
      import
      type(*), intent(in), asynchronous :: has(..)
      type(*), intent(inout), asynchronous :: wants(..)
      type(cohort_pattern), intent(in) :: pattern
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_exchange_back(wants, has, op, pattern, request) &
        ENTRY("exchange_back")
      import
      type(*), intent(in), asynchronous :: wants(..)
      type(*), intent(inout), asynchronous :: has(..)
      integer(ik), value :: op
      type(cohort_pattern), intent(in) :: pattern
      type(cohort_request), intent(out), optional :: request
    end function
  end interface
