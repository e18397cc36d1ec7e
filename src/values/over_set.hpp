// Moves values among a device set's members, which are all in this process.
#pragma once

#include "device_sets/set.hpp"
#include "values/members.hpp"

namespace cohort::values {

class OverSet final : public Members {
 public:
  explicit OverSet(device_sets::Set &set) : Members(set.size(), 0, set.size()), set_(set) {}

  void prepare() override {}
  Tree read(const cohort_value_t *value, int member) override;
  int device_for(int member, cohort_memory_t memory) override;

  void spread(Schema & /*schema*/, int /*root*/) override {}
  void spread(std::span<size_t> /*numbers*/, int /*root*/) override {}
  std::vector<const Schema *> collect(std::span<const Tree> own) override;

  void broadcast(PackCursor &from, std::span<const gpu::Pointer> to, size_t length, int root) override;
  void scatter(std::span<PackCursor> from, std::span<const gpu::Pointer> to, std::span<const size_t> lengths,
               int root) override;
  void gather(std::span<PackCursor> from, std::span<PackCursor> to, std::span<const size_t> lengths, int root) override;
  void sum(std::span<PackCursor> from, PackCursor &to, size_t length, cohort_dtype_t dtype, int root) override;

 private:
  void conclude(uint64_t terms) override;

  device_sets::Set &set_;
};

}  // namespace cohort::values
