#include "support/collective_traits.hpp"
#include "tools/bench/operation.hpp"

namespace cohort::bench {
namespace {

Role everyone(int /*rank*/, int /*size*/, size_t /*turn*/) { return {true, true, 0, 0}; }

Role from_root(int rank, int size, size_t turn) {
  const auto root = static_cast<int>(turn % size);
  return {rank == root, true, root, root};
}

Role to_root(int rank, int size, size_t turn) {
  const auto root = static_cast<int>(turn % size);
  return {true, rank == root, root, root};
}

double whole(double /*size*/) { return 1; }
double all_but_own(double size) { return (size - 1) / size; }
double twice_all_but_own(double size) { return 2 * all_but_own(size); }

using C = const Call &;
using A = const Arguments &;

// Only a rank that uses both buffers may say MPI_IN_PLACE.
const void *mpi_send(C c, A a) { return a.in_place && c.role.receives ? MPI_IN_PLACE : c.send; }
void *mpi_recv(C c, A a) { return a.in_place && c.role.sends ? MPI_IN_PLACE : c.recv; }

constexpr Operation operations[] = {
    {"barrier", COHORT_BARRIER, no_data, everyone, whole, [](C, A a) { return finish(a, cohort_barrier); },
     [](C, A a) { finish_mpi(a, a.drop_in ? MPI_Barrier : PMPI_Barrier, PMPI_Ibarrier); }},
    // MPI_Bcast has one buffer, so a second one would give the root a copy to make that the MPI is spared.
    {"broadcast", COHORT_BROADCAST, always_in_place, from_root, whole,
     [](C c, A a) { return finish(a, cohort_broadcast, c.send, c.recv, a.count, a.dtype, c.role.from); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Bcast : PMPI_Bcast, PMPI_Ibcast, c.recv, a.mpi_count, a.mpi_type, c.role.from);
     }},
    {"reduce", COHORT_REDUCE, reduces, to_root, whole,
     [](C c, A a) { return finish(a, cohort_reduce, c.send, c.recv, a.count, a.dtype, a.op, c.role.from); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Reduce : PMPI_Reduce, PMPI_Ireduce, mpi_send(c, a), c.recv, a.mpi_count,
                  a.mpi_type, a.mpi_op, c.role.from);
     }},
    {"allreduce", COHORT_ALLREDUCE, reduces, everyone, twice_all_but_own,
     [](C c, A a) { return finish(a, cohort_allreduce, c.send, c.recv, a.count, a.dtype, a.op); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Allreduce : PMPI_Allreduce, PMPI_Iallreduce, mpi_send(c, a), c.recv, a.mpi_count,
                  a.mpi_type, a.mpi_op);
     }},
    {"scan", COHORT_SCAN, reduces | up_to_self, everyone, whole,
     [](C c, A a) { return finish(a, cohort_scan, c.send, c.recv, a.count, a.dtype, a.op); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Scan : PMPI_Scan, PMPI_Iscan, mpi_send(c, a), c.recv, a.mpi_count, a.mpi_type,
                  a.mpi_op);
     }},
    {"exscan", COHORT_EXSCAN, reduces | below_self, everyone, whole,
     [](C c, A a) { return finish(a, cohort_exscan, c.send, c.recv, a.count, a.dtype, a.op); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Exscan : PMPI_Exscan, PMPI_Iexscan, mpi_send(c, a), c.recv, a.mpi_count,
                  a.mpi_type, a.mpi_op);
     }},
    {"gather", COHORT_GATHER, receives_blocks, to_root, all_but_own,
     [](C c, A a) { return finish(a, cohort_gather, c.send, c.recv, a.count, a.dtype, c.role.from); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Gather : PMPI_Gather, PMPI_Igather, mpi_send(c, a), a.mpi_count, a.mpi_type,
                  c.recv, a.mpi_count, a.mpi_type, c.role.from);
     }},
    {"scatter", COHORT_SCATTER, sends_blocks, from_root, all_but_own,
     [](C c, A a) { return finish(a, cohort_scatter, c.send, c.recv, a.count, a.dtype, c.role.from); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Scatter : PMPI_Scatter, PMPI_Iscatter, c.send, a.mpi_count, a.mpi_type,
                  mpi_recv(c, a), a.mpi_count, a.mpi_type, c.role.from);
     }},
    {"allgather", COHORT_ALLGATHER, receives_blocks, everyone, all_but_own,
     [](C c, A a) { return finish(a, cohort_allgather, c.send, c.recv, a.count, a.dtype); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Allgather : PMPI_Allgather, PMPI_Iallgather, mpi_send(c, a), a.mpi_count,
                  a.mpi_type, c.recv, a.mpi_count, a.mpi_type);
     }},
    {"alltoall", COHORT_ALLTOALL, sends_blocks | receives_blocks, everyone, all_but_own,
     [](C c, A a) { return finish(a, cohort_alltoall, c.send, c.recv, a.count, a.dtype); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Alltoall : PMPI_Alltoall, PMPI_Ialltoall, mpi_send(c, a), a.mpi_count, a.mpi_type,
                  c.recv, a.mpi_count, a.mpi_type);
     }},
    {"reduce_scatter", COHORT_REDUCE_SCATTER, sends_blocks | reduces, everyone, all_but_own,
     [](C c, A a) { return finish(a, cohort_reduce_scatter, c.send, c.recv, a.count, a.dtype, a.op); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Reduce_scatter_block : PMPI_Reduce_scatter_block, PMPI_Ireduce_scatter_block,
                  mpi_send(c, a), c.recv, a.mpi_count, a.mpi_type, a.mpi_op);
     }},
    {"gatherv", COHORT_GATHERV, receives_blocks | uneven, to_root, all_but_own,
     [](C c, A a) {
       return finish(a, cohort_gatherv, c.send, a.count, c.recv, a.counts, a.offsets, a.dtype, c.role.from);
     },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Gatherv : PMPI_Gatherv, PMPI_Igatherv, mpi_send(c, a), a.mpi_count, a.mpi_type,
                  c.recv, a.mpi_counts, a.mpi_offsets, a.mpi_type, c.role.from);
     }},
    {"scatterv", COHORT_SCATTERV, sends_blocks | uneven, from_root, all_but_own,
     [](C c, A a) {
       return finish(a, cohort_scatterv, c.send, a.counts, a.offsets, c.recv, a.count, a.dtype, c.role.from);
     },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Scatterv : PMPI_Scatterv, PMPI_Iscatterv, c.send, a.mpi_counts, a.mpi_offsets,
                  a.mpi_type, mpi_recv(c, a), a.mpi_count, a.mpi_type, c.role.from);
     }},
    {"allgatherv", COHORT_ALLGATHERV, receives_blocks | uneven, everyone, all_but_own,
     [](C c, A a) { return finish(a, cohort_allgatherv, c.send, a.count, c.recv, a.counts, a.offsets, a.dtype); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Allgatherv : PMPI_Allgatherv, PMPI_Iallgatherv, mpi_send(c, a), a.mpi_count,
                  a.mpi_type, c.recv, a.mpi_counts, a.mpi_offsets, a.mpi_type);
     }},
    {"alltoallv", COHORT_ALLTOALLV, sends_blocks | receives_blocks | uneven, everyone, all_but_own,
     [](C c, A a) {
       return finish(a, cohort_alltoallv, c.send, a.counts, a.offsets, c.recv, a.counts, a.offsets, a.dtype);
     },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Alltoallv : PMPI_Alltoallv, PMPI_Ialltoallv, mpi_send(c, a), a.mpi_counts,
                  a.mpi_offsets, a.mpi_type, c.recv, a.mpi_counts, a.mpi_offsets, a.mpi_type);
     }},
    {"reduce_scatterv", COHORT_REDUCE_SCATTERV, sends_blocks | reduces | uneven, everyone, all_but_own,
     [](C c, A a) { return finish(a, cohort_reduce_scatterv, c.send, c.recv, a.counts, a.dtype, a.op); },
     [](C c, A a) {
       finish_mpi(a, a.drop_in ? MPI_Reduce_scatter : PMPI_Reduce_scatter, PMPI_Ireduce_scatter, mpi_send(c, a), c.recv,
                  a.mpi_counts, a.mpi_type, a.mpi_op);
     }},
};
static_assert(std::size(operations) == last_collective);

}  // namespace

std::span<const Operation> collective_operations() { return operations; }

}  // namespace cohort::bench
