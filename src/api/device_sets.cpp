// The entry points of device sets.
#include <mutex>
#include <set>

#include "bootstrap/transports.hpp"
#include "device_sets/by_nccl.hpp"
#include "device_sets/set.hpp"
#include "support/settings.hpp"
#include "support/sized.hpp"

using namespace cohort;

namespace {

bool may_use_nccl() { return bootstrap::allows(settings_from_environment(false).transports, "nccl"); }

size_t checked_size(int size) {
  if (size < 1) fail(COHORT_ERR_ARGUMENT, "size is ", size, ", but a set needs a member");
  return static_cast<size_t>(size);
}

const char *kept_for_ever(std::string text) {
  static std::mutex mutex;
  static auto &texts = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return texts.insert(std::move(text)).first->c_str();
}

cohort_result_t enter(const char *function, cohort_device_set_t set, const device_sets::Arguments &arguments) {
  return guarded(function, [&] { device_sets::usable(set).run(arguments); });
}

}  // namespace

cohort_result_t cohort_device_set_create(const int *devices, int size, cohort_device_set_t *set) {
  return guarded(__func__, [&] {
    required(set, "set") = nullptr;
    const std::span members(&required(devices, "devices"), checked_size(size));
    required(set, "set") = new cohort_device_set(members, may_use_nccl());
  });
}

cohort_result_t cohort_device_set_destroy(cohort_device_set_t *set) {
  return guarded(__func__, [&] {
    device_sets::Set::refuse_if_stale(required(set, "set"));
    delete std::exchange(*set, nullptr);
  });
}

cohort_result_t cohort_device_set_broadcast(void *const *buffers, size_t count, cohort_dtype_t dtype, int root,
                                            cohort_device_set_t set, void *const *streams) {
  return enter(__func__, set, {COHORT_BROADCAST, buffers, nullptr, count, dtype, 0, root, streams});
}

cohort_result_t cohort_device_set_reduce(void *const *send, void *recv, size_t count, cohort_dtype_t dtype,
                                         cohort_op_t op, int root, cohort_device_set_t set, void *const *streams) {
  return enter(__func__, set,
               {COHORT_REDUCE, send, recv != nullptr ? &recv : nullptr, count, dtype, op, root, streams});
}

cohort_result_t cohort_device_set_allreduce(void *const *send, void *const *recv, size_t count, cohort_dtype_t dtype,
                                            cohort_op_t op, cohort_device_set_t set, void *const *streams) {
  return enter(__func__, set, {COHORT_ALLREDUCE, send, recv, count, dtype, op, 0, streams});
}

cohort_result_t cohort_device_set_allgather(void *const *send, void *const *recv, size_t count, cohort_dtype_t dtype,
                                            cohort_device_set_t set, void *const *streams) {
  return enter(__func__, set, {COHORT_ALLGATHER, send, recv, count, dtype, 0, 0, streams});
}

cohort_result_t cohort_device_set_reduce_scatter(void *const *send, void *const *recv, size_t count,
                                                 cohort_dtype_t dtype, cohort_op_t op, cohort_device_set_t set,
                                                 void *const *streams) {
  return enter(__func__, set, {COHORT_REDUCE_SCATTER, send, recv, count, dtype, op, 0, streams});
}

cohort_result_t cohort_device_set_query(void *const *buffers, int size, cohort_dtype_t dtype, cohort_op_t op,
                                        cohort_route_t *route) {
  return guarded(__func__, [&] {
    write_answer(route, "route", [&](cohort_route_t &answer) {
      const size_t element_size = reduce::element_size(dtype);
      const int kind = op != 0 ? reduce::Reduction(dtype, op).operator_kind() : 0;
      std::vector<int> members;
      for (void *buffer : std::span(&required(buffers, "buffers"), checked_size(size))) {
        members.push_back(gpu::owner(buffer));
      }
      std::string obstacle = device_sets::against_nccl(members, may_use_nccl());
      if (obstacle.empty() && !device_sets::nccl_takes(dtype, op)) {
        obstacle = concat("NCCL has no ", reduce::operator_label(kind), " of ",
                          reduce::type_label(reduce::type_kind(dtype), element_size), " that gives Cohort's results");
      }
      answer.reason = obstacle.empty() ? "the members are distinct GPUs" : kept_for_ever(obstacle);
      answer.transport = obstacle.empty() ? "nccl" : "copies";
      answer.algorithm = obstacle.empty() ? "native" : "direct";
    });
  });
}
