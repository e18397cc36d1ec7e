! The interfaces for messages. message_procedures.inc has the rest.

  interface
    integer(ik) function cohort_send(buffer, to, tag, group, request) ENTRY("send")
      import
      type(*), intent(in), asynchronous :: buffer(..)
      integer(ik), value :: to, tag
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_recv(buffer, from, tag, group, request, envelope) ENTRY("recv")
      import
      type(*), intent(inout), asynchronous :: buffer(..)
      integer(ik), value :: from, tag
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
      type(cohort_envelope), intent(inout), asynchronous, optional :: envelope
    end function
    integer(ik) function cohort_sendrecv(send, to, recv, from, tag, group, request, envelope) &
        ENTRY("sendrecv")
      import
      type(*), intent(in), asynchronous :: send(..)
      type(*), intent(inout), asynchronous :: recv(..)
      integer(ik), value :: to, from, tag
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
      type(cohort_envelope), intent(inout), asynchronous, optional :: envelope
    end function
    integer(ik) function cohort_probe(mold, from, tag, group, envelope) ENTRY("probe")
      import
      type(*), intent(in) :: mold(..)
      integer(ik), value :: from, tag
      type(cohort_group), value :: group
      type(cohort_envelope), intent(inout), optional :: envelope
    end function
  end interface
