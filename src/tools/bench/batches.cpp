// Many scalar allreduces, as a batch or as a plan, beside as many calls of the MPI's.
#include <vector>

#include "tools/bench/buffer.hpp"
#include "tools/bench/values.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

constexpr size_t scalars = 64;
constexpr size_t room = 8;  // for one scalar

class Scalars final : public Workload {
 public:
  Scalars(const Case &row, size_t calls, const Job &job, bool as_plan)
      : group_(job.group), request_(row.request), calls_(calls), buffer_(2 * scalars * room) {
    // Five types and three operators, so that neighbours always differ in both.
    const std::vector<const Type *> types = parse_types("float64,int32,float32,int64,uint8");
    const std::vector<const Operator *> operators = parse_operators("sum,min,max");
    for (size_t i = 0; i < scalars; ++i) {
      const Type &type = *types[i % types.size()];
      const Operator &op = *operators[i % operators.size()];
      sequences_.push_back(
          {Sequence::input(type, op, job.rank, job.size), Sequence::reduced(type, op, job.size, job.size)});
      scalars_.push_back({buffer_.at(i * room), buffer_.at((scalars + i) * room), type.dtype, op.op, type.mpi, op.mpi});
    }
    if (!as_plan) return;
    record();
    require(cohort_batch_end_plan(group_, &plan_));
  }
  ~Scalars() override { cohort_plan_destroy(&plan_); }

  bool mpi_has_equivalent() const override { return true; }
  size_t calls() const override { return calls_; }

  void prepare(Side /*side*/, size_t /*first_turn*/) override {
    ++runs_;
    for (size_t i = 0; i < scalars; ++i) buffer_.fill(i * room, 1, sequences_[i].input, phase(i));
  }

  void run(Side side) override {
    for (size_t call = 0; call < calls_; ++call) side == Side::mpi ? call_mpi() : call_cohort();
  }

  uint64_t count_wrong(Side /*side*/) const override {
    uint64_t wrong = 0;
    for (size_t i = 0; i < scalars; ++i) {
      wrong += buffer_.count_wrong((scalars + i) * room, 1, sequences_[i].result, phase(i));
    }
    return wrong;
  }

 private:
  struct Scalar {
    const void *send;
    void *recv;
    cohort_dtype_t dtype;
    cohort_op_t op;
    MPI_Datatype mpi_type;
    MPI_Op mpi_op;
  };
  struct Sequences {
    Sequence input, result;
  };

  size_t phase(size_t scalar) const { return 389 * runs_ + scalar; }

  // A failure shows at the batch's end.
  void record() const {
    cohort_batch_begin(group_);
    for (const Scalar &s : scalars_) cohort_allreduce(s.send, s.recv, 1, s.dtype, s.op, group_, nullptr);
  }

  void call_cohort() const {
    cohort_request_t request = nullptr;
    cohort_request_t *const wanted = request_ ? &request : nullptr;
    if (plan_ == nullptr) record();
    require(plan_ == nullptr ? cohort_batch_end(group_, wanted) : cohort_plan_start(plan_, wanted));
    if (request_) require(cohort_wait(&request));
  }

  void call_mpi() const {
    for (const Scalar &s : scalars_) PMPI_Allreduce(s.send, s.recv, 1, s.mpi_type, s.mpi_op, MPI_COMM_WORLD);
  }

  cohort_group_t group_;
  bool request_;
  size_t calls_;
  Buffer buffer_;
  std::vector<Scalar> scalars_;
  std::vector<Sequences> sequences_;
  cohort_plan_t plan_ = nullptr;
  size_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Workload> batch_of_scalars(const Case &row, size_t calls, const Job &job) {
  return std::make_unique<Scalars>(row, calls, job, false);
}

std::unique_ptr<Workload> plan_of_scalars(const Case &row, size_t calls, const Job &job) {
  return std::make_unique<Scalars>(row, calls, job, true);
}

}  // namespace cohort::bench
