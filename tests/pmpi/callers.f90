! The same calls through each of MPI's three Fortran bindings. Every buffer is passed as an integer, since compilers
! refuse calls to one procedure with different types where there is no interface.

subroutine require(condition, what, calls)
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  logical, intent(in) :: condition
  character(*), intent(in) :: what
  integer, intent(in) :: calls ! that should have reached Cohort
  interface
    integer(c_int) function take_witnessed_calls() bind(c)
      import :: c_int
    end function
  end interface
  integer :: seen

  seen = take_witnessed_calls()
  if (condition .and. seen == calls) return
  print *, 'failed: ', what, condition, seen
  error stop 1
end subroutine

subroutine with_header()
  implicit none
  include 'mpif.h'
  integer :: comm, child, other, side, made, members, request
  include 'calls.inc'
end subroutine

subroutine with_module()
  use mpi
  implicit none
  integer :: comm, child, other, side, made, members, request
  include 'calls.inc'
end subroutine

subroutine with_f08()
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm, child, other, side
  type(MPI_Group) :: members
  type(MPI_Request) :: request
  type(MPI_Datatype) :: made
  include 'calls.inc'

  call MPI_Barrier(comm)
  call MPI_Allreduce(MPI_IN_PLACE, rank, 1, MPI_INTEGER, MPI_MAX, comm)
  call MPI_Comm_split(comm, 0, -rank, child)
  call MPI_Barrier(child)
  call require(rank == n - 1, 'without ierror', 3)
end subroutine

subroutine start_with_header(asks_for_level)
  implicit none
  include 'mpif.h'
  logical, intent(in) :: asks_for_level
  integer :: level, e

  level = MPI_THREAD_FUNNELED
  if (asks_for_level) call MPI_Init_thread(MPI_THREAD_FUNNELED, level, e)
  if (.not. asks_for_level) call MPI_Init(e)
  call require(e == MPI_SUCCESS .and. level == MPI_THREAD_FUNNELED, 'init', 0)
end subroutine

program callers
  use mpi_f08
  implicit none
  character(20) :: start
  integer :: level

  call get_command_argument(1, start)
  if (start == 'f08') call MPI_Init()
  if (start == 'f08-thread') call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
  if (start(1:6) == 'header') call start_with_header(start == 'header-thread')
  call with_header()
  call with_module()
  call with_f08()
  call MPI_Finalize()
  print '(a)', 'all three bindings passed'
end program
