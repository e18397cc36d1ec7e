#include "transports/mpi/link.hpp"

#include <new>

#include "transports/built_in.h"
#include "transports/common/entry.hpp"

namespace cohort::mpi {
namespace {

// What the link keeps inside a transfer.
struct State {
  MPI_Request request;
  bool is_send;
};
static_assert(sizeof(State) <= sizeof(cohort_transfer_t::own));

State &state_of(cohort_transfer_t &transfer) { return *std::launder(reinterpret_cast<State *>(transfer.own)); }

}  // namespace

Link::Link(const cohort_site_t &site)
    : site_(site), lanes_(*static_cast<Lanes *>(const_cast<void *>(site.mpi_comms))) {}

Link::~Link() {
  if (endless_receive_ == MPI_REQUEST_NULL) return;
  PMPI_Cancel(&endless_receive_);
  PMPI_Wait(&endless_receive_, MPI_STATUS_IGNORE);
}

// The program's own messages advance only while somebody calls MPI, and a peer may be blocked on one.
void Link::progress() {
  if (!this_thread_may_call()) return;
  // Nothing is ever sent with this tag. A probe would not do: Open MPI's drives no progress over PSM2.
  if (endless_receive_ == MPI_REQUEST_NULL) {
    check(PMPI_Irecv(nullptr, 0, MPI_BYTE, site_.rank, COHORT_MAX_TAG, lanes_.comms[COHORT_LANE_COLLECTIVE],
                     &endless_receive_),
          "MPI_Irecv");
  }
  int done = 0;
  check(PMPI_Test(&endless_receive_, &done, MPI_STATUS_IGNORE), "MPI_Test");
}

[[gnu::always_inline]] inline void Link::send(cohort_transfer_t *transfer) {
  State &state = *new (transfer->own) State{MPI_REQUEST_NULL, true};
  const Bytes bytes(transfer->bytes);
  check(PMPI_Isend(transfer->buffer, bytes.count(), bytes.type(), transfer->peer, transfer->tag,
                   lanes_.comms[transfer->lane], &state.request),
        "MPI_Isend");
  ++lanes_.balance;
}

void Link::recv(cohort_transfer_t *transfer) {
  State &state = *new (transfer->own) State{MPI_REQUEST_NULL, false};
  const Bytes bytes(transfer->bytes);
  check(PMPI_Irecv(transfer->buffer, bytes.count(), bytes.type(),
                   transfer->peer == COHORT_ANY_RANK ? MPI_ANY_SOURCE : transfer->peer,
                   transfer->tag == COHORT_ANY_TAG ? MPI_ANY_TAG : transfer->tag, lanes_.comms[transfer->lane],
                   &state.request),
        "MPI_Irecv");
}

[[gnu::always_inline]] inline void Link::test(cohort_transfer_t *transfer) {
  State &state = state_of(*transfer);
  int done = 0;
  const bool is_send = state.is_send;
  MPI_Status status;
  check(PMPI_Test(&state.request, &done, is_send ? MPI_STATUS_IGNORE : &status), "MPI_Test");
  if (done == 0) return;
  if (!is_send) {
    transfer->peer = status.MPI_SOURCE;
    transfer->tag = status.MPI_TAG;
    transfer->message_bytes = message_bytes(status);
    --lanes_.balance;
  }
  transfer->state = COHORT_TRANSFER_DONE;
}

void Link::abandon(cohort_transfer_t *transfer) noexcept {
  State &state = state_of(*transfer);
  int done = 1;
  int cancelled = 1;
  if (state.request != MPI_REQUEST_NULL) {
    MPI_Status status;
    if (!state.is_send) PMPI_Cancel(&state.request);
    if (PMPI_Test(&state.request, &done, &status) == MPI_SUCCESS && done != 0 && !state.is_send)
      PMPI_Test_cancelled(&status, &cancelled);
  }
  if (cancelled == 0) --lanes_.balance;
  if (done == 0 && state.request != MPI_REQUEST_NULL) {
    PMPI_Request_free(&state.request);
    lanes_.has_abandoned = true;
  } else {
    transfer->state = COHORT_TRANSFER_CANCELLED;
  }
}

void Link::start(const cohort_call_t *call, int *done) {
  collectives_.start(*call, lanes_.comms[COHORT_LANE_COLLECTIVE]);
  advance(done);
}

}  // namespace cohort::mpi

constinit const cohort_transport_t cohort_mpi_transport = [] {
  using cohort::mpi::Link;
  using Entries = cohort::transports::Entries<Link>;
  cohort_transport_t table{};
  table.struct_size = sizeof table;
  table.abi = COHORT_TRANSPORT_ABI;
  table.name = "mpi";
  table.open = Entries::open;
  table.offer = [](void * /*link*/, cohort_offer_t *offer) {
    offer->collectives = cohort::mpi::Collectives::offered();
    offer->max_reduced_element = sizeof(uint64_t);
  };
  table.close = Entries::close;
  table.progress = Entries::call<&Link::progress>;
  table.send = Entries::call<&Link::send, cohort_transfer_t *>;
  table.recv = Entries::call<&Link::recv, cohort_transfer_t *>;
  table.test = Entries::call<&Link::test, cohort_transfer_t *>;
  table.abandon = Entries::plain<&Link::abandon, cohort_transfer_t *>;
  table.start = Entries::call<&Link::start, const cohort_call_t *, int *>;
  table.advance = Entries::call<&Link::advance, int *>;
  return table;
}();
