! The procedures of the module cohort that finish requests and ask about messages, whose results C can't store as they
! are.

  integer function cohort_wait_all(requests) result(status)
    interface
      integer(c_int) function c_wait_all(requests, count) &
          bind(c, name="cohort_wait_all")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    status = c_wait_all(requests, size(requests, kind=c_size_t))
  end function

  integer function cohort_test(request, done) result(status)
    interface
      integer(c_int) function c_test(request, done) &
          bind(c, name="cohort_test")
        import
        type(cohort_request), intent(inout) :: request
        integer(c_int), intent(inout) :: done
      end function
    end interface
    type(cohort_request), intent(inout) :: request
    logical, intent(out) :: done
    integer(c_int) :: flag
    flag = 0
    status = c_test(request, flag)
    done = flag /= 0
  end function

  ! Fortran counts from 1.
  integer function position(c_index)
    integer(c_size_t), intent(in) :: c_index
    position = merge(COHORT_NO_INDEX, int(c_index) + 1, c_index == COHORT_NO_INDEX)
  end function

  integer function cohort_wait_any(requests, index) result(status)
    interface
      integer(c_int) function c_wait_any(requests, count, index) &
          bind(c, name="cohort_wait_any")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
        integer(c_size_t), intent(inout) :: index
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    integer, intent(out) :: index
    integer(c_size_t) :: c_index
    c_index = COHORT_NO_INDEX
    status = c_wait_any(requests, size(requests, kind=c_size_t), c_index)
    index = position(c_index)
  end function

  integer function cohort_test_any(requests, index, done) result(status)
    interface
      integer(c_int) function c_test_any(requests, count, index, done) &
          bind(c, name="cohort_test_any")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
        integer(c_size_t), intent(inout) :: index
        integer(c_int), intent(inout) :: done
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    integer, intent(out) :: index
    logical, intent(out) :: done
    integer(c_size_t) :: c_index
    integer(c_int) :: flag
    c_index = COHORT_NO_INDEX
    flag = 0
    status = c_test_any(requests, size(requests, kind=c_size_t), c_index, flag)
    index = position(c_index)
    done = flag /= 0
  end function

  integer function cohort_iprobe(mold, from, tag, found, group, envelope) result(status)
    interface
      integer(c_int) function c_iprobe(mold, from, tag, found, group, envelope) &
          bind(c, name="cohort_fortran_iprobe")
        import
        type(*), intent(in) :: mold(..)
        integer(c_int), value :: from, tag
        integer(c_int), intent(inout) :: found
        type(cohort_group), value :: group
        type(cohort_envelope), intent(inout), optional :: envelope
      end function
    end interface
    type(*), intent(in) :: mold(..)
    integer, intent(in) :: from, tag
    logical, intent(out) :: found
    type(cohort_group), intent(in) :: group
    type(cohort_envelope), intent(inout), optional :: envelope
    integer(c_int) :: flag
    flag = 0
    status = c_iprobe(mold, from, tag, flag, group, envelope)
    found = flag /= 0
  end function

  integer function cohort_query_message_route(buffer, to, group, route, memory) result(status)
    interface
      integer(c_int) function c_query(buffer, to, memory, group, route) &
          bind(c, name="cohort_fortran_query_message_route")
        import
        type(*), intent(in) :: buffer(..)
        integer(c_int), value :: to, memory
        type(cohort_group), value :: group
        type(c_route), intent(inout) :: route
      end function
    end interface
    type(*), intent(in) :: buffer(..)
    integer, intent(in) :: to
    type(cohort_group), intent(in) :: group
    type(cohort_route), intent(out) :: route
    integer, intent(in), optional :: memory
    type(c_route) :: answer
    integer :: place
    place = COHORT_MEMORY_HOST
    if (present(memory)) place = memory
    answer%struct_size = c_sizeof(answer)
    status = c_query(buffer, to, place, group, answer)
    if (status /= COHORT_SUCCESS) return
    route%transport = from_c(answer%transport)
    route%algorithm = from_c(answer%algorithm)
    route%reason = from_c(answer%reason)
  end function
