// What a rank exchanges with its neighbours in a line of ranks: the buffers, their data, and its check.
#pragma once

#include <vector>

#include "support/cache_line.hpp"
#include "tools/bench/buffer.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {

struct Face {
  int peer;
  size_t send, recv;  // in the buffer
};

class Faces {
 public:
  Faces(const Case &row, const Job &job)
      : count_(row.count),
        rank_(job.rank),
        stride_(round_up(row.block_bytes() + 1, line_bytes)),
        buffer_(4 * stride_),
        sequence_(Sequence::to_move(*row.type)) {
    for (const int peer : {job.rank - 1, job.rank + 1}) {
      const size_t first = 2 * faces_.size() * stride_;
      if (peer >= 0 && peer < job.size) faces_.push_back({peer, first, first + stride_});
    }
  }

  size_t size() const { return faces_.size(); }
  const Face &operator[](size_t index) const { return faces_[index]; }
  auto begin() const { return faces_.begin(); }
  auto end() const { return faces_.end(); }
  auto *at(size_t offset) { return buffer_.at(offset); }

  // With data that differs from the last run's.
  void fill() {
    ++runs_;
    for (const Face &face : faces_) buffer_.fill(face.send, count_, sequence_, phase(rank_, face.peer));
  }

  uint64_t count_wrong() const {
    uint64_t wrong = 0;
    for (const Face &face : faces_) wrong += buffer_.count_wrong(face.recv, count_, sequence_, phase(face.peer, rank_));
    return wrong;
  }

 private:
  size_t phase(int from, int to) const {
    return 389 * runs_ + 131 * static_cast<size_t>(from) + 37 * static_cast<size_t>(to);
  }

  size_t count_;
  int rank_;
  size_t stride_;
  Buffer buffer_;
  Sequence sequence_;
  std::vector<Face> faces_;
  size_t runs_ = 0;
};

}  // namespace cohort::bench
