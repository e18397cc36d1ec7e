! The types, but for those of patterns.

  private :: c_options, c_route, option_texts, MPI_Comm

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
    integer(ik) :: memory = COHORT_MEMORY_ANY, check = 0
    ! Programs compile this type's size in, so later options take their room from here.
    integer(c_int64_t), private :: reserved(16) = 0
  end type
  type :: cohort_route
    character(:), allocatable :: transport, algorithm, reason
    integer(c_int64_t), private :: reserved(16) = 0
  end type

  type, bind(c) :: c_options
    integer(c_size_t) :: struct_size = 0
    type(c_ptr) :: tag = c_null_ptr, transports = c_null_ptr
    real(c_double) :: timeout_seconds = 0
    integer(c_int) :: memory = 0, check = 0
  end type
  type, bind(c) :: c_route
    integer(c_size_t) :: struct_size = 0
    type(c_ptr) :: transport = c_null_ptr, algorithm = c_null_ptr, reason = c_null_ptr
    integer(c_int) :: mpi_is_faster = 0
  end type
  type :: option_texts
    character(:, c_char), allocatable :: tag, transports
  end type

  ! Two interoperable types with one name and the same components are one type. So this is mpi_f08's, and the module
  ! also builds with a compiler that can't read the MPI's modules.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type
