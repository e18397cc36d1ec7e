// A device set: what stands behind a cohort_device_set_t.
#pragma once

#include <memory>
#include <string>

#include "cohort_device_set.h"
#include "device_sets/work.hpp"
#include "support/handle.hpp"

namespace cohort::device_sets {

class Communicators;

// Why a set of these members would do without NCCL, or empty.
std::string against_nccl(std::span<const int> members, bool is_allowed);

struct Arguments {
  cohort_collective_t collective;
  void *const *send;
  void *const *recv;  // in a reduce, only the root's
  size_t count;
  cohort_dtype_t dtype;
  cohort_op_t op;
  int root;
  void *const *streams;
};

}  // namespace cohort::device_sets

struct cohort_device_set : cohort::Handle<cohort::HandleKind::device_set> {
 public:
  cohort_device_set(std::span<const int> members, bool may_use_nccl);
  ~cohort_device_set();

  int size() const { return static_cast<int>(members_.size()); }
  int device(int member) const { return members_[static_cast<size_t>(member)]; }
  void require_root(int root) const;

  // Checks all arguments before it writes anything.
  void run(const cohort::device_sets::Arguments &arguments);

 private:
  cohort::device_sets::Work describe(const cohort::device_sets::Arguments &arguments) const;

  std::vector<int> members_;
  std::unique_ptr<cohort::device_sets::Communicators> nccl_;
};

namespace cohort::device_sets {

using Set = cohort_device_set;

Set &usable(cohort_device_set_t set);

}  // namespace cohort::device_sets
