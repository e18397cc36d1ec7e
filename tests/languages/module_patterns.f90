! The Fortran module's patterns, on two ranks or more.
program patterns_test
  use, intrinsic :: iso_fortran_env, only: int16, int32, int64, real32, real64
  use cohort
  implicit none
  integer, parameter :: nx = 7, ny = 9
  type(cohort_group) :: g
  type(cohort_pattern) :: p
  integer :: r, n, lo(2), hi(2), i

  call ok(cohort_init(cohort_options(timeout_seconds=120)))
  g = cohort_world()
  r = cohort_rank(g)
  n = cohort_size(g)
  call test_decompose()
  call ok(cohort_decompose([nx, ny], g, lo, hi))
  call test_halo()
  call test_local_bounds()
  call test_empty_blocks()
  call test_every_type()
  call test_refused_halos()
  call test_transposes()
  call test_several_boxes()
  call test_ids()
  call test_sections_in_place()
  call test_ranks()
  call ok(cohort_finalize())
contains
  ! What the cell (i, j) of the periodic grid holds.
  integer function cell(i, j)
    integer, intent(in) :: i, j
    cell = 100 * (modulo(i - 1, nx) + 1) + modulo(j - 1, ny) + 1
  end function

  function cells(lower, upper)
    integer, intent(in) :: lower(2), upper(2)
    integer :: cells(lower(1):upper(1), lower(2):upper(2)), i, j
    cells = reshape([((cell(i, j), i = lower(1), upper(1)), j = lower(2), upper(2))], shape(cells))
  end function

  subroutine test_decompose()
    integer :: parts(2), covered(nx, ny), other
    integer(int64) :: first, last
    integer(int32) :: narrow(2)
    covered = 0
    do other = 0, n - 1
      parts = [1, 0]
      call ok(cohort_decompose([nx, ny], g, lo, hi, parts, other))
      covered(lo(1):hi(1), lo(2):hi(2)) = covered(lo(1):hi(1), lo(2):hi(2)) + 1
    end do
    call expect(all(covered == 1) .and. all(parts == [1, n]) .and. lo(1) == 1 .and. hi(1) == nx, "decompose")
    call ok(cohort_decompose(n * 2_int64**32, g, first, last))
    call expect(last - first + 1 == 2_int64**32 .and. modulo(first, 2_int64**32) == 1, "64-bit bounds")
    call refused(cohort_decompose(n * 2_int64**32, g, narrow(1), narrow(2)), "too large for a 32-bit")
    call refused(cohort_decompose([nx, ny, 2], g, lo, hi), "one integer for each axis")
    call refused(cohort_decompose([nx, -1], g, lo, hi), "negative")
    call refused(cohort_decompose([(1, i = 1, 9)], g, lo, hi), "1 to 8")
  end subroutine

  subroutine test_halo()
    integer, allocatable, asynchronous :: u(:, :), v(:, :, :), ones(:, :)
    type(cohort_request) :: request
    type(cohort_plan) :: plan
    integer :: surplus
    allocate (u(lo(1) - 2:hi(1) + 2, lo(2) - 2:hi(2) + 2), source=-1)
    u(lo(1):hi(1), lo(2):hi(2)) = cells(lo, hi)
    call ok(cohort_pattern_from_halo(u, 2, g, p, periods=[nx, ny]))
    call ok(cohort_exchange(u, u, p))
    call expect(all(u == cells(lo - 2, hi + 2)), "a halo")

    allocate (v(3, lo(1) - 2:hi(1) + 2, lo(2) - 2:hi(2) + 2), source=-1)
    v(:, lo(1):hi(1), lo(2):hi(2)) = spread(cells(lo, hi), 1, 3)
    v(2, :, :) = -v(2, :, :)
    call ok(cohort_exchange(v, v, p, request))
    call ok(cohort_wait(request))
    call expect(all(v(1, :, :) == u .and. v(2, :, :) == -u .and. v(3, :, :) == u), "three elements to an item")

    allocate (ones, mold=u)
    ones = 1
    call ok(cohort_exchange_back(ones, ones, COHORT_SUM, p, request))
    call ok(cohort_wait(request))
    surplus = sum(ones(lo(1):hi(1), lo(2):hi(2))) - size(ones)
    call ok(cohort_allreduce(surplus, surplus, COHORT_SUM, g))
    call expect(surplus == 0, "every place is summed into an owner once")

    call refused(cohort_exchange(u, u(:, lo(2):), p), "the shape of wants is (")
    call refused(cohort_exchange(v(:, :, lo(2)), u, p), "the shape of has is (3, ")
    call refused(cohort_exchange(u(:, lo(2)), u, p), "the pattern is for arrays that end in (")
    v(2, :, :) = 0
    v(2, lo(1):hi(1), lo(2):hi(2)) = cells(lo, hi)
    call ok(cohort_exchange(v(2, :, :), v(2, :, :), p))
    call expect(all(v(1, :, :) == u .and. v(2, :, :) == u .and. v(3, :, :) == u), "a section with strides")
    call refused(cohort_exchange(u, v(1, :, :), p, request), "can't write a section")
    call ok(cohort_batch_begin(g))
    call refused(cohort_exchange(u, v(1, :, :), p), "can't write a section")
    call refused(cohort_batch_end(g), "can't write a section")
    ones = 0
    call ok(cohort_exchange(v(2, :, :), ones, p, request))
    call ok(cohort_wait(request))
    call expect(all(ones(:, lo(2) - 1) == u(:, lo(2) - 1)), "a request that reads a section")
    call refused(cohort_exchange(u, v, p), "leading dimensions")

    call ok(cohort_batch_begin(g))
    call ok(cohort_exchange(u, u, p))
    call ok(cohort_exchange(v, v, p))
    call ok(cohort_batch_end_plan(g, plan))
    call ok(cohort_pattern_destroy(p))
    u(lo(1):hi(1), lo(2):hi(2)) = 1
    v(:, lo(1):hi(1), lo(2):hi(2)) = 2
    call ok(cohort_plan_start(plan))
    call expect(all(u == 1) .and. all(v == 2), "a plan")
    call ok(cohort_plan_destroy(plan))
    call expect(cohort_exchange(u, u, p) /= COHORT_SUCCESS, "a destroyed pattern")
    call ok(cohort_pattern_destroy(p))
  end subroutine

  ! An array that is not allocatable, with padding, unequal widths, no corners, and only x periodic.
  subroutine test_local_bounds()
    integer :: u(-1:nx + 3, ny + 2), expected(-1:nx + 3, ny + 2), m(2)
    m = hi - lo + 1
    u = -1
    u(1:m(1), 1:m(2)) = cells(lo, hi)
    expected = u
    expected(0:m(1) + 2, 1:m(2)) = cells(lo - [1, 0], hi + [2, 0])
    if (hi(2) < ny) expected(1:m(1), m(2) + 1) = [(cell(i, hi(2) + 1), i = lo(1), hi(1))]
    call ok(cohort_pattern_from_halo(cohort_box(u(0:m(1) + 2, 1:m(2) + 1), lo - [1, 0], within=u), [1, 0], g, p, &
        periods=[integer(int64) :: nx, 0], flags=COHORT_PATTERN_FACES, width_after=[2, 1]))
    call ok(cohort_exchange(u, u, p))
    call expect(all(u == expected), "local bounds")
    call ok(cohort_pattern_destroy(p))
  end subroutine

  ! One rank has the only cell. Rank 1, if it has none, allocates no layers either.
  subroutine test_empty_blocks()
    logical, allocatable :: mask(:)
    integer :: first, last
    call ok(cohort_decompose(1, g, first, last))
    allocate (mask(first - 1:merge(first - 2, last + 1, r == 1 .and. last < first)), source=.false.)
    mask(first:last) = .true.
    call ok(cohort_pattern_from_halo(cohort_box(mask, lbound(mask)), 1, g, p, periods=1))
    call ok(cohort_exchange(mask, mask, p))
    call expect(all(mask .eqv. first == last), "empty blocks")
    call ok(cohort_exchange_back(mask, mask, COHORT_REPLACE, p))
    call refused(cohort_exchange_back(mask, mask, COHORT_SUM, p), "logicals")
    call ok(cohort_pattern_destroy(p))
  end subroutine

  ! Each type has procedures of its own that read the bounds. Rank r has the cell r of a ring.
  subroutine test_every_type()
    real(real32), allocatable :: a(:), a2(:)
    real(real64), allocatable :: b(:), b2(:)
    complex(real32), allocatable :: c(:), c2(:)
    complex(real64), allocatable :: d(:), d2(:)
    integer(int32), allocatable :: e(:), e2(:)
    integer(int64), allocatable :: f(:), f2(:)
    type(cohort_pattern) :: halos(6), shifts(6)
    integer :: u(3), next(3)
    allocate (a(r - 1:r + 1), b(r - 1:r + 1), c(r - 1:r + 1), d(r - 1:r + 1), e(r - 1:r + 1), f(r - 1:r + 1))
    call ok(cohort_pattern_from_halo(a, 1, g, halos(1), [n]))
    call ok(cohort_pattern_from_halo(b, 1_int64, g, halos(2), [n]))
    call ok(cohort_pattern_from_halo(c, [1], g, halos(3), [n], COHORT_PATTERN_FACES))
    call ok(cohort_pattern_from_halo(d, 1, g, halos(4), n, width_after=1))
    call ok(cohort_pattern_from_halo(e, 1, g, halos(5), [n]))
    call ok(cohort_pattern_from_halo(f, 1, g, halos(6), [n]))
    deallocate (a, b, c, d, e, f)
    allocate (a(r:r), b(r:r), c(r:r), d(r:r), e(r:r), f(r:r))
    allocate (a2(r + 1:r + 3), b2(r + 1:r + 3), c2(r + 1:r + 3), d2(r + 1:r + 3), e2(r + 1:r + 3), f2(r + 1:r + 3))
    call ok(cohort_pattern_from_boxes(a, a2, g, shifts(1), [n]))
    call ok(cohort_pattern_from_boxes(b, b2, g, shifts(2), [n]))
    call ok(cohort_pattern_from_boxes(c, c2, g, shifts(3), [n]))
    call ok(cohort_pattern_from_boxes(d, d2, g, shifts(4), [n]))
    call ok(cohort_pattern_from_boxes(e, e2, g, shifts(5), [n]))
    call ok(cohort_pattern_from_boxes(f, f2, g, shifts(6), [n], COHORT_PATTERN_GAPS))
    do i = 1, 6
      u = [-1, r, -1]
      call ok(cohort_exchange(u, u, halos(i)))
      call ok(cohort_exchange(u(2:2), next, shifts(i)))
      call expect(all(u == modulo(r + [-1, 0, 1], n)) .and. all(next == modulo(r + [1, 2, 3], n)), "each type's bounds")
      call ok(cohort_pattern_destroy(halos(i)))
      call ok(cohort_pattern_destroy(shifts(i)))
    end do
  end subroutine

  subroutine test_refused_halos()
    real(real64), allocatable :: u(:, :)
    real(real64) :: other(4, 4)
    call refused(cohort_pattern_from_halo(u, 1, g, p), "not allocated")
    allocate (u(0:3, 2 * r:2 * r + 3))
    call refused(cohort_pattern_from_halo(u, 3, g, p), "too small to hold the layers")
    call refused(cohort_pattern_from_halo(u, -1, g, p), "negative")
    call refused(cohort_pattern_from_halo(u, 1_int16, g, p), "32-bit or 64-bit")
    call refused(cohort_pattern_from_halo(u, 1, g, p, periods=[4]), "one integer for each axis")
    call refused(cohort_pattern_from_halo(cohort_box(u(1:2, :), [1, 1]), 1, g, p), "`within`")
    call refused(cohort_pattern_from_halo(cohort_box(other, [1, 1], within=u), 1, g, p), "no section")
    call refused(cohort_pattern_from_halo(cohort_box(u, [1, 1], order=[1, 1]), 1, g, p), "each axis once")
    call refused(cohort_pattern_from_halo(cohort_box(other(1, 1), 1), 1, g, p), "1 to 8")
    ! Local bounds, taken for global ones, give every cell several owners.
    call refused(cohort_pattern_from_halo(cohort_box(u, [0, 0]), 1, g, p), "")
    ! One rank's mistake fails the call on all.
    if (r == 1) call refused(cohort_pattern_from_halo(u, [1, 1, 1], g, p), "one integer for each axis")
    if (r /= 1) call refused(cohort_pattern_from_halo(u, [1, 1], g, p), "")
    call ok(cohort_pattern_from_halo(u, 1, g, p))
    call refused(cohort_exchange(u, u, cohort_pattern(p%handle)), "not made in Fortran")
    call ok(cohort_pattern_destroy(p))
  end subroutine

  subroutine test_transposes()
    integer, allocatable :: x(:, :), y(:, :), turned(:, :)
    integer :: parts(2), xlo(2), xhi(2), ylo(2), yhi(2)
    real(real32) :: reals(nx, ny)
    parts = [1, 0]
    call ok(cohort_decompose([nx, ny], g, xlo, xhi, parts))
    parts = [0, 1]
    call ok(cohort_decompose([nx, ny], g, ylo, yhi, parts))
    allocate (x(nx, xlo(2):xhi(2)), y(ylo(1):yhi(1), ny), turned(ny, ylo(1):yhi(1)))
    x(:, :) = cells(xlo, xhi)
    call ok(cohort_pattern_from_boxes(x, y, g, p))
    call ok(cohort_exchange(x, y, p))
    call expect(all(y == cells(ylo, yhi)), "a change of decomposition")
    call refused(cohort_exchange(x, reals, p), "differ in type")
    call ok(cohort_pattern_destroy(p))

    call ok(cohort_pattern_from_boxes(cohort_box(x, xlo), cohort_box(turned, lbound(turned), order=[2, 1]), g, p))
    call ok(cohort_exchange(x, turned, p))
    call expect(all(turned == transpose(y)), "a transpose")
    x = 0
    call ok(cohort_exchange_back(turned, x, COHORT_REPLACE, p))
    call expect(all(x == cells(xlo, xhi)), "a transpose undone")
    call ok(cohort_pattern_destroy(p))
    deallocate (y)
    call refused(cohort_pattern_from_boxes(x, y, g, p), "not allocated")
  end subroutine

  ! Rank 0 has the grid. Rank 1 wants two patches in one array, the second mirrored, and the others nothing.
  subroutine test_several_boxes()
    type(cohort_box), allocatable :: has(:), wants(:)
    integer :: grid(nx, ny), patches(2, 3, 2)
    grid = cells([1, 1], [nx, ny])
    patches = -1
    allocate (has(0), wants(0))
    call refused(cohort_pattern_from_boxes(has, wants, g, p), "number of axes")
    if (r == 0) has = [cohort_box(grid, [1, 1])]
    if (r == 1) wants = [cohort_box(patches(:, :, 1), [2, 3], patches), &
        cohort_box(patches(2:1:-1, :, 2), [nx, 1], patches)]
    call ok(cohort_pattern_from_boxes(has, wants, g, p, [nx, 0]))
    call ok(cohort_exchange(grid, patches, p))
    if (r == 1) then
      call expect(all(patches(:, :, 1) == cells([2, 3], [3, 5])), "the first patch")
      call expect(all(patches(2:1:-1, :, 2) == cells([nx, 1], [nx + 1, 3])), "the mirrored patch")
    else
      call expect(all(patches == -1), "a rank with no boxes")
    end if
    call ok(cohort_pattern_destroy(p))
    wants = [cohort_box(grid, [1, 1]), cohort_box(patches(:, :, 1), [1, 1])]
    call refused(cohort_pattern_from_boxes(has, wants, g, p), "one array")
    call refused(cohort_pattern_from_boxes(wants(1), cohort_box(patches, [1, 1, 1]), g, p), "number of dimensions")
  end subroutine

  subroutine test_ids()
    integer(int64) :: ids(4)
    integer :: next, x(5), vectors(2, 5)
    next = modulo(r + 1, n)
    ids = 2_int64**40 + [r, 0, r + n, 0]
    x = [r, r + n, -1, -1, -1]
    call ok(cohort_pattern_from_ids(ids(1:3:2), [2_int64**40 + next + n, -1_int64], g, p))
    call ok(cohort_exchange(x(:2), x(3:), p))
    call expect(all(x(3:) == [next + n, -1, -1]), "ids")
    call refused(cohort_exchange(x(:2), x(5:), p), &
        "the shape of wants is (1), but the pattern is for arrays that end in (2 or more)")
    call ok(cohort_pattern_destroy(p))

    vectors = reshape([(100 * r + i, i = 1, 10)], shape(vectors))
    call ok(cohort_pattern_from_ids(3, [3 * next + 3, 1], g, p))
    call ok(cohort_exchange(vectors(:, :3), vectors(:, 4:), p))
    call expect(all(vectors(:, 4) == 100 * next + [5, 6]) .and. all(vectors(:, 5) == [1, 2]), "items numbered from 1")
    call ok(cohort_pattern_destroy(p))
    call refused(cohort_pattern_from_ids(3, [0], g, p), "begin at 1")
    call refused(cohort_pattern_from_ids(3, [3 * n + 1], g, p), "counts from 0")

    x = r + 1
    call ok(cohort_pattern_from_ids([5], [5], g, p, COHORT_PATTERN_SHARED))
    call ok(cohort_exchange_back(x, x, COHORT_SUM, p))
    call ok(cohort_exchange(x, x, p))
    call expect(x(1) == n * (n + 1) / 2, "a shared id")
    call ok(cohort_pattern_destroy(p))
    call ok(cohort_pattern_from_ids([5], [5], g, p, COHORT_PATTERN_SHARED))
    vectors(:, 1) = [modulo(r - 1, n), r]
    call ok(cohort_exchange_back(vectors, vectors, COHORT_MINLOC, p))
    if (r == 0) call expect(all(vectors(:, 1) == [0, 1]), "minloc into an owner")
    call ok(cohort_pattern_destroy(p))
    call ok(cohort_pattern_from_ids([(7, i = 1, merge(1, 0, r == 1))], [7], g, p))
    call ok(cohort_exchange(x(2:2), x(3:3), p))
    call expect(x(3) == 2, "ranks with empty lists")
    call ok(cohort_pattern_destroy(p))
    call refused(cohort_pattern_from_ids([1.0], [1], g, p), "32-bit or 64-bit")
  end subroutine

  ! Rank 0 owns both nodes, and wants them in their own places, where they must not be added to themselves.
  subroutine test_sections_in_place()
    integer, asynchronous :: x(2, 4)
    type(cohort_request) :: request
    integer :: last(2, 3), k
    last = reshape([4, 4, 4, 2, 2, 4], shape(last))
    call ok(cohort_pattern_from_ids([5, 6], [5, 6], g, p, COHORT_PATTERN_SHARED))
    do k = 1, size(last, 2)
      x = 1
      call ok(cohort_exchange_back(x(1, :last(1, k)), x(1, :last(2, k)), COHORT_SUM, p))
      call expect(all(x(1, :2) == merge(n, 1, r == 0)) .and. count(x /= 1) <= 2, "a sum within one section")
    end do
    call ok(cohort_pattern_destroy(p))

    call ok(cohort_pattern_from_ids([5], [5, 5], g, p, COHORT_PATTERN_SHARED))
    x = 1
    call ok(cohort_exchange_back(x(1, :), x(1, :1), COHORT_SUM, p))
    call expect(x(1, 1) == merge(2 * n, 1, r == 0), "a sum into a section's first element")
    call refused(cohort_exchange_back(x(1, :), x(1, :1), COHORT_SUM, p, request), "can't write a section")
    call ok(cohort_pattern_destroy(p))
  end subroutine

  subroutine test_ranks()
    type :: particle
      real(real64) :: position(3)
      integer :: home, number
    end type
    type(particle) :: leaving(3)
    type(particle), allocatable :: arrived(:)
    integer(int32) :: arriving
    integer(int64) :: wide
    leaving = [(particle(0, r, i), i = 1, 3)]
    call ok(cohort_pattern_from_ranks([1, COHORT_NO_RANK, 1], g, arriving, p))
    call expect(arriving == merge(2 * n, 0, r == 1), "arriving")
    allocate (arrived(arriving))
    call refused(cohort_exchange(leaving(:2), arrived, p), "(3 or more)")
    call ok(cohort_exchange(leaving, arrived, p))
    if (r == 1) call expect(all(arrived%home == [(i, i, i = 0, n - 1)]), "the order of senders")
    if (r == 1) call expect(all(arrived%number == [(1, 3, i = 1, n)]), "a sender's order")
    arrived%number = -arrived%number
    call ok(cohort_exchange_back(arrived, leaving, COHORT_REPLACE, p))
    call expect(all(leaving%number == [-1, 2, -3]), "a migration undone")
    call ok(cohort_pattern_destroy(p))

    call ok(cohort_pattern_from_ranks([integer(int64) :: COHORT_NO_RANK, modulo(r + 1, n)], g, wide, p, lengths=[1, 2]))
    call ok(cohort_exchange(leaving, leaving, p))
    call expect(wide == 2 .and. all(leaving(:2)%number == [2, -3] .and. leaving(:2)%home == modulo(r - 1, n)), "runs")
    call ok(cohort_pattern_destroy(p))
    call refused(cohort_pattern_from_ranks([0], g, arriving, p, [1, 1]), "differ in size")
    call refused(cohort_pattern_from_ranks([0], g, arriving, p, [-1]), "out of range")
    call refused(cohort_pattern_from_ranks([2_int64**32], g, arriving, p), "out of range")
    call refused(cohort_pattern_from_ranks([0], g, lo, p), "arriving must be")
    call refused(cohort_pattern_from_ranks([r], g, arriving, p, [2_int64**31]), "too large for a 32-bit")
  end subroutine

  include "expect.inc"
end program
