// One test of a request, among many receives that nothing matches.
#include <vector>

#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

class Pending final : public Workload {
 public:
  Pending(const Case &row, size_t calls, const Job &job)
      : calls_(calls), inboxes_(2 * row.count), requests_(row.count), mpi_requests_(row.count) {
    // On the world, these would lie in the way of the benchmark's own messages.
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm_);
    const int peer = (job.rank + 1) % job.size;
    for (size_t i = 0; i < row.count; ++i) {
      const bool any = i == row.count / 2;
      const auto tag = static_cast<int>(i % (COHORT_MAX_TAG + 1));
      require(cohort_recv(&inboxes_[2 * i], 1, COHORT_INT32, any ? COHORT_ANY_RANK : peer, tag, nullptr, job.group,
                          &requests_[i]));
      PMPI_Irecv(&inboxes_[2 * i + 1], 1, MPI_INT32_T, any ? MPI_ANY_SOURCE : peer, tag, comm_, &mpi_requests_[i]);
    }
  }

  ~Pending() override {
    for (cohort_request_t &request : requests_) cohort_cancel(&request);
    for (MPI_Request &request : mpi_requests_) {
      if (request != MPI_REQUEST_NULL) PMPI_Cancel(&request);
      PMPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    PMPI_Comm_free(&comm_);
  }

  bool mpi_has_equivalent() const override { return true; }
  size_t calls() const override { return calls_; }
  void prepare(Side /*side*/, size_t /*first_turn*/) override { finished_ = 0; }

  void run(Side side) override {
    for (size_t call = 0; call < calls_; ++call) {
      int done = 0;
      if (side == Side::cohort) require(cohort_test(&requests_.back(), &done));
      if (side == Side::mpi) PMPI_Test(&mpi_requests_.back(), &done, MPI_STATUS_IGNORE);
      finished_ += static_cast<uint64_t>(done != 0);
    }
  }

  uint64_t count_wrong(Side /*side*/) const override { return finished_; }

 private:
  size_t calls_;
  std::vector<int32_t> inboxes_;
  std::vector<cohort_request_t> requests_;
  std::vector<MPI_Request> mpi_requests_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  uint64_t finished_ = 0;
};

}  // namespace

std::unique_ptr<Workload> test_among_pending(const Case &row, size_t calls, const Job &job) {
  return std::make_unique<Pending>(row, calls, job);
}

}  // namespace cohort::bench
