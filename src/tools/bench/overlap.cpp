// A halo that is started before a step's interior work, of which neighbours take turns to have the long share. A rank
// that is done early gains only if it can finish the exchange without the other.
#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include "tools/bench/buffer.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

// What a rank gains in one step shows only in the next.
constexpr size_t fewest_steps = 8;

// Each turn waits for the one before and touches no memory, so it takes the same time whatever is being copied.
void work(size_t turns) {
  static volatile double state = 1;
  double value = state;
  for (size_t turn = 0; turn < turns; ++turn) value = 0.5 * value + 1;
  state = value;
}

class Overlap final : public Workload {
 public:
  Overlap(const Case &row, size_t calls, const Job &job)
      : row_(row),
        job_(job),
        steps_(round_up(std::max(calls, fewest_steps), 2)),
        stride_(round_up(row.block_bytes() + 1, cache_line)),
        buffer_(4 * stride_),
        pattern_(Pattern::to_move(*row.type)) {
    for (const int peer : {job.rank - 1, job.rank + 1}) {
      const size_t first = 2 * faces_.size() * stride_;
      if (peer >= 0 && peer < job.size) faces_.push_back({peer, first, first + stride_});
    }
  }

  bool mpi_has_equivalent() const override { return row_.block_bytes() <= INT_MAX; }
  size_t calls() const override { return steps_; }

  void prepare(Side /*side*/, size_t /*first_turn*/) override {
    ++runs_;
    for (const Face &face : faces_) buffer_.fill(face.send, row_.count, pattern_, phase(job_.rank, face.peer));
  }

  void run(Side side) override { side == Side::cohort ? run_cohort() : run_mpi(); }

  uint64_t count_wrong(Side /*side*/) const override {
    uint64_t wrong = 0;
    for (const Face &face : faces_)
      wrong += buffer_.count_wrong(face.recv, row_.count, pattern_, phase(face.peer, job_.rank));
    return wrong;
  }

 private:
  struct Face {
    int peer;
    size_t send, recv;  // in the buffer
  };

  size_t phase(int from, int to) const {
    return 389 * runs_ + 131 * static_cast<size_t>(from) + 37 * static_cast<size_t>(to);
  }

  // A step ends with its receives and the sends of the step before, as in a solver that packs into two buffers by
  // turns.
  template <class Request, class Receive, class Send, class WaitAll>
  void take_steps(Request none, Receive receive, Send send, WaitAll wait_all) {
    // A turn takes about as long as moving 24 bytes, so the long share is about three transfers.
    const size_t long_share = 400 + row_.block_bytes() / 8;
    const size_t faces = faces_.size();
    std::array<Request, 4> due{none, none, none, none};  // the sends, and then the receives
    for (size_t step = 0; step < steps_; ++step) {
      std::array<Request, 2> sends{none, none};
      for (size_t i = 0; i < faces; ++i) receive(faces_[i], &due[faces + i]);
      for (size_t i = 0; i < faces; ++i) send(faces_[i], &sends[i]);
      work((step + static_cast<size_t>(job_.rank)) % 2 == 0 ? long_share : long_share / 4);
      wait_all(due.data(), 2 * faces);
      std::copy_n(sends.begin(), faces, due.begin());
    }
    wait_all(due.data(), faces);
  }

  void run_cohort() {
    const cohort_dtype_t dtype = row_.type->dtype;
    take_steps(
        cohort_request_t{},
        [&](const Face &face, cohort_request_t *request) {
          require(cohort_recv(buffer_.at(face.recv), row_.count, dtype, face.peer, 0, nullptr, job_.group, request));
        },
        [&](const Face &face, cohort_request_t *request) {
          require(cohort_send(buffer_.at(face.send), row_.count, dtype, face.peer, 0, job_.group, request));
        },
        [](cohort_request_t *requests, size_t count) { require(cohort_wait_all(requests, count)); });
  }

  void run_mpi() {
    const auto bytes = static_cast<int>(row_.block_bytes());
    take_steps(
        MPI_REQUEST_NULL,
        [&](const Face &face, MPI_Request *request) {
          PMPI_Irecv(buffer_.at(face.recv), bytes, MPI_BYTE, face.peer, 0, MPI_COMM_WORLD, request);
        },
        [&](const Face &face, MPI_Request *request) {
          PMPI_Isend(buffer_.at(face.send), bytes, MPI_BYTE, face.peer, 0, MPI_COMM_WORLD, request);
        },
        [](MPI_Request *requests, size_t count) {
          std::array<MPI_Status, 4> statuses;
          PMPI_Waitall(static_cast<int>(count), requests, statuses.data());
        });
  }

  const Case &row_;
  const Job &job_;
  size_t steps_;
  size_t stride_;
  Buffer buffer_;
  Pattern pattern_;
  std::vector<Face> faces_;
  size_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Workload> overlapped_halo(const Case &row, size_t calls, const Job &job) {
  return std::make_unique<Overlap>(row, calls, job);
}

}  // namespace cohort::bench
