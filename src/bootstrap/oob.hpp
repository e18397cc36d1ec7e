// Out-of-band collectives: the few small ones by which ranks coordinate, apart from the program's data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "progress/task.hpp"
#include "progress/waiting.hpp"

namespace cohort::bootstrap {

// MessageOob uses the MPI, for making groups and plans. The other implementations use the group's own collectives, for
// steps within one of the program's calls. All operations work in place, and one runs at a time.
class Oob {
 public:
  struct Operation {
    enum Kind { max, sum, broadcast, allgather, alltoall } kind;
    void *data;
    size_t bytes;  // of one rank's block
    int root = 0;
  };

  // An operation that has started. End it with wait(), or with co_await inside a task.
  struct [[nodiscard]] Pending {
    Oob &oob;

    void wait() const {
      progress::wait_until([this] { return oob.test(); });
    }
    auto operator co_await() const {
      return progress::until([&started = oob] { return started.test(); });
    }
  };

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Signed, since Open MPI 4.1 orders large unsigned numbers wrongly.
  Pending max(std::span<int64_t> words) { return begin({Operation::max, words.data(), words.size_bytes()}); }
  // Wraps around.
  Pending sum(std::span<uint64_t> words) { return begin({Operation::sum, words.data(), words.size_bytes()}); }
  Pending broadcast(void *data, size_t bytes, int root) { return begin({Operation::broadcast, data, bytes, root}); }
  // `blocks` has one for each rank. An allgather fills in the other ranks' around this rank's own.
  Pending allgather(void *blocks, size_t block_bytes) { return begin({Operation::allgather, blocks, block_bytes}); }
  Pending alltoall(void *blocks, size_t block_bytes) { return begin({Operation::alltoall, blocks, block_bytes}); }

  // Whether the latest operation has ended.
  virtual bool test() = 0;

 protected:
  ~Oob() = default;
  virtual void start(const Operation &operation) = 0;

 private:
  Pending begin(const Operation &operation) {
    start(operation);
    return {*this};
  }
};

}  // namespace cohort::bootstrap
