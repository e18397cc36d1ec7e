! A program for release 0.1 that offers sections with strides, and takes copies where they are refused. It must get the
! right results with either module.
program sections
  use cohort
  implicit none
  type(cohort_group) :: g
  type(cohort_request) :: request, requests(2)
  integer, asynchronous :: own(2), grid(2, 2), copy(2)
  integer :: r, n, refusals = 0

  call ok(cohort_init(cohort_options(timeout_seconds=60)))
  g = cohort_world()
  r = cohort_rank(g)
  n = cohort_size(g)
  own = [1, 2]

  grid = 0
  if (is_taken(cohort_allreduce(own, grid(1, :), COHORT_SUM, g, request))) then
    call ok(cohort_wait(request))
  else
    call sum_into_a_copy()
  end if
  call expect(n * own, "a request")

  if (is_taken(cohort_recv(grid(1, :), modulo(r - 1, n), 0, g, requests(1)))) then
    call ok(cohort_send(own, modulo(r + 1, n), 0, g, requests(2)))
    call ok(cohort_wait(requests(1)))
    call ok(cohort_wait(requests(2)))
  else
    call ok(cohort_sendrecv(own, modulo(r + 1, n), copy, modulo(r - 1, n), 0, g))
    grid(1, :) = copy
  end if
  call expect(own, "a message")

  call ok(cohort_batch_begin(g))
  if (is_taken(cohort_allreduce(own, grid(1, :), COHORT_SUM, g))) then
    call ok(cohort_batch_end(g))
  else
    if (cohort_batch_end(g) == COHORT_SUCCESS) error stop "a refusal must spoil its batch"
    call sum_into_a_copy()
  end if
  call expect(n * own, "a batch")

  if (.not. is_taken(cohort_allreduce(own, grid(1, :), COHORT_SUM, g))) call sum_into_a_copy()
  call expect(n * own, "a blocking call")

  ! Only the root uses the section, but all ranks must take the same branch.
  if (is_taken(cohort_reduce(own, grid(1, :), COHORT_SUM, 0, g, request))) then
    call ok(cohort_wait(request))
    call ok(cohort_broadcast(grid, 0, g))
  else
    call sum_into_a_copy()
  end if
  call expect(n * own, "a reduce")

  print '(i0, a)', refusals, " refusals"
  call ok(cohort_finalize())
contains
  subroutine ok(status)
    integer, intent(in) :: status
    if (status == COHORT_SUCCESS) return
    print '(a)', cohort_last_error()
    error stop
  end subroutine

  logical function is_taken(status)
    integer, intent(in) :: status
    is_taken = status /= COHORT_ERR_ARGUMENT
    if (is_taken) call ok(status)
    if (.not. is_taken) refusals = refusals + 1
  end function

  subroutine sum_into_a_copy()
    call ok(cohort_allreduce(own, copy, COHORT_SUM, g))
    grid(1, :) = copy
  end subroutine

  ! Clears the grid for the next call.
  subroutine expect(row, what)
    integer, intent(in) :: row(2)
    character(*), intent(in) :: what
    if (any(grid(1, :) /= row) .or. any(grid(2, :) /= 0)) error stop "the result is wrong after " // what
    grid = 0
  end subroutine
end program
