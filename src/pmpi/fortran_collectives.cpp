// The collectives whose Fortran bindings go straight to PMPI_ names: all of Open MPI's, and the barrier of MPICH's
// mpi_f08. In MPICH's family the others call the C functions, and some have integers of 64 bits, as with Intel's
// -ilp64.
#include <mpi.h>

#include "pmpi/loading.hpp"

namespace {

using Int = const MPI_Fint *;  // also a handle of mpi_f08, which is a type with one integer in it

// In mpi_f08 the last argument is optional.
void give(MPI_Fint *error, int code) {
  if (error != nullptr) *error = code;
}

}  // namespace

#ifndef OPEN_MPI

COHORT_ENTRY void mpi_barrier_f08_(Int comm, MPI_Fint *error) { give(error, MPI_Barrier(MPI_Comm_f2c(*comm))); }

#else

// Defines mpi_f08's name for a procedure, and each compiler's for that of mpif.h and `use mpi`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COHORT_ALIAS(alias_name, name) \
  COHORT_ENTRY decltype(mpi_##name##_f08_) alias_name __attribute__((alias("mpi_" #name "_f08_")));
#define COHORT_FORTRAN(name, NAME, call, ...)                                              \
  COHORT_ENTRY void mpi_##name##_f08_(__VA_ARGS__, MPI_Fint *error) { give(error, call); } \
  COHORT_ALIAS(mpi_##name, name)                                                           \
  COHORT_ALIAS(mpi_##name##_, name)                                                        \
  COHORT_ALIAS(mpi_##name##__, name)                                                       \
  COHORT_ALIAS(MPI_##NAME, name)
// NOLINTEND(bugprone-macro-parentheses)

// MPI_IN_PLACE and MPI_BOTTOM are common blocks. The MPI defines them under its compiler's name.
extern "C" {
[[gnu::weak]] COHORT_API extern int mpi_fortran_in_place, mpi_fortran_in_place_, mpi_fortran_in_place__,
    MPI_FORTRAN_IN_PLACE;
[[gnu::weak]] COHORT_API extern int mpi_fortran_bottom, mpi_fortran_bottom_, mpi_fortran_bottom__, MPI_FORTRAN_BOTTOM;
}

namespace {

void *buffer(void *address) {
  if (address == nullptr) return nullptr;
  if (address == &mpi_fortran_in_place_ || address == &mpi_fortran_in_place || address == &mpi_fortran_in_place__ ||
      address == &MPI_FORTRAN_IN_PLACE) {
    return MPI_IN_PLACE;
  }
  const bool is_bottom = address == &mpi_fortran_bottom_ || address == &mpi_fortran_bottom ||
                         address == &mpi_fortran_bottom__ || address == &MPI_FORTRAN_BOTTOM;
  return is_bottom ? MPI_BOTTOM : address;
}

// Any integer is safe: one that is no handle gives a null pointer.
MPI_Datatype type_of(Int handle) { return PMPI_Type_f2c(*handle); }
MPI_Op op_of(Int handle) { return PMPI_Op_f2c(*handle); }
MPI_Comm comm_of(Int handle) { return PMPI_Comm_f2c(*handle); }

}  // namespace

#define COHORT_REDUCTION(name, NAME, function, counts)                                                              \
  COHORT_FORTRAN(name, NAME, function(buffer(send), buffer(recv), counts, type_of(type), op_of(op), comm_of(comm)), \
                 void *send, void *recv, Int count, Int type, Int op, Int comm)

COHORT_REDUCTION(allreduce, ALLREDUCE, MPI_Allreduce, *count)
COHORT_REDUCTION(scan, SCAN, MPI_Scan, *count)
COHORT_REDUCTION(exscan, EXSCAN, MPI_Exscan, *count)
COHORT_REDUCTION(reduce_scatter_block, REDUCE_SCATTER_BLOCK, MPI_Reduce_scatter_block, *count)
COHORT_REDUCTION(reduce_scatter, REDUCE_SCATTER, MPI_Reduce_scatter, count)
COHORT_FORTRAN(reduce, REDUCE,
               MPI_Reduce(buffer(send), buffer(recv), *count, type_of(type), op_of(op), *root, comm_of(comm)),
               void *send, void *recv, Int count, Int type, Int op, Int root, Int comm)

COHORT_FORTRAN(barrier, BARRIER, MPI_Barrier(comm_of(comm)), Int comm)
COHORT_FORTRAN(bcast, BCAST, MPI_Bcast(buffer(data), *count, type_of(type), *root, comm_of(comm)), void *data,
               Int count, Int type, Int root, Int comm)
COHORT_FORTRAN(gather, GATHER,
               MPI_Gather(buffer(send), *send_count, type_of(send_type), buffer(recv), *recv_count, type_of(recv_type),
                          *root, comm_of(comm)),
               void *send, Int send_count, Int send_type, void *recv, Int recv_count, Int recv_type, Int root, Int comm)
COHORT_FORTRAN(scatter, SCATTER,
               MPI_Scatter(buffer(send), *send_count, type_of(send_type), buffer(recv), *recv_count, type_of(recv_type),
                           *root, comm_of(comm)),
               void *send, Int send_count, Int send_type, void *recv, Int recv_count, Int recv_type, Int root, Int comm)
COHORT_FORTRAN(allgather, ALLGATHER,
               MPI_Allgather(buffer(send), *send_count, type_of(send_type), buffer(recv), *recv_count,
                             type_of(recv_type), comm_of(comm)),
               void *send, Int send_count, Int send_type, void *recv, Int recv_count, Int recv_type, Int comm)
COHORT_FORTRAN(alltoall, ALLTOALL,
               MPI_Alltoall(buffer(send), *send_count, type_of(send_type), buffer(recv), *recv_count,
                            type_of(recv_type), comm_of(comm)),
               void *send, Int send_count, Int send_type, void *recv, Int recv_count, Int recv_type, Int comm)
COHORT_FORTRAN(gatherv, GATHERV,
               MPI_Gatherv(buffer(send), *send_count, type_of(send_type), buffer(recv), counts, places,
                           type_of(recv_type), *root, comm_of(comm)),
               void *send, Int send_count, Int send_type, void *recv, Int counts, Int places, Int recv_type, Int root,
               Int comm)
COHORT_FORTRAN(scatterv, SCATTERV,
               MPI_Scatterv(buffer(send), counts, places, type_of(send_type), buffer(recv), *recv_count,
                            type_of(recv_type), *root, comm_of(comm)),
               void *send, Int counts, Int places, Int send_type, void *recv, Int recv_count, Int recv_type, Int root,
               Int comm)
COHORT_FORTRAN(allgatherv, ALLGATHERV,
               MPI_Allgatherv(buffer(send), *send_count, type_of(send_type), buffer(recv), counts, places,
                              type_of(recv_type), comm_of(comm)),
               void *send, Int send_count, Int send_type, void *recv, Int counts, Int places, Int recv_type, Int comm)
COHORT_FORTRAN(alltoallv, ALLTOALLV,
               MPI_Alltoallv(buffer(send), send_counts, send_places, type_of(send_type), buffer(recv), recv_counts,
                             recv_places, type_of(recv_type), comm_of(comm)),
               void *send, Int send_counts, Int send_places, Int send_type, void *recv, Int recv_counts,
               Int recv_places, Int recv_type, Int comm)

#endif
