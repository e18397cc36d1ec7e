// The entry points of nested values.
#include "api/description.hpp"
#include "api/timer.hpp"
#include "collectives/gpu/runner.hpp"
#include "group/group.hpp"
#include "values/operations.hpp"
#include "values/over_group.hpp"
#include "values/over_set.hpp"
#include "values/result.hpp"

using namespace cohort;

namespace {

class Ranks final : public values::OverGroup {
 public:
  explicit Ranks(group::Group &group) : OverGroup(group.rank(), group.size()), group_(group) {
    group.require_not_recording();
  }

  values::Tree read(const cohort_value_t *value, int /*member*/) override {
    if (group_.devices() != nullptr) {
      const gpu::Stream &given = group_.devices()->route().given_stream();
      if (given.handle != nullptr) gpu::wait_for(given);
    }
    return values::read(value, group_.devices() != nullptr);
  }

  int device_for(int /*member*/, cohort_memory_t memory) override {
    if ((memory == COHORT_MEMORY_ANY ? group_.settings().memory : memory) != COHORT_MEMORY_DEVICE) return gpu::host;
    if (group_.devices() == nullptr) fail(COHORT_ERR_UNSUPPORTED, "the group has no GPU: ", group_.why_no_gpu());
    for (const int device : {group_.devices()->route().device(), gpu::current()}) {
      if (device != gpu::host) return device;
    }
    if (gpu::count() == 0 && memory == COHORT_MEMORY_ANY) return gpu::host;
    gpu::table();
    if (gpu::count() != 1) fail(COHORT_ERR_STATE, "this thread has chosen no GPU; call cudaSetDevice first");
    return 0;
  }

 private:
  void run(const values::HostCollective &exchange) override {
    const CollectiveTraits &traits = traits_of(exchange.collective);
    const api::Arguments arguments{exchange.send,  exchange.recv, exchange.count,
                                   exchange.dtype, exchange.op,   exchange.root};
    collectives::Call call = api::describe_call(exchange.collective, traits, arguments, group_.rank(), group_.size(),
                                                group_.next_sequence());
    call.is_on_host = true;
    collectives::BlockArrays layout;
    try {
      if (traits.varies) {
        layout = api::check_blocks(call, {exchange.counts}, {exchange.counts}, group_.rank(), group_.size());
      } else {
        api::check_buffers(exchange.collective, traits, call, group_.rank(), group_.size());
      }
    } catch (...) {
      throw Error(group_.engine().break_with(current_error()));  // The other ranks have started.
    }
    group_.run(call);
  }

  group::Group &group_;
};

template <class Operation, class... Arguments>
cohort_result_t enter(const char *function, cohort_group_t group, Operation operation, Arguments... arguments) {
  return guarded(function, [&] {
    Ranks ranks(group::usable(group));
    api::Timer timer(function, group);
    operation(ranks, arguments...);
    timer.stop();
  });
}

template <class Operation, class... Arguments>
cohort_result_t enter(const char *function, cohort_device_set_t set, Operation operation, Arguments... arguments) {
  return guarded(function, [&] {
    values::OverSet members(device_sets::usable(set));
    operation(members, arguments...);
  });
}

cohort_value_t **cleared(cohort_value_t **result) {
  if (result != nullptr) *result = nullptr;
  return result;
}

}  // namespace

cohort_value_t *cohort_value_find(const cohort_value_t *value, const char *name) {
  if (value == nullptr || name == nullptr) return nullptr;
  if (enum_value(value->kind) != COHORT_VALUE_RECORD && enum_value(value->kind) != COHORT_VALUE_MAP) return nullptr;
  for (size_t i = 0; value->names != nullptr && value->items != nullptr && i < value->count; ++i) {
    if (value->names[i] != nullptr && std::strcmp(value->names[i], name) == 0) return value->items[i];
  }
  return nullptr;
}

cohort_result_t cohort_value_free(cohort_value_t **result) {
  return guarded(__func__, [&] {
    cohort_value_t *&value = required(result, "result");
    if (value == nullptr) return;
    const values::Result *whole = values::Result::behind(value);
    if (whole == nullptr) fail(COHORT_ERR_ARGUMENT, "this is no whole result of Cohort's, or it has been freed");
    delete whole;
    value = nullptr;
  });
}

cohort_result_t cohort_scatter_value(const cohort_value_t *value, const cohort_value_options_t *options, int root,
                                     cohort_group_t group, cohort_value_t **piece, int *filled) {
  return enter(__func__, group, values::scatter, value, options, root, cleared(piece), filled);
}

cohort_result_t cohort_scatter_arguments(const cohort_value_t *positional, const cohort_value_t *named,
                                         const cohort_value_options_t *options, int root, cohort_group_t group,
                                         cohort_value_t **piece, int *filled) {
  return enter(__func__, group, values::scatter_arguments, positional, named, options, root, cleared(piece), filled);
}

cohort_result_t cohort_gather_value(const cohort_value_t *piece, const cohort_value_options_t *options, int root,
                                    cohort_group_t group, cohort_value_t **whole) {
  return enter(__func__, group, values::gather, &piece, options, root, cleared(whole));
}

cohort_result_t cohort_replicate_value(const cohort_value_t *value, const cohort_value_options_t *options, int root,
                                       cohort_group_t group, cohort_value_t **copy) {
  return enter(__func__, group, values::replicate, value, options, root, cleared(copy));
}

cohort_result_t cohort_sum_value(const cohort_value_t *copy, int root, cohort_group_t group) {
  return enter(__func__, group, values::sum, &copy, root);
}

cohort_result_t cohort_device_set_scatter_value(const cohort_value_t *value, const cohort_value_options_t *options,
                                                cohort_device_set_t set, cohort_value_t **pieces, int *filled) {
  return enter(__func__, set, values::scatter, value, options, 0, pieces, filled);
}

cohort_result_t cohort_device_set_scatter_arguments(const cohort_value_t *positional, const cohort_value_t *named,
                                                    const cohort_value_options_t *options, cohort_device_set_t set,
                                                    cohort_value_t **pieces, int *filled) {
  return enter(__func__, set, values::scatter_arguments, positional, named, options, 0, pieces, filled);
}

cohort_result_t cohort_device_set_gather_value(cohort_value_t *const *pieces, const cohort_value_options_t *options,
                                               int root, cohort_device_set_t set, cohort_value_t **wholes) {
  return enter(__func__, set, values::gather, pieces, options, root, wholes);
}

cohort_result_t cohort_device_set_replicate_value(const cohort_value_t *value, const cohort_value_options_t *options,
                                                  int root, cohort_device_set_t set, cohort_value_t **copies) {
  return enter(__func__, set, values::replicate, value, options, root, copies);
}

cohort_result_t cohort_device_set_sum_value(cohort_value_t *const *copies, int root, cohort_device_set_t set) {
  return enter(__func__, set, values::sum, copies, root);
}
