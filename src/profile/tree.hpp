// A binomial tree, up which the ranks of a job stream bytes to its rank 0.
#pragma once

#include <mpi.h>

#include <array>
#include <string_view>

namespace cohort::profile {

// It allocates nothing, so a rank that has run out of memory keeps in step. A rank sends one stream to its parent, and
// each piece of that waits for its receive.
class Tree {
 public:
  Tree() = default;
  Tree(const Tree &) = delete;
  ~Tree();

  // Collective. It makes a communicator of its own.
  void connect(MPI_Comm comm);
  int rank() const { return rank_; }

  void barrier();
  void broadcast(int64_t &value);

  void send(std::string_view bytes);
  void end_stream();
  // Calls take(piece) for the pieces of one child's stream after another's, and with an empty piece at each one's end.
  template <class Take>
  void receive(Take take) {
    for (int64_t distance = 1; (rank_ & distance) == 0 && rank_ + distance < size_; distance *= 2) {
      std::string_view piece;
      do {
        piece = receive_from(static_cast<int>(rank_ + distance));
        take(piece);
      } while (!piece.empty());
    }
  }

 private:
  void send_piece(std::string_view piece);
  std::string_view receive_from(int child);

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 0;
  std::array<char, size_t{64} << 10> buffer_;
};

}  // namespace cohort::profile
