! The Fortran module's collectives, batches and plans, on three ranks or more.
program collectives_test
  use, intrinsic :: iso_fortran_env, only: int8, int64, real64
  use cohort
  implicit none
  type :: point
    real(real64) :: x, y
    integer :: home
  end type
  type(cohort_group) :: g
  integer, allocatable :: counts(:), offsets(:), homes(:)
  integer :: r, n, i, j

  call ok(cohort_init(cohort_options(timeout_seconds=120)))
  call ok(cohort_group_split(cohort_world(), 0, 0, g))
  r = cohort_rank(g)
  n = cohort_size(g)
  counts = [(i, i = 1, n)]
  offsets = counts * (counts - 1) / 2
  homes = [((i, j = 0, i), i = 0, n - 1)]
  call test_reductions([1, 2, 3, 4])
  call test_moves()
  call test_v_forms()
  call test_assumed_size_lists(counts, size(homes) - offsets - counts)
  call test_derived_types()
  call test_batches()
  call test_refusals()
  call ok(cohort_group_destroy(g))
  call ok(cohort_finalize())
contains
  subroutine test_reductions(a)
    integer, intent(in) :: a(:)
    integer :: grid(4, 4), got
    logical :: flags(2)
    logical(int8) :: small
    call ok(cohort_allreduce(a, grid(:, 2), COHORT_SUM, g))
    call expect(all(grid(:, 2) == n * a), "allreduce of an intent(in) array")
    call ok(cohort_allreduce((a([4, 1])), grid(1:2, 1), COHORT_MAX, g))
    call expect(all(grid(1:2, 1) == [4, 1]), "a vector subscript")
    if (r == 1) call ok(cohort_reduce(a * r, grid(:, 3), COHORT_MAX, 1, g))
    if (r /= 1) call ok(cohort_reduce(a * r, op=COHORT_MAX, root=1, group=g))
    if (r == 1) call expect(all(grid(:, 3) == a * (n - 1)), "reduce of an expression")
    call ok(cohort_scan(r + 1, got, COHORT_SUM, g))
    call expect(got == (r + 1) * (r + 2) / 2, "scan")
    call ok(cohort_exscan(2, got, COHORT_SUM, g))
    call expect(r == 0 .or. got == 2 * r, "exscan of a constant")
    call ok(cohort_reduce_scatter(counts, got, COHORT_SUM, g))
    call expect(got == n * (r + 1), "reduce_scatter")
    call ok(cohort_allreduce([r == 0, .true.], flags, COHORT_LAND, g))
    small = r == 1
    call ok(cohort_allreduce(small, small, COHORT_LOR, g))
    call expect(all(flags .eqv. [.false., .true.]) .and. logical(small), "logicals")
  end subroutine

  subroutine test_moves()
    type(cohort_request) :: request
    integer :: each(n), back(n), got
    character(5) :: word
    call ok(cohort_barrier(g, request))
    call ok(cohort_wait(request))
    word = merge("hello", "     ", r == 1)
    call ok(cohort_broadcast(word, 1, g))
    call expect(word == "hello", "broadcast")
    call ok(cohort_gather(10 * r, each, 2, g))
    if (r == 2) call expect(all(each == 10 * (counts - 1)), "gather")
    if (r == 2) call ok(cohort_scatter(each + 1, got, 2, g))
    if (r /= 2) call ok(cohort_scatter(recv=got, root=2, group=g))
    call expect(got == 10 * r + 1, "scatter")
    call ok(cohort_allgather(r + 1, each, g))
    call ok(cohort_alltoall(each, back, g))
    call expect(all(each == counts) .and. all(back == r + 1), "allgather and alltoall")
  end subroutine

  subroutine test_v_forms()
    integer :: own(r + 1), whole(size(homes)), from_each((r + 1) * n), got
    own = r
    call ok(cohort_gatherv(own, whole, counts, 1, g))
    if (r == 1) call expect(all(whole == homes), "gatherv")
    call ok(cohort_allgatherv(-own, whole, int(counts, int64), g))
    call expect(all(whole == -homes), "allgatherv")
    call ok(cohort_scatterv(homes, counts / counts, got, 0, g, offsets=offsets))
    call expect(got == r, "scatterv")
    call ok(cohort_alltoallv(homes + 10 * r, counts, from_each, [(r + 1, i = 1, n)], g, send_offsets=offsets))
    call expect(all(from_each == [((r + 10 * i, j = 0, r), i = 0, n - 1)]), "alltoallv")
    call ok(cohort_reduce_scatterv(homes, own, counts, COHORT_SUM, g))
    call expect(all(own == n * r), "reduce_scatterv")
    own = r
    call ok(cohort_gatherv(own, whole, merge(counts, -1, r == 0), 0, g, offsets=merge(offsets, -1, r == 0)))
    own = -1
    call ok(cohort_scatterv(whole, merge(counts, -1, r == 0), own, 0, g, offsets=merge(offsets, -1, r == 0)))
    call expect(all(own == r), "only the root's counts and offsets are read")
  end subroutine

  subroutine test_assumed_size_lists(sizes, places)
    integer, intent(in) :: sizes(*), places(*)
    integer :: whole(size(homes))
    call ok(cohort_allgatherv(spread(r, 1, r + 1), whole, counts, g, offsets=places))
    call expect(all(whole == homes(size(homes):1:-1)), "offsets of assumed size")
    call ok(cohort_allgatherv(spread(r, 1, r + 1), whole, sizes, g))
    call expect(all(whole == homes), "counts of assumed size")
  end subroutine

  subroutine test_derived_types()
    type(point) :: own(r + 1), whole(size(homes)), from_each((r + 1) * n)
    character(3) :: names(size(homes))
    own = point(r, 2 * r, r)
    call ok(cohort_broadcast(own(1), 1, g))
    call expect(nint(own(1)%y) == 2, "broadcast of a derived type")
    own = point(r, 2 * r, r)
    call ok(cohort_gatherv(own, whole, counts, 0, g, offsets=size(whole) - offsets - counts))
    if (r == 0) call expect(all(whole%home == homes(size(homes):1:-1)), "gatherv of a derived type")
    call ok(cohort_allgatherv(own, whole, counts, g))
    call expect(all(whole%home == homes .and. nint(whole%y) == 2 * homes), "allgatherv of a derived type")
    whole%x = r
    call ok(cohort_scatterv(whole, counts, own, 2, g))
    call expect(all(own%home == r .and. nint(own%x) == 2), "scatterv of a derived type")
    call ok(cohort_alltoallv(whole, counts, from_each, [(r + 1, i = 1, n)], g))
    call expect(all(from_each%home == r) .and. nint(from_each(size(from_each))%x) == n - 1, "alltoallv of one")
    call ok(cohort_allgatherv([("r" // achar(48 + r) // "!", i = 0, r)], names, counts, g))
    call expect(all(names(1:3) == ["r0!", "r1!", "r1!"]), "allgatherv of strings")
    call refused(cohort_allgatherv(own, whole(2:), counts, g), "outside")
    call refused(cohort_allgatherv(own, whole, counts, g, offsets=offsets + 2_int64**61), "outside")
  end subroutine

  ! The arrays are local, so an optimiser may drop a store that it thinks no call reads.
  subroutine test_batches()
    type(cohort_plan) :: plan
    type(cohort_request) :: request
    integer, asynchronous :: a(2), b(2), most
    a = r
    call ok(cohort_batch_begin(g))
    call ok(cohort_allreduce(a(1), most, COHORT_MAX, g))
    call ok(cohort_batch_end(g, request))
    call ok(cohort_wait(request))
    call expect(most == n - 1, "a batch")
    call ok(cohort_batch_begin(g))
    call ok(cohort_allreduce(a, b, COHORT_SUM, g))
    call ok(cohort_batch_end_plan(g, plan))
    do i = 1, 2
      a = i
      b = 0
      call ok(cohort_plan_start(plan))
      call expect(all(b == n * i), "a plan")
    end do
    call ok(cohort_plan_destroy(plan))
  end subroutine

  subroutine test_refusals()
    integer :: a(4), b(4)
    real(real64) :: terms(3)
    logical :: flags(2)
    a = 0
    call refused(cohort_allreduce(a, b(1:3), COHORT_SUM, g), "don't fit")
    call refused(cohort_allreduce(a(1:3), terms, COHORT_SUM, g), "differ in type")
    call refused(cohort_allreduce([.true., .true.], flags, COHORT_SUM, g), "logicals")
    call refused(cohort_allgatherv(a(1), b, -counts, g), "negative")
    call refused(cohort_broadcast(a, n, g), "root")
    ! Rank 0 alone is refused, so its next call must not pair with the others' first.
    if (r == 0) call refused(cohort_allreduce(a, b(1:3), COHORT_SUM, g), "don't fit")
    call expect(cohort_allreduce(a, b, COHORT_SUM, g) >= COHORT_ERR_MISMATCH, "a refusal counts as a call")
  end subroutine

  include "expect.inc"
end program
