! The procedures that start Cohort and make groups.

  ! The result points into texts.
  type(c_options) function to_c(options, texts)
    type(cohort_options), intent(in), optional :: options
    type(option_texts), intent(inout), target :: texts
    to_c = c_options()
    to_c%struct_size = c_sizeof(to_c)
    if (.not. present(options)) return
    to_c%timeout_seconds = options%timeout_seconds
    to_c%memory = clamped(options%memory)
    to_c%check = clamped(options%check)
    if (allocated(options%tag)) then
      texts%tag = trim(options%tag) // c_null_char
      to_c%tag = c_loc(texts%tag)
    end if
    if (allocated(options%transports)) then
      texts%transports = trim(options%transports) // c_null_char
      to_c%transports = c_loc(texts%transports)
    end if
  end function

  integer(ik) function cohort_init(options) result(status)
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

  integer(ik) function from_integer(comm, group, options) result(status)
    interface
      integer(c_int) function c_from_mpi(comm, options, group) &
          bind(c, name="cohort_fortran_group_from_mpi")
        import
        integer(c_int), value :: comm
        type(c_options), intent(in) :: options
        type(cohort_group), intent(out) :: group
      end function
    end interface
    integer(c_int), intent(in) :: comm
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_from_mpi(comm, to_c(options, texts), group)
  end function

  integer(ik) function from_f08(comm, group, options) result(status)
    type(MPI_Comm), intent(in) :: comm
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    status = from_integer(comm%MPI_VAL, group, options)
  end function

  integer(ik) function to_integer(group, comm) result(status)
    interface
      integer(c_int) function c_to_mpi(group, comm) &
          bind(c, name="cohort_fortran_group_to_mpi")
        import
        type(cohort_group), value :: group
        integer(c_int), intent(out) :: comm
      end function
    end interface
    type(cohort_group), intent(in) :: group
    integer(c_int), intent(out) :: comm
    status = c_to_mpi(group, comm)
  end function

  integer(ik) function to_f08(group, comm) result(status)
    type(cohort_group), intent(in) :: group
    type(MPI_Comm), intent(out) :: comm
    status = to_integer(group, comm%MPI_VAL)
  end function

#ifdef COHORT_FORTRAN_I8
  integer(ik) function from_int64(comm, group, options) result(status)
    integer(int64), intent(in) :: comm
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    status = from_integer(int(comm, c_int), group, options)
  end function

  integer(ik) function to_int64(group, comm) result(status)
    type(cohort_group), intent(in) :: group
    integer(int64), intent(out) :: comm
    integer(c_int) :: handle
    status = to_integer(group, handle)
    comm = handle
  end function
#endif

  integer(ik) function cohort_group_create(parent, ranks, group, options) result(status)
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
    integer(ik), intent(in) :: ranks(:)
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_create(parent, clamped(ranks), size(ranks, kind=c_int), to_c(options, texts), group)
  end function

  integer(ik) function cohort_group_split(parent, color, key, group, options) result(status)
    interface
      integer(ik) function c_split(parent, color, key, options, group) ENTRY("group_split")
        import
        type(cohort_group), value :: parent
        integer(ik), value :: color, key
        type(c_options), intent(in) :: options
        type(cohort_group), intent(out) :: group
      end function
    end interface
    type(cohort_group), intent(in) :: parent
    integer(ik), intent(in) :: color, key
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_split(parent, color, key, to_c(options, texts), group)
  end function

  integer(ik) function cohort_group_split_level(parent, level, group, options) result(status)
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
    integer(ik), intent(in) :: level
    type(cohort_group), intent(out) :: group
    type(cohort_options), intent(in), optional :: options
    type(option_texts), target :: texts
    status = c_split_level(parent, clamped(level), to_c(options, texts), group)
  end function

  logical(lk) function cohort_is_member(group)
    type(cohort_group), intent(in) :: group
    cohort_is_member = c_associated(group%handle)
  end function
