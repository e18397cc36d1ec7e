! Heat spreads over a periodic plate. A wave in the temperature must fade at the rate that theory gives, and the exact
! total is the same on any number of ranks.
!   gfortran heat.f90 $(pkg-config --cflags --libs cohort-fortran) -o heat && mpiexec -n 4 ./heat
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use cohort
  implicit none
  integer, parameter :: cells(2) = [48, 35], steps = 100
  real(real64), parameter :: rate = 0.2_real64, wave_number(2) = 2 * acos(-1.0_real64) / cells
  real(real64), parameter :: fading = 1 - 2 * rate * sum(1 - cos(wave_number))  ! in one step
  real(real64), allocatable :: u(:, :), next(:, :)
  real(real64) :: total, error
  type(cohort_group) :: world
  type(cohort_pattern) :: halo
  integer :: lo(2), hi(2), i, j, step

  call check(cohort_init())
  world = cohort_world()
  call check(cohort_decompose(cells, world, lo, hi))
  allocate (u(lo(1) - 1:hi(1) + 1, lo(2) - 1:hi(2) + 1), source=0.0_real64)
  next = u
  do j = lo(2), hi(2)
    do i = lo(1), hi(1)
      u(i, j) = temperature(i, j, 0)
    end do
  end do

  ! The array's bounds say where it lies in the plate.
  call check(cohort_pattern_from_halo(u, 1, world, halo, periods=cells, flags=COHORT_PATTERN_FACES))
  do step = 1, steps
    call check(cohort_exchange(u, u, halo))
    do j = lo(2), hi(2)
      do i = lo(1), hi(1)
        next(i, j) = u(i, j) + rate * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j))
      end do
    end do
    call swap(u, next)
  end do
  call check(cohort_pattern_destroy(halo))

  error = 0
  do j = lo(2), hi(2)
    error = error + sum([(abs(u(i, j) - temperature(i, j, steps)), i = lo(1), hi(1))])
  end do
  call check(cohort_exact_sum(u(lo(1):hi(1), lo(2):hi(2)), total, world))
  call check(cohort_allreduce(error, error, COHORT_SUM, world))
  if (cohort_rank(world) == 0) then
    print '(a, es24.17, 2a)', "total heat", total, ": ", trim(merge("correct", "WRONG  ", error < 1e-10_real64))
  end if
  call check(cohort_finalize())
  if (.not. error < 1e-10_real64) error stop
contains
  real(real64) function temperature(i, j, step)
    integer, intent(in) :: i, j, step
    temperature = 1 + fading**step * cos(wave_number(1) * i + wave_number(2) * j)
  end function

  ! A pattern holds no array, so it serves whichever is the current one.
  subroutine swap(a, b)
    real(real64), allocatable, intent(inout) :: a(:, :), b(:, :)
    real(real64), allocatable :: held(:, :)
    call move_alloc(a, held)
    call move_alloc(b, a)
    call move_alloc(held, b)
  end subroutine

  subroutine check(status)
    integer, intent(in) :: status
    if (status == COHORT_SUCCESS) return
    print '(a)', cohort_last_error()
    error stop
  end subroutine
end program
