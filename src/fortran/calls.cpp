// What the module's interfaces for collectives, exact sums and messages call.
#include <algorithm>

#include "fortran/entry.hpp"

namespace cohort::fortran {
namespace {

cohort_result_t elementwise(const char *name, decltype(cohort_allreduce) *function, Array send, Array recv, Integer op,
                            cohort_group_t group, cohort_request_t *request) {
  return enter(name, group, request, [&](ArrayCall &call) {
    const cohort_op_t how = call.reduce_with(op, *send);
    call.each(function, call.input(send), call.output(recv), how);
  });
}

// The other ranks' lists may hold anything, as in MPI. Where `own` looks like an array of assumed size, their counts
// tell whether it is an empty section instead.
Blocks blocks_at(Integer root, ArrayCall &call, Array counts, Array offsets, Array whole, Array own) {
  const bool is_root = call.is_root(root);
  const bool needs_counts = is_root || has_assumed_size(*own);
  return call.blocks(needs_counts ? counts : nullptr, is_root ? offsets : nullptr, call.at(root, whole));
}

// A receive from no rank gets no packed copy, since unpacking that would undo other writes to the section.
Output output_from(Integer sender, ArrayCall &call, Array buffer) {
  return sender == COHORT_NO_RANK ? Output(nullptr, 0, call.type_of(*buffer)) : call.output(buffer);
}

}  // namespace

COHORT_ENTRY(broadcast)(Array buffer, Integer root, cohort_group_t group, cohort_request_t *request) {
  return enter("broadcast", group, request,
               [&](ArrayCall &call) { call.broadcast(call.output(buffer), call.narrow(root)); });
}

COHORT_ENTRY(reduce)
(Array send, Array recv, Integer op, Integer root, cohort_group_t group, cohort_request_t *request) {
  return enter("reduce", group, request, [&](ArrayCall &call) {
    const cohort_op_t how = call.reduce_with(op, *send);
    call.reduce(call.input(send), call.output(call.at(root, recv)), how, call.narrow(root));
  });
}

COHORT_ENTRY(allreduce)(Array send, Array recv, Integer op, cohort_group_t group, cohort_request_t *request) {
  return elementwise("allreduce", cohort_allreduce, send, recv, op, group, request);
}

COHORT_ENTRY(scan)(Array send, Array recv, Integer op, cohort_group_t group, cohort_request_t *request) {
  return elementwise("scan", cohort_scan, send, recv, op, group, request);
}

COHORT_ENTRY(exscan)(Array send, Array recv, Integer op, cohort_group_t group, cohort_request_t *request) {
  return elementwise("exscan", cohort_exscan, send, recv, op, group, request);
}

COHORT_ENTRY(gather)(Array send, Array recv, Integer root, cohort_group_t group, cohort_request_t *request) {
  return enter("gather", group, request, [&](ArrayCall &call) {
    call.gather(call.input(send), call.output(call.at(root, recv)), call.narrow(root));
  });
}

COHORT_ENTRY(scatter)(Array send, Array recv, Integer root, cohort_group_t group, cohort_request_t *request) {
  return enter("scatter", group, request, [&](ArrayCall &call) {
    call.scatter(call.input(call.at(root, send)), call.output(recv), call.narrow(root));
  });
}

COHORT_ENTRY(allgather)(Array send, Array recv, cohort_group_t group, cohort_request_t *request) {
  return enter("allgather", group, request,
               [&](ArrayCall &call) { call.allgather(call.input(send), call.output(recv)); });
}

COHORT_ENTRY(alltoall)(Array send, Array recv, cohort_group_t group, cohort_request_t *request) {
  return enter("alltoall", group, request,
               [&](ArrayCall &call) { call.alltoall(call.input(send), call.output(recv)); });
}

COHORT_ENTRY(reduce_scatter)(Array send, Array recv, Integer op, cohort_group_t group, cohort_request_t *request) {
  return enter("reduce_scatter", group, request, [&](ArrayCall &call) {
    const cohort_op_t how = call.reduce_with(op, *send);
    call.reduce_scatter(call.input(send), call.output(recv), how);
  });
}

COHORT_ENTRY(gatherv)
(Array send, Array recv, Array counts, Integer root, cohort_group_t group, cohort_request_t *request, Array offsets) {
  return enter("gatherv", group, request, [&](ArrayCall &call) {
    const Blocks blocks = blocks_at(root, call, counts, offsets, recv, send);
    call.gatherv(call.input(send, call.has_no_own(blocks)), call.output(call.at(root, recv), blocks), blocks,
                 call.narrow(root));
  });
}

COHORT_ENTRY(scatterv)
(Array send, Array counts, Array recv, Integer root, cohort_group_t group, cohort_request_t *request, Array offsets) {
  return enter("scatterv", group, request, [&](ArrayCall &call) {
    const Blocks blocks = blocks_at(root, call, counts, offsets, send, recv);
    call.scatterv(call.input(call.at(root, send), blocks), blocks, call.output(recv, call.has_no_own(blocks)),
                  call.narrow(root));
  });
}

COHORT_ENTRY(allgatherv)
(Array send, Array recv, Array counts, cohort_group_t group, cohort_request_t *request, Array offsets) {
  return enter("allgatherv", group, request, [&](ArrayCall &call) {
    const Blocks blocks = call.blocks(counts, offsets, recv);
    call.allgatherv(call.input(send, call.has_no_own(blocks)), call.output(recv, blocks), blocks);
  });
}

COHORT_ENTRY(alltoallv)
(Array send, Array send_counts, Array recv, Array recv_counts, cohort_group_t group, cohort_request_t *request,
 Array send_offsets, Array recv_offsets) {
  return enter("alltoallv", group, request, [&](ArrayCall &call) {
    const Blocks sent = call.blocks(send_counts, send_offsets, send);
    const Blocks received = call.blocks(recv_counts, recv_offsets, recv);
    call.alltoallv(call.input(send, sent), sent, call.output(recv, received), received);
  });
}

COHORT_ENTRY(reduce_scatterv)
(Array send, Array recv, Array counts, Integer op, cohort_group_t group, cohort_request_t *request) {
  return enter("reduce_scatterv", group, request, [&](ArrayCall &call) {
    const cohort_op_t how = call.reduce_with(op, *send);
    const Blocks blocks = call.blocks(counts, nullptr, send);
    call.reduce_scatterv(call.input(send, blocks), call.output(recv, call.has_no_own(blocks)), blocks.counts, how);
  });
}

COHORT_ENTRY(exact_sum)(Array values, Array sum, cohort_group_t group, cohort_request_t *request) {
  return enter("exact_sum", group, request,
               [&](ArrayCall &call) { call.exact_sum(call.input(values), call.output(sum)); });
}

COHORT_ENTRY(exact_dot)(Array x, Array y, Array dot, cohort_group_t group, cohort_request_t *request) {
  return enter("exact_dot", group, request,
               [&](ArrayCall &call) { call.exact_dot(call.input(x), call.input(y), call.output(dot)); });
}

COHORT_ENTRY(accumulator_add)(Array values, cohort_accumulator_t *accumulator) {
  return enter("accumulator_add", nullptr, nullptr,
               [&](ArrayCall &call) { call.accumulator_add(call.input(values), COHORT_MEMORY_HOST, accumulator); });
}

COHORT_ENTRY(accumulator_add_dot)(Array x, Array y, cohort_accumulator_t *accumulator) {
  return enter("accumulator_add_dot", nullptr, nullptr, [&](ArrayCall &call) {
    call.accumulator_add_dot(call.input(x), call.input(y), COHORT_MEMORY_HOST, accumulator);
  });
}

COHORT_ENTRY(accumulator_allreduce)(Array accumulators, Array sums, cohort_group_t group, cohort_request_t *request) {
  return enter("accumulator_allreduce", group, request, [&](ArrayCall &call) {
    Input bytes = call.input(accumulators);
    bytes.count /= sizeof(cohort_accumulator_t);
    call.accumulator_allreduce(bytes, call.output(sums));
  });
}

COHORT_ENTRY(send)(Array buffer, Integer to, Integer tag, cohort_group_t group, cohort_request_t *request) {
  return enter("send", group, request, [&](ArrayCall &call) {
    call.send(call.input(buffer, to == COHORT_NO_RANK), call.narrow(to), call.narrow(tag));
  });
}

COHORT_ENTRY(recv)
(Array buffer, Integer from, Integer tag, cohort_group_t group, cohort_request_t *request,
 cohort_envelope_t *envelope) {
  return enter("recv", group, request, [&](ArrayCall &call) {
    call.recv(output_from(from, call, buffer), call.narrow(from), call.narrow(tag), envelope);
  });
}

COHORT_ENTRY(sendrecv)
(Array send, Integer to, Array recv, Integer from, Integer tag, cohort_group_t group, cohort_request_t *request,
 cohort_envelope_t *envelope) {
  return enter("sendrecv", group, request, [&](ArrayCall &call) {
    call.sendrecv(call.input(send, to == COHORT_NO_RANK), call.narrow(to), output_from(from, call, recv),
                  call.narrow(from), call.narrow(tag), envelope);
  });
}

#ifndef COHORT_FORTRAN_0_1
COHORT_ENTRY(barrier)(cohort_group_t group, cohort_request_t *request) {
  return enter("barrier", group, request,
               [&](ArrayCall &call) { call.run(0, [&](int /*type*/) { return cohort_barrier(group, request); }); });
}

COHORT_ENTRY(accumulator_merge)(const cohort_accumulator_t *from, cohort_accumulator_t *into) {
  return cohort_accumulator_merge(from, into);
}

COHORT_ENTRY(accumulator_round)(const cohort_accumulator_t *accumulator, Array sum) {
  return enter("accumulator_round", nullptr, nullptr, [&](ArrayCall &call) {
    const Output result = call.output(sum);
    call.require(result.count == 1, "the sum must be one element");
    call.run(result.dtype, [&](int type) { return cohort_accumulator_round(accumulator, result.data, type); });
  });
}

COHORT_ENTRY(probe)(Array mold, Integer from, Integer tag, cohort_group_t group, cohort_envelope_t *envelope) {
  return enter("probe", group, nullptr, [&](ArrayCall &call) {
    const int sender = call.narrow(from);
    const int label = call.narrow(tag);
    call.run(call.type_of(*mold), [&](int type) { return cohort_probe(type, sender, label, envelope, group); });
  });
}

COHORT_ENTRY(iprobe)
(Array mold, Integer from, Integer tag, int *found, cohort_group_t group, cohort_envelope_t *envelope) {
  return enter("iprobe", group, nullptr, [&](ArrayCall &call) {
    const int sender = call.narrow(from);
    const int label = call.narrow(tag);
    call.run(call.type_of(*mold), [&](int type) { return cohort_iprobe(type, sender, label, found, envelope, group); });
  });
}

COHORT_ENTRY(query_message_route)
(Array buffer, Integer to, Integer memory, cohort_group_t group, cohort_route_t *route) {
  return enter("query_message_route", group, nullptr, [&](ArrayCall &call) {
    const Input message = call.measure(*buffer);
    const int peer = call.narrow(to);
    call.require(memory >= COHORT_MEMORY_ANY && memory <= COHORT_MEMORY_DEVICE, "memory is out of range");
    const auto place =
        static_cast<cohort_memory_t>(std::clamp<Integer>(memory, COHORT_MEMORY_ANY, COHORT_MEMORY_DEVICE));
    call.run(message.dtype,
             [&](int type) { return cohort_query_message_route(peer, message.count, type, place, group, route); });
  });
}
#endif

}  // namespace cohort::fortran
