! The body of cohort_pattern_from_boxes for two allocatable arrays.
    type(cohort_group), intent(in) :: group
    type(cohort_pattern), intent(out) :: pattern
    type(*), intent(in), optional :: periods(..)
    integer(ik), intent(in), optional :: flags
    type(cohort_box) :: had, wanted
    if (allocated(has)) had = cohort_fortran_box(has, lbound(has, kind=int64))
    if (allocated(wants)) wanted = cohort_fortran_box(wants, lbound(wants, kind=int64))
    status = cohort_fortran_pattern_from_boxes(had, wanted, group, pattern, periods, flags)
