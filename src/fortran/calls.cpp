// What the Fortran module's interfaces call: turns C descriptors into buffers, which the C++ interface then checks.
#ifndef _Bool
#define _Bool bool  // NOLINT: gfortran's header uses the C name
#endif
#include <ISO_Fortran_binding.h>

#include <array>
#include <cstring>
#include <vector>

#include "cohort_buffers.hpp"
#include "cohort_mpi.h"
#include "support/mpi_make.hpp"

namespace {

using Array = const CFI_cdesc_t *;  // NULL if the argument is absent

// A refusal made here, and what the library said at that time, by which a later failure is told from it.
thread_local std::string refusal, library_message;

bool is_logical(CFI_type_t type) {
#ifdef CFI_type_Logical
  return (type & CFI_type_mask) == CFI_type_Logical;
#else
  return type == CFI_type_Bool;
#endif
}

// Logicals travel as integers of their size, and texts and derived types as bytes.
cohort_dtype_t dtype_of(const CFI_cdesc_t &array) {
  static constexpr std::array<std::pair<int, cohort_dtype_t>, 11> types{
      {{CFI_type_double, COHORT_FLOAT64},
       {CFI_type_float, COHORT_FLOAT32},
       {CFI_type_int32_t, COHORT_INT32},
       {CFI_type_int64_t, COHORT_INT64},
       {CFI_type_int16_t, COHORT_INT16},
       {CFI_type_int8_t, COHORT_INT8},
       {CFI_type_double_Complex, COHORT_COMPLEX_FLOAT64},
       {CFI_type_float_Complex, COHORT_COMPLEX_FLOAT32},
       {CFI_type_Bool, COHORT_BOOL},
       {CFI_type_char, COHORT_BYTE},
       {CFI_type_struct, COHORT_BYTE}}};
  for (const auto &[type, dtype] : types) {
    if (type == array.type) return dtype;
  }
  for (const cohort_dtype_t dtype : {COHORT_UINT16, COHORT_UINT32, COHORT_UINT64}) {
    if (is_logical(array.type) && cohort_dtype_size(dtype) == array.elem_len) return dtype;
  }
  return 0;
}

class ArrayCall : public cohort::detail::Call {
 public:
  using Call::Call;

  cohort_dtype_t type_of(const CFI_cdesc_t &array) {
    const cohort_dtype_t dtype = dtype_of(array);
    require(dtype != 0, "Cohort has no type for an array's kind");
    return dtype;
  }

  cohort::Output output(Array array, cohort_op_t op = 0) {
    if (array == nullptr) return {};
    size_t count = 1;
    bool is_contiguous = true;
    for (int axis = 0; axis < array->rank; ++axis) {
      const CFI_dim_t &dim = array->dim[axis];
      require(dim.extent != -1 || axis + 1 < array->rank,
              "an array has assumed size, or is an empty section that gfortran describes alike; pass x(1:n), or "
              "x(lo:max(hi, lo - 1))");
      is_contiguous = is_contiguous && (dim.extent == 1 || dim.sm == static_cast<CFI_index_t>(count * array->elem_len));
      count *= dim.extent < 0 ? 0 : static_cast<size_t>(dim.extent);
    }
    require(is_contiguous || count == 0, "an array is not contiguous; copy the section to one that is");
    const cohort_dtype_t dtype = type_of(*array);
    require(op == 0 || !is_logical(array->type) || op == COHORT_LAND || op == COHORT_LOR || op == COHORT_LXOR,
            "logicals are reduced only with COHORT_LAND, COHORT_LOR or COHORT_LXOR");
    if (dtype == COHORT_BYTE) {
      count *= array->elem_len;
      has_records_ = has_records_ || array->elem_len != 1;
      require_no_records_in_blocks();
    }
    return {array->base_addr, count, dtype};
  }

  cohort::Input input(Array array, cohort_op_t op = 0) {
    const cohort::Output buffer = output(array, op);
    return {buffer.data, buffer.count, buffer.dtype};
  }

  cohort::Sizes sizes(Array array) {
    if (array == nullptr) return {};
    const bool is_wide = array->type == CFI_type_int64_t;
    const bool is_list = array->rank == 1 && (is_wide || array->type == CFI_type_int32_t);
    require(is_list, "counts and offsets must be rank-1 arrays of 32-bit or 64-bit integers");
    std::vector<size_t> &list = lists_.at(used_++);
    require_no_records_in_blocks();
    for (CFI_index_t i = 0; is_list && i < array->dim[0].extent; ++i) {
      const void *entry = static_cast<const char *>(array->base_addr) + i * array->dim[0].sm;
      const int64_t value = is_wide ? *static_cast<const int64_t *>(entry) : *static_cast<const int32_t *>(entry);
      require(value >= 0, "a count or an offset is negative");
      list.push_back(static_cast<size_t>(value));
    }
    return list;
  }

 private:
  // Their counts would be elements to the caller, and bytes to the library.
  void require_no_records_in_blocks() {
    require(!has_records_ || used_ == 0, "a v form takes no derived types or strings");
  }

  std::array<std::vector<size_t>, 4> lists_;
  size_t used_ = 0;
  bool has_records_ = false;
};

template <class Body>
int enter(const char *name, cohort_group_t group, cohort_request_t *request, Body body) noexcept {
  try {
    ArrayCall call(name, group, request);
    body(call);
    return COHORT_SUCCESS;
  } catch (const cohort::Error &error) {
    refusal = error.what();
    library_message = cohort_last_error();
    return error.result();
  } catch (const std::bad_alloc &) {
    return COHORT_ERR_MEMORY;
  }
}

}  // namespace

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
