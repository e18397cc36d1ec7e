#include "fortran/operators.hpp"

#include <cmath>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>

namespace cohort::fortran {
namespace {

// The library's rules: NaN wins, and -0 is below +0.
template <class T, bool takes_least>
bool beats(T value, T other) {
  if (std::isnan(value) || std::isnan(other)) return !std::isnan(other);
  const T low = takes_least ? value : other;
  const T high = takes_least ? other : value;
  return low < high || (low == high && std::signbit(low) && !std::signbit(high));
}

template <class T, bool takes_least>
void combine(const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void * /*context*/) {
  struct Pair {
    T value, index;
  };
  for (size_t i = 0; i < count; ++i) {
    const Pair &other = static_cast<const Pair *>(left)[i];
    Pair &kept = static_cast<Pair *>(right)[i];
    if (beats<T, takes_least>(kept.value, other.value)) continue;
    if (beats<T, takes_least>(other.value, kept.value) || other.index < kept.index) kept = other;
  }
}

template <class T, bool takes_least>
PairReduction made_once() {
  static const PairReduction reduction = [] {
    cohort_op_t op = 0;
    cohort_op_create(combine<T, takes_least>, nullptr, 1, &op);
    return PairReduction{opaque_type(2 * sizeof(T)), op};
  }();
  return reduction;
}

template <class T>
PairReduction pairs_of(cohort_op_t op) {
  return op == COHORT_MINLOC ? made_once<T, true>() : made_once<T, false>();
}

}  // namespace

cohort_dtype_t opaque_type(size_t bytes) {
  static std::mutex mutex;
  static auto &types = *new std::map<size_t, cohort_dtype_t>;
  const std::scoped_lock lock(mutex);
  cohort_dtype_t &dtype = types[bytes];
  if (dtype == 0) cohort_dtype_create_opaque(bytes, &dtype);
  return dtype;
}

bool is_users(cohort_op_t op) {
  const char *const name = cohort_op_name(op);
  return name != nullptr && std::string_view(name).starts_with("user_");
}

PairReduction pair_reduction(cohort_dtype_t element, cohort_op_t op) {
  switch (element) {
    case COHORT_FLOAT64:
      return pairs_of<double>(op);
    case COHORT_FLOAT32:
      return pairs_of<float>(op);
    case COHORT_INT32:
      return pairs_of<int32_t>(op);
    case COHORT_INT64:
      return {COHORT_INT64_INDEX, op};
    default:
      return {0, op};
  }
}

}  // namespace cohort::fortran
