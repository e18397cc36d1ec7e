#include "exact/packed_call.hpp"

namespace cohort::exact {

size_t sums_in(const ExactCall &exact) {
  return exact.kind == reduce::accumulator_kind ? exact.accumulators.size() : 1;
}

reduce::Window window_of(const ExactCall &exact) {
  if (exact.kind == reduce::accumulator_kind) return reduce::Window::whole();
  return reduce::Window::of(exact.dtype, exact.kind == reduce::exact_dot_kind);
}

// The signature leaves out the number of terms, in which ranks may differ.
cohort_signature_t signature_of(const ExactCall &exact) {
  if (exact.batch_signature != nullptr) return *exact.batch_signature;
  return {.sequence = exact.sequence,
          .count = sums_in(exact),
          .element_size = static_cast<uint32_t>(reduce::element_size(exact.dtype)),
          .root = 0,
          .counts_digest = 0,
          .collective = COHORT_ALLREDUCE,
          .dtype = static_cast<uint8_t>(exact.dtype),
          .op = static_cast<uint16_t>(exact.kind)};
}

size_t words_in(const ExactCall &exact) { return sums_in(exact) * window_of(exact).packed_words(); }

void pack_accumulators(const ExactCall &exact, int64_t *words) {
  const reduce::Window window = window_of(exact);
  for (size_t i = 0; i < exact.accumulators.size(); ++i) {
    reduce::sum_in(exact.accumulators[i]).pack(window, &words[i * window.packed_words()]);
  }
}

void pack_terms(const ExactCall &exact, int64_t *words) {
  if (exact.kind == reduce::accumulator_kind) return;
  reduce::ExactSum sum;
  sum.add(exact.terms);
  sum.pack(window_of(exact), words);
}

collectives::Call allreduce_of(int64_t *words, const ExactCall &exact) {
  return collectives::internal_call({.collective = COHORT_ALLREDUCE,
                                     .send = words,
                                     .recv = words,
                                     .count = words_in(exact),
                                     .dtype = COHORT_INT64,
                                     .op = COHORT_SUM,
                                     .in_place = true},
                                    signature_of(exact));
}

collectives::Call allreduce_of(reduce::ShortSum *sums, const ExactCall &exact) {
  const reduce::Reduction addition = reduce::ShortSum::addition();
  return collectives::internal_call({.collective = COHORT_ALLREDUCE,
                                     .send = sums,
                                     .recv = sums,
                                     .count = sums_in(exact),
                                     .in_place = true,
                                     .reduction = &addition},
                                    signature_of(exact));
}

void round_sums(const ExactCall &exact, int64_t *words) {
  const reduce::Window window = window_of(exact);
  const size_t result_size = reduce::element_size(exact.dtype);
  for (size_t i = 0; i < sums_in(exact); ++i) {
    reduce::round_packed(window, &words[i * window.packed_words()], exact.dtype,
                         static_cast<std::byte *>(exact.results) + i * result_size);
  }
}

void round_sums(const ExactCall &exact, const reduce::ShortSum *sums) {
  const size_t result_size = reduce::element_size(exact.dtype);
  for (size_t i = 0; i < sums_in(exact); ++i)
    sums[i].round(exact.dtype, static_cast<std::byte *>(exact.results) + i * result_size);
}

}  // namespace cohort::exact
