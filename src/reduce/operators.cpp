#include "reduce/operators.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "reduce/formats.hpp"
#include "reduce/handles.hpp"
#include "reduce/types.hpp"
#include "support/error.hpp"

namespace cohort::reduce {
namespace {

constexpr std::array<std::string_view, builtin_operator_count> names{
    "sum", "prod", "min", "max", "avg", "band", "bor", "bxor", "land", "lor", "lxor", "minloc", "maxloc"};

constexpr std::pair<std::string_view, cohort_op_t> aliases[] = {
    {"product", COHORT_PROD}, {"mean", COHORT_AVG}, {"average", COHORT_AVG}};

constinit HandleTable<Operator, HandleTag::op> operators;

[[noreturn]] void refuse(cohort_op_t op) {
  if (op == COHORT_REPLACE) fail(COHORT_ERR_ARGUMENT, "the operator replace is only for cohort_exchange_back");
  if (const char *name = type_name(op)) {
    fail(COHORT_ERR_ARGUMENT, "the operator is the type ", name, "; are the type and the operator swapped?");
  }
  fail(COHORT_ERR_ARGUMENT, op, " is no operator, or one that was destroyed; pass a constant such as COHORT_SUM, ",
       "or an operator from cohort_op_create");
}

cohort_op_t add(const Operator &description) {
  const auto op = operators.add(description);
  if (!op) {
    fail(COHORT_ERR_MEMORY, decltype(operators)::capacity,
         " operators exist, which is the limit; free some with cohort_op_destroy");
  }
  return *op;
}

template <class Format>
double read_float(const void *number) {
  typename Format::Stored bits;
  std::memcpy(&bits, number, sizeof bits);
  return Format::decode(bits);
}

// From COHORT_FLOAT8_E4M3 to COHORT_FLOAT64.
constexpr std::array float_readers{read_float<Float8E4M3>, read_float<Float8E5M2>, read_float<Float16>,
                                   read_float<BFloat16>,   read_float<Float32>,    read_float<Float64>};

}  // namespace

const char *operator_label(int kind) {
  if (is_builtin_operator(kind)) return names[kind - COHORT_SUM].data();
  if (kind == COHORT_REPLACE) return "replace";
  if (kind == premul_sum_kind) return "premul_sum";
  if (kind == user_commuting_kind) return "user_commuting";
  return kind == user_ordered_kind ? "user_ordered" : "no operator";
}

Operator find_operator(cohort_op_t op) {
  if (is_builtin_operator(op)) return {.kind = op};
  const auto found = operators.find(op);
  if (!found) refuse(op);
  return *found;
}

const char *operator_name(cohort_op_t op) noexcept {
  if (is_builtin_operator(op) || op == COHORT_REPLACE) return operator_label(op);
  const auto found = operators.find(op);
  return found ? operator_label(found->kind) : nullptr;
}

cohort_op_t parse_operator(std::string_view name) {
  const std::string word = normalized(name);
  for (const auto &[alias, op] : aliases) {
    if (word == alias) return op;
  }
  if (word == operator_label(COHORT_REPLACE)) return COHORT_REPLACE;
  const auto *found = std::find(names.begin(), names.end(), word);
  if (found == names.end()) {
    fail(COHORT_ERR_ARGUMENT, in_quotes(name), " is no operator; the operators are ", listed(names),
         ", and for an exchange replace");
  }
  return COHORT_SUM + static_cast<int>(found - names.begin());
}

cohort_op_t create_user_operator(cohort_op_function_t function, void *context, bool commutes) {
  if (function == nullptr) fail(COHORT_ERR_ARGUMENT, "function is NULL");
  return add({.kind = commutes ? user_commuting_kind : user_ordered_kind, .function = function, .context = context});
}

cohort_op_t create_premul_sum(const void *factor, cohort_dtype_t dtype) {
  if (factor == nullptr) fail(COHORT_ERR_ARGUMENT, "factor is NULL");
  if (dtype < COHORT_FLOAT8_E4M3 || dtype > COHORT_FLOAT64) {
    fail(COHORT_ERR_ARGUMENT, "the operator premul_sum doesn't apply to the type ",
         type_label(type_kind(dtype), element_size(dtype)), "; it takes real floating-point types");
  }
  const double value = float_readers[dtype - COHORT_FLOAT8_E4M3](factor);
  return add({.kind = premul_sum_kind, .factor_type = dtype, .factor = value});
}

void destroy_operator(cohort_op_t op) {
  if (is_builtin_operator(op) || op == COHORT_REPLACE)
    fail(COHORT_ERR_ARGUMENT, operator_label(op), " is built in, and can't be destroyed");
  if (!operators.remove(op)) refuse(op);
}

}  // namespace cohort::reduce
