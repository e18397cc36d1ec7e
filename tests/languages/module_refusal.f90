! Makes one call that the module refuses, and checks no result.
program refusal_test
  use cohort
  implicit none
  integer :: status, three(3)
  status = cohort_init()
  status = cohort_allreduce([1, 2], three, COHORT_SUM, cohort_world())
  print '(a)', "went on"
  status = cohort_finalize()
end program
