! The Fortran module beside the MPI's, whose integers have 32 bits whatever this program's have.
program communicators_test
  use, intrinsic :: iso_fortran_env, only: int32
  use mpi_f08
  use cohort
  implicit none
  type(cohort_group) :: g, other
  type(MPI_Comm) :: comm, by_number
  integer(int32) :: relation
  integer :: handle

  call MPI_Init()
  call ok(cohort_group_from_mpi(MPI_COMM_WORLD, g, cohort_options(tag="fortran", timeout_seconds=120)))
  call ok(cohort_group_from_mpi(MPI_COMM_SELF%MPI_VAL, other))
  call expect(cohort_size(other) == 1, "an integer handle")
  call ok(cohort_group_destroy(other))
  call ok(cohort_group_to_mpi(g, handle))
  call ok(cohort_group_from_mpi(handle, other))
  call expect(cohort_size(other) == cohort_size(g), "a handle of the default kind")
  call ok(cohort_group_destroy(other))

  call ok(cohort_group_to_mpi(g, comm))
  call ok(cohort_group_to_mpi(g, by_number%MPI_VAL))
  call MPI_Comm_compare(comm, MPI_COMM_WORLD, relation)
  call expect(relation == MPI_CONGRUENT, "to_mpi")
  call MPI_Comm_compare(comm, by_number, relation)
  call expect(relation == MPI_CONGRUENT, "to_mpi with an integer handle")
  call MPI_Comm_free(comm)
  call MPI_Comm_free(by_number)
  comm = MPI_COMM_WORLD
  call expect(cohort_group_to_mpi(cohort_group(), comm) == COHORT_ERR_STATE, "to_mpi of no group")
  call expect(comm%MPI_VAL == MPI_COMM_NULL%MPI_VAL, "what a failed to_mpi leaves")
  call ok(cohort_group_destroy(g))
  call MPI_Finalize()
contains
  include "expect.inc"
end program
