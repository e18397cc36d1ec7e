// Keeps the sections of batches, plans and requests under their handles, packs them when the work starts, and unpacks
// them when it has finished. A handle with no sections has no entry. Any of these may throw std::bad_alloc, but only
// before the library is called.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "fortran/section.hpp"

namespace cohort::fortran::deferred {

// A plan shares its sections with the request that runs it.
using Table = std::map<const void *, std::shared_ptr<Sections>>;
// A place in a table, which can be filed under any handle without allocating.
using Entry = Table::node_type;

Entry make_entry(std::shared_ptr<Sections> sections);

// Follows every call that may make a request. `entry` may be empty.
void started(Entry entry, cohort_result_t result, const cohort_request_t *request) noexcept;

// Notes the requests before a call that may finish some, and unpacks for those that it has.
class Finishing {
 public:
  Finishing(const cohort_request_t *requests, size_t count);
  cohort_result_t after(cohort_result_t result) const noexcept;

 private:
  const cohort_request_t *requests_;
  std::vector<cohort_request_t> before_;
};

// Where the sections of the group's open batch go. NULL if the module did not open it, and so may not end it either.
Sections *batch_of(cohort_group_t group);

// As the library's functions.
cohort_result_t batch_begin(cohort_group_t group);
cohort_result_t batch_end(cohort_group_t group, cohort_request_t *request);
cohort_result_t batch_end_plan(cohort_group_t group, cohort_plan_t *plan);
cohort_result_t plan_start(cohort_plan_t plan, cohort_request_t *request);
cohort_result_t plan_destroy(cohort_plan_t *plan);
cohort_result_t group_destroy(cohort_group_t *group);

}  // namespace cohort::fortran::deferred
