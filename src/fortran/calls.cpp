// What the Fortran module's interfaces call, but for those of patterns.
#include "cohort_mpi.h"
#include "fortran/arrays.hpp"
#include "support/mpi_make.hpp"

using namespace cohort::fortran;

extern "C" {

COHORT_API const char *cohort_fortran_last_error() {
  return !refusal.empty() && library_message == cohort_last_error() ? refusal.c_str() : cohort_last_error();
}

COHORT_API int cohort_fortran_group_from_mpi(int comm, const cohort_options_t *options, cohort_group_t *group) {
  int started = 0;
  int ended = 0;
  PMPI_Initialized(&started);
  PMPI_Finalized(&ended);
  // Converting a handle while MPI isn't running, or with another MPI, crashes. The library says what is wrong.
  const bool converts = started != 0 && ended == 0 && cohort::wrong_mpi() == nullptr;
  return cohort_group_from_mpi(converts ? MPI_Comm_f2c(comm) : MPI_COMM_WORLD, options, group);
}

// Leaves `comm` alone on failure, when MPI may not be running.
COHORT_API int cohort_fortran_group_to_mpi(cohort_group_t group, int *comm) {
  MPI_Comm made = MPI_COMM_NULL;
  const cohort_result_t result = cohort_group_to_mpi(group, &made);
  if (result == COHORT_SUCCESS) *comm = MPI_Comm_c2f(made);
  return result;
}

COHORT_API int cohort_fortran_broadcast(Array buffer, int root, cohort_group_t group, cohort_request_t *request) {
  return enter("broadcast", group, request, [&](ArrayCall &call) { call.broadcast(call.output(buffer), root); });
}

COHORT_API int cohort_fortran_reduce(Array send, Array recv, cohort_op_t op, int root, cohort_group_t group,
                                     cohort_request_t *request) {
  return enter("reduce", group, request,
               [&](ArrayCall &call) { call.reduce(call.input(send, op), call.output(recv, op), op, root); });
}

COHORT_API int cohort_fortran_allreduce(Array send, Array recv, cohort_op_t op, cohort_group_t group,
                                        cohort_request_t *request) {
  return enter("allreduce", group, request,
               [&](ArrayCall &call) { call.each(cohort_allreduce, call.input(send, op), call.output(recv, op), op); });
}

COHORT_API int cohort_fortran_scan(Array send, Array recv, cohort_op_t op, cohort_group_t group,
                                   cohort_request_t *request) {
  return enter("scan", group, request,
               [&](ArrayCall &call) { call.each(cohort_scan, call.input(send, op), call.output(recv, op), op); });
}

COHORT_API int cohort_fortran_exscan(Array send, Array recv, cohort_op_t op, cohort_group_t group,
                                     cohort_request_t *request) {
  return enter("exscan", group, request,
               [&](ArrayCall &call) { call.each(cohort_exscan, call.input(send, op), call.output(recv, op), op); });
}

COHORT_API int cohort_fortran_gather(Array send, Array recv, int root, cohort_group_t group,
                                     cohort_request_t *request) {
  return enter("gather", group, request,
               [&](ArrayCall &call) { call.gather(call.input(send), call.output(recv), root); });
}

COHORT_API int cohort_fortran_scatter(Array send, Array recv, int root, cohort_group_t group,
                                      cohort_request_t *request) {
  return enter("scatter", group, request,
               [&](ArrayCall &call) { call.scatter(call.input(send), call.output(recv), root); });
}

COHORT_API int cohort_fortran_allgather(Array send, Array recv, cohort_group_t group, cohort_request_t *request) {
  return enter("allgather", group, request,
               [&](ArrayCall &call) { call.allgather(call.input(send), call.output(recv)); });
}

COHORT_API int cohort_fortran_alltoall(Array send, Array recv, cohort_group_t group, cohort_request_t *request) {
  return enter("alltoall", group, request,
               [&](ArrayCall &call) { call.alltoall(call.input(send), call.output(recv)); });
}

COHORT_API int cohort_fortran_reduce_scatter(Array send, Array recv, cohort_op_t op, cohort_group_t group,
                                             cohort_request_t *request) {
  return enter("reduce_scatter", group, request,
               [&](ArrayCall &call) { call.reduce_scatter(call.input(send, op), call.output(recv, op), op); });
}

COHORT_API int cohort_fortran_gatherv(Array send, Array recv, Array counts, int root, cohort_group_t group,
                                      cohort_request_t *request, Array offsets) {
  return enter("gatherv", group, request, [&](ArrayCall &call) {
    call.gatherv(call.input(send), call.output(recv), {call.sizes(counts), call.sizes(offsets)}, root);
  });
}

COHORT_API int cohort_fortran_scatterv(Array send, Array counts, Array recv, int root, cohort_group_t group,
                                       cohort_request_t *request, Array offsets) {
  return enter("scatterv", group, request, [&](ArrayCall &call) {
    call.scatterv(call.input(send), {call.sizes(counts), call.sizes(offsets)}, call.output(recv), root);
  });
}

COHORT_API int cohort_fortran_allgatherv(Array send, Array recv, Array counts, cohort_group_t group,
                                         cohort_request_t *request, Array offsets) {
  return enter("allgatherv", group, request, [&](ArrayCall &call) {
    call.allgatherv(call.input(send), call.output(recv), {call.sizes(counts), call.sizes(offsets)});
  });
}

COHORT_API int cohort_fortran_alltoallv(Array send, Array send_counts, Array recv, Array recv_counts,
                                        cohort_group_t group, cohort_request_t *request, Array send_offsets,
                                        Array recv_offsets) {
  return enter("alltoallv", group, request, [&](ArrayCall &call) {
    call.alltoallv(call.input(send), {call.sizes(send_counts), call.sizes(send_offsets)}, call.output(recv),
                   {call.sizes(recv_counts), call.sizes(recv_offsets)});
  });
}

COHORT_API int cohort_fortran_reduce_scatterv(Array send, Array recv, Array counts, cohort_op_t op,
                                              cohort_group_t group, cohort_request_t *request) {
  return enter("reduce_scatterv", group, request, [&](ArrayCall &call) {
    call.reduce_scatterv(call.input(send, op), call.output(recv, op), call.sizes(counts), op);
  });
}

COHORT_API int cohort_fortran_exact_sum(Array values, Array sum, cohort_group_t group, cohort_request_t *request) {
  return enter("exact_sum", group, request,
               [&](ArrayCall &call) { call.exact_sum(call.input(values), call.output(sum)); });
}

COHORT_API int cohort_fortran_exact_dot(Array x, Array y, Array dot, cohort_group_t group, cohort_request_t *request) {
  return enter("exact_dot", group, request,
               [&](ArrayCall &call) { call.exact_dot(call.input(x), call.input(y), call.output(dot)); });
}

COHORT_API int cohort_fortran_send(Array buffer, int to, int tag, cohort_group_t group, cohort_request_t *request) {
  return enter("send", group, request, [&](ArrayCall &call) { call.send(call.input(buffer), to, tag); });
}

COHORT_API int cohort_fortran_recv(Array buffer, int from, int tag, cohort_group_t group, cohort_request_t *request,
                                   cohort_envelope_t *envelope) {
  return enter("recv", group, request, [&](ArrayCall &call) { call.recv(call.output(buffer), from, tag, envelope); });
}

COHORT_API int cohort_fortran_sendrecv(Array send, int to, Array recv, int from, int tag, cohort_group_t group,
                                       cohort_request_t *request, cohort_envelope_t *envelope) {
  return enter("sendrecv", group, request,
               [&](ArrayCall &call) { call.sendrecv(call.input(send), to, call.output(recv), from, tag, envelope); });
}

COHORT_API int cohort_fortran_probe(Array mold, int from, int tag, cohort_group_t group, cohort_envelope_t *envelope) {
  return enter("probe", group, nullptr, [&](ArrayCall &call) {
    call.run(call.type_of(*mold), [&](int type) { return cohort_probe(type, from, tag, envelope, group); });
  });
}

COHORT_API int cohort_fortran_iprobe(Array mold, int from, int tag, int *found, cohort_group_t group,
                                     cohort_envelope_t *envelope) {
  return enter("iprobe", group, nullptr, [&](ArrayCall &call) {
    call.run(call.type_of(*mold), [&](int type) { return cohort_iprobe(type, from, tag, found, envelope, group); });
  });
}

COHORT_API int cohort_fortran_query_message_route(Array buffer, int to, cohort_memory_t memory, cohort_group_t group,
                                                  cohort_route_t *route) {
  return enter("query_message_route", group, nullptr, [&](ArrayCall &call) {
    const cohort::Input message = call.input(buffer);
    call.run(message.dtype,
             [&](int type) { return cohort_query_message_route(to, message.count, type, memory, group, route); });
  });
}

COHORT_API int cohort_fortran_accumulator_add(Array values, cohort_accumulator_t *accumulator) {
  return enter("accumulator_add", nullptr, nullptr, [&](ArrayCall &call) {
    const cohort::Input terms = call.input(values);
    call.run(terms.dtype, [&](int type) {
      return cohort_accumulator_add(terms.data, terms.count, type, COHORT_MEMORY_HOST, accumulator);
    });
  });
}

COHORT_API int cohort_fortran_accumulator_add_dot(Array x, Array y, cohort_accumulator_t *accumulator) {
  return enter("accumulator_add_dot", nullptr, nullptr, [&](ArrayCall &call) {
    const cohort::Input left = call.input(x);
    const cohort::Input right = call.input(y);
    call.require(left.count == right.count && left.dtype == right.dtype, "x and y differ in size or type");
    call.run(left.dtype, [&](int type) {
      return cohort_accumulator_add_dot(left.data, right.data, left.count, type, COHORT_MEMORY_HOST, accumulator);
    });
  });
}

COHORT_API int cohort_fortran_accumulator_allreduce(Array accumulators, Array sums, cohort_group_t group,
                                                    cohort_request_t *request) {
  return enter("accumulator_allreduce", group, request, [&](ArrayCall &call) {
    const cohort::Input bytes = call.input(accumulators);
    const cohort::Output results = call.output(sums);
    call.require(bytes.count == results.count * sizeof(cohort_accumulator_t),
                 "there must be one sum for each accumulator");
    call.run(results.dtype, [&](int type) {
      return cohort_accumulator_allreduce(static_cast<const cohort_accumulator_t *>(bytes.data), results.data,
                                          results.count, type, group, request);
    });
  });
}

}  // extern "C"
