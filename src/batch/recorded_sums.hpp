// The exact sums of a batch. Each is an allreduce of digits, which is fused like any other, between two local steps.
#pragma once

#include <span>
#include <vector>

#include "exact/sums.hpp"
#include "support/scratch.hpp"

namespace cohort::batch {

class RecordedSums {
 public:
  struct Sum {
    exact::ExactCall exact;
    size_t call;  // which of the batch's collectives is its allreduce
    size_t first_word;
  };

  std::span<const Sum> all() const { return sums_; }
  bool is_empty() const { return sums_.empty(); }
  void clear() {
    sums_.clear();
    word_count_ = 0;
  }

  // Returns the allreduce, which has no buffer yet.
  collectives::Call add(const exact::ExactCall &exact, size_t call) {
    sums_.push_back({exact, call, word_count_});
    word_count_ += exact::words_in(exact);
    return exact::allreduce_of(nullptr, exact);
  }
  void give_buffers(std::span<collectives::Call> calls) {
    words_ = reinterpret_cast<int64_t *>(memory_.reserve(word_count_ * sizeof(int64_t)));
    for (const Sum &sum : sums_) calls[sum.call].send = calls[sum.call].recv = words_ + sum.first_word;
  }

  // The two steps, where all arrays are on the host.
  void sum_locally() const {
    for (const Sum &sum : sums_) {
      exact::pack_accumulators(sum.exact, words_ + sum.first_word);
      exact::pack_terms(sum.exact, words_ + sum.first_word);
    }
  }
  void round() const {
    for (const Sum &sum : sums_) exact::round_sums(sum.exact, words_ + sum.first_word);
  }
  // The same on any memory.
  progress::Task sum_locally(const group::Group &group) const {
    for (const Sum &sum : sums_) co_await exact::pack_from_any_memory(group, sum.exact, words_ + sum.first_word);
  }
  progress::Task round(const group::Group &group) const {
    for (const Sum &sum : sums_) co_await exact::round_to_any_memory(group, sum.exact, words_ + sum.first_word);
  }

  void quarantine() noexcept { memory_.quarantine(); }

 private:
  std::vector<Sum> sums_;
  size_t word_count_ = 0;
  int64_t *words_ = nullptr;
  Scratch memory_;
};

}  // namespace cohort::batch
