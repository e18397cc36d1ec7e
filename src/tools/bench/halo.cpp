// The halo of a line of ranks as a plan, beside the MPI's persistent requests and a bare exchange.
#include <array>
#include <climits>
#include <optional>
#include <vector>

#include "tools/bench/faces.hpp"
#include "tools/bench/floors.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

class Halo final : public Workload {
 public:
  Halo(const Case &row, size_t calls, const Job &job) : row_(row), calls_(calls), faces_(row, job) {
    cohort_batch_begin(job.group);
    for (const Face &face : faces_) {
      cohort_sendrecv(faces_.at(face.send), row.count, face.peer, faces_.at(face.recv), row.count, face.peer,
                      row.type->dtype, 0, nullptr, job.group, nullptr);
    }
    require(cohort_batch_end_plan(job.group, &plan_));
    if (mpi_has_equivalent()) make_requests();
    if (job.size == 2 && job.nodes == 1 && !job.crowded) bare_.emplace(job, row.block_bytes());
  }

  ~Halo() override {
    cohort_plan_destroy(&plan_);
    for (MPI_Request &request : requests_) PMPI_Request_free(&request);
  }

  bool mpi_has_equivalent() const override { return row_.block_bytes() <= INT_MAX; }
  bool has_bare_form() const override { return bare_.has_value(); }
  size_t calls() const override { return calls_; }

  void prepare(Side /*side*/, size_t /*first_turn*/) override { faces_.fill(); }

  void run(Side side) override {
    for (size_t call = 0; call < calls_; ++call) {
      if (side == Side::cohort) {
        cohort_request_t request = nullptr;
        require(cohort_plan_start(plan_, row_.request ? &request : nullptr));
        if (row_.request) require(cohort_wait(&request));
      } else if (side == Side::mpi) {
        std::array<MPI_Status, 4> statuses;
        PMPI_Startall(static_cast<int>(requests_.size()), requests_.data());
        PMPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), statuses.data());
      } else if (bare_) {
        bare_->exchange(faces_.at(faces_[0].send), faces_.at(faces_[0].recv));
      }
    }
  }

  uint64_t count_wrong(Side /*side*/) const override { return faces_.count_wrong(); }

 private:
  void make_requests() {
    const auto bytes = static_cast<int>(row_.block_bytes());
    for (const Face &face : faces_) {
      PMPI_Recv_init(faces_.at(face.recv), bytes, MPI_BYTE, face.peer, 0, MPI_COMM_WORLD, &requests_.emplace_back());
    }
    for (const Face &face : faces_) {
      PMPI_Send_init(faces_.at(face.send), bytes, MPI_BYTE, face.peer, 0, MPI_COMM_WORLD, &requests_.emplace_back());
    }
  }

  const Case &row_;
  size_t calls_;
  Faces faces_;
  cohort_plan_t plan_ = nullptr;
  std::vector<MPI_Request> requests_;
  std::optional<BareExchange> bare_;
};

}  // namespace

std::unique_ptr<Workload> halo_plan(const Case &row, size_t calls, const Job &job) {
  return std::make_unique<Halo>(row, calls, job);
}

}  // namespace cohort::bench
