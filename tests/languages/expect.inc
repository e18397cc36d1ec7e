! The checks of the Fortran tests.

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(4a)', "FAILED: ", what, "; last error: ", cohort_last_error()
    error stop
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call expect(status == COHORT_SUCCESS, "a call")
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    call expect(index(cohort_last_error(), words) > 0 .and. status == COHORT_ERR_ARGUMENT, words)
  end subroutine
