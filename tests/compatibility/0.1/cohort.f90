! Cohort for Fortran. See cohort-fortran(7).
!
! Arrays go straight to C, with no Fortran procedure in between that could make a temporary. Even those that are only
! read are intent(inout), so that the compiler refuses an expression or a vector subscript, whose temporary would be
! gone before a request or a plan reads it.
module cohort
  use, intrinsic :: iso_c_binding, only: c_associated, c_char, c_double, c_f_pointer, c_int, c_int64_t, c_loc, &
      c_null_char, c_null_ptr, c_ptr, c_size_t, c_sizeof
  use mpi_f08, only: MPI_Comm
  implicit none
  private :: c_associated, c_char, c_double, c_f_pointer, c_int, c_int64_t, c_loc, c_null_char, c_null_ptr, c_ptr
  private :: c_size_t, c_sizeof, MPI_Comm, c_options, option_texts, to_c, from_integer, from_f08

  integer, parameter :: COHORT_SUCCESS = 0
  integer, parameter :: COHORT_ERR_ARGUMENT = 1
  integer, parameter :: COHORT_ERR_STATE = 2
  integer, parameter :: COHORT_ERR_UNSUPPORTED = 3
  integer, parameter :: COHORT_ERR_NOT_FOUND = 4
  integer, parameter :: COHORT_ERR_MEMORY = 5
  integer, parameter :: COHORT_ERR_TRUNCATED = 6
  integer, parameter :: COHORT_ERR_CANCELLED = 7
  integer, parameter :: COHORT_ERR_MISMATCH = 64
  integer, parameter :: COHORT_ERR_TIMEOUT = 65
  integer, parameter :: COHORT_ERR_ABORTED = 66
  integer, parameter :: COHORT_ERR_TRANSPORT = 67
  integer, parameter :: COHORT_SUM = 101
  integer, parameter :: COHORT_PROD = 102
  integer, parameter :: COHORT_MIN = 103
  integer, parameter :: COHORT_MAX = 104
  integer, parameter :: COHORT_AVG = 105
  integer, parameter :: COHORT_BAND = 106
  integer, parameter :: COHORT_BOR = 107
  integer, parameter :: COHORT_BXOR = 108
  integer, parameter :: COHORT_LAND = 109
  integer, parameter :: COHORT_LOR = 110
  integer, parameter :: COHORT_LXOR = 111
  integer, parameter :: COHORT_MEMORY_ANY = 0
  integer, parameter :: COHORT_MEMORY_HOST = 1
  integer, parameter :: COHORT_MEMORY_DEVICE = 2
  integer, parameter :: COHORT_LEVEL_NODE = 1
  integer, parameter :: COHORT_LEVEL_PACKAGE = 2
  integer, parameter :: COHORT_LEVEL_NUMA = 3
  integer, parameter :: COHORT_LEVEL_L3 = 4
  integer, parameter :: COHORT_VERSION_MAJOR = 0
  integer, parameter :: COHORT_VERSION_MINOR = 1
  integer, parameter :: COHORT_VERSION_PATCH = 0
  integer, parameter :: COHORT_NO_COLOR = -1
  integer, parameter :: COHORT_NO_RANK = -2
  integer, parameter :: COHORT_ANY_RANK = -3
  integer, parameter :: COHORT_ANY_TAG = -1
  integer, parameter :: COHORT_MAX_TAG = 32767

  type, bind(c) :: cohort_group
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, bind(c) :: cohort_request
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, bind(c) :: cohort_plan
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, bind(c) :: cohort_envelope
    integer(c_int) :: rank = COHORT_NO_RANK, tag = COHORT_ANY_TAG
    integer(c_size_t) :: count = 0
  end type
  type, bind(c) :: cohort_accumulator
    integer(c_int64_t) :: opaque(144) = 0
  end type
  type :: cohort_options
    character(:), allocatable :: tag, transports
    real(c_double) :: timeout_seconds = 0
    integer :: memory = COHORT_MEMORY_ANY, check = 0
    ! Programs compile this type's size in, so later options take their room from here.
    integer(c_int64_t), private :: reserved(16) = 0
  end type

  type, bind(c) :: c_options
    integer(c_size_t) :: struct_size = 0
    type(c_ptr) :: tag = c_null_ptr, transports = c_null_ptr
    real(c_double) :: timeout_seconds = 0
    integer(c_int) :: memory = 0, check = 0
  end type
  type :: option_texts
    character(:, c_char), allocatable :: tag, transports
  end type

  interface cohort_group_from_mpi
    module procedure from_integer, from_f08
  end interface

  interface
    integer(c_int) function cohort_finalize() bind(c)
      import
    end function
    type(cohort_group) function cohort_world() bind(c)
      import
    end function
    integer(c_int) function cohort_rank(group) bind(c)
      import
      type(cohort_group), value :: group
    end function
    integer(c_int) function cohort_size(group) bind(c)
      import
      type(cohort_group), value :: group
    end function
    integer(c_int) function cohort_group_abort(group) bind(c)
      import
      type(cohort_group), value :: group
    end function
    integer(c_int) function cohort_group_destroy(group) bind(c)
      import
      type(cohort_group), intent(inout) :: group
    end function
    integer(c_int) function cohort_barrier(group, request) bind(c)
      import
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_wait(request) bind(c)
      import
      type(cohort_request), intent(inout) :: request
    end function
    integer(c_int) function cohort_cancel(request) bind(c)
      import
      type(cohort_request), intent(inout) :: request
    end function
    integer(c_int) function cohort_batch_begin(group) bind(c)
      import
      type(cohort_group), value :: group
    end function
    integer(c_int) function cohort_batch_end(group, request) bind(c)
      import
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_batch_end_plan(group, plan) bind(c)
      import
      type(cohort_group), value :: group
      type(cohort_plan), intent(out) :: plan
    end function
    integer(c_int) function cohort_plan_start(plan, request) bind(c)
      import
      type(cohort_plan), value :: plan
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_plan_destroy(plan) bind(c)
      import
      type(cohort_plan), intent(inout) :: plan
    end function
    integer(c_int) function cohort_accumulator_add(values, accumulator) &
        bind(c, name="cohort_fortran_accumulator_add")
      import
      type(*), intent(in) :: values(..)
      type(cohort_accumulator), intent(inout) :: accumulator
    end function
    integer(c_int) function cohort_accumulator_add_dot(x, y, accumulator) &
        bind(c, name="cohort_fortran_accumulator_add_dot")
      import
      type(*), intent(in) :: x(..), y(..)
      type(cohort_accumulator), intent(inout) :: accumulator
    end function
    integer(c_int) function cohort_accumulator_allreduce(accumulators, sums, group, request) &
        bind(c, name="cohort_fortran_accumulator_allreduce")
      import
      type(cohort_accumulator), intent(inout), asynchronous :: accumulators(..)
      type(*), intent(inout), asynchronous :: sums(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_broadcast(buffer, root, group, request) bind(c, name="cohort_fortran_broadcast")
      import
      type(*), intent(inout), asynchronous :: buffer(..)
      integer(c_int), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_reduce(send, recv, op, root, group, request) bind(c, name="cohort_fortran_reduce")
      import
      type(*), intent(inout), asynchronous :: send(..)
      type(*), intent(inout), asynchronous, optional :: recv(..)
      integer(c_int), value :: op, root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_allreduce(send, recv, op, group, request) bind(c, name="cohort_fortran_allreduce")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      integer(c_int), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_scan(send, recv, op, group, request) bind(c, name="cohort_fortran_scan")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      integer(c_int), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_exscan(send, recv, op, group, request) bind(c, name="cohort_fortran_exscan")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      integer(c_int), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_gather(send, recv, root, group, request) bind(c, name="cohort_fortran_gather")
      import
      type(*), intent(inout), asynchronous :: send(..)
      type(*), intent(inout), asynchronous, optional :: recv(..)
      integer(c_int), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_scatter(send, recv, root, group, request) bind(c, name="cohort_fortran_scatter")
      import
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(inout), asynchronous, optional :: send(..)
      integer(c_int), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_allgather(send, recv, group, request) bind(c, name="cohort_fortran_allgather")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_alltoall(send, recv, group, request) bind(c, name="cohort_fortran_alltoall")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_reduce_scatter(send, recv, op, group, request) bind(c, &
        name="cohort_fortran_reduce_scatter")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      integer(c_int), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_gatherv(send, recv, counts, root, group, request, offsets) bind(c, &
        name="cohort_fortran_gatherv")
      import
      type(*), intent(inout), asynchronous :: send(..)
      type(*), intent(inout), asynchronous, optional :: recv(..)
      type(*), intent(in), optional :: counts(..), offsets(..)
      integer(c_int), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_scatterv(send, counts, recv, root, group, request, offsets) bind(c, &
        name="cohort_fortran_scatterv")
      import
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(inout), asynchronous, optional :: send(..)
      type(*), intent(in), optional :: counts(..), offsets(..)
      integer(c_int), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_allgatherv(send, recv, counts, group, request, offsets) bind(c, &
        name="cohort_fortran_allgatherv")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      type(*), intent(in), optional :: counts(..), offsets(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_alltoallv(send, send_counts, recv, recv_counts, group, request, send_offsets, &
        recv_offsets) bind(c, name="cohort_fortran_alltoallv")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      type(*), intent(in), optional :: send_counts(..), send_offsets(..), recv_counts(..), recv_offsets(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_reduce_scatterv(send, recv, counts, op, group, request) bind(c, &
        name="cohort_fortran_reduce_scatterv")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      type(*), intent(in), optional :: counts(..)
      integer(c_int), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_exact_sum(values, sum, group, request) bind(c, name="cohort_fortran_exact_sum")
      import
      type(*), intent(inout), asynchronous :: values(..), sum(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_exact_dot(x, y, dot, group, request) bind(c, name="cohort_fortran_exact_dot")
      import
      type(*), intent(inout), asynchronous :: x(..), y(..), dot(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_send(buffer, to, tag, group, request) bind(c, name="cohort_fortran_send")
      import
      type(*), intent(inout), asynchronous :: buffer(..)
      integer(c_int), value :: to, tag
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(c_int) function cohort_recv(buffer, from, tag, group, request, envelope) bind(c, &
        name="cohort_fortran_recv")
      import
      type(*), intent(inout), asynchronous :: buffer(..)
      integer(c_int), value :: from, tag
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
      type(cohort_envelope), intent(inout), asynchronous, optional :: envelope
    end function
    integer(c_int) function cohort_sendrecv(send, to, recv, from, tag, group, request, envelope) bind(c, &
        name="cohort_fortran_sendrecv")
      import
      type(*), intent(inout), asynchronous :: send(..), recv(..)
      integer(c_int), value :: to, from, tag
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
      type(cohort_envelope), intent(inout), asynchronous, optional :: envelope
    end function
  end interface

contains

  ! The result points into texts.
  type(c_options) function to_c(options, texts)
    type(cohort_options), intent(in), optional :: options
    type(option_texts), intent(inout), target :: texts
    to_c = c_options()
    to_c%struct_size = c_sizeof(to_c)
    if (.not. present(options)) return
    to_c%timeout_seconds = options%timeout_seconds
    to_c%memory = options%memory
    to_c%check = options%check
    if (allocated(options%tag)) then
      texts%tag = trim(options%tag) // c_null_char
      to_c%tag = c_loc(texts%tag)
    end if
    if (allocated(options%transports)) then
      texts%transports = trim(options%transports) // c_null_char
      to_c%transports = c_loc(texts%transports)
    end if
  end function

  integer function cohort_init(options) result(status)
    interface
      integer(c_int) function c_init(options) &
          bind(c, name="cohort_init")
        import
        type(c_options), intent(in) :: options
      end function
    end interface
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_init(to_c(options, texts))
  end function

  integer function from_integer(comm, group, options) result(status)
    interface
      integer(c_int) function c_from_mpi(comm, options, group) &
          bind(c, name="cohort_fortran_group_from_mpi")
        import
        integer(c_int), value :: comm
        type(c_options), intent(in) :: options
        type(cohort_group), intent(out) :: group
      end function
    end interface
    integer, intent(in) :: comm
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_from_mpi(comm, to_c(options, texts), group)
  end function

  integer function from_f08(comm, group, options) result(status)
    type(MPI_Comm), intent(in) :: comm
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    status = from_integer(comm%MPI_VAL, group, options)
  end function

  integer function cohort_group_create(parent, ranks, group, options) result(status)
    interface
      integer(c_int) function c_create(parent, ranks, size, options, group) &
          bind(c, name="cohort_group_create")
        import
        type(cohort_group), value :: parent
        integer(c_int), intent(in) :: ranks(*)
        integer(c_int), value :: size
        type(c_options), intent(in) :: options
        type(cohort_group), intent(out) :: group
      end function
    end interface
    type(cohort_group), intent(in) :: parent
    integer, intent(in) :: ranks(:)
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_create(parent, ranks, size(ranks), to_c(options, texts), group)
  end function

  integer function cohort_group_split(parent, color, key, group, options) result(status)
    interface
      integer(c_int) function c_split(parent, color, key, options, group) &
          bind(c, name="cohort_group_split")
        import
        type(cohort_group), value :: parent
        integer(c_int), value :: color, key
        type(c_options), intent(in) :: options
        type(cohort_group), intent(out) :: group
      end function
    end interface
    type(cohort_group), intent(in) :: parent
    integer, intent(in) :: color, key
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_split(parent, color, key, to_c(options, texts), group)
  end function

  integer function cohort_group_split_level(parent, level, group, options) result(status)
    interface
      integer(c_int) function c_split_level(parent, level, options, group) &
          bind(c, name="cohort_group_split_level")
        import
        type(cohort_group), value :: parent
        integer(c_int), value :: level
        type(c_options), intent(in) :: options
        type(cohort_group), intent(out) :: group
      end function
    end interface
    type(cohort_group), intent(in) :: parent
    integer, intent(in) :: level
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_split_level(parent, level, to_c(options, texts), group)
  end function

  logical function cohort_is_member(group)
    type(cohort_group), intent(in) :: group
    cohort_is_member = c_associated(group%handle)
  end function

  integer function cohort_wait_all(requests) result(status)
    interface
      integer(c_int) function c_wait_all(requests, count) &
          bind(c, name="cohort_wait_all")
        import
        type(cohort_request), intent(inout) :: requests(*)
        integer(c_size_t), value :: count
      end function
    end interface
    type(cohort_request), intent(inout) :: requests(:)
    status = c_wait_all(requests, size(requests, kind=c_size_t))
  end function

  integer function cohort_test(request, done) result(status)
    interface
      integer(c_int) function c_test(request, done) &
          bind(c, name="cohort_test")
        import
        type(cohort_request), intent(inout) :: request
        integer(c_int), intent(inout) :: done
      end function
    end interface
    type(cohort_request), intent(inout) :: request
    logical, intent(out) :: done
    integer(c_int) :: flag
    flag = 0
    status = c_test(request, flag)
    done = flag /= 0
  end function

  function cohort_last_error() result(message)
    interface
      integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
        import
        type(c_ptr), value :: text
      end function
      type(c_ptr) function c_last_error() bind(c, name="cohort_fortran_last_error")
        import
      end function
    end interface
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
    allocate (character(size(letters)) :: message)
    do i = 1, size(letters)
      message(i:i) = letters(i)
    end do
  end function
end module
