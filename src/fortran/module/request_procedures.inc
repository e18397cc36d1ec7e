! The procedures that finish requests, whose arguments C can't take as they are.

  integer(ik) function cohort_wait_all(requests) result(status)
    interface
      integer(ik) function c_wait_all(requests, count) ENTRY("wait_all")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    status = c_wait_all(requests, size(requests, kind=c_size_t))
  end function

  integer(ik) function cohort_test(request, done) result(status)
    interface
      integer(ik) function c_test(request, done) ENTRY("test")
        import
        type(cohort_request), intent(inout) :: request
        integer(c_int), intent(inout) :: done
      end function
    end interface
    type(cohort_request), intent(inout) :: request
    logical(lk), intent(out) :: done
    integer(c_int) :: flag
    flag = 0
    status = c_test(request, flag)
    done = flag /= 0
  end function

  ! Fortran counts from 1.
  integer(ik) function position(c_index)
    integer(c_size_t), intent(in) :: c_index
    position = merge(COHORT_NO_INDEX, int(c_index, ik) + 1, c_index == COHORT_NO_INDEX)
  end function

  integer(ik) function cohort_wait_any(requests, index) result(status)
    interface
      integer(ik) function c_wait_any(requests, count, index) ENTRY("wait_any")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
        integer(c_size_t), intent(inout) :: index
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    integer(ik), intent(out) :: index
    integer(c_size_t) :: c_index
    c_index = COHORT_NO_INDEX
    status = c_wait_any(requests, size(requests, kind=c_size_t), c_index)
    index = position(c_index)
  end function

  integer(ik) function cohort_test_any(requests, index, done) result(status)
    interface
      integer(ik) function c_test_any(requests, count, index, done) ENTRY("test_any")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
        integer(c_size_t), intent(inout) :: index
        integer(c_int), intent(inout) :: done
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    integer(ik), intent(out) :: index
    logical(lk), intent(out) :: done
    integer(c_size_t) :: c_index
    integer(c_int) :: flag
    c_index = COHORT_NO_INDEX
    flag = 0
    status = c_test_any(requests, size(requests, kind=c_size_t), c_index, flag)
    index = position(c_index)
    done = flag /= 0
  end function
