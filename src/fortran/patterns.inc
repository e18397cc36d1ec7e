! The declarations of the module cohort for patterns. Integers are of assumed type, so that they may have 32 or 64 bits.

  private :: halo_of_real32, halo_of_real64, halo_of_complex32, halo_of_complex64, halo_of_int32, halo_of_int64
  private :: boxes_of_real32, boxes_of_real64, boxes_of_complex32, boxes_of_complex64, boxes_of_int32, boxes_of_int64

  integer, parameter :: COHORT_PATTERN_GAPS = 1
  integer, parameter :: COHORT_PATTERN_SHARED = 2
  integer, parameter :: COHORT_PATTERN_FACES = 4
  integer, parameter :: COHORT_BOX_AXES = 8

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
    integer(c_int) function cohort_fortran_pattern_from_halo(array, width, group, pattern, periods, flags, &
        width_after) bind(c)
      import
      type(cohort_box), intent(in) :: array
      type(*), intent(in) :: width(..)
      type(cohort_group), value :: group
      type(cohort_pattern), intent(out) :: pattern
      type(*), intent(in), optional :: periods(..), width_after(..)
      integer(c_int), intent(in), optional :: flags
    end function
    module procedure halo_of_real32, halo_of_real64, halo_of_complex32, halo_of_complex64, halo_of_int32, halo_of_int64
  end interface

  interface cohort_pattern_from_boxes
    integer(c_int) function cohort_fortran_pattern_from_boxes(has, wants, group, pattern, periods, flags) bind(c)
      import
      type(cohort_box), intent(in) :: has(..), wants(..)
      type(cohort_group), value :: group
      type(cohort_pattern), intent(out) :: pattern
      type(*), intent(in), optional :: periods(..)
      integer(c_int), intent(in), optional :: flags
    end function
    module procedure boxes_of_real32, boxes_of_real64, boxes_of_complex32, boxes_of_complex64
    module procedure boxes_of_int32, boxes_of_int64
  end interface

  interface
    integer(c_int) function cohort_decompose(shape, group, lower, upper, parts, rank) &
        bind(c, name="cohort_fortran_decompose")
      import
      type(*), intent(in) :: shape(..)
      type(cohort_group), value :: group
      type(*), intent(inout) :: lower(..), upper(..)
      type(*), intent(inout), optional :: parts(..)
      integer(c_int), intent(in), optional :: rank
    end function
    integer(c_int) function cohort_pattern_from_ids(has, wants, group, pattern, flags) &
        bind(c, name="cohort_fortran_pattern_from_ids")
      import
      type(*), intent(in) :: has(..), wants(..)
      type(cohort_group), value :: group
      type(cohort_pattern), intent(out) :: pattern
      integer(c_int), intent(in), optional :: flags
    end function
    integer(c_int) function cohort_pattern_from_ranks(to, group, arriving, pattern, lengths) &
        bind(c, name="cohort_fortran_pattern_from_ranks")
      import
      type(*), intent(in) :: to(..)
      type(cohort_group), value :: group
      type(*), intent(inout) :: arriving(..)
      type(cohort_pattern), intent(out) :: pattern
      type(*), intent(in), optional :: lengths(..)
    end function
    integer(c_int) function cohort_pattern_destroy(pattern) bind(c)
      import
      type(cohort_pattern), intent(inout) :: pattern
    end function
    integer(c_int) function cohort_exchange(has, wants, pattern, request) bind(c, name="cohort_fortran_exchange")
      import
      type(*), intent(inout), asynchronous :: has(..), wants(..)
      type(cohort_pattern), intent(in) :: pattern
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_exchange_back(wants, has, op, pattern, request) &
        bind(c, name="cohort_fortran_exchange_back")
      import
      type(*), intent(inout), asynchronous :: wants(..), has(..)
      integer(c_int), value :: op
      type(cohort_pattern), intent(in) :: pattern
      type(cohort_request), intent(out), optional :: request
    end function
  end interface
