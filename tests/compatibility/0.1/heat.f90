! Heat spreads along a rod. A plan exchanges the halo, and the exact total is the same on any number of ranks.
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use cohort
  implicit none
  integer, parameter :: cells = 240, steps = 100
  real(real64), allocatable, asynchronous :: u(:)
  real(real64) :: total
  type(cohort_group) :: world
  type(cohort_plan) :: halo
  integer :: rank, ranks, first, n, left, right, i

  call check(cohort_init())
  world = cohort_world()
  rank = cohort_rank(world)
  ranks = cohort_size(world)
  if (ranks > cells) error stop "there are more ranks than cells"
  first = rank * cells / ranks
  n = (rank + 1) * cells / ranks - first
  left = merge(rank - 1, COHORT_NO_RANK, rank > 0)
  right = merge(rank + 1, COHORT_NO_RANK, rank < ranks - 1)
  allocate (u(0:n + 1), source=0.0_real64)
  u(1:n) = [(1.0_real64 / (first + i), i = 1, n)]

  call check(cohort_batch_begin(world))
  call check(cohort_sendrecv(u(1), left, u(n + 1), right, 0, world))
  call check(cohort_sendrecv(u(n), right, u(0), left, 1, world))
  call check(cohort_batch_end_plan(world, halo))
  do i = 1, steps
    call check(cohort_plan_start(halo))
    u(1:n) = u(1:n) + (u(0:n - 1) - 2 * u(1:n) + u(2:n + 1)) / 4
  end do
  call check(cohort_exact_sum(u(1:n), total, world))
  if (rank == 0) print '(a, es24.17)', "total heat", total

  call check(cohort_plan_destroy(halo))
  call check(cohort_finalize())
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status == COHORT_SUCCESS) return
    print '(a)', cohort_last_error()
    error stop
  end subroutine
end program
