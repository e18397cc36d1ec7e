// The simulated NCCL: communicators, the operations on them, and the groups in which those are launched.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "tests/sim/nccl/clique.hpp"
#include "tests/sim/streams.hpp"

namespace gpusim::nccl {

// Each build of the library defines its own.
extern const int version;

struct Job;

struct Factor {
  ncclDataType_t type;
  const void *on_device;  // read when the operation runs; if null, `value` holds it
  std::array<std::byte, 8> value;
};

struct Communicator {
  Communicator(const ncclUniqueId &id, int ranks, int own_rank, bool blocks);

  Member &self() const { return clique.member(rank); }

  Clique clique;
  int size;
  int rank;
  int device;
  bool blocking;
  bool shares_with_children = false;
  std::weak_ptr<Communicator> family;  // the parent whose streams and abort flag this one has
  bool holds_a_thread = false;         // a blocking call is waiting
  ncclResult_t state = ncclSuccess;    // what ncclCommGetAsyncError says
  std::shared_ptr<Job> job;            // while that is ncclInProgress
  std::map<int, Factor> factors;       // by operator
  int next_operator = ncclNumOps;
  std::shared_ptr<void> in_graphs = std::make_shared<char>();  // shared by each captured operation
};
using CommunicatorPtr = std::shared_ptr<Communicator>;

// Throws ncclInvalidArgument for null.
CommunicatorPtr communicator_of(ncclComm_t handle);
void require_ready(const Communicator &communicator);

struct Operation {
  CommunicatorPtr communicator;
  Signature signature;
  int peer;
  std::span<const std::byte> input;  // empty where this rank has none
  std::span<std::byte> output;
  std::optional<Factor> factor;
  std::shared_ptr<Stream> stream;
  std::shared_ptr<void> in_graph;
  uint64_t number = 0;  // among the communicator's collectives or the channel's messages, once it has begun

  bool is_message() const { return signature.kind == Kind::send || signature.kind == Kind::recv; }
  std::string describe() const;
  // Returns the rank that it waits for, or nothing once it has finished.
  std::optional<int> step();
};

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return !a.empty() && !b.empty() && a.data() < b.data() + b.size() && b.data() < a.data() + a.size();
}

size_t size_of(ncclDataType_t type);
// values = values * factor
void scale(ncclDataType_t type, std::span<std::byte> values, const std::byte *factor);
// `inputs` holds each rank's `output.size()` bytes.
void reduce(ncclDataType_t type, int op, int ranks, const std::byte *inputs, std::span<std::byte> output);

// What the host must wait for, and what it does then. A nonblocking communicator spreads this over later queries.
struct Job {
  std::vector<CommunicatorPtr> communicators;
  std::function<std::string()> obstacle;  // empty when there is none
  std::function<void()> conclude;
  Patience patience;
};

// Inside the simulator a call's error is thrown.
struct Refusal {
  ncclResult_t code;
  std::string reason;
};
inline void refuse_unless(bool condition, const char *reason, ncclResult_t code = ncclInvalidArgument) {
  if (!condition) throw Refusal{code, reason};
}

ncclResult_t plain_call(const std::function<void()> &body);
// A call that may be part of a group, and otherwise is a group of its own.
ncclResult_t group_call(const std::function<void()> &body);
void add_to_group(Operation operation);
void add_to_group(Job job);
void open_group();
void poll_job(Communicator &communicator);

// All calls that communicate. For a message, `root` is the peer.
ncclResult_t communicate(Kind kind, const void *send, void *recv, size_t count, ncclDataType_t type, int op, int root,
                         ncclComm_t handle, cudaStream_t stream);

}  // namespace gpusim::nccl
