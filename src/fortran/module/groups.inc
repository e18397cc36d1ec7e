! The interfaces for the life cycle and for groups. group_procedures.inc has the rest.

  private :: to_c, from_integer, from_f08, to_integer, to_f08

  interface cohort_group_from_mpi
    module procedure from_integer, from_f08
  end interface
  interface cohort_group_to_mpi
    module procedure to_integer, to_f08
  end interface
#ifdef COHORT_FORTRAN_I8
  private :: from_int64, to_int64
  interface cohort_group_from_mpi
    module procedure from_int64
  end interface
  interface cohort_group_to_mpi
    module procedure to_int64
  end interface
#endif

  interface
    integer(ik) function cohort_finalize() ENTRY("finalize")
      import
    end function
    type(cohort_group) function cohort_world() bind(c)
      import
    end function
    integer(ik) function cohort_rank(group) ENTRY("rank")
      import
      type(cohort_group), value :: group
    end function
    integer(ik) function cohort_size(group) ENTRY("size")
      import
      type(cohort_group), value :: group
    end function
    integer(ik) function cohort_group_abort(group) ENTRY("group_abort")
      import
      type(cohort_group), value :: group
    end function
    integer(ik) function cohort_group_set_stream(group, stream) ENTRY("group_set_stream")
      import
      type(cohort_group), value :: group
      type(c_ptr), value :: stream
    end function
    integer(ik) function cohort_group_queue_exact_sums(group, queues) ENTRY("group_queue_exact_sums")
      import
      type(cohort_group), value :: group
      integer(ik), value :: queues
    end function
    integer(ik) function cohort_group_synchronize(group) ENTRY("group_synchronize")
      import
      type(cohort_group), value :: group
    end function
    integer(ik) function cohort_group_destroy(group) ENTRY("group_destroy")
      import
      type(cohort_group), intent(inout) :: group
    end function
  end interface
