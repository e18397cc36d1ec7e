// Turns a call's array descriptors into buffers, which the C++ interface then checks.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "cohort_call.hpp"
#include "fortran/deferred.hpp"

namespace cohort::fortran {

class ArrayCall : public cohort::detail::Call {
 public:
  ArrayCall(const char *name, cohort_group_t group, cohort_request_t *request, bool takes_sections = true)
      : Call(name, group, request), group_(group), request_(request), takes_sections_(takes_sections) {}

  int narrow(int64_t number) {
    require(std::in_range<int>(number), "a rank, tag, operator or the like does not fit in 32 bits");
    return static_cast<int>(number);
  }
  bool is_root(int64_t root) const { return cohort_rank(group_) == root; }
  // For what only the root needs.
  Array at(int64_t root, Array array) const { return !takes_sections_ || is_root(root) ? array : nullptr; }

  // Comes before the buffers, since it decides what their elements are. Returns the library's operator.
  cohort_op_t reduce_with(int64_t op, const CFI_cdesc_t &mold);
  cohort_dtype_t type_of(const CFI_cdesc_t &array);

  // Only the type and the size.
  Input measure(const CFI_cdesc_t &array, bool is_unused = false);
  // `is_unused` says that by the call's other arguments nothing of the array moves. It then does no harm to take an
  // array of assumed size for the empty section that it may be.
  Input input(Array array, bool is_unused = false);
  Output output(Array array, bool is_unused = false);

  // The program counts the elements of `whole`, which may be many of the library's bytes.
  Blocks blocks(Array counts, Array offsets, Array whole);
  bool has_no_own(Blocks blocks) const;
  Input input(Array whole, Blocks blocks);
  Output output(Array whole, Blocks blocks);

  // Unpacks the results, or leaves that to the request.
  void finish(cohort_result_t result) noexcept {
    if (request_ != nullptr || !sections_.empty()) deferred::started(std::move(sections_), result, request_);
  }

 protected:
  bool is_deferred() const { return request_ != nullptr || is_recorded(); }

 private:
  bool is_recorded() const { return cohort_batch_is_open(group_) != 0; }
  Sizes sizes(Array list, size_t unit);
  // The address of the packed copy.
  void *stage(const CFI_cdesc_t &array, std::vector<Section::Bytes> written);

  cohort_group_t group_;
  cohort_request_t *request_;
  bool takes_sections_;
  cohort_op_t op_ = 0;
  std::array<std::vector<size_t>, 4> lists_;
  size_t used_ = 0;
  deferred::Entry sections_;
};

// Refuses an array with strides or of assumed size, in a collective even on a rank that doesn't use it. So ranks that
// pass alike arrays are all refused, and can all try again with copies.
class ContiguousCall : public ArrayCall {
 public:
  ContiguousCall(const char *name, cohort_group_t group, cohort_request_t *request)
      : ArrayCall(name, group, request, false) {}
};

}  // namespace cohort::fortran
