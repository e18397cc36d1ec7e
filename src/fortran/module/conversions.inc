! What passes between Fortran and C in another form: texts, wide integers and procedures.

  ! So that a value that is too large stays a bad one.
  elemental integer(c_int) function clamped(number)
    integer(ik), intent(in) :: number
    integer(ik), parameter :: most = huge(0_c_int)
    clamped = int(max(-most, min(number, most)), c_int)
  end function

  function from_c(address) result(text)
    interface
      integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
        import
        type(c_ptr), value :: text
      end function
    end interface
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    do i = 1, size(letters)
      text(i:i) = letters(i)
    end do
  end function

  function cohort_last_error() result(message)
    interface
      type(c_ptr) function c_last_error() bind(c, name="cohort_fortran_last_error")
        import
      end function
    end interface
    character(:), allocatable :: message
    message = from_c(c_last_error())
  end function

  ! combine has no interface, since its arrays are of the program's own type.
  integer(ik) function cohort_op_create(combine, commutes, op) result(status)
    interface
      integer(ik) function c_op_create(combine, commutes, op) ENTRY("op_create")
        import
        type(c_funptr), value :: combine
        integer(c_int), value :: commutes
        integer(ik), intent(out) :: op
      end function
    end interface
    procedure() :: combine
    logical(lk), intent(in) :: commutes
    integer(ik), intent(out) :: op
    status = c_op_create(c_funloc(combine), merge(1_c_int, 0_c_int, commutes), op)
  end function
