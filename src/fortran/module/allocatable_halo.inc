! The body of cohort_pattern_from_halo for an allocatable array.
    type(*), intent(in) :: width(..)
    type(cohort_group), intent(in) :: group
    type(cohort_pattern), intent(out) :: pattern
    type(*), intent(in), optional :: periods(..), width_after(..)
    integer(ik), intent(in), optional :: flags
    type(cohort_box) :: box
    if (allocated(array)) box = cohort_fortran_box(array, lbound(array, kind=int64))
    status = cohort_fortran_pattern_from_halo(box, width, group, pattern, periods, flags, width_after)
