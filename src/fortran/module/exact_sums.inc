! The interfaces for exact sums and accumulators.

  interface
    integer(ik) function cohort_exact_sum(values, sum, group, request) ENTRY("exact_sum")
      import
      type(*), intent(in), asynchronous :: values(..)
      type(*), intent(inout), asynchronous :: sum(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_exact_dot(x, y, dot, group, request) ENTRY("exact_dot")
      import
      type(*), intent(in), asynchronous :: x(..), y(..)
      type(*), intent(inout), asynchronous :: dot(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_accumulator_add(values, accumulator) ENTRY("accumulator_add")
      import
      type(*), intent(in) :: values(..)
      type(cohort_accumulator), intent(inout) :: accumulator
    end function
    integer(ik) function cohort_accumulator_add_dot(x, y, accumulator) &
        ENTRY("accumulator_add_dot")
      import
      type(*), intent(in) :: x(..), y(..)
      type(cohort_accumulator), intent(inout) :: accumulator
    end function
    integer(ik) function cohort_accumulator_allreduce(accumulators, sums, group, request) &
        ENTRY("accumulator_allreduce")
      import
      type(cohort_accumulator), intent(in), asynchronous :: accumulators(..)
      type(*), intent(inout), asynchronous :: sums(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_accumulator_merge(from, into) ENTRY("accumulator_merge")
      import
      type(cohort_accumulator), intent(in) :: from
      type(cohort_accumulator), intent(inout) :: into
    end function
    integer(ik) function cohort_accumulator_round(accumulator, sum) ENTRY("accumulator_round")
      import
      type(cohort_accumulator), intent(in) :: accumulator
      type(*), intent(inout) :: sum(..)
    end function
  end interface
