! The interfaces for requests, batches and plans. request_procedures.inc has the rest.

  private :: position

  interface
    integer(ik) function cohort_wait(request) ENTRY("wait")
      import
      type(cohort_request), intent(inout) :: request
    end function
    integer(ik) function cohort_cancel(request) ENTRY("cancel")
      import
      type(cohort_request), intent(inout) :: request
    end function
    integer(ik) function cohort_batch_begin(group) ENTRY("batch_begin")
      import
      type(cohort_group), value :: group
    end function
    integer(ik) function cohort_batch_end(group, request) ENTRY("batch_end")
      import
      type(cohort_group), value :: group
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_batch_end_plan(group, plan) ENTRY("batch_end_plan")
      import
      type(cohort_group), value :: group
      type(cohort_plan), intent(out) :: plan
    end function
    integer(ik) function cohort_plan_start(plan, request) ENTRY("plan_start")
      import
      type(cohort_plan), value :: plan
      type(cohort_request), intent(out), optional :: request
    end function
    integer(ik) function cohort_plan_destroy(plan) ENTRY("plan_destroy")
      import
      type(cohort_plan), intent(inout) :: plan
    end function
  end interface
