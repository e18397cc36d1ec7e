// What the ranks of one NCCL communicator share: an unnamed file, which the unique id locates through /proc.
#pragma once

#include <nccl.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace gpusim::nccl {

constexpr int max_ranks = 32;

enum class Kind { all_reduce, reduce, broadcast, all_gather, reduce_scatter, gather, scatter, all_to_all, send, recv };

// A sum whose inputs are each multiplied by their rank's factor.
constexpr int premul_sum = ncclNumOps;

// What must be equal on the ranks that take part in a call.
struct Signature {
  Kind kind;
  size_t count;
  ncclDataType_t type;
  int op;
  int root;
  bool captured;

  bool operator==(const Signature &) const = default;
};

struct Member {
  std::atomic<bool> claimed;
  int process;
  size_t host;  // a hash of NCCL_HOSTID
  std::array<char, 32> bus_id;
  int version;
  std::atomic<bool> joined;
  std::array<std::atomic<bool>, 4> connected;  // for each algorithm of the collectives
  std::atomic<bool> failed_to_connect;
  std::atomic<int> splits;
  std::atomic<bool> finalized;
  std::atomic<bool> aborted;
  // A rank can be one collective ahead of another, so their signatures and data alternate between two places.
  std::atomic<uint64_t> collectives;
  std::array<Signature, 2> signatures;
};

// From one rank to another. It holds one message, whose send ends only when it has been taken.
struct Channel {
  std::atomic<bool> sender_connected;
  std::atomic<bool> receiver_connected;
  // That end has all the connections of the group that first used this one.
  std::atomic<bool> sender_confirmed;
  std::atomic<bool> receiver_confirmed;
  std::atomic<uint64_t> sent;
  std::atomic<uint64_t> taken;
  Signature signature;
};

class Clique {
 public:
  static ncclUniqueId make_id();

  Clique(const ncclUniqueId &id, int size, int rank);
  Clique(const Clique &) = delete;
  ~Clique();

  // Called once all ranks have joined.
  void retire_id() const;

  Member &member(int rank) const;
  Channel &channel(int from, int to) const;

  // Boxes hold data on its way.
  static int box_of_collective(int rank, uint64_t number) { return 2 * rank + static_cast<int>(number % 2); }
  static int box_of_channel(int from, int to) { return (2 + from) * max_ranks + to; }
  void write(int box, const std::byte *data, size_t bytes) const;
  void read(int box, size_t offset, std::byte *data, size_t bytes) const;

 private:
  struct Board;

  int file_;
  Board *board_;
};

}  // namespace gpusim::nccl
