! The Fortran module's groups, messages and requests, on three ranks or more.
program messages_test
  use, intrinsic :: iso_fortran_env, only: int8, int64, real64
  use cohort
  implicit none
  type(cohort_group) :: g
  type(cohort_request) :: requests(2)
  type(cohort_envelope), asynchronous :: envelope
  integer, asynchronous :: a(4), b(4)
  integer :: r, n

  call ok(cohort_init(cohort_options(tag="fortran", timeout_seconds=120)))
  g = cohort_world()
  r = cohort_rank(g)
  n = cohort_size(g)
  a = [1, 2, 3, 4]
  call test_groups()
  call test_streams()
  call test_messages()
  call test_probes()
  call test_any_of_several()
  call test_wide_integers()
  call ok(cohort_finalize())
contains
  subroutine test_groups()
    type(cohort_group) :: other
    call ok(cohort_group_create(g, [2, 1], other))
    call expect(cohort_is_member(other) .eqv. (r == 1 .or. r == 2), "create")
    if (cohort_is_member(other)) call expect(cohort_rank(other) == 2 - r, "the list's order")
    call ok(cohort_group_destroy(other))
    call expect(.not. cohort_is_member(other) .and. cohort_size(other) == -1, "a destroyed group")
    call ok(cohort_group_split(g, merge(COHORT_NO_COLOR, 4, r == 0), -r, other))
    call expect(cohort_rank(other) == merge(-1, n - 1 - r, r == 0), "split")
    call ok(cohort_group_destroy(other))
    call ok(cohort_group_split_level(g, COHORT_LEVEL_NODE, other, cohort_options(memory=COHORT_MEMORY_HOST, check=1)))
    call expect(cohort_size(other) == n, "split_level")
    call ok(cohort_barrier(g))
    if (r == 0) call ok(cohort_group_abort(other))
    call expect(cohort_barrier(other) == COHORT_ERR_ABORTED, "abort")
    call ok(cohort_group_destroy(other))
  end subroutine

  subroutine test_streams()
    use, intrinsic :: iso_c_binding, only: c_loc, c_null_ptr
    integer, target :: stream
    call ok(cohort_group_set_stream(g, c_null_ptr))
    call expect(cohort_group_set_stream(g, c_loc(stream)) == COHORT_ERR_STATE, "a stream for a group that takes none")
    call ok(cohort_group_queue_exact_sums(g, 1))
    call expect(cohort_group_queue_exact_sums(cohort_group(), 1) == COHORT_ERR_STATE, "queueing for no group")
    call ok(cohort_group_synchronize(g))
    call expect(cohort_group_synchronize(cohort_group()) == COHORT_ERR_STATE, "synchronize of no group")
  end subroutine

  subroutine test_messages()
    logical :: done
    call ok(cohort_recv(b, modulo(r - 1, n), 7, g, requests(1), envelope))
    call ok(cohort_send(a(2:3), modulo(r + 1, n), 7, g, requests(2)))
    call ok(cohort_wait_all(requests))
    call expect(envelope%count == 2 .and. all(b(1:2) == [2, 3]), "messages")
    call ok(cohort_sendrecv(a + r, modulo(r + 1, n), b, modulo(r - 1, n), 6, g, envelope=envelope))
    call expect(envelope%tag == 6 .and. all(b == a + modulo(r - 1, n)), "sendrecv of an expression")

    call ok(cohort_recv(b, r, 5, g, requests(1)))
    call ok(cohort_test(requests(1), done))
    call expect(.not. done, "test before the send")
    call ok(cohort_send([9], r, 5, g))
    do while (.not. done)
      call ok(cohort_test(requests(1), done))
    end do
    call expect(b(1) == 9, "test")
    call ok(cohort_recv(b, r, 5, g, requests(1)))
    call expect(cohort_cancel(requests(1)) == COHORT_ERR_CANCELLED, "cancel")
  end subroutine

  ! With 64-bit integers, none may be cut down to a valid one.
  subroutine test_wide_integers()
    type(cohort_group) :: other
    integer(int64) :: wide
    integer :: beyond
    if (bit_size(r) < 64) return
    wide = 2_int64**32
    beyond = int(wide)
    call refused(cohort_send(a, r, beyond, g), "32 bits")
    call refused(cohort_broadcast(a, beyond, g), "32 bits")
    call refused(cohort_allreduce(a, b, beyond + COHORT_SUM, g), "32 bits")
    call refused(cohort_group_split(g, 0, beyond, other), "32 bits")
    call refused(cohort_group_create(g, [beyond], other), "rank")
  end subroutine

  subroutine test_probes()
    type(cohort_route) :: route
    real(real64), allocatable :: large(:)
    logical :: found
    call ok(cohort_iprobe(0, COHORT_ANY_RANK, 8, found, g))
    call expect(.not. found, "a probe before the send")
    call ok(cohort_barrier(g))
    call ok(cohort_send(a(1:3), modulo(r + 1, n), 8, g, requests(1)))
    call ok(cohort_probe(0, COHORT_ANY_RANK, 8, g, envelope))
    call expect(envelope%rank == modulo(r - 1, n) .and. envelope%count == 3, "probe")
    call ok(cohort_iprobe(0_int8, modulo(r - 1, n), COHORT_ANY_TAG, found, g, envelope))
    call expect(found .and. envelope%tag == 8 .and. envelope%count == 3 * storage_size(a) / 8, "iprobe")
    call expect(cohort_probe(cmplx(0, 0, real64), modulo(r - 1, n), 8, g) == COHORT_ERR_TRUNCATED, &
        "a probe for another type")
    call ok(cohort_recv(b(2:4), modulo(r - 1, n), 8, g))
    call ok(cohort_wait(requests(1)))
    call expect(all(b(2:4) == [1, 2, 3]), "a probed message")

    allocate (large(2**20))
    call ok(cohort_query_message_route(a, r, g, route))
    call expect(route%transport == "self" .and. route%algorithm == "copy" .and. len(route%reason) > 0, "a route")
    call ok(cohort_query_message_route(a, modulo(r + 1, n), g, route, COHORT_MEMORY_HOST))
    call expect(route%algorithm == "eager", "a small message's route")
    call ok(cohort_query_message_route(large, modulo(r + 1, n), g, route))
    call expect(route%algorithm /= "eager", "a large message's route")
    call refused(cohort_query_message_route(a, r, g, route, 9), "memory")
  end subroutine

  subroutine test_any_of_several()
    integer :: which
    logical :: done
    call ok(cohort_recv(b(1), r, 1, g, requests(1)))
    call ok(cohort_recv(b(2), r, 2, g, requests(2)))
    call ok(cohort_test_any(requests, which, done))
    call expect(.not. done .and. which == COHORT_NO_INDEX, "test_any with none finished")
    call ok(cohort_send(a(4), r, 2, g))
    call ok(cohort_wait_any(requests, which))
    call expect(which == 2 .and. b(2) == 4, "wait_any")
    call ok(cohort_send(a(3), r, 1, g))
    do while (.not. done)
      call ok(cohort_test_any(requests, which, done))
    end do
    call expect(which == 1 .and. b(1) == 3, "test_any")
    call ok(cohort_wait_any(requests, which))
    call expect(which == COHORT_NO_INDEX, "wait_any with none pending")
  end subroutine

  include "expect.inc"
end program
