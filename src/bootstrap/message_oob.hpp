// Out-of-band collectives made of the MPI's messages.
#pragma once

#include <mpi.h>

#include <array>
#include <span>

#include "bootstrap/oob.hpp"

namespace cohort::bootstrap {

// What making a group needs takes a logarithmic number of messages, to the ranks at distances 1, 2, 4 and so on. The
// MPI's own collectives promise no such thing: Open MPI's MPI_Iallgather messages every rank. And these serve some of a
// communicator's ranks, such as those of a node, without a communicator of their own. Nothing is allocated.
//
// Two ranks must run the operations that they share in the same order, in whichever MessageOob.
class MessageOob : public Oob {
 public:
  // All ranks of a communicator, which it borrows.
  explicit MessageOob(MPI_Comm comm);
  // Some of those, with this one. It borrows the list. They have no sum and no alltoall.
  MessageOob(const MessageOob &whole, std::span<const int> ranks);
  virtual ~MessageOob() = default;

  int rank() const final { return rank_; }
  int size() const final { return size_; }
  bool test() final;

  // Empty for the whole communicator.
  std::span<const int> listed_ranks() const { return ranks_; }
  // A rank's number in the communicator.
  int rank_in_whole(int rank) const { return ranks_.empty() ? rank : ranks_[static_cast<size_t>(rank)]; }
  // The bitwise or.
  Pending unite(std::span<uint64_t> words);

 private:
  void start(const Operation &operation) final;
  bool start_round();
  void end_round();
  void send(int offset, const void *data, size_t bytes);
  void receive(int offset, void *data, size_t bytes);
  std::span<std::byte> piece() const;

  MPI_Comm comm_;
  std::span<const int> ranks_;
  int rank_ = -1;
  int size_ = 0;

  Operation operation_{};
  bool unites_ = false;  // in place of the maximum
  bool is_running_ = false;
  int64_t distance_ = 0;  // of this round's peers
  size_t reduced_bytes_ = 0;
  std::array<MPI_Request, 2> requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  std::array<int64_t, 32> incoming_{};
};

}  // namespace cohort::bootstrap
