#include "bootstrap/control_channel.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "support/quarantine.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

using mpi::check;

// Every MPI sends this much without waiting for the receive.
constexpr size_t surely_eager_bytes = 256;

}  // namespace

// The message follows it, in the same allocation.
struct ControlChannel::Outgoing {
  MPI_Request request;
  Outgoing *next;

  std::byte *message() { return reinterpret_cast<std::byte *>(this + 1); }
};

ControlChannel::ControlChannel(ControlChannel &&other) noexcept
    : comm_(other.comm_), balance_(other.balance_), outgoing_(std::exchange(other.outgoing_, nullptr)) {}

void ControlChannel::send(int rank, Topic topic, std::span<const std::byte> message) {
  const mpi::Bytes bytes(message.size());
  ++balance_;
  void *memory = ::operator new(sizeof(Outgoing) + message.size(), std::nothrow);
  if (memory == nullptr) {
    if (message.size() > surely_eager_bytes) throw std::bad_alloc();
    return check(PMPI_Send(message.data(), bytes.count(), bytes.type(), rank, tag_of(topic), comm_), "MPI_Send");
  }
  outgoing_ = new (memory) Outgoing{MPI_REQUEST_NULL, outgoing_};
  std::ranges::copy(message, outgoing_->message());
  check(PMPI_Isend(outgoing_->message(), bytes.count(), bytes.type(), rank, tag_of(topic), comm_, &outgoing_->request),
        "MPI_Isend");
}

bool ControlChannel::flush() {
  for (Outgoing **link = &outgoing_; *link != nullptr;) {
    int done = 0;
    check(PMPI_Test(&(*link)->request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done != 0) {
      ::operator delete(std::exchange(*link, (*link)->next));
    } else {
      link = &(*link)->next;
    }
  }
  return outgoing_ == nullptr;
}

bool ControlChannel::abandon_sends() noexcept {
  try {
    flush();
  } catch (...) {  // What is left is abandoned all the same.
  }
  const bool are_done = outgoing_ == nullptr;
  for (; outgoing_ != nullptr; outgoing_ = outgoing_->next) {
    if (outgoing_->request != MPI_REQUEST_NULL) PMPI_Request_free(&outgoing_->request);
    quarantine(outgoing_);
  }
  return are_done;
}

std::optional<int> ControlChannel::find_sender(int rank, Topic topic) const {
  int found = 0;
  MPI_Status status;
  check(PMPI_Iprobe(rank == COHORT_ANY_RANK ? MPI_ANY_SOURCE : rank, tag_of(topic), comm_, &found, &status),
        "MPI_Iprobe");
  return found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
}

std::optional<int> ControlChannel::receive(int rank, Topic topic, std::span<std::byte> message) {
  const std::optional<int> sender = find_sender(rank, topic);
  if (!sender) return sender;
  const mpi::Bytes bytes(message.size());
  check(PMPI_Recv(message.data(), bytes.count(), bytes.type(), *sender, tag_of(topic), comm_, MPI_STATUS_IGNORE),
        "MPI_Recv");
  --balance_;
  return sender;
}

std::optional<int> ControlChannel::listen(Topic topic, std::span<std::byte> message, MPI_Request &request) {
  if (request == MPI_REQUEST_NULL) {
    const mpi::Bytes bytes(message.size());
    check(PMPI_Irecv(message.data(), bytes.count(), bytes.type(), MPI_ANY_SOURCE, tag_of(topic), comm_, &request),
          "MPI_Irecv");
  }
  int done = 0;
  MPI_Status status;
  check(PMPI_Test(&request, &done, &status), "MPI_Test");
  if (done == 0) return std::nullopt;
  --balance_;
  return status.MPI_SOURCE;
}

void ControlChannel::stop_listening(MPI_Request &request) noexcept {
  if (request == MPI_REQUEST_NULL) return;
  PMPI_Cancel(&request);
  MPI_Status status;
  for (int done = 0; done == 0;) {
    if (PMPI_Test(&request, &done, &status) != MPI_SUCCESS) return;
  }
  int is_cancelled = 0;
  PMPI_Test_cancelled(&status, &is_cancelled);
  if (is_cancelled == 0) --balance_;
}

}  // namespace cohort::bootstrap
