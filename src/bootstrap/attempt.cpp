#include "bootstrap/attempt.hpp"

#include <array>

namespace cohort::bootstrap {
namespace {

bool any_has_failed(Oob &oob, bool has_failed, Attempt::Words words) {
  std::array<int64_t, 16> all{has_failed ? 1 : 0};
  size_t count = 1;
  for (const int64_t *word : words) all.at(count++) = *word;
  oob.max({all.data(), count}).wait();
  count = 1;
  for (int64_t *word : words) *word = all[count++];
  return all[0] != 0;
}

}  // namespace

bool Attempt::goes_on(Oob &part, Words words) {
  has_stopped_ = has_stopped_ || any_has_failed(part, failure_.has_value(), words);
  return !has_stopped_;
}

void Attempt::conclude(Oob &whole, Words words) {
  if (any_has_failed(whole, failure_.has_value(), words)) agree(whole, failure_);
}

}  // namespace cohort::bootstrap
