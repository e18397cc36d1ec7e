// A halo that is started before a step's interior work, of which neighbours take turns to have the long share. A rank
// that is done early gains only if it can finish the exchange without the other.
#include <algorithm>
#include <array>
#include <climits>

#include "tools/bench/faces.hpp"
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
      : row_(row), job_(job), steps_(round_up(std::max(calls, fewest_steps), 2)), faces_(row, job) {}

  bool mpi_has_equivalent() const override { return row_.block_bytes() <= INT_MAX; }
  size_t calls() const override { return steps_; }

  void prepare(Side /*side*/, size_t /*first_turn*/) override { faces_.fill(); }

  void run(Side side) override { side == Side::cohort ? run_cohort() : run_mpi(); }

  uint64_t count_wrong(Side /*side*/) const override { return faces_.count_wrong(); }

 private:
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
          require(cohort_recv(faces_.at(face.recv), row_.count, dtype, face.peer, 0, nullptr, job_.group, request));
        },
        [&](const Face &face, cohort_request_t *request) {
          require(cohort_send(faces_.at(face.send), row_.count, dtype, face.peer, 0, job_.group, request));
        },
        [](cohort_request_t *requests, size_t count) { require(cohort_wait_all(requests, count)); });
  }

  void run_mpi() {
    const auto bytes = static_cast<int>(row_.block_bytes());
    take_steps(
        MPI_REQUEST_NULL,
        [&](const Face &face, MPI_Request *request) {
          PMPI_Irecv(faces_.at(face.recv), bytes, MPI_BYTE, face.peer, 0, MPI_COMM_WORLD, request);
        },
        [&](const Face &face, MPI_Request *request) {
          PMPI_Isend(faces_.at(face.send), bytes, MPI_BYTE, face.peer, 0, MPI_COMM_WORLD, request);
        },
        [](MPI_Request *requests, size_t count) {
          std::array<MPI_Status, 4> statuses;
          PMPI_Waitall(static_cast<int>(count), requests, statuses.data());
        });
  }

  const Case &row_;
  const Job &job_;
  size_t steps_;
  Faces faces_;
};

}  // namespace

std::unique_ptr<Workload> overlapped_halo(const Case &row, size_t calls, const Job &job) {
  return std::make_unique<Overlap>(row, calls, job);
}

}  // namespace cohort::bench
