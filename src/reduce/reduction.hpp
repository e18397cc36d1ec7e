// An operator applied to a type: all the arithmetic that a collective needs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cohort.h"
#include "reduce/kernels.hpp"
#include "reduce/operators.hpp"
#include "reduce/types.hpp"

namespace cohort::reduce {

// Elements are widened to partials, partials are combined, and the last partial is narrowed to an element. That is how
// small floats round only once, and how an average avoids overflow.
//
// A Reduction is a plain value, which stays usable after the handles of its type and operator are destroyed. Buffers
// need only their element's alignment.
class Reduction {
 public:
  Reduction() = default;

  // Throws COHORT_ERR_ARGUMENT, with both names, unless the operator applies to the type. Takes no lock.
  Reduction(cohort_dtype_t dtype, cohort_op_t op, const KernelTable &table = *best_kernels)
      : kernels_(is_builtin_type(dtype) && is_builtin_operator(op) ? table.find(dtype, op) : nullptr),
        element_size_(static_cast<uint32_t>(reduce::element_size(dtype))),
        dtype_(dtype),
        kind_(op) {
    if (kernels_ == nullptr) [[unlikely]] {
      adopt(find_operator(op), table);
    }
  }

  // One of the library's own functions, on opaque elements. It needs no handles.
  Reduction(cohort_op_function_t function, void *context, size_t element_size, bool commutes)
      : function_(function),
        context_(context),
        element_size_(static_cast<uint32_t>(element_size)),
        dtype_(opaque_kind),
        kind_(commutes ? user_commuting_kind : user_ordered_kind) {}

  cohort_dtype_t dtype() const { return dtype_; }
  size_t element_size() const { return element_size_; }
  size_t partial_size() const { return kernels_ != nullptr ? kernels_->partial_size : element_size_; }
  bool commutes() const { return kind_ != user_ordered_kind; }
  bool has_identity() const { return kernels_ != nullptr && kernels_->write_identity != nullptr; }
  int operator_kind() const { return kind_; }

  // Whether widening and narrowing are plain copies, so that elements can stand for partials.
  bool is_direct() const { return kernels_ == nullptr || kernels_->widen == nullptr; }

  // This rank's factor in a premultiplied sum, otherwise 1.
  double factor() const { return factor_; }

  // Applies this rank's factor.
  void widen(void *partials, const void *elements, size_t count) const;

  // out = left (op) right, on partials. `out` may be `left` or `right`.
  void combine(void *out, const void *left, const void *right, size_t count) const;

  // `ranks` is how many ranks went into the partials: the divisor of an average.
  void narrow(void *elements, const void *partials, size_t count, int ranks) const;

  // All three steps in one pass over the elements of one or more ranks, in the order given. `factors` holds each of
  // those ranks' factor(), and is read only for a premultiplied sum. `out` may be one of the inputs.
  void fold(void *out, const void *const *inputs, const double *factors, int ranks, size_t count) const {
    if (ranks != 2 || kernels_ == nullptr) {
      fold_any(out, inputs, factors, ranks, count);
    } else if (is_direct()) {
      kernels_->combine(out, inputs[0], inputs[1], count * kernels_->lanes);
    } else {
      kernels_->fold_pair(out, inputs[0], inputs[1], count * kernels_->lanes, factors);
    }
  }

  // The same operator for a collective whose elements are this one's partials. Only for one that is not direct.
  Reduction of_partials() const;

  // Writes the operator's identity, or nothing if it has none.
  void fill_identity(void *elements, size_t count) const;

 private:
  void adopt(const Operator &op, const KernelTable &table);
  void copy(void *to, const void *from, size_t count) const;
  void fold_any(void *out, const void *const *inputs, const double *factors, int ranks, size_t count) const;
  void fold_direct(void *out, const void *const *inputs, int ranks, size_t count) const;
  void fold_widened(void *out, const void *const *inputs, const double *factors, int ranks, size_t count) const;
  void fold_user(void *out, const void *const *inputs, int ranks, size_t count) const;

  const Kernels *kernels_ = nullptr;  // null for a user's operator
  cohort_op_function_t function_ = nullptr;
  void *context_ = nullptr;
  double factor_ = 1;
  uint32_t element_size_ = 0;
  cohort_dtype_t dtype_ = 0;
  int kind_ = 0;
};

}  // namespace cohort::reduce
