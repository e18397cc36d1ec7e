// Out-of-band collectives as steps of one of the program's calls, over a runner of host memory.
#pragma once

#include "bootstrap/oob.hpp"
#include "collectives/runner.hpp"
#include "support/scratch.hpp"

namespace cohort::collectives {

// Operations run on a private copy of the caller's data, so the caller's task may be destroyed in the middle of one.
class RunnerOob final : public bootstrap::Oob {
 public:
  RunnerOob(Runner &host, int rank, int size) : host_(host), rank_(rank), size_(size) {}
  ~RunnerOob();

  // Later operations carry this signature.
  RunnerOob &under(const cohort_signature_t &signature) {
    signature_ = signature;
    return *this;
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool test() override;

 private:
  void start(const Operation &operation) override;

  Runner &host_;
  int rank_;
  int size_;
  cohort_signature_t signature_{};
  Scratch memory_;
  std::span<std::byte> results_;  // the caller's, while an operation runs
  Call call_{};
  progress::Task task_;
};

// The collective that carries an operation, in place.
InternalArguments arguments_of(const bootstrap::Oob::Operation &operation, int rank);

}  // namespace cohort::collectives
