! The Fortran module, on two ranks or more.
program module_test
  use, intrinsic :: iso_fortran_env, only: int8, int64, real64
  use mpi_f08
  use cohort
  implicit none
  type :: point
    real(real64) :: x, y
  end type
  type(cohort_group) :: g, other
  type(cohort_request) :: requests(2)
  type(cohort_plan) :: plan
  type(cohort_envelope), asynchronous :: envelope
  type(cohort_accumulator) :: accumulator
  type(point) :: points(3)
  integer, asynchronous :: a(4), b(4), grid(4, 4), one, got
  integer, allocatable :: each(:), back(:), counts(:), whole(:)
  integer :: r, n, i
  real(real64) :: terms(3), total
  logical :: flags(2), flagged(2)
  logical(int8) :: small
  character(5) :: word

  call MPI_Init()
  call ok(cohort_group_from_mpi(MPI_COMM_WORLD, g, cohort_options(tag="fortran", timeout_seconds=60)))
  call ok(cohort_group_from_mpi(MPI_COMM_SELF%MPI_VAL, other))
  call expect(cohort_size(other) == 1, "an integer handle")
  call ok(cohort_group_destroy(other))
  r = cohort_rank(g)
  n = cohort_size(g)
  call ok(cohort_group_create(g, [1], other))
  call expect(cohort_is_member(other) .eqv. r == 1, "create")
  call ok(cohort_group_destroy(other))

  a = [1, 2, 3, 4]
  one = r + 1
  call ok(cohort_allreduce(a, grid(:, 2), COHORT_SUM, g))
  call expect(all(grid(:, 2) == n * a), "allreduce into a column")
  call ok(cohort_scan(one, got, COHORT_SUM, g))
  call expect(got == one * (one + 1) / 2, "scan")
  flags = [r == 0, .true.]
  call ok(cohort_allreduce(flags, flagged, COHORT_LAND, g))
  small = r == 1
  call ok(cohort_allreduce(small, small, COHORT_LOR, g))
  call expect(all(flagged .eqv. [.false., .true.]) .and. logical(small), "logicals")
  word = merge("hello", "     ", r == 1)
  call ok(cohort_broadcast(word, 1, g))
  points = point(r, 2 * r)
  call ok(cohort_broadcast(points, 1, g))
  call expect(word == "hello" .and. all(nint(points%y) == 2), "text and a derived type")

  allocate (each(n), back(n), whole(n * (n + 1) / 2))
  counts = [(i, i = 1, n)]
  call ok(cohort_allgather(one, each, g))
  call ok(cohort_alltoall(each, back, g))
  call expect(all(each == counts) .and. all(back == one), "allgather and alltoall")
  call ok(cohort_allgatherv(back(:one), whole, int(counts, int64), g))
  call expect(sum(whole) == sum(counts**2), "allgatherv")
  call ok(cohort_scatterv(whole, counts / counts, got, 0, g, offsets=counts * (counts - 1) / 2))
  call expect(got == one, "scatterv")

  call refused(cohort_allreduce(a(1:3:2), b(1:2), COHORT_SUM, g, requests(1)), "not contiguous")
  call refused(cohort_broadcast(a(4:1:-1), 0, g), "not contiguous")
  call refused(cohort_broadcast(grid(1:2, :), 0, g), "not contiguous")
  call refused(cohort_broadcast(points%x, 0, g, requests(1)), "not contiguous")
  call refused(cohort_allreduce(a, b(1:3), COHORT_SUM, g), "don't fit")
  call refused(cohort_allreduce(a(1:3), terms, COHORT_SUM, g), "differ in type")
  call refused(cohort_allreduce(flags, flagged, COHORT_SUM, g), "logicals")
  call refused(cohort_allgatherv(back(:one), whole(2:), counts, g), "outside")
  call refused(cohort_broadcast(a, n, g), "root")
  call pass_assumed_size(a)
  call ok(cohort_broadcast(a(3:2), 0, g))

  call ok(cohort_recv(b, modulo(r - 1, n), 7, g, requests(1), envelope))
  call ok(cohort_send(a(2:3), modulo(r + 1, n), 7, g, requests(2)))
  call ok(cohort_wait_all(requests))
  call expect(envelope%count == 2 .and. all(b(1:2) == [2, 3]), "messages")

  call ok(cohort_batch_begin(g))
  call ok(cohort_allreduce(a(2:3), b(3:4), COHORT_SUM, g))
  call ok(cohort_batch_end_plan(g, plan))
  do i = 1, 2
    a = i
    call ok(cohort_plan_start(plan))
    call expect(all(b(3:4) == n * i), "a plan")
  end do
  call ok(cohort_plan_destroy(plan))

  terms = [1e100_real64, 1.0_real64, -1e100_real64]
  call ok(cohort_exact_sum(terms, total, g))
  call expect(nint(total) == n, "exact_sum")
  call ok(cohort_accumulator_add(2 * terms, accumulator))
  call ok(cohort_accumulator_allreduce(accumulator, total, g))
  call expect(nint(total) == 2 * n, "an accumulator")

  ! Rank 0 alone is refused, so its next call must not pair with the others' first.
  if (r == 0) call refused(cohort_allreduce(a, b(1:3), COHORT_SUM, g), "don't fit")
  call expect(cohort_allreduce(a, b, COHORT_SUM, g) >= COHORT_ERR_MISMATCH, "a refusal counts as a call")
  call ok(cohort_group_destroy(g))
  call MPI_Finalize()
contains
  subroutine pass_assumed_size(x)
    integer, intent(inout) :: x(*)
    call refused(cohort_broadcast(x, 0, g), "assumed size")
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(4a)', "FAILED: ", what, "; last error: ", cohort_last_error()
    error stop
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call expect(status == COHORT_SUCCESS, "a call")
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    call expect(index(cohort_last_error(), words) > 0 .and. status == COHORT_ERR_ARGUMENT, words)
  end subroutine
end program
