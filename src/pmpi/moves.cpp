// The collectives that only move data. Arguments that MPI ignores on this rank are never looked at.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "pmpi/buffers.hpp"
#include "pmpi/interception.hpp"
#include "pmpi/pieces.hpp"
#include "support/text.hpp"

namespace cohort::pmpi {
namespace {

[[noreturn, gnu::noinline]] void raise_mismatch(MPI_Count count, MPI_Datatype type) {
  throw Failure{MPI_ERR_NOT_SAME, Failure::broken_group,
                concat("ranks disagree, and this one's blocks are ", in_mpi_terms(count, type))};
}

// One side of a call whose blocks have one size, as the program gave it. It has no blocks if this rank doesn't use it.
struct Given {
  const void *address;
  MPI_Count count;
  MPI_Datatype type;
  int blocks;

  EvenBuffer buffer(const Communicator &c) const {
    return blocks != 0 ? EvenBuffer(address, count, type, blocks, c.handle()) : EvenBuffer();
  }

  // The library speaks of bytes, so a mismatch adds what the program wrote.
  void check(cohort_result_t result) const {
    if (result == COHORT_ERR_MISMATCH) [[unlikely]]
      raise_mismatch(count, type);
    pmpi::check(result);
  }
};

// The other ranks may be in Cohort, so the call can't be passed on. A block with room to spare is filled from its
// start.
[[gnu::noinline]] EvenBuffer receive_unequal_blocks(const Communicator &c, Given send, Given recv) {
  const size_t sent = send.buffer(c).block_bytes();
  const size_t room = recv.buffer(c).block_bytes();
  std::string text = concat("it sends blocks of ", in_mpi_terms(send.count, send.type), " but receives blocks of ",
                            in_mpi_terms(recv.count, recv.type), "; MPI demands that they be equal");
  if (sent > room || sent % (room / static_cast<size_t>(recv.count)) != 0) c.refuse(MPI_ERR_COUNT, std::move(text));
  c.tolerate(MPI_ERR_COUNT, std::move(text));
  return EvenBuffer::copied(recv.address, recv.count, recv.type, recv.blocks, sent, c.handle());
}

// The two buffers of a call whose blocks have one size.
struct EvenBuffers {
  EvenBuffers(const Communicator &c, Given from, Given to)
      : send(from.buffer(c)),
        recv(to.buffer(c)),
        bytes((from.blocks != 0 ? send : recv).block_bytes()),
        from_(from),
        to_(to) {}

  // If the call is taken, the buffers are then ready for it.
  Way decide(const Communicator &c, cohort_collective_t collective) {
    if (!send.is_legal() || !recv.is_legal()) return Way::invalid;
    if (const Way way = c.way_of(collective, bytes); way != Way::taken) return way;
    const bool is_copied = needs_copy(c, send.span(from_.blocks), recv.span(to_.blocks));
    if (to_.blocks != 0 && recv.block_bytes() != bytes) [[unlikely]] {
      recv = receive_unequal_blocks(c, from_, to_);
    } else if (is_copied) [[unlikely]] {
      recv = EvenBuffer::copied(to_.address, to_.count, to_.type, to_.blocks, bytes, c.handle());
    }
    return Way::taken;
  }

  void check(cohort_result_t result) const { (from_.blocks != 0 ? from_ : to_).check(result); }

  EvenBuffer send, recv;
  size_t bytes;  // of a block

 private:
  Given from_, to_;
};

Way barrier(Communicator &c) {
  if (const Way way = c.way_of(COHORT_BARRIER, 0); way != Way::taken) return way;
  check(cohort_barrier(c.group(), nullptr));
  // The MPI's own barrier takes in the messages that were sent before it, and programs count on one probe finding
  // those.
  int is_found = 0;
  check_mpi(PMPI_Iprobe(c.rank(), COHORT_MAX_TAG, c.handle(), &is_found, MPI_STATUS_IGNORE));
  return Way::taken;
}

// A rank doesn't know the others' types, so all cut alike. From this size on Cohort writes past the caches.
constexpr size_t piece_bytes = size_t{16} << 20;

[[gnu::noinline]] void broadcast_in_pieces(const Communicator &c, Given given, size_t bytes, int root) {
  const Type type = type_of(given.type, c.handle());
  const OwnedBytes copy = type.is_dense ? nullptr : allocate_bytes(piece_bytes, 1);
  std::optional<PieceCursor> cursor;
  if (copy) cursor.emplace(given.address, type, c.handle());
  for (size_t done = 0; done < bytes; done += piece_bytes) {
    const size_t length = std::min(piece_bytes, bytes - done);
    std::byte *piece = copy ? copy.get() : displaced(given.address, type.start + static_cast<MPI_Aint>(done));
    if (cursor && c.rank() == root) cursor->pack(piece, length);
    given.check(cohort_broadcast(piece, piece, length, COHORT_BYTE, root, c.group(), nullptr));
    if (cursor && c.rank() != root) cursor->unpack(piece, length);
  }
}

Way broadcast(Communicator &c, void *address, MPI_Count count, MPI_Datatype type, int root) {
  const Given given{address, count, type, 1};
  EvenBuffer buffer = given.buffer(c);
  if (!c.has_rank(root) || !buffer.is_legal()) return Way::invalid;
  if (const Way way = c.way_of(COHORT_BROADCAST, buffer.block_bytes()); way != Way::taken) return way;
  if (buffer.span(1).is_missing()) refuse_missing_buffer(c, c.rank() == root);
  if (buffer.block_bytes() > piece_bytes) [[unlikely]] {
    broadcast_in_pieces(c, given, buffer.block_bytes(), root);
    return Way::taken;
  }
  std::byte *bytes = c.rank() == root ? buffer.load() : buffer.reserve();
  given.check(cohort_broadcast(bytes, bytes, buffer.block_bytes(), COHORT_BYTE, root, c.group(), nullptr));
  if (c.rank() != root) buffer.store();
  return Way::taken;
}

Way gather(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
           MPI_Count recv_count, MPI_Datatype recv_type, int root) {
  if (!c.has_rank(root)) return Way::invalid;
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && from == MPI_IN_PLACE;
  EvenBuffers b(c, {from, send_count, send_type, in_place ? 0 : 1},
                {to, recv_count, recv_type, is_root ? c.size() : 0});
  if (const Way way = b.decide(c, COHORT_GATHER); way != Way::taken) return way;
  b.check(cohort_gather(in_place ? b.recv.load(root) : b.send.load(), b.recv.reserve(), b.bytes, COHORT_BYTE, root,
                        c.group(), nullptr));
  b.recv.store();
  return Way::taken;
}

Way scatter(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
            MPI_Count recv_count, MPI_Datatype recv_type, int root) {
  if (!c.has_rank(root)) return Way::invalid;
  const bool is_root = c.rank() == root;
  const bool in_place = is_root && to == MPI_IN_PLACE;
  EvenBuffers b(c, {from, send_count, send_type, is_root ? c.size() : 0},
                {to, recv_count, recv_type, in_place ? 0 : 1});
  if (const Way way = b.decide(c, COHORT_SCATTER); way != Way::taken) return way;
  const std::byte *blocks = b.send.load();
  b.check(cohort_scatter(blocks, in_place ? b.send.at(root) : b.recv.reserve(), b.bytes, COHORT_BYTE, root, c.group(),
                         nullptr));
  b.recv.store();
  return Way::taken;
}

Way allgather(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
              MPI_Count recv_count, MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  EvenBuffers b(c, {from, send_count, send_type, in_place ? 0 : 1}, {to, recv_count, recv_type, c.size()});
  if (const Way way = b.decide(c, COHORT_ALLGATHER); way != Way::taken) return way;
  b.check(cohort_allgather(in_place ? b.recv.load(c.rank()) : b.send.load(), b.recv.reserve(), b.bytes, COHORT_BYTE,
                           c.group(), nullptr));
  b.recv.store();
  return Way::taken;
}

Way alltoall(Communicator &c, const void *from, MPI_Count send_count, MPI_Datatype send_type, void *to,
             MPI_Count recv_count, MPI_Datatype recv_type) {
  const bool in_place = from == MPI_IN_PLACE;
  EvenBuffers b(c, {from, send_count, send_type, in_place ? 0 : c.size()}, {to, recv_count, recv_type, c.size()});
  if (const Way way = b.decide(c, COHORT_ALLTOALL); way != Way::taken) return way;
  b.check(cohort_alltoall(in_place ? b.recv.load() : b.send.load(), b.recv.reserve(), b.bytes, COHORT_BYTE, c.group(),
                          nullptr));
  b.recv.store();
  return Way::taken;
}

}  // namespace
}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
COHORT_COLLECTIVE(Barrier, COHORT_BARRIER, barrier, (MPI_Comm comm))

#define COHORT_ROOTED(name, collective, take, Count)                                                         \
  COHORT_COLLECTIVE(name, collective, take,                                                                  \
                    (const void *from, Count send_count, MPI_Datatype send_type, void *to, Count recv_count, \
                     MPI_Datatype recv_type, int root, MPI_Comm comm),                                       \
                    from, send_count, send_type, to, recv_count, recv_type, root)
#define COHORT_ROOTLESS(name, collective, take, Count)                                                       \
  COHORT_COLLECTIVE(name, collective, take,                                                                  \
                    (const void *from, Count send_count, MPI_Datatype send_type, void *to, Count recv_count, \
                     MPI_Datatype recv_type, MPI_Comm comm),                                                 \
                    from, send_count, send_type, to, recv_count, recv_type)
// A classic call on one rank may match one with large counts on another, so both kinds must be taken.
#define COHORT_MOVES(kind, Count)                                                                                 \
  COHORT_COLLECTIVE(Bcast##kind, COHORT_BROADCAST, broadcast,                                                     \
                    (void *buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm), buffer, count, type, \
                    root)                                                                                         \
  COHORT_ROOTED(Gather##kind, COHORT_GATHER, gather, Count)                                                       \
  COHORT_ROOTED(Scatter##kind, COHORT_SCATTER, scatter, Count)                                                    \
  COHORT_ROOTLESS(Allgather##kind, COHORT_ALLGATHER, allgather, Count)                                            \
  COHORT_ROOTLESS(Alltoall##kind, COHORT_ALLTOALL, alltoall, Count)

COHORT_MOVES(, int)
#if MPI_VERSION >= 4
COHORT_MOVES(_c, MPI_Count)
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
