#include "transports/mpi/link.hpp"

#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "support/quarantine.hpp"
#include "transports/built_in.h"
#include "transports/common/entry.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::mpi {
namespace {

using Queue = transports::TransferQueue;

// What the link keeps inside a transfer, before the word that links a queue.
struct State {
  MPI_Request request = MPI_REQUEST_NULL;
  std::byte *oversized = nullptr;  // holds a message that is larger than its receive
  enum : uint8_t { sending, unmatched, receiving, receiving_probed } phase = sending;
};
static_assert(sizeof(State) <= sizeof(cohort_transfer_t::own) - sizeof(void *));

State &state_of(cohort_transfer_t &transfer) { return *std::launder(reinterpret_cast<State *>(transfer.own)); }

bool is_truncation(int code) {
  int kind = MPI_SUCCESS;
  return code != MPI_SUCCESS && PMPI_Error_class(code, &kind) == MPI_SUCCESS && kind == MPI_ERR_TRUNCATE;
}

}  // namespace

Link::Link(const cohort_site_t &site) : site_(site) { std::memcpy(comms_.data(), site.mpi_comms, sizeof comms_); }

Link::~Link() {
  try {
    discard_unreceived();
  } catch (...) {  // They stay where they are.
  }
}

// The MPI may give this communicator's number to a later one, whose receives would then find them.
void Link::discard_unreceived() {
  for (MPI_Status status; probe(COHORT_ANY_RANK, COHORT_ANY_TAG, status);) {
    const size_t size = message_bytes(status);
    // A large message would have to be fetched from its sender, who may be gone.
    std::array<std::byte, 2048> bin;
    if (size > bin.size()) return;
    check(PMPI_Recv(bin.data(), static_cast<int>(size), MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
                    comms_[COHORT_LANE_USER], MPI_STATUS_IGNORE),
          "MPI_Recv");
  }
}

// The program's own messages advance only while somebody calls MPI, and a peer may be blocked on one.
void Link::progress() {
  if (!this_thread_may_call()) return;
  // Nothing is ever sent with this tag. A probe that finds a message may return without making progress.
  int found = 0;
  check(PMPI_Iprobe(site_.rank, COHORT_MAX_TAG, comms_[COHORT_LANE_COLLECTIVE], &found, MPI_STATUS_IGNORE),
        "MPI_Iprobe");
}

void Link::send(cohort_transfer_t *transfer) {
  State &state = *new (transfer->own) State;
  const Bytes bytes(transfer->bytes);
  check(PMPI_Isend(transfer->buffer, bytes.count(), bytes.type(), transfer->peer, transfer->tag, comms_[transfer->lane],
                   &state.request),
        "MPI_Isend");
}

void Link::recv(cohort_transfer_t *transfer) {
  State &state = *new (transfer->own) State;
  if (transfer->lane == COHORT_LANE_USER) {
    state.phase = State::unmatched;
    unmatched_.push(*transfer);
    return;
  }
  state.phase = State::receiving;
  const Bytes bytes(transfer->bytes);
  check(PMPI_Irecv(transfer->buffer, bytes.count(), bytes.type(), transfer->peer, transfer->tag, comms_[transfer->lane],
                   &state.request),
        "MPI_Irecv");
}

void Link::test(cohort_transfer_t *transfer) {
  State &state = state_of(*transfer);
  if (transfer == unmatched_.front()) match();  // on behalf of all
  if (state.phase == State::unmatched) return;

  int done = 0;
  MPI_Status status;
  const int code = PMPI_Test(&state.request, &done, state.phase == State::receiving ? &status : MPI_STATUS_IGNORE);
  if (is_truncation(code)) {
    transfer->message_bytes = transfer->bytes + 1;  // at least
  } else {
    check(code, "MPI_Test");
    if (done == 0) return;
    if (state.phase == State::receiving) transfer->message_bytes = message_bytes(status);
  }
  if (state.oversized != nullptr) {
    const std::unique_ptr<std::byte[]> message(std::exchange(state.oversized, nullptr));
    if (transfer->memory == COHORT_MEMORY_DEVICE) {
      const cohort_result_t result = site_.services->fill_device_buffer(transfer, message.get(), transfer->bytes);
      if (result != COHORT_SUCCESS) fail(result, "copying a message to the GPU failed");
    } else if (transfer->bytes != 0) {
      std::memcpy(transfer->buffer, message.get(), transfer->bytes);
    }
  }
  transfer->state = COHORT_TRANSFER_DONE;
}

void Link::cancel(cohort_transfer_t *transfer) {
  match();
  if (state_of(*transfer).phase == State::unmatched) withdraw(*transfer);
}

void Link::abandon(cohort_transfer_t *transfer) noexcept {
  State &state = state_of(*transfer);
  if (state.phase == State::unmatched) return withdraw(*transfer);
  int done = 1;
  if (state.request != MPI_REQUEST_NULL) {
    if (state.phase != State::sending) PMPI_Cancel(&state.request);
    PMPI_Test(&state.request, &done, MPI_STATUS_IGNORE);
  }
  if (done == 0 && state.request != MPI_REQUEST_NULL) {
    PMPI_Request_free(&state.request);
    quarantine(state.oversized);
  } else {
    delete[] state.oversized;
    transfer->state = COHORT_TRANSFER_CANCELLED;
  }
}

void Link::start(const cohort_call_t *call, int *done) {
  collectives_.start(*call, comms_[COHORT_LANE_COLLECTIVE]);
  advance(done);
}

bool Link::probe(int peer, int tag, MPI_Status &status) const {
  int found = 0;
  check(PMPI_Iprobe(peer == COHORT_ANY_RANK ? MPI_ANY_SOURCE : peer, tag == COHORT_ANY_TAG ? MPI_ANY_TAG : tag,
                    comms_[COHORT_LANE_USER], &found, &status),
        "MPI_Iprobe");
  return found != 0;
}

void Link::match() {
  MPI_Status status;
  const auto first_taker = [&] { return unmatched_.find_taker(status.MPI_SOURCE, status.MPI_TAG); };
  // One probe serves many receives, until a message that nobody wants hides those behind it.
  while (unmatched_.front() != nullptr && Queue::at(Queue::after(*unmatched_.front())) != nullptr) {
    if (!probe(COHORT_ANY_RANK, COHORT_ANY_TAG, status)) return;
    Queue::Slot place = first_taker();
    if (Queue::at(place) == nullptr) break;
    accept(place, status);
  }
  for (Queue::Slot place = unmatched_.begin(); cohort_transfer_t *receive = Queue::at(place);) {
    if (!probe(receive->peer, receive->tag, status)) {
      place = Queue::after(*receive);
    } else if (first_taker() == place) {
      accept(place, status);
    } else {
      // It came after an older receive had looked, and that one may have an earlier message now.
      place = unmatched_.begin();
    }
  }
}

void Link::accept(Queue::Slot place, const MPI_Status &status) {
  cohort_transfer_t &transfer = *Queue::at(place);
  State &state = state_of(transfer);
  const size_t size = message_bytes(status);
  const Bytes bytes(size);
  std::unique_ptr<std::byte[]> oversized(size > transfer.bytes ? new (std::nothrow) std::byte[size] : nullptr);
  if (size > transfer.bytes && oversized == nullptr) {
    fail(COHORT_ERR_TRANSPORT, "no memory for a message of ", size, " bytes that is too large for its receive");
  }
  check(PMPI_Irecv(oversized != nullptr ? oversized.get() : transfer.buffer, bytes.count(), bytes.type(),
                   status.MPI_SOURCE, status.MPI_TAG, comms_[COHORT_LANE_USER], &state.request),
        "MPI_Irecv");
  unmatched_.erase(place);
  state.oversized = oversized.release();
  state.phase = State::receiving_probed;
  transfer.peer = status.MPI_SOURCE;
  transfer.tag = status.MPI_TAG;
  transfer.message_bytes = size;
}

void Link::withdraw(cohort_transfer_t &transfer) noexcept {
  unmatched_.remove(transfer);
  transfer.state = COHORT_TRANSFER_CANCELLED;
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
  table.cancel = Entries::call<&Link::cancel, cohort_transfer_t *>;
  table.abandon = Entries::plain<&Link::abandon, cohort_transfer_t *>;
  table.start = Entries::call<&Link::start, const cohort_call_t *, int *>;
  table.advance = Entries::call<&Link::advance, int *>;
  return table;
}();
