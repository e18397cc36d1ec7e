// Pairs a type with an operator that has a handle. It is apart so that the drop-in can link reduction.cpp, which the
// layouts' loops need, without the handles.
#include <vector>

#include "reduce/reduction.hpp"
#include "support/error.hpp"

namespace cohort::reduce {
namespace {

[[noreturn]] void refuse_pairing(cohort_dtype_t dtype, int kind, const KernelTable &table) {
  std::vector<std::string_view> others;
  for (int op = COHORT_SUM; op <= COHORT_MAXLOC && is_builtin_type(dtype); ++op) {
    if (table.find(dtype, op) != nullptr) others.emplace_back(operator_label(op));
  }
  fail(COHORT_ERR_ARGUMENT, "the operator ", operator_label(kind), " doesn't apply to the type ",
       type_label(type_kind(dtype), element_size(dtype)), ", which takes ", listed(others),
       others.empty() ? "only " : " or ", "an operator from cohort_op_create");
}

}  // namespace

void Reduction::adopt(const Operator &op, const KernelTable &table) {
  kind_ = op.kind;
  factor_ = op.factor;
  function_ = op.function;
  context_ = op.context;
  if (function_ != nullptr) return;

  if (is_builtin_type(dtype_)) kernels_ = table.find(dtype_, kind_);
  if (kernels_ == nullptr) refuse_pairing(dtype_, kind_, table);
  if (op.factor_type != dtype_) {
    fail(COHORT_ERR_ARGUMENT, "this premul_sum was made for ", type_name(op.factor_type), ", not for ",
         type_name(dtype_), "; make one for each type");
  }
}

}  // namespace cohort::reduce
