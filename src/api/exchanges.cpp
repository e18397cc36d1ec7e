// The entry points that use a pattern.
#include "api/arguments.hpp"
#include "api/timer.hpp"
#include "batch/batch.hpp"
#include "exchange/exchanger.hpp"
#include "patterns/pattern.hpp"

namespace {

using namespace cohort;
using exchange::Direction;

void check_buffer(const void *buffer, const exchange::Footprint &footprint, size_t item_bytes, const char *name) {
  api::bytes_of(footprint.items, item_bytes);
  const size_t before = api::bytes_of(static_cast<size_t>(std::max(-footprint.range.begin, ptrdiff_t{0})), item_bytes);
  const size_t after = api::bytes_of(static_cast<size_t>(std::max(footprint.range.end, ptrdiff_t{0})), item_bytes);
  api::require_buffer(buffer, before + after, name);
}

void set_operator(exchange::Field &field, cohort_dtype_t dtype, cohort_op_t op) {
  field.reduction = reduce::Reduction(dtype, op);
  field.operator_kind = field.reduction.operator_kind();
  if (field.operator_kind == COHORT_AVG || field.operator_kind == reduce::premul_sum_kind) {
    fail(COHORT_ERR_ARGUMENT, "the operator ", reduce::operator_label(field.operator_kind),
         " can't be applied one item at a time; take a sum, and scale it");
  }
}

// Fills in all but the direction and the buffers.
[[gnu::always_inline]] inline void check(exchange::Field &field, size_t count, cohort_dtype_t dtype, cohort_op_t op) {
  field.element_size = reduce::element_size(dtype);
  field.type_kind = reduce::type_kind(dtype);
  field.item_bytes = api::bytes_of(count, field.element_size);
  if (op != COHORT_REPLACE) set_operator(field, dtype, op);
  const bool is_forward = field.direction == Direction::forward;
  check_buffer(field.from, field.graph->sources(field.direction), field.item_bytes, is_forward ? "has" : "wants");
  check_buffer(field.to, field.graph->targets(field.direction), field.item_bytes, is_forward ? "wants" : "has");
}

cohort_result_t enter(const char *function, Direction direction, const void *from, void *to, size_t count,
                      cohort_dtype_t dtype, cohort_op_t op, cohort_pattern_t handle, cohort_request_t *request) {
  if (request != nullptr) *request = nullptr;
  return guarded(function, [&] {
    cohort_pattern::refuse_if_stale(handle);
    const cohort_pattern &pattern = required(handle, "pattern");
    exchange::Exchanger *const exchanger = pattern.graph->exchanger();
    if (exchanger == nullptr) fail(COHORT_ERR_STATE, "the pattern's group has been destroyed; destroy the pattern too");
    group::Group &group = group::usable(pattern.group);
    // A refused call takes its place in the sequence too, so that the next one can't pair with the partners' last.
    exchange::Field field{pattern.graph.get(), pattern.graph->next_sequence(), direction, from, to};
    if (batch::Batch *batch = batch::Recorder::open_batch(group)) {
      return batch->add_exchange(function, request, [&] {
        check(field, count, dtype, op);
        return field;
      });
    }
    check(field, count, dtype, op);
    group.engine().move_to_this_thread();
    api::Timer timer(function, &group, field);
    if (request == nullptr) {
      exchanger->run({&field, 1});
    } else {
      *request = group.engine().hand_out(exchanger->start({&field, 1}, true));
    }
    timer.stop(request);
  });
}

}  // namespace

cohort_result_t cohort_exchange(const void *has, void *wants, size_t count, cohort_dtype_t dtype,
                                cohort_pattern_t pattern, cohort_request_t *request) {
  return enter(__func__, Direction::forward, has, wants, count, dtype, COHORT_REPLACE, pattern, request);
}

cohort_result_t cohort_exchange_back(const void *wants, void *has, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                                     cohort_pattern_t pattern, cohort_request_t *request) {
  return enter(__func__, Direction::back, wants, has, count, dtype, op, pattern, request);
}
