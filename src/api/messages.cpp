// The entry points of point-to-point calls.

#include "api/arguments.hpp"
#include "api/timer.hpp"
#include "batch/batch.hpp"
#include "messages/endpoint.hpp"
#include "reduce/types.hpp"

namespace {

using namespace cohort;

// Fills in the sizes.
[[gnu::always_inline]] inline void check(messages::SendRecv &exchange, size_t send_count, size_t recv_count,
                                         cohort_dtype_t dtype, int size) {
  exchange.element_size = reduce::element_size(dtype);
  const bool takes_any_tag = exchange.tag == COHORT_ANY_TAG && !exchange.sends();
  if ((exchange.tag < 0 || exchange.tag > COHORT_MAX_TAG) && !takes_any_tag) {
    fail(COHORT_ERR_ARGUMENT, "tag is ", exchange.tag, "; tags are 0 to ", COHORT_MAX_TAG,
         ", and only a receive takes COHORT_ANY_TAG");
  }
  if (exchange.sends()) {
    api::require_rank(exchange.to, size, "the destination");
    exchange.send_bytes = api::bytes_of(send_count, exchange.element_size);
    api::require_buffer(exchange.send, exchange.send_bytes, "send");
  }
  if (exchange.receives()) {
    if (exchange.from != COHORT_ANY_RANK) api::require_rank(exchange.from, size, "the source");
    exchange.recv_bytes = api::bytes_of(recv_count, exchange.element_size);
    api::require_buffer(exchange.recv, exchange.recv_bytes, "recv");
  }
  if (exchange.send != exchange.recv &&
      api::overlap(exchange.send, exchange.send_bytes, exchange.recv, exchange.recv_bytes)) {
    fail(COHORT_ERR_ARGUMENT, "send and recv overlap. To work in place, pass the same pointer for both");
  }
}

[[gnu::always_inline]] inline cohort_result_t enter(const char *function, messages::SendRecv exchange,
                                                    size_t send_count, size_t recv_count, cohort_dtype_t dtype,
                                                    cohort_group_t handle, cohort_request_t *request) {
  if (request != nullptr) *request = nullptr;
  return guarded(function, [&] {
    group::Group &group = group::usable(handle);
    if (batch::Batch *batch = batch::Recorder::open_batch(group)) {
      return batch->add_message(function, request, [&] {
        check(exchange, send_count, recv_count, dtype, group.size());
        return exchange;
      });
    }
    check(exchange, send_count, recv_count, dtype, group.size());
    if (!exchange.receives() && exchange.envelope != nullptr) *exchange.envelope = messages::empty_envelope;
    if (!exchange.sends() && !exchange.receives()) return progress::keep_moving();
    group.engine().move_to_this_thread();
    api::Timer timer(function, &group, exchange);
    if (request == nullptr) {
      group.endpoint().run(exchange);
    } else {
      *request = group.engine().hand_out(group.endpoint().start(exchange, true));
    }
    timer.stop(request);
  });
}

cohort_result_t probe(const char *function, cohort_dtype_t dtype, int from, int tag, bool waits, int *found,
                      cohort_envelope_t *envelope, cohort_group_t handle) {
  return guarded(function, [&] {
    int &is_found = required(found, "found") = 0;
    group::Group &group = group::usable(handle);
    messages::SendRecv call{.from = from, .tag = tag};
    check(call, 0, 0, dtype, group.size());
    group.require_not_recording();
    group.engine().move_to_this_thread();
    api::Timer timer(function, &group, call);
    group.engine().thread().keep_moving();
    group.engine().require_unbroken();
    const messages::Envelope none{COHORT_NO_RANK, COHORT_ANY_TAG, messages::Context::user, 0};
    const std::optional<messages::Envelope> message = call.receives() ? group.endpoint().probe(from, tag, waits) : none;
    timer.stop();
    is_found = static_cast<int>(message.has_value());
    if (message) messages::Endpoint::report(*message, call.element_size, envelope);
  });
}

}  // namespace

cohort_result_t cohort_send(const void *send, size_t count, cohort_dtype_t dtype, int to, int tag, cohort_group_t group,
                            cohort_request_t *request) {
  return enter(__func__, {.send = send, .to = to, .tag = tag}, count, 0, dtype, group, request);
}

cohort_result_t cohort_recv(void *recv, size_t count, cohort_dtype_t dtype, int from, int tag,
                            cohort_envelope_t *envelope, cohort_group_t group, cohort_request_t *request) {
  return enter(__func__, {.recv = recv, .from = from, .envelope = envelope, .tag = tag}, 0, count, dtype, group,
               request);
}

cohort_result_t cohort_sendrecv(const void *send, size_t send_count, int to, void *recv, size_t recv_count, int from,
                                cohort_dtype_t dtype, int tag, cohort_envelope_t *envelope, cohort_group_t group,
                                cohort_request_t *request) {
  return enter(__func__, {.send = send, .to = to, .recv = recv, .from = from, .envelope = envelope, .tag = tag},
               send_count, recv_count, dtype, group, request);
}

cohort_result_t cohort_probe(cohort_dtype_t dtype, int from, int tag, cohort_envelope_t *envelope,
                             cohort_group_t group) {
  int found = 0;
  return probe(__func__, dtype, from, tag, true, &found, envelope, group);
}

cohort_result_t cohort_iprobe(cohort_dtype_t dtype, int from, int tag, int *found, cohort_envelope_t *envelope,
                              cohort_group_t group) {
  return probe(__func__, dtype, from, tag, false, found, envelope, group);
}
