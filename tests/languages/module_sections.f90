! The Fortran module's sections with strides, and empty ones, on three ranks or more.
program sections_test
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: compiler_version, real64
  use cohort
  implicit none
  interface
    integer(c_int) function begin_batch_in_c(group) bind(c, name="cohort_batch_begin")
      import
      type(cohort_group), value :: group
    end function
  end interface
  type(cohort_group) :: g
  type(cohort_request) :: requests(2)
  integer, asynchronous :: u(3, 4), v(3, 4)
  integer :: r, n, i, next, previous, ramp(3, 4)

  call ok(cohort_init(cohort_options(timeout_seconds=120)))
  call ok(cohort_group_split(cohort_world(), 0, 0, g))
  r = cohort_rank(g)
  n = cohort_size(g)
  next = modulo(r + 1, n)
  previous = modulo(r - 1, n)
  ramp = reshape([(i, i = 1, 12)], shape(ramp))
  call test_blocking()
  call test_many_dimensions()
  call test_every_way_to_finish()
  call test_blocks()
  call test_batches()
  call test_no_sender()
  call test_empty(3, u)
  call test_broken_group()
  call ok(cohort_finalize())
contains
  subroutine reset()
    u = ramp + 100 * r
    v = -1
  end subroutine

  subroutine test_blocking()
    type :: mixed
      complex(real64) :: z
      real(real64) :: x
    end type
    type(mixed) :: points(3)
    call reset()
    call ok(cohort_allreduce(u(2, :), v(1, 4:1:-1), COHORT_MIN, g))
    call expect(all(v(1, 4:1:-1) == ramp(2, :)) .and. all(v(2:, :) == -1), "a row into a reversed row")
    call ok(cohort_allreduce(u(1:2, ::2), u(1:2, ::2), COHORT_MAX, g))
    call expect(all(u(1:2, ::2) == ramp(1:2, ::2) + 100 * (n - 1)) .and. count(u /= ramp + 100 * r) <= 4, "in place")
    points = [(mixed(cmplx(r, i, real64), r), i = 1, 3)]
    call ok(cohort_broadcast(points%z, 1, g))
    call expect(all(nint(points%z%re) == 1 .and. nint(points%z%im) == [1, 2, 3]), "a component")
    call expect(all(nint(points%x) == r), "the other component")
    call reset()
    call ok(cohort_sendrecv(u(3, :2), next, v(2, :), previous, 0, g))
    call expect(all(v(2, :) == [ramp(3, :2) + 100 * previous, -1, -1]), "a short message leaves the rest")
  end subroutine

  subroutine test_many_dimensions()
    integer, allocatable :: w(:, :, :, :, :), expected(:, :, :, :, :)
    w = reshape([(i, i = 1, 9**5)], [9, 9, 9, 9, 9])
    expected = w * (r + 1)
    expected(2:8, ::2, 8:2:-1, ::3, 2:8) = w(2:8, ::2, 8:2:-1, ::3, 2:8) * n
    w = w * (r + 1)
    call ok(cohort_allreduce(w(2:8, ::2, 8:2:-1, ::3, 2:8), w(2:8, ::2, 8:2:-1, ::3, 2:8), COHORT_MAX, g))
    call expect(all(w == expected), "five dimensions")
  end subroutine

  subroutine test_every_way_to_finish()
    integer :: way, which
    logical :: done
    do way = 1, 6
      call reset()
      call ok(cohort_recv(v(1, :), previous, way, g, requests(2)))
      call ok(cohort_send(u(3, :), next, way, g, requests(1)))
      call ok(cohort_wait(requests(1)))
      v(2, :) = way
      call ok(cohort_barrier(g))
      done = way /= 4 .and. way /= 5
      if (way == 1) call ok(cohort_wait(requests(2)))
      if (way == 2) call ok(cohort_wait_all(requests))
      if (way == 3) call ok(cohort_wait_any(requests, which))
      do while (.not. done)
        if (way == 4) call ok(cohort_test(requests(2), done))
        if (way == 5) call ok(cohort_test_any(requests, which, done))
      end do
      if (way == 6) then
        ! Messages keep their order, so the receive has met its own once a later one has come.
        call ok(cohort_sendrecv(r, next, which, previous, way, g))
        call ok(cohort_cancel(requests(2)))
      end if
      call expect(all(v(1, :) == ramp(3, :) + 100 * previous) .and. all(v(2, :) == way), "a row with a request")
    end do
  end subroutine

  ! Two pending calls write alternate elements of one section.
  subroutine test_blocks()
    integer, asynchronous :: rows(2, 2 * n), own(2)
    rows = -1
    own = [r, 10 + r]
    do i = 1, 2
      call ok(cohort_allgatherv(own(i), rows(1, :), spread(1, 1, n), g, requests(i), evens() + i - 1))
    end do
    call ok(cohort_wait_all(requests))
    call expect(all(rows(1, :) == [(i, 10 + i, i = 0, n - 1)]) .and. all(rows(2, :) == -1), "gaps between blocks")
  end subroutine

  function evens()
    integer :: evens(n), k
    evens = [(2 * k, k = 0, n - 1)]
  end function

  subroutine test_batches()
    type(cohort_plan) :: plan
    integer :: step
    do step = 1, 2
      call reset()
      call record()
      u = u + 1
      if (step == 1) call ok(cohort_batch_end(g))
      if (step == 2) call ok(cohort_batch_end(g, requests(1)))
      call ok(cohort_wait(requests(1)))
      call expect(has_run(1), "a batch reads its sections when it runs")
    end do

    call record()
    call ok(cohort_batch_end_plan(g, plan))
    call reset()
    u = u + 2
    call ok(cohort_plan_start(plan))
    call expect(has_run(2), "a plan")
    call reset()
    call ok(cohort_plan_start(plan, requests(1)))
    call ok(cohort_barrier(g))
    call refused(cohort_plan_start(plan), "has not been finished")
    call ok(cohort_wait(requests(1)))
    call expect(has_run(0), "a refused start leaves the pending one alone")
    call ok(cohort_plan_destroy(plan))

    call expect(begin_batch_in_c(g) == COHORT_SUCCESS, "a batch that C begins")
    call refused(cohort_broadcast(v(1, :), 0, g), "needs a batch")
    call refused(cohort_batch_end(g), "needs a batch")
  end subroutine

  subroutine record()
    call ok(cohort_batch_begin(g))
    call ok(cohort_allreduce(u(1, :), v(1, :), COHORT_MIN, g))
    call ok(cohort_send(u(2, :), next, 0, g))
    call ok(cohort_recv(v(2, :), previous, 0, g))
  end subroutine

  logical function has_run(added)
    integer, intent(in) :: added
    has_run = all(v(1, :) == ramp(1, :) + added .and. v(2, :) == ramp(2, :) + 100 * previous + added) &
        .and. all(v(3, :) == -1)
  end function

  ! At the edge of a grid, the program or another message writes the row that no neighbour fills.
  subroutine test_no_sender()
    call reset()
    call ok(cohort_batch_begin(g))
    call ok(cohort_recv(v(1, :), COHORT_NO_RANK, 0, g))
    call ok(cohort_sendrecv(u(:, 1), next, v(:, 1), previous, 0, g))
    call ok(cohort_batch_end(g))
    call expect(all(v(:, 1) == ramp(:, 1) + 100 * previous), "the corner of a row from no rank")
    call ok(cohort_sendrecv(u(2, :), next, v(1, :), COHORT_NO_RANK, 0, g, requests(1)))
    v(1, :) = 7
    call ok(cohort_recv(v(2, :), previous, 0, g))
    call ok(cohort_wait(requests(1)))
    call expect(all(v(1, :) == 7), "boundary values in a row from no rank")
  end subroutine

  subroutine test_empty(k, assumed)
    integer, intent(in) :: k
    integer, intent(inout) :: assumed(*)
    integer :: x(4), status
    x = r
    call ok(cohort_broadcast(x(k:k - 1), 0, g))
    call ok(cohort_broadcast(x(k + 1:k - 2), 0, g))
    call ok(cohort_broadcast(u(1, k:k - 2), 0, g))
    call ok(cohort_broadcast(u(k:k - 2, :), 0, g))
    call ok(cohort_send(x(k:k - 2), COHORT_NO_RANK, 0, g))
    call ok(cohort_allgatherv(x(k:merge(k, k - 2, r == 1)), v(1, 1), [(merge(1, 0, i == 1), i = 0, n - 1)], g))
    call expect(v(1, 1) == 1, "an empty section where the counts say so")
    call ok(cohort_gatherv(x(k:k - 2), v(:, 1), spread(0, 1, n), 0, g))
    call ok(cohort_scatterv(u(:, 1), spread(0, 1, n), x(k:k - 2), 0, g))
    call ok(cohort_alltoallv(x(k:k - 2), spread(0, 1, n), x(k:k - 2), spread(0, 1, n), g))
    ! gfortran describes it just as it does an array of assumed size.
    status = cohort_broadcast(x(k:k - 2), 0, g)
    if (status /= COHORT_SUCCESS) call expect(index(compiler_version(), "GCC") > 0, "x(i:i-2)")
    call refused(cohort_broadcast(assumed, 0, g), "assumed size")
    call refused(cohort_allgatherv(assumed, v, spread(1, 1, n), g), "assumed size")
  end subroutine

  subroutine test_broken_group()
    call reset()
    call ok(cohort_recv(v(1, :), previous, 0, g, requests(1)))
    call ok(cohort_barrier(cohort_world()))
    call ok(cohort_group_abort(g))
    call expect(cohort_wait(requests(1)) == COHORT_ERR_ABORTED, "a request on a broken group")
    call expect(all(v == -1), "what it leaves")
    call ok(cohort_group_destroy(g))
  end subroutine

  include "expect.inc"
end program
