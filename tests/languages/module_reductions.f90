! The Fortran module's operators and exact sums, on three ranks or more.
module operators
  use, intrinsic :: iso_fortran_env, only: int64
  implicit none
  ! x -> a x + b
  type :: map
    integer(int64) :: a, b
  end type
contains
  subroutine compose(first, next, count)
    integer, intent(in) :: count
    type(map), intent(in) :: first(count)
    type(map), intent(inout) :: next(count)
    next%b = next%b + next%a * first%b
    next%a = next%a * first%a
  end subroutine

  subroutine keep_largest(left, right, count)
    integer, intent(in) :: count
    integer, intent(in) :: left(count)
    integer, intent(inout) :: right(count)
    where (abs(left) > abs(right)) right = left
  end subroutine
end module

program reductions_test
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_quiet_nan, ieee_value
  use, intrinsic :: iso_fortran_env, only: int16, int32, int64, real32, real64
  use cohort
  use operators
  implicit none
  type(cohort_group) :: g
  integer :: r, n, i

  call ok(cohort_init(cohort_options(timeout_seconds=120)))
  g = cohort_world()
  r = cohort_rank(g)
  n = cohort_size(g)
  call test_locations()
  call test_own_operators()
  call test_exact_sums()
  call test_accumulators()
  call ok(cohort_finalize())
contains
  ! The first pair's least value is on rank 1. The second is a tie, whose lowest index is the last rank's.
  subroutine test_locations()
    integer :: pairs(2, 2), least(2, 2), most(2, 2), own(2)
    integer(int32) :: narrow(2, 2)
    integer(int64) :: wide(2, 2)
    real(real32) :: singles(2, 2)
    real(real64) :: doubles(2, 2), zero, pair(2)
    integer(int16) :: short(2)
    pairs = reshape([modulo(r - 1, n) - 5, r, 7, -r], [2, 2])
    least = reshape([-5, 1, 7, 1 - n], [2, 2])
    most = reshape([n - 6, 0, 7, 1 - n], [2, 2])
    do i = COHORT_MINLOC, COHORT_MAXLOC
      call ok(cohort_allreduce(int(pairs, int32), narrow, i, g))
      call ok(cohort_allreduce(int(pairs, int64), wide, i, g))
      call ok(cohort_allreduce(real(pairs, real32), singles, i, g))
      call ok(cohort_allreduce(real(pairs, real64), doubles, i, g))
      call expect(all(narrow == merge(least, most, i == COHORT_MINLOC)), "minloc and maxloc")
      call expect(all(wide == narrow .and. nint(singles) == narrow .and. nint(doubles) == narrow), "of each type")
      pair = [merge(ieee_value(zero, ieee_quiet_nan), 1.0_real64, r >= 1), real(r, real64)]
      call ok(cohort_allreduce(pair, pair, i, g))
      call expect(ieee_is_nan(pair(1)) .and. nint(pair(2)) == 1, "NaN wins")
      zero = 0
      call ok(cohort_allreduce([sign(zero, real(r, real64) - 0.5_real64), real(-r, real64)], pair, i, g))
      call expect(nint(pair(2)) == merge(0, 1 - n, i == COHORT_MINLOC), "-0 is below +0")
    end do
    call ok(cohort_reduce_scatterv([(pairs(:, 1), i = 1, n)], own, [(1, i = 1, n)], COHORT_MINLOC, g))
    call expect(all(own == [-5, 1]), "a v form counts pairs")
    call refused(cohort_allreduce(r, i, COHORT_MINLOC, g), "pairs")
    call refused(cohort_allreduce(pairs(1:1, :), least(1:1, :), COHORT_MINLOC, g), "pairs")
    call refused(cohort_allreduce([1_int16, 2_int16], short, COHORT_MAXLOC, g), "pairs")
  end subroutine

  subroutine test_own_operators()
    type(map) :: maps(3000), own(r + 1)
    integer :: op, largest(2)
    call ok(cohort_op_create(compose, .false., op))
    maps = [(map(10, r + i), i = 1, size(maps))]
    call ok(cohort_scan(maps, maps, op, g))
    call expect(maps(1)%b == sum([((i + 1) * 10**(r - i), i = 0, r)]), "an operator that doesn't commute")
    call expect(all(maps%a == 10**(r + 1)), "an operator sees whole elements")
    maps = map(2, 0)
    call ok(cohort_reduce_scatterv(maps, own, [(i, i = 1, n)], op, g))
    call expect(all(own%a == 2**n), "reduce_scatterv of a derived type")
    call ok(cohort_op_destroy(op))
    call expect(op == 0, "a destroyed operator")

    call ok(cohort_op_create(keep_largest, .true., op))
    call ok(cohort_allreduce([-r, n - r], largest, op, g))
    call expect(all(largest == [1 - n, n]), "an operator on integers")
    call ok(cohort_op_destroy(op))
    op = COHORT_SUM
    call refused(cohort_op_destroy(op), "cohort_op_destroy")
  end subroutine

  subroutine test_exact_sums()
    real(real64) :: u(0:4, 0:2), total
    u = 1e50_real64
    u(1:3, 1) = [1e100_real64, 1.0_real64, -1e100_real64]
    u(1:3, 2) = 2
    call ok(cohort_exact_sum(u(1:3, 1), total, g))
    call expect(nint(total) == n, "exact_sum")
    call ok(cohort_exact_sum(u(1:3, 1:2), total, g))
    call expect(nint(total) == 7 * n, "exact_sum of an interior")
    call ok(cohort_exact_dot(u(1:3, 1:2), [(3.0_real64, i = 1, 6)], total, g))
    call expect(nint(total) == 21 * n, "exact_dot of an interior")
  end subroutine

  subroutine test_accumulators()
    type(cohort_accumulator) :: parts(3)
    real(real64) :: x(3), sums(2), total
    real(real32) :: single
    x = [1e100_real64, -7.0_real64, 3.0_real64]
    call ok(cohort_accumulator_add(x(::2), parts(1)))
    call ok(cohort_accumulator_add(-x(1), parts(2)))
    call ok(cohort_accumulator_merge(parts(2), parts(1)))
    call ok(cohort_accumulator_round(parts(1), total))
    call ok(cohort_accumulator_round(parts(1), single))
    call expect(nint(total) == 3 .and. nint(single) == 3, "add, merge and round")
    call ok(cohort_accumulator_add_dot(x(2:3), x(3:2:-1), parts(3)))
    call ok(cohort_accumulator_allreduce(parts(::2), sums, g))
    call expect(all(nint(sums) == [3 * n, -42 * n]), "accumulator_allreduce")
    call refused(cohort_accumulator_round(parts(1), sums), "one element")
    call refused(cohort_accumulator_add_dot(x, sums, parts(1)), "differ in size")
    call refused(cohort_accumulator_allreduce(parts, sums, g), "one sum for each")
  end subroutine

  include "expect.inc"
end program
