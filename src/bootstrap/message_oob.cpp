#include "bootstrap/message_oob.hpp"

#include <algorithm>

#include "bootstrap/control_channel.hpp"
#include "support/assert.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {

using mpi::check;

static constexpr int tag = ControlChannel::tag_of(ControlChannel::oob);

MessageOob::MessageOob(MPI_Comm comm) : comm_(comm) {
  if (comm == MPI_COMM_NULL) return;
  PMPI_Comm_rank(comm, &rank_);
  PMPI_Comm_size(comm, &size_);
}

MessageOob::MessageOob(const MessageOob &whole, std::span<const int> ranks)
    : comm_(whole.comm_),
      ranks_(ranks),
      rank_(static_cast<int>(std::ranges::find(ranks, whole.rank_) - ranks.begin())),
      size_(static_cast<int>(ranks.size())) {}

Oob::Pending MessageOob::unite(std::span<uint64_t> words) {
  const Pending pending = max({reinterpret_cast<int64_t *>(words.data()), words.size()});
  unites_ = true;
  return pending;
}

void MessageOob::start(const Operation &operation) {
  const auto bytes = static_cast<int>(operation.bytes);
  COHORT_ASSERT(ranks_.empty() || (operation.kind != Operation::sum && operation.kind != Operation::alltoall));
  if (operation.kind == Operation::sum) {
    return check(
        PMPI_Iallreduce(MPI_IN_PLACE, operation.data, bytes / 8, MPI_UINT64_T, MPI_SUM, comm_, requests_.data()),
        "MPI_Iallreduce");
  }
  if (operation.kind == Operation::alltoall) {
    return check(PMPI_Ialltoall(MPI_IN_PLACE, 0, MPI_BYTE, operation.data, bytes, MPI_BYTE, comm_, requests_.data()),
                 "MPI_Ialltoall");
  }
  operation_ = operation;
  unites_ = false;
  distance_ = 1;
  reduced_bytes_ = 0;
  if (operation.kind == Operation::allgather && rank_ != 0) {
    auto *const blocks = static_cast<std::byte *>(operation.data);
    std::copy_n(blocks + static_cast<size_t>(rank_) * operation.bytes, operation.bytes, blocks);
  }
  is_running_ = start_round();
}

bool MessageOob::test() {
  for (;;) {
    for (MPI_Request &request : requests_) {
      if (request == MPI_REQUEST_NULL) continue;
      int done = 0;
      check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
      if (done == 0) return false;
    }
    if (!is_running_) return true;
    end_round();
    is_running_ = start_round();
  }
}

// The words that are being reduced.
std::span<std::byte> MessageOob::piece() const {
  return {static_cast<std::byte *>(operation_.data) + reduced_bytes_,
          std::min(operation_.bytes - reduced_bytes_, sizeof incoming_)};
}

// Says whether there was one left.
bool MessageOob::start_round() {
  if (distance_ >= size_) return false;
  const auto distance = static_cast<int>(distance_);
  auto *const data = static_cast<std::byte *>(operation_.data);
  if (operation_.kind == Operation::max) {  // By dissemination, since a rank's words may count twice.
    receive(distance, incoming_.data(), piece().size());
    send(-distance, piece().data(), piece().size());
  } else if (operation_.kind == Operation::allgather) {  // Bruck's, with the blocks from this rank's on.
    const size_t bytes = static_cast<size_t>(std::min(distance, size_ - distance)) * operation_.bytes;
    receive(distance, data + static_cast<size_t>(distance) * operation_.bytes, bytes);
    send(-distance, data, bytes);
  } else {  // A binomial tree.
    const int from_root = (rank_ - operation_.root + size_) % size_;
    if (from_root < distance && distance < size_ - from_root) send(distance, data, operation_.bytes);
    if (from_root >= distance && from_root - distance < distance) receive(-distance, data, operation_.bytes);
  }
  return true;
}

void MessageOob::end_round() {
  distance_ *= 2;
  if (operation_.kind == Operation::max) {
    auto *const words = reinterpret_cast<int64_t *>(piece().data());
    for (size_t i = 0; i < piece().size() / sizeof(int64_t); ++i)
      words[i] = unites_ ? words[i] | incoming_[i] : std::max(words[i], incoming_[i]);
    if (distance_ < size_) return;
    reduced_bytes_ += piece().size();
    if (reduced_bytes_ < operation_.bytes) distance_ = 1;
  } else if (operation_.kind == Operation::allgather && distance_ >= size_) {
    auto *const blocks = static_cast<std::byte *>(operation_.data);
    const auto after = [&](int count) { return blocks + static_cast<size_t>(count) * operation_.bytes; };
    std::rotate(blocks, after(size_ - rank_), after(size_));
  }
}

void MessageOob::send(int offset, const void *data, size_t bytes) {
  const mpi::Bytes typed(bytes);
  check(PMPI_Isend(data, typed.count(), typed.type(), rank_in_whole((rank_ + offset + size_) % size_), tag, comm_,
                   &requests_.back()),
        "MPI_Isend");
}

void MessageOob::receive(int offset, void *data, size_t bytes) {
  const mpi::Bytes typed(bytes);
  check(PMPI_Irecv(data, typed.count(), typed.type(), rank_in_whole((rank_ + offset + size_) % size_), tag, comm_,
                   &requests_.front()),
        "MPI_Irecv");
}

}  // namespace cohort::bootstrap
