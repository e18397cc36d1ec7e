// A value of many small arrays, replicated, beside one broadcast of the MPI's for each.
#include <vector>

#include "cohort_value.h"
#include "tools/bench/buffer.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

constexpr size_t array_bytes = 256;

class Replication final : public Workload {
 public:
  Replication(const Case &row, const Job &job)
      : job_(job),
        sequence_(Sequence::to_move(*row.type)),
        shape_(array_bytes / cohort_dtype_size(row.type->dtype)),
        arrays_(round_up(row.block_bytes(), array_bytes) / array_bytes),
        buffer_(arrays_.size() * array_bytes) {
    for (cohort_value_t &array : arrays_) {
      array.kind = COHORT_VALUE_ARRAY;
      array.memory = COHORT_MEMORY_HOST;
      array.dtype = row.type->dtype;
      array.count = 1;
      array.shape = &shape_;
      array.data = buffer_.at(items_.size() * array_bytes);
      items_.push_back(&array);
    }
    list_.kind = COHORT_VALUE_LIST;
    list_.count = items_.size();
    list_.items = items_.data();
    options_.memory = COHORT_MEMORY_HOST;
  }
  ~Replication() override { cohort_value_free(&copy_); }

  bool mpi_has_equivalent() const override { return true; }
  size_t calls() const override { return 1; }

  void prepare(Side /*side*/, size_t /*first_turn*/) override {
    require(cohort_value_free(&copy_));
    phase_ += 389;
    if (job_.rank == 0) buffer_.fill(0, arrays_.size() * shape_, sequence_, phase_);
  }

  void run(Side side) override {
    if (side != Side::mpi) return require(cohort_replicate_value(&list_, &options_, 0, job_.group, &copy_));
    for (const cohort_value_t &array : arrays_) PMPI_Bcast(array.data, array_bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  }

  uint64_t count_wrong(Side side) const override {
    const cohort_value_t &got = side == Side::mpi ? list_ : *copy_;
    if (got.count != arrays_.size()) return arrays_.size() * shape_;
    uint64_t wrong = 0;
    for (size_t i = 0; i < got.count; ++i) {
      wrong += sequence_.count_wrong(static_cast<const std::byte *>(got.items[i]->data), shape_, phase_ + i * shape_);
    }
    return wrong;
  }

 private:
  const Job &job_;
  Sequence sequence_;
  size_t shape_;
  std::vector<cohort_value_t> arrays_;
  Buffer buffer_;
  std::vector<cohort_value_t *> items_;
  cohort_value_t list_{};
  cohort_value_options_t options_ = COHORT_VALUE_OPTIONS_INIT;
  cohort_value_t *copy_ = nullptr;
  size_t phase_ = 0;
};

}  // namespace

std::unique_ptr<Workload> replication(const Case &row, size_t /*calls*/, const Job &job) {
  return std::make_unique<Replication>(row, job);
}

}  // namespace cohort::bench
