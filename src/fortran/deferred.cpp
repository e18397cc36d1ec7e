#include "fortran/deferred.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace cohort::fortran::deferred {
namespace {

// A request belongs to one thread.
thread_local Table of_requests;

void file(Table &table, const void *handle, Entry entry) noexcept {
  table.erase(handle);  // what a handle left that C has ended, and whose address has come round again
  if (entry.empty()) return;
  entry.key() = handle;
  table.insert(std::move(entry));
}

// Groups and plans may change threads.
class SharedTable {
 public:
  void put(const void *handle, Entry entry) {
    const std::scoped_lock lock(mutex_);
    file(table_, handle, std::move(entry));
  }
  Entry take(const void *handle) {
    const std::scoped_lock lock(mutex_);
    return table_.extract(handle);
  }
  std::shared_ptr<Sections> find(const void *handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = table_.find(handle);
    return found != table_.end() ? found->second : nullptr;
  }
  // The entry goes first, since another thread may get the handle's address as soon as that is free.
  template <class Handle>
  cohort_result_t destroy(Handle *handle, cohort_result_t (*function)(Handle *)) {
    Entry entry = take(*handle);
    const cohort_result_t result = function(handle);
    if (*handle != nullptr) put(*handle, std::move(entry));
    return result;
  }

 private:
  std::mutex mutex_;
  Table table_;
};

// Never destroyed, since a program may end its groups in an exit handler.
SharedTable &of_batches() {
  static SharedTable &table = *new SharedTable;
  return table;
}
SharedTable &of_plans() {
  static SharedTable &table = *new SharedTable;
  return table;
}

void pack(const Entry &entry) {
  if (entry.empty()) return;
  for (Section &section : *entry.mapped()) section.pack();
}

void unpack(const Entry &entry) {
  for (const Section &section : *entry.mapped()) section.unpack();
}

// Nothing can call off a transfer that has begun, so its memory is never freed.
void quarantine_if_broken(Entry &entry, cohort_result_t result) {
  if (result < COHORT_ERR_MISMATCH) return;
  static SharedTable &abandoned = *new SharedTable;
  const void *const key = entry.mapped().get();
  abandoned.put(key, std::move(entry));
}

Entry take_batch(cohort_group_t group) {
  Entry entry = of_batches().take(group);
  return entry.empty() || entry.mapped()->empty() ? Entry() : std::move(entry);
}

}  // namespace

Entry make_entry(std::shared_ptr<Sections> sections) { return Table{{nullptr, std::move(sections)}}.extract(nullptr); }

void started(Entry entry, cohort_result_t result, const cohort_request_t *request) noexcept {
  if (result == COHORT_SUCCESS && request != nullptr && *request != nullptr)
    return file(of_requests, *request, std::move(entry));
  if (entry.empty()) return;
  if (result == COHORT_SUCCESS || result == COHORT_ERR_TRUNCATED) unpack(entry);
  quarantine_if_broken(entry, result);
}

Finishing::Finishing(const cohort_request_t *requests, size_t count) : requests_(requests) {
  if (!of_requests.empty()) before_.assign(requests, requests + count);
}

cohort_result_t Finishing::after(cohort_result_t result) const noexcept {
  for (size_t i = 0; i < before_.size(); ++i) {
    Entry entry = requests_[i] == nullptr ? of_requests.extract(before_[i]) : Entry();
    if (entry.empty()) continue;
    // The result may be another request's.
    unpack(entry);
    quarantine_if_broken(entry, result);
  }
  return result;
}

Sections *batch_of(cohort_group_t group) { return of_batches().find(group).get(); }

cohort_result_t batch_begin(cohort_group_t group) {
  SharedTable &batches = of_batches();
  Entry entry = make_entry(std::make_shared<Sections>());
  const cohort_result_t result = cohort_batch_begin(group);
  if (result == COHORT_SUCCESS) batches.put(group, std::move(entry));
  return result;
}

cohort_result_t batch_end(cohort_group_t group, cohort_request_t *request) {
  Entry entry = take_batch(group);
  pack(entry);
  const cohort_result_t result = cohort_batch_end(group, request);
  started(std::move(entry), result, request);
  return result;
}

cohort_result_t batch_end_plan(cohort_group_t group, cohort_plan_t *plan) {
  SharedTable &plans = of_plans();
  Entry entry = take_batch(group);
  const cohort_result_t result = cohort_batch_end_plan(group, plan);
  if (result == COHORT_SUCCESS) plans.put(*plan, std::move(entry));
  return result;
}

cohort_result_t plan_start(cohort_plan_t plan, cohort_request_t *request) {
  std::shared_ptr<Sections> sections = of_plans().find(plan);
  const auto runs_it = [&](const auto &pending) { return pending.second == sections; };
  if (sections != nullptr && std::any_of(of_requests.begin(), of_requests.end(), runs_it)) {
    if (request != nullptr) *request = nullptr;
    return cohort_refuse("cohort_plan_start",
                         "the plan has sections with strides, and its last request has not been finished", nullptr,
                         nullptr);
  }
  Entry entry = sections != nullptr ? make_entry(std::move(sections)) : Entry();
  pack(entry);
  const cohort_result_t result = cohort_plan_start(plan, request);
  started(std::move(entry), result, request);
  return result;
}

cohort_result_t plan_destroy(cohort_plan_t *plan) { return of_plans().destroy(plan, cohort_plan_destroy); }

cohort_result_t group_destroy(cohort_group_t *group) { return of_batches().destroy(group, cohort_group_destroy); }

}  // namespace cohort::fortran::deferred
