// The entry points that only answer questions.
#include "api/description.hpp"
#include "collectives/gpu/runner.hpp"
#include "group/group.hpp"
#include "messages/endpoint.hpp"
#include "support/sized.hpp"

using namespace cohort;

namespace {

// Throws if the group can't take it.
bool names_device_memory(const cohort_memory_t &memory, const group::Group &group) {
  if (checked_memory(memory, "memory") != COHORT_MEMORY_DEVICE) return false;
  if (group.devices() == nullptr)
    fail(COHORT_ERR_UNSUPPORTED, "the group can't take device memory: ", group.why_no_gpu());
  return true;
}

}  // namespace

const char *cohort_result_string(cohort_result_t result) {
  static constexpr std::pair<int, const char *> texts[] = {
      {COHORT_SUCCESS, "success"},
      {COHORT_ERR_ARGUMENT, "invalid argument"},
      {COHORT_ERR_STATE, "not allowed in this state"},
      {COHORT_ERR_UNSUPPORTED, "unsupported"},
      {COHORT_ERR_NOT_FOUND, "not found"},
      {COHORT_ERR_MEMORY, "out of memory"},
      {COHORT_ERR_TRUNCATED, "message truncated"},
      {COHORT_ERR_CANCELLED, "cancelled"},
      {COHORT_ERR_MISMATCH, "ranks disagree"},
      {COHORT_ERR_TIMEOUT, "timed out"},
      {COHORT_ERR_ABORTED, "group aborted"},
      {COHORT_ERR_TRANSPORT, "transport failed"},
  };
  for (const auto &[code, text] : texts) {
    if (code == enum_value(result)) return text;
  }
  return "unknown result";
}

const char *cohort_last_error() { return last_error(); }

const char *cohort_algorithm_name(cohort_collective_t collective, int index) {
  const char *name = nullptr;
  if (!is_collective(enum_value(collective)) || index < 0) return name;
  guarded(__func__, [&] {
    const std::vector<const algorithms::Algorithm *> all = algorithms::candidates(collective);
    if (index < std::ssize(all)) name = all[static_cast<size_t>(index)]->name;
  });
  return name;
}

cohort_result_t cohort_query_route(cohort_collective_t collective, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                                   cohort_memory_t memory, cohort_group_t group, cohort_route_t *route) {
  return guarded(__func__, [&] {
    const group::Group &asked = group::usable(group);
    write_answer(route, "route", [&](cohort_route_t &answer) {
      if (!is_collective(enum_value(collective))) {
        fail(COHORT_ERR_ARGUMENT, enum_value(collective), " is no collective");
      }
      names_device_memory(memory, asked);
      const CollectiveTraits &traits = traits_of(collective);
      const api::Arguments arguments{
          .count = collective == COHORT_BARRIER ? 0 : count, .dtype = dtype, .op = traits.reduces ? op : 0};
      collectives::Call call = api::describe_call(collective, traits, arguments, asked.rank(), asked.size(), 0);
      const size_t block_bytes = api::bytes_of(call.count, call.element_size);
      const collectives::BlockArrays counts(traits.varies ? static_cast<size_t>(asked.size()) : 0, count);
      call.send_counts = call.recv_counts = counts.data();
      call.memory = memory;

      const collectives::Route chosen = asked.route(call);
      answer.transport = chosen.transport != nullptr ? chosen.transport
                         : chosen.link != nullptr    ? chosen.link->name()
                                                     : "self";
      answer.algorithm = chosen.algorithm != nullptr ? chosen.algorithm->name
                         : chosen.link != nullptr    ? chosen.link->algorithm(collective, block_bytes)
                                                     : "native";
      answer.reason = chosen.reason;
      answer.mpi_is_faster = static_cast<int>(chosen.mpi_is_faster);
    });
  });
}

cohort_result_t cohort_query_message_route(int to, size_t count, cohort_dtype_t dtype, cohort_memory_t memory,
                                           cohort_group_t group, cohort_route_t *route) {
  return guarded(__func__, [&] {
    group::Group &asked = group::usable(group);
    write_answer(route, "route", [&](cohort_route_t &answer) {
      api::require_rank(to, asked.size(), "the destination");
      const size_t bytes = api::bytes_of(count, reduce::element_size(dtype));
      const bool is_on_device = names_device_memory(memory, asked);
      const bool is_staged = is_on_device && !asked.devices()->route().facts().against_mpi.empty();
      if (!asked.engine().has_requests()) asked.engine().move_to_this_thread();
      const messages::Router::Way way = asked.endpoint().router().way_to(to, bytes, is_on_device && !is_staged);
      answer.transport = is_staged ? "staging" : way.transport;
      answer.algorithm = way.algorithm;
      answer.reason = is_staged ? "the MPI takes no device pointers, so the data passes through the host" : way.reason;
      answer.mpi_is_faster = 0;
    });
  });
}
