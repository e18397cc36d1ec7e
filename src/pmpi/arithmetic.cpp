#include "pmpi/arithmetic.hpp"

#include <algorithm>

namespace cohort::pmpi {

void learn_operators() {
  constexpr unsigned integer = c_integer | other_integer;
  arithmetic::operators = std::to_array<arithmetic::Operator>({
      {MPI_SUM, integer | real | complex, COHORT_SUM},
      {MPI_MAX, integer | real, COHORT_MAX},
      {MPI_MIN, integer | real, COHORT_MIN},
      {MPI_PROD, integer | real | complex, COHORT_PROD},
      {MPI_LAND, c_integer | boolean, COHORT_LAND},
      {MPI_LOR, c_integer | boolean, COHORT_LOR},
      {MPI_LXOR, c_integer | boolean, COHORT_LXOR},
      {MPI_BAND, integer | byte, COHORT_BAND},
      {MPI_BOR, integer | byte, COHORT_BOR},
      {MPI_BXOR, integer | byte, COHORT_BXOR},
      {MPI_MAXLOC, pair, COHORT_MAXLOC},
      {MPI_MINLOC, pair, COHORT_MINLOC},
      // Compilers differ on the bits of .true., and bitwise operators keep whichever they are.
      {MPI_LAND, fortran_logical, COHORT_BAND},
      {MPI_LOR, fortran_logical, COHORT_BOR},
      {MPI_LXOR, fortran_logical, COHORT_BXOR},
  });
}

bool is_predefined_operator(MPI_Op handle) {
  return std::ranges::find(arithmetic::operators, handle, &arithmetic::Operator::handle) != arithmetic::operators.end();
}

}  // namespace cohort::pmpi
