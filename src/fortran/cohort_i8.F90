! The module for programs whose default integers and logicals have 64 bits. Its own name keeps its symbols apart.
#define COHORT_FORTRAN_I8
#define INTEGER_KIND c_int64_t
#define ENTRY(call) bind(c, name="cohort_fortran_i8_" // call)
module cohort_i8
#include "module/body.inc"
end module
