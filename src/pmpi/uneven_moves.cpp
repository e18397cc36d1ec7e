// The v forms that only move data. Arguments that MPI ignores on this rank are never looked at.
#include <vector>

#include "pmpi/buffers.hpp"
#include "pmpi/interception.hpp"
#include "support/text.hpp"

namespace cohort::pmpi {
namespace {

EvenBuffer block_if(bool is_used, const void *address, MPI_Count count, MPI_Datatype type, const Communicator &c) {
  return is_used ? EvenBuffer(address, count, type, 1, c.handle()) : EvenBuffer();
}

std::vector<Span> listed(Span span) { return span.bytes != 0 ? std::vector{span} : std::vector<Span>(); }

[[noreturn, gnu::noinline]] void refuse_own_block(const Communicator &c, MPI_Count send_count, MPI_Datatype send_type,
                                                  MPI_Count recv_count, MPI_Datatype recv_type) {
  c.refuse(MPI_ERR_COUNT, concat("it sends itself ", in_mpi_terms(send_count, send_type), " but receives ",
                                 in_mpi_terms(recv_count, recv_type), "; MPI demands that they be equal"));
}

// `list_sent` gives the blocks within `sent`, which are looked at only if they may meet those of `recv`.
template <class Lister>
void keep_apart(const Communicator &c, Span sent, Lister list_sent, UnevenBuffer &recv) {
  require_buffers(c, sent, recv.hull());
  if (recv.blocks_ascend() && !sent.overlaps(recv.hull())) return;
  if (needs_copy(c, list_sent(), recv.spans())) recv.use_copy();
}

Way gatherv(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to, Integers counts,
            Integers displacements, MPI_Datatype recv_type, int root) {
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && from == MPI_IN_PLACE;
  EvenBuffer send = block_if(!in_place, from, send_count, send_type, c);
  UnevenBuffer recv = is_root ? UnevenBuffer(to, counts, displacements, recv_type, c) : UnevenBuffer();
  if (!c.has_rank(root) || !send.is_legal() || !recv.is_legal()) return Way::invalid;
  if (const Way way = c.way_of(COHORT_GATHERV, 0); way != Way::taken) return way;
  recv.lay_out(c.layout(0));
  if (is_root && !in_place && send.block_bytes() != recv.bytes_of(root))
    refuse_own_block(c, send_count, send_type, counts[root], recv_type);
  keep_apart(
      c, send.span(1), [&] { return listed(send.span(1)); }, recv);
  check(cohort_gatherv(in_place ? recv.load(root) : send.load(), in_place ? recv.bytes_of(root) : send.block_bytes(),
                       recv.data(), recv.counts(), recv.offsets(), COHORT_BYTE, root, c.group(), nullptr));
  recv.store();
  return Way::taken;
}

Way scatterv(Communicator &c, const void *from, Integers counts, Integers displacements, MPI_Datatype send_type,
             void *to, MPI_Count recv_count, MPI_Datatype recv_type, int root) {
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && to == MPI_IN_PLACE;
  UnevenBuffer send = is_root ? UnevenBuffer(from, counts, displacements, send_type, c) : UnevenBuffer();
  EvenBuffer recv = block_if(!in_place, to, recv_count, recv_type, c);
  if (!c.has_rank(root) || !send.is_legal() || !recv.is_legal()) return Way::invalid;
  if (const Way way = c.way_of(COHORT_SCATTERV, 0); way != Way::taken) return way;
  send.lay_out(c.layout(0));
  if (is_root && !in_place && send.bytes_of(root) != recv.block_bytes())
    refuse_own_block(c, counts[root], send_type, recv_count, recv_type);
  require_buffers(c, send.hull(), recv.span(1));
  if (send.hull().overlaps(recv.span(1)) && needs_copy(c, send.spans(), {recv.span(1)}))
    recv = EvenBuffer::copied(to, recv_count, recv_type, 1, recv.block_bytes(), c.handle());
  check(cohort_scatterv(send.load(), send.counts(), send.offsets(), in_place ? send.at(root) : recv.reserve(),
                        in_place ? send.bytes_of(root) : recv.block_bytes(), COHORT_BYTE, root, c.group(), nullptr));
  recv.store();
  return Way::taken;
}

Way allgatherv(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
               Integers counts, Integers displacements, MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  EvenBuffer send = block_if(!in_place, from, send_count, send_type, c);
  UnevenBuffer recv(to, counts, displacements, recv_type, c);
  if (!send.is_legal() || !recv.is_legal()) return Way::invalid;
  if (const Way way = c.way_of(COHORT_ALLGATHERV, mean_block(recv.total_bytes(), c)); way != Way::taken) return way;
  recv.lay_out(c.layout(0));
  if (!in_place && send.block_bytes() != recv.bytes_of(c.rank()))
    refuse_own_block(c, send_count, send_type, counts[c.rank()], recv_type);
  keep_apart(
      c, send.span(1), [&] { return listed(send.span(1)); }, recv);
  check(cohort_allgatherv(in_place ? recv.load(c.rank()) : send.load(), recv.bytes_of(c.rank()), recv.data(),
                          recv.counts(), recv.offsets(), COHORT_BYTE, c.group(), nullptr));
  recv.store();
  return Way::taken;
}

Way alltoallv(Communicator &c, const void *from, Integers send_counts, Integers send_displacements,
              MPI_Datatype send_type, void *to, Integers recv_counts, Integers recv_displacements,
              MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  UnevenBuffer apart = in_place ? UnevenBuffer() : UnevenBuffer(from, send_counts, send_displacements, send_type, c);
  UnevenBuffer recv(to, recv_counts, recv_displacements, recv_type, c);
  if (!apart.is_legal() || !recv.is_legal()) return Way::invalid;
  if (const Way way = c.way_of(COHORT_ALLTOALLV, 0); way != Way::taken) return way;
  apart.lay_out(c.layout(0));
  recv.lay_out(c.layout(1));
  if (!in_place && apart.bytes_of(c.rank()) != recv.bytes_of(c.rank()))
    refuse_own_block(c, send_counts[c.rank()], send_type, recv_counts[c.rank()], recv_type);
  keep_apart(
      c, apart.hull(), [&] { return apart.spans(); }, recv);
  const UnevenBuffer &send = in_place ? recv : apart;
  check(cohort_alltoallv(send.load(), send.counts(), send.offsets(), recv.data(), recv.counts(), recv.offsets(),
                         COHORT_BYTE, c.group(), nullptr));
  recv.store();
  return Way::taken;
}

}  // namespace
}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define COHORT_MOVES(kind, Count, Displacement)                                                                       \
  COHORT_COLLECTIVE(Gatherv##kind, COHORT_GATHERV, gatherv,                                                           \
                    (const void *from, Count send_count, MPI_Datatype send_type, void *to, const Count counts[],      \
                     const Displacement places[], MPI_Datatype recv_type, int root, MPI_Comm comm),                   \
                    from, send_count, send_type, to, counts, places, recv_type, root)                                 \
  COHORT_COLLECTIVE(Scatterv##kind, COHORT_SCATTERV, scatterv,                                                        \
                    (const void *from, const Count counts[], const Displacement places[], MPI_Datatype send_type,     \
                     void *to, Count recv_count, MPI_Datatype recv_type, int root, MPI_Comm comm),                    \
                    from, counts, places, send_type, to, recv_count, recv_type, root)                                 \
  COHORT_COLLECTIVE(Allgatherv##kind, COHORT_ALLGATHERV, allgatherv,                                                  \
                    (const void *from, Count send_count, MPI_Datatype send_type, void *to, const Count counts[],      \
                     const Displacement places[], MPI_Datatype recv_type, MPI_Comm comm),                             \
                    from, send_count, send_type, to, counts, places, recv_type)                                       \
  COHORT_COLLECTIVE(                                                                                                  \
      Alltoallv##kind, COHORT_ALLTOALLV, alltoallv,                                                                   \
      (const void *from, const Count send_counts[], const Displacement send_places[], MPI_Datatype send_type,         \
       void *to, const Count recv_counts[], const Displacement recv_places[], MPI_Datatype recv_type, MPI_Comm comm), \
      from, send_counts, send_places, send_type, to, recv_counts, recv_places, recv_type)

COHORT_MOVES(, int, int)
#if MPI_VERSION >= 4
COHORT_MOVES(_c, MPI_Count, MPI_Aint)
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
