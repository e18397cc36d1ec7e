! The interfaces for collectives and their operators.

  interface
    integer(ik) function cohort_barrier(group, request) ENTRY("barrier")
      import
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_broadcast(buffer, root, group, request) ENTRY("broadcast")
      import
      type(*), intent(inout), asynchronous :: buffer(..)
      integer(ik), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_reduce(send, recv, op, root, group, request) ENTRY("reduce")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous, optional :: recv(..)
      integer(ik), value :: op, root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_allreduce(send, recv, op, group, request) ENTRY("allreduce")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      integer(ik), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_scan(send, recv, op, group, request) ENTRY("scan")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      integer(ik), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_exscan(send, recv, op, group, request) ENTRY("exscan")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      integer(ik), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_gather(send, recv, root, group, request) ENTRY("gather")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous, optional :: recv(..)
      integer(ik), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_scatter(send, recv, root, group, request) ENTRY("scatter")
      import
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(in), asynchronous, optional :: send(..)
      integer(ik), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_allgather(send, recv, group, request) ENTRY("allgather")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_alltoall(send, recv, group, request) ENTRY("alltoall")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_reduce_scatter(send, recv, op, group, request) &
        ENTRY("reduce_scatter")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      integer(ik), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_gatherv(send, recv, counts, root, group, request, offsets) &
        ENTRY("gatherv")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous, optional :: recv(..)
      type(*), intent(in), optional :: counts(..), offsets(..)
      integer(ik), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_scatterv(send, counts, recv, root, group, request, offsets) &
        ENTRY("scatterv")
      import
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(in), asynchronous, optional :: send(..)
      type(*), intent(in), optional :: counts(..), offsets(..)
      integer(ik), value :: root
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_allgatherv(send, recv, counts, group, request, offsets) &
        ENTRY("allgatherv")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(in), optional :: counts(..), offsets(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_alltoallv(send, send_counts, recv, recv_counts, group, request, send_offsets, &
        recv_offsets) ENTRY("alltoallv")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(in), optional :: send_counts(..), send_offsets(..), recv_counts(..), recv_offsets(..)
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_reduce_scatterv(send, recv, counts, op, group, request) &
        ENTRY("reduce_scatterv")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      type(*), intent(in), optional :: counts(..)
      integer(ik), value :: op
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_op_destroy(op) ENTRY("op_destroy")
      import
      integer(ik), intent(inout) :: op
    end function
  end interface
