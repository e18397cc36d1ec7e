// The collectives that only move data. Arguments that MPI ignores on this rank are never looked at.
#include "pmpi/buffers.hpp"
#include "pmpi/interception.hpp"

namespace cohort::pmpi {
namespace {

EvenBuffer buffer_if(bool is_used, const void *address, MPI_Count count, MPI_Datatype type, int blocks,
                     const Communicator &c) {
  return is_used ? EvenBuffer(address, count, type, blocks, c.handle()) : EvenBuffer();
}

// An MPI may let unequal blocks pass. But passing the call on would hang, unless the other ranks saw the same fault.
void require_equal_blocks(const EvenBuffer &send, const EvenBuffer &recv, const char *function) {
  if (send.block_bytes() != recv.block_bytes()) raise_unequal_blocks(function, send.block_bytes(), recv.block_bytes());
}

bool barrier(Communicator &c) {
  if (!c.takes(COHORT_BARRIER, 0)) return false;
  check(cohort_barrier(c.group(), nullptr));
  return true;
}

bool broadcast(Communicator &c, void *address, MPI_Count count, MPI_Datatype type, int root) {
  EvenBuffer buffer(address, count, type, 1, c.handle());
  if (!c.has_rank(root) || !buffer.is_legal() || !c.takes(COHORT_BROADCAST, buffer.block_bytes())) return false;
  std::byte *bytes = c.rank() == root ? buffer.load() : buffer.reserve();
  check(cohort_broadcast(bytes, bytes, buffer.block_bytes(), COHORT_BYTE, root, c.group(), nullptr));
  if (c.rank() != root) buffer.store();
  return true;
}

bool gather(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
            MPI_Count recv_count, MPI_Datatype recv_type, int root) {
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && from == MPI_IN_PLACE;
  EvenBuffer send = buffer_if(!in_place, from, send_count, send_type, 1, c);
  EvenBuffer recv = buffer_if(is_root, to, recv_count, recv_type, c.size(), c);
  const size_t bytes = (in_place ? recv : send).block_bytes();
  if (!c.has_rank(root) || !send.is_legal() || !recv.is_legal() || !c.takes(COHORT_GATHER, bytes)) return false;
  if (is_root && !in_place) require_equal_blocks(send, recv, "MPI_Gather");
  check(cohort_gather(in_place ? recv.load(root) : send.load(), recv.reserve(), bytes, COHORT_BYTE, root, c.group(),
                      nullptr));
  recv.store();
  return true;
}

bool scatter(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
             MPI_Count recv_count, MPI_Datatype recv_type, int root) {
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && to == MPI_IN_PLACE;
  EvenBuffer send = buffer_if(is_root, from, send_count, send_type, c.size(), c);
  EvenBuffer recv = buffer_if(!in_place, to, recv_count, recv_type, 1, c);
  const size_t bytes = (in_place ? send : recv).block_bytes();
  if (!c.has_rank(root) || !send.is_legal() || !recv.is_legal() || !c.takes(COHORT_SCATTER, bytes)) return false;
  if (is_root && !in_place) require_equal_blocks(send, recv, "MPI_Scatter");
  const std::byte *blocks = send.load();
  check(
      cohort_scatter(blocks, in_place ? send.at(root) : recv.reserve(), bytes, COHORT_BYTE, root, c.group(), nullptr));
  recv.store();
  return true;
}

bool allgather(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
               MPI_Count recv_count, MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  EvenBuffer send = buffer_if(!in_place, from, send_count, send_type, 1, c);
  EvenBuffer recv(to, recv_count, recv_type, c.size(), c.handle());
  if (!send.is_legal() || !recv.is_legal() || !c.takes(COHORT_ALLGATHER, recv.block_bytes())) return false;
  if (!in_place) require_equal_blocks(send, recv, "MPI_Allgather");
  check(cohort_allgather(in_place ? recv.load(c.rank()) : send.load(), recv.reserve(), recv.block_bytes(), COHORT_BYTE,
                         c.group(), nullptr));
  recv.store();
  return true;
}

bool alltoall(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
              MPI_Count recv_count, MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  EvenBuffer send = buffer_if(!in_place, from, send_count, send_type, c.size(), c);
  EvenBuffer recv(to, recv_count, recv_type, c.size(), c.handle());
  if (!send.is_legal() || !recv.is_legal() || !c.takes(COHORT_ALLTOALL, recv.block_bytes())) return false;
  if (!in_place) require_equal_blocks(send, recv, "MPI_Alltoall");
  check(cohort_alltoall(in_place ? recv.load() : send.load(), recv.reserve(), recv.block_bytes(), COHORT_BYTE,
                        c.group(), nullptr));
  recv.store();
  return true;
}

bool gatherv(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to, Integers counts,
             Integers displacements, MPI_Datatype recv_type, int root) {
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && from == MPI_IN_PLACE;
  EvenBuffer send = buffer_if(!in_place, from, send_count, send_type, 1, c);
  UnevenBuffer recv = is_root ? UnevenBuffer(to, counts, displacements, recv_type, c) : UnevenBuffer();
  if (!c.has_rank(root) || !send.is_legal() || !recv.is_legal() || !c.takes(COHORT_GATHERV, 0)) return false;
  recv.lay_out(c.layout(0));
  check(cohort_gatherv(in_place ? recv.load(root) : send.load(), in_place ? recv.bytes_of(root) : send.block_bytes(),
                       recv.data(), recv.counts(), recv.offsets(), COHORT_BYTE, root, c.group(), nullptr));
  recv.store();
  return true;
}

bool scatterv(Communicator &c, const void *from, Integers counts, Integers displacements, MPI_Datatype send_type,
              void *to, MPI_Count recv_count, MPI_Datatype recv_type, int root) {
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && to == MPI_IN_PLACE;
  UnevenBuffer send = is_root ? UnevenBuffer(from, counts, displacements, send_type, c) : UnevenBuffer();
  EvenBuffer recv = buffer_if(!in_place, to, recv_count, recv_type, 1, c);
  if (!c.has_rank(root) || !send.is_legal() || !recv.is_legal() || !c.takes(COHORT_SCATTERV, 0)) return false;
  send.lay_out(c.layout(0));
  check(cohort_scatterv(send.load(), send.counts(), send.offsets(), in_place ? send.at(root) : recv.reserve(),
                        in_place ? send.bytes_of(root) : recv.block_bytes(), COHORT_BYTE, root, c.group(), nullptr));
  recv.store();
  return true;
}

bool allgatherv(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
                Integers counts, Integers displacements, MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  EvenBuffer send = buffer_if(!in_place, from, send_count, send_type, 1, c);
  UnevenBuffer recv(to, counts, displacements, recv_type, c);
  const size_t mean_bytes = recv.total_bytes() / static_cast<size_t>(c.size());
  if (!send.is_legal() || !recv.is_legal() || !c.takes(COHORT_ALLGATHERV, mean_bytes)) return false;
  recv.lay_out(c.layout(0));
  check(cohort_allgatherv(in_place ? recv.load(c.rank()) : send.load(),
                          in_place ? recv.bytes_of(c.rank()) : send.block_bytes(), recv.data(), recv.counts(),
                          recv.offsets(), COHORT_BYTE, c.group(), nullptr));
  recv.store();
  return true;
}

bool alltoallv(Communicator &c, const void *from, Integers send_counts, Integers send_displacements,
               MPI_Datatype send_type, void *to, Integers recv_counts, Integers recv_displacements,
               MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  UnevenBuffer apart = in_place ? UnevenBuffer() : UnevenBuffer(from, send_counts, send_displacements, send_type, c);
  UnevenBuffer recv(to, recv_counts, recv_displacements, recv_type, c);
  if (!apart.is_legal() || !recv.is_legal() || !c.takes(COHORT_ALLTOALLV, 0)) return false;
  apart.lay_out(c.layout(0));
  recv.lay_out(c.layout(1));
  const UnevenBuffer &send = in_place ? recv : apart;
  check(cohort_alltoallv(send.load(), send.counts(), send.offsets(), recv.data(), recv.counts(), recv.offsets(),
                         COHORT_BYTE, c.group(), nullptr));
  recv.store();
  return true;
}

}  // namespace
}  // namespace cohort::pmpi

using namespace cohort::pmpi;

COHORT_ENTRY int MPI_Barrier(MPI_Comm comm) { return intercept<barrier, PMPI_Barrier>(comm); }

// A classic call on one rank may match one with large counts on another, so both kinds must be taken.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define COHORT_MOVES(kind, Count, Displacement)                                                                        \
  COHORT_ENTRY int MPI_Bcast##kind(void *buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm) {            \
    return intercept<broadcast, PMPI_Bcast##kind>(comm, buffer, count, type, root);                                    \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Gather##kind(const void *from, Count send_count, MPI_Datatype send_type, void *to,              \
                                    Count recv_count, MPI_Datatype recv_type, int root, MPI_Comm comm) {               \
    return intercept<gather, PMPI_Gather##kind>(comm, from, send_count, send_type, to, recv_count, recv_type, root);   \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Scatter##kind(const void *from, Count send_count, MPI_Datatype send_type, void *to,             \
                                     Count recv_count, MPI_Datatype recv_type, int root, MPI_Comm comm) {              \
    return intercept<scatter, PMPI_Scatter##kind>(comm, from, send_count, send_type, to, recv_count, recv_type, root); \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Allgather##kind(const void *from, Count send_count, MPI_Datatype send_type, void *to,           \
                                       Count recv_count, MPI_Datatype recv_type, MPI_Comm comm) {                      \
    return intercept<allgather, PMPI_Allgather##kind>(comm, from, send_count, send_type, to, recv_count, recv_type);   \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Alltoall##kind(const void *from, Count send_count, MPI_Datatype send_type, void *to,            \
                                      Count recv_count, MPI_Datatype recv_type, MPI_Comm comm) {                       \
    return intercept<alltoall, PMPI_Alltoall##kind>(comm, from, send_count, send_type, to, recv_count, recv_type);     \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Gatherv##kind(const void *from, Count send_count, MPI_Datatype send_type, void *to,             \
                                     const Count counts[], const Displacement places[], MPI_Datatype recv_type,        \
                                     int root, MPI_Comm comm) {                                                        \
    return intercept<gatherv, PMPI_Gatherv##kind>(comm, from, send_count, send_type, to, counts, places, recv_type,    \
                                                  root);                                                               \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Scatterv##kind(const void *from, const Count counts[], const Displacement places[],             \
                                      MPI_Datatype send_type, void *to, Count recv_count, MPI_Datatype recv_type,      \
                                      int root, MPI_Comm comm) {                                                       \
    return intercept<scatterv, PMPI_Scatterv##kind>(comm, from, counts, places, send_type, to, recv_count, recv_type,  \
                                                    root);                                                             \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Allgatherv##kind(const void *from, Count send_count, MPI_Datatype send_type, void *to,          \
                                        const Count counts[], const Displacement places[], MPI_Datatype recv_type,     \
                                        MPI_Comm comm) {                                                               \
    return intercept<allgatherv, PMPI_Allgatherv##kind>(comm, from, send_count, send_type, to, counts, places,         \
                                                        recv_type);                                                    \
  }                                                                                                                    \
  COHORT_ENTRY int MPI_Alltoallv##kind(const void *from, const Count send_counts[], const Displacement send_places[],  \
                                       MPI_Datatype send_type, void *to, const Count recv_counts[],                    \
                                       const Displacement recv_places[], MPI_Datatype recv_type, MPI_Comm comm) {      \
    return intercept<alltoallv, PMPI_Alltoallv##kind>(comm, from, send_counts, send_places, send_type, to,             \
                                                      recv_counts, recv_places, recv_type);                            \
  }

COHORT_MOVES(, int, int)
#if MPI_VERSION >= 4
COHORT_MOVES(_c, MPI_Count, MPI_Aint)
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
