! The procedures that ask about messages, whose results C can't store as they are.

  integer(ik) function cohort_iprobe(mold, from, tag, found, group, envelope) result(status)
    interface
      integer(ik) function c_iprobe(mold, from, tag, found, group, envelope) &
          ENTRY("iprobe")
        import
        type(*), intent(in) :: mold(..)
        integer(ik), value :: from, tag
        integer(c_int), intent(inout) :: found
        type(cohort_group), value :: group
        type(cohort_envelope), intent(inout), optional :: envelope
      end function
    end interface
    type(*), intent(in) :: mold(..)
    integer(ik), intent(in) :: from, tag
    logical(lk), intent(out) :: found
    type(cohort_group), intent(in) :: group
    type(cohort_envelope), intent(inout), optional :: envelope
    integer(c_int) :: flag
    flag = 0
    status = c_iprobe(mold, from, tag, flag, group, envelope)
    found = flag /= 0
  end function

  integer(ik) function cohort_query_message_route(buffer, to, group, route, memory) result(status)
    interface
      integer(ik) function c_query(buffer, to, memory, group, route) &
          ENTRY("query_message_route")
        import
        type(*), intent(in) :: buffer(..)
        integer(ik), value :: to, memory
        type(cohort_group), value :: group
        type(c_route), intent(inout) :: route
      end function
    end interface
    type(*), intent(in) :: buffer(..)
    integer(ik), intent(in) :: to
    type(cohort_group), intent(in) :: group
    type(cohort_route), intent(out) :: route
    integer(ik), intent(in), optional :: memory
    type(c_route) :: answer
    integer(ik) :: place
    place = COHORT_MEMORY_HOST
    if (present(memory)) place = memory
    answer%struct_size = c_sizeof(answer)
    status = c_query(buffer, to, place, group, answer)
    if (status /= COHORT_SUCCESS) return
    route%transport = from_c(answer%transport)
    route%algorithm = from_c(answer%algorithm)
    route%reason = from_c(answer%reason)
  end function
