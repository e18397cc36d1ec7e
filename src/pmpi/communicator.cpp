#include "pmpi/communicator.hpp"

#include <array>
#include <utility>

#include "pmpi/failure.hpp"
#include "pmpi/job.hpp"
#include "support/hash.hpp"

namespace cohort::pmpi {

// A mismatch shows the number. If two happen to be equal, only calls in the wrong order go unnoticed.
uint32_t Communicator::context_for_duplicate() {
  constexpr uint32_t six_digits = 100000;
  return six_digits +
         static_cast<uint32_t>(digest_of(std::array{context_, ++duplicates_}) % (uint64_t{9} * six_digits));
}

void Communicator::refuse(int error_class, std::string text) const {
  cohort_drop_in_skip_call(group_.handle());
  throw Failure{error_class, Failure::refusal, std::move(text)};
}

void Communicator::tolerate(int error_class, std::string text) const {
  if (job.is_strict) refuse(error_class, std::move(text));
}

}  // namespace cohort::pmpi
