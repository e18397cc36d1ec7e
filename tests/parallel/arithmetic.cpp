#include "tests/parallel/arithmetic.hpp"

#include <algorithm>
#include <array>

#include "tests/parallel/buffer.hpp"

namespace cohort::test {
namespace {

bool may_round_at_each_hop(const Call &call) {
  return nccl_serves && call.kind == Operator::builtin && call.op == COHORT_SUM &&
         (call.dtype == COHORT_FLOAT16 || call.dtype == COHORT_BFLOAT16) &&
         (call.collective == COHORT_REDUCE || call.collective == COHORT_ALLREDUCE ||
          call.collective == COHORT_REDUCE_SCATTER);
}

// Whole numbers, of which bfloat16 holds every sum.
Bytes small_numbers(cohort_dtype_t dtype, size_t count, size_t ranks, Dice &dice) {
  const size_t limit = 256 / ranks;
  std::vector<double> values(count);
  for (double &value : values) value = static_cast<double>(dice.below(2 * limit + 1)) - static_cast<double>(limit);
  return encode(dtype, values);
}

}  // namespace

Arithmetic::Arithmetic(const Call &call, size_t rank, size_t ranks, size_t longest_buffer)
    : kind_(call.kind),
      opaque_(call.opaque_size != 0),
      element_size_(call.element_size()),
      dtype_(call.dtype),
      op_(call.op) {
  const size_t period = std::clamp<size_t>(longest_buffer, 1, element_size_ > 100 ? 5 : 509);
  const bool users = kind_ == Operator::user_commuting || kind_ == Operator::user_ordered;
  Dice dice(call.seed);
  if (may_round_at_each_hop(call)) {
    while (inputs_.size() < ranks) inputs_.push_back(small_numbers(dtype_, period, ranks, dice));
  } else if (shape_of(call.collective).reduces && !users) {
    inputs_ = random_elements(dtype_, op_, period, static_cast<int>(ranks), call.seed);
  } else {
    while (inputs_.size() < ranks) inputs_.push_back(random_bytes(period * element_size_, dice.bits()));
  }

  if (opaque_) SUCCEEDS(cohort_dtype_create_opaque(element_size_, &dtype_));
  if (users) SUCCEEDS(cohort_op_create(combine, this, kind_ == Operator::user_commuting, &op_));
  if (kind_ == Operator::premul_sum) {
    constexpr std::array<double, 8> factors{0.5, 3, -1, 2, 0.25, 1, -0.5, 1.5};
    const size_t first = dice.below(factors.size());
    for (size_t each = 0; each < ranks; ++each) factors_.push_back(factors[(first + each) % factors.size()]);
    SUCCEEDS(cohort_op_create_premul_sum(encode(dtype_, {factors_[rank]}).data(), dtype_, &op_));
  }
}

Arithmetic::~Arithmetic() {
  if (kind_ != Operator::builtin) SUCCEEDS(cohort_op_destroy(&op_));
  if (opaque_) SUCCEEDS(cohort_dtype_destroy(&dtype_));
}

std::optional<Bytes> Arithmetic::reduced(size_t ranks) const {
  const std::span<const Bytes> inputs(inputs_.data(), ranks);
  const size_t period = inputs_[0].size() / element_size_;
  if (kind_ == Operator::builtin) return ranks == 0 ? identity(dtype_, op_, period) : expected(dtype_, op_, inputs);
  if (kind_ == Operator::premul_sum) {
    return ranks == 0 ? identity(dtype_, COHORT_SUM, period) : expected_premul(dtype_, inputs, factors_);
  }
  if (ranks == 0) return std::nullopt;
  Bytes result = inputs.back();
  for (size_t rank = ranks - 1; rank-- > 0;) combine_bytes(inputs[rank].data(), result.data(), period);
  return result;
}

Bytes Arithmetic::combined(std::array<Bytes, 2> operands) const {
  if (kind_ == Operator::builtin) return expected(dtype_, op_, operands);
  combine_bytes(operands[0].data(), operands[1].data(), operands[0].size() / element_size_);
  return std::move(operands[1]);
}

void Arithmetic::combine(const void *left, void *right, size_t count, cohort_dtype_t dtype, void *context) {
  const auto &self = *static_cast<const Arithmetic *>(context);
  if (dtype != self.dtype_) abandon("an operator was given another type than the call's");
  self.combine_bytes(static_cast<const std::byte *>(left), static_cast<std::byte *>(right), count);
}

// In the ordered operator a pair of bytes (a, b) is the map x -> (a | 1) x + b, and maps are composed. An odd byte at
// an element's end keeps its left value.
void Arithmetic::combine_bytes(const std::byte *left, std::byte *right, size_t count) const {
  const auto number = [](std::byte value) { return std::to_integer<unsigned>(value); };
  const size_t size = element_size_;
  if (kind_ == Operator::user_commuting) {
    for (size_t i = 0; i < count * size; ++i) right[i] = static_cast<std::byte>(number(left[i]) + number(right[i]) + 1);
    return;
  }
  for (size_t element = 0; element < count; ++element, left += size, right += size) {
    for (size_t i = 0; i + 1 < size; i += 2) {
      const unsigned slope = number(right[i]) | 1;
      right[i] = static_cast<std::byte>(slope * (number(left[i]) | 1));
      right[i + 1] = static_cast<std::byte>(slope * number(left[i + 1]) + number(right[i + 1]));
    }
    if (size % 2 != 0) right[size - 1] = left[size - 1];
  }
}

}  // namespace cohort::test
