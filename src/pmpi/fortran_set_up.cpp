// The Fortran entry points that start and end MPI and make communicators. Each passes its arguments untouched to the
// MPI's own binding, which knows its logicals, its constants and the size of its integers, and then does the drop-in's
// part. Where that binding has called the C function, the part has been done, and is not repeated.
#include <mpi.h>

#include <cstdio>

#include "pmpi/constructors.hpp"
#include "pmpi/directory.hpp"
#include "pmpi/failure.hpp"
#include "pmpi/job.hpp"
#include "pmpi/loading.hpp"

namespace cohort::pmpi {
namespace {

// Every argument is an address. A handle of mpi_f08 is a type with one integer in it, and there `error` is optional.
using Address = MPI_Fint *;

struct Binding {
  explicit Binding(const char *symbol) : name(symbol), function(next_fortran_definition(symbol)) {}

  template <class... Arguments>
  void call(Arguments... arguments) const {
    if (function == nullptr) {
      std::fprintf(stderr, "libcohort-pmpi: %s needs the MPI's Fortran library; link with -Wl,--no-as-needed\n", name);
      end_job();
    }
    reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
  }

  const char *name;
  void *function;
};

void give(Address error, int code) {
  if (error != nullptr) *error = code;
}

void start_if_initialized() {
  int is_started = 0;
  PMPI_Initialized(&is_started);
  if (is_started != 0) start_job();
}

// A linker drops the MPI's Fortran library if the drop-in defines all that a program calls. C's functions then serve.
void init(const Binding &binding, Address error) {
  binding.function != nullptr ? binding.call(error) : give(error, MPI_Init(nullptr, nullptr));
  start_if_initialized();
}

void init_thread(const Binding &binding, Address required, Address provided, Address error) {
  binding.function != nullptr ? binding.call(required, provided, error)
                              : give(error, MPI_Init_thread(nullptr, nullptr, *required, provided));
  start_if_initialized();
}

void finalize(const Binding &binding, Address error) {
  explain_if_never_started();
  binding.function != nullptr ? binding.call(error) : give(error, MPI_Finalize());
}

template <class... Arguments>
void construct(const Binding &binding, Origin origin, Address made, Address given_error, Address parent,
               Arguments... others) {
  MPI_Fint own_error = MPI_SUCCESS;
  MPI_Fint *const error = given_error != nullptr ? given_error : &own_error;
  binding.call(parent, others..., made, error);
  if (*error != MPI_SUCCESS) return;
  const int code = adopt(binding.name, MPI_Comm_f2c(*parent), MPI_Comm_f2c(*made), origin);
  if (code != MPI_SUCCESS) *error = code;
}

template <class... Arguments>
void start_duplicate(const Binding &binding, Address error, Address parent, Arguments... others) {
  try {
    const directory::NonblockingDuplication duplication(MPI_Comm_f2c(*parent));
    binding.call(parent, others..., error);
  } catch (...) {
    give(error, hand_to_handler(binding.name, MPI_Comm_f2c(*parent), current_failure()));
  }
}

}  // namespace
}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COHORT_BINDING(symbol, parameters, function, ...) \
  COHORT_ENTRY void symbol parameters {                   \
    static const Binding binding(#symbol);                \
    function(binding, __VA_ARGS__);                       \
  }
// Defines mpi_f08's name for a procedure, and each compiler's for that of mpif.h and `use mpi`.
#define COHORT_BINDINGS(name, NAME, ...)         \
  COHORT_BINDING(mpi_##name##_f08_, __VA_ARGS__) \
  COHORT_BINDING(mpi_##name, __VA_ARGS__)        \
  COHORT_BINDING(mpi_##name##_, __VA_ARGS__)     \
  COHORT_BINDING(mpi_##name##__, __VA_ARGS__)    \
  COHORT_BINDING(MPI_##NAME, __VA_ARGS__)
#define COHORT_LIST(...) __VA_ARGS__
// The parameters are those before the new communicator.
#define COHORT_CONSTRUCTOR(name, NAME, origin, parameters, ...)                                                       \
  COHORT_BINDINGS(name, NAME, (COHORT_LIST parameters, Address made, Address error), construct, Origin::origin, made, \
                  error, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// Every program calls these, so a linker that drops unused libraries keeps the drop-in.
COHORT_BINDINGS(init, INIT, (Address error), init, error)
COHORT_BINDINGS(init_thread, INIT_THREAD, (Address required, Address provided, Address error), init_thread, required,
                provided, error)
COHORT_BINDINGS(finalize, FINALIZE, (Address error), finalize, error)

COHORT_CONSTRUCTOR(comm_dup, COMM_DUP, duplicate, (Address parent), parent)
COHORT_CONSTRUCTOR(comm_dup_with_info, COMM_DUP_WITH_INFO, duplicate, (Address parent, Address info), parent, info)
COHORT_CONSTRUCTOR(comm_create, COMM_CREATE, other, (Address parent, Address group), parent, group)
COHORT_CONSTRUCTOR(comm_create_group, COMM_CREATE_GROUP, other, (Address parent, Address group, Address tag), parent,
                   group, tag)
COHORT_CONSTRUCTOR(comm_split, COMM_SPLIT, other, (Address parent, Address color, Address key), parent, color, key)
COHORT_CONSTRUCTOR(comm_split_type, COMM_SPLIT_TYPE, other, (Address parent, Address type, Address key, Address info),
                   parent, type, key, info)
COHORT_CONSTRUCTOR(intercomm_merge, INTERCOMM_MERGE, other, (Address parent, Address high), parent, high)
COHORT_CONSTRUCTOR(cart_create, CART_CREATE, other,
                   (Address parent, Address axes, Address sizes, Address periods, Address reorder), parent, axes, sizes,
                   periods, reorder)
COHORT_CONSTRUCTOR(cart_sub, CART_SUB, other, (Address parent, Address remaining), parent, remaining)
COHORT_CONSTRUCTOR(graph_create, GRAPH_CREATE, other,
                   (Address parent, Address nodes, Address index, Address edges, Address reorder), parent, nodes, index,
                   edges, reorder)
COHORT_CONSTRUCTOR(dist_graph_create, DIST_GRAPH_CREATE, other,
                   (Address parent, Address count, Address nodes, Address degrees, Address targets, Address weights,
                    Address info, Address reorder),
                   parent, count, nodes, degrees, targets, weights, info, reorder)
COHORT_CONSTRUCTOR(dist_graph_create_adjacent, DIST_GRAPH_CREATE_ADJACENT, other,
                   (Address parent, Address inputs, Address sources, Address source_weights, Address outputs,
                    Address targets, Address target_weights, Address info, Address reorder),
                   parent, inputs, sources, source_weights, outputs, targets, target_weights, info, reorder)

COHORT_BINDINGS(comm_idup, COMM_IDUP, (Address parent, Address made, Address request, Address error), start_duplicate,
                error, parent, made, request)
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
COHORT_BINDINGS(comm_idup_with_info, COMM_IDUP_WITH_INFO,
                (Address parent, Address info, Address made, Address request, Address error), start_duplicate, error,
                parent, info, made, request)
#endif
