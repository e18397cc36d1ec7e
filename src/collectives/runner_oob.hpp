// How ranks agree on something as a step of a call, on the host, without blocking.
#pragma once

#include <span>

#include "collectives/runner.hpp"

namespace cohort::collectives {

class Ballot {
 public:
  // Its exchanges bear the signature of the call that they are for.
  Ballot(Runner &host, int rank, const cohort_signature_t &signature)
      : host_(host), rank_(rank), signature_(signature) {}

  // Replaces each word with the greatest of all ranks'.
  progress::Task greatest(std::span<uint64_t> words) const;

  // Fills in the other ranks' records, around this rank's own.
  template <class Record>
  progress::Task share(std::span<Record> records) const {
    return share(records.data(), sizeof(Record));
  }
  progress::Task share(void *records, size_t record_bytes) const;

 private:
  Call in_place(cohort_collective_t collective, cohort_dtype_t dtype, size_t count) const;

  Runner &host_;
  int rank_;
  cohort_signature_t signature_;
};

}  // namespace cohort::collectives
