! Cohort for Fortran. See cohort-fortran(7).
#define INTEGER_KIND c_int
#define ENTRY(call) bind(c, name="cohort_fortran_i4_" // call)
module cohort
#include "module/body.inc"
end module
