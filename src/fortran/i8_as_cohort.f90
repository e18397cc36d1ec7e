! Lets a program say "use cohort" with either size of integer. It has no code, and its module file a folder of its own.
module cohort
  use cohort_i8
end module
