#include "exact/sums.hpp"

#include "collectives/gpu/runner.hpp"
#include "exact/gpu_staging.hpp"
#include "support/quarantine.hpp"

namespace cohort::exact {
namespace {

using Words = pool::Vector<int64_t>;

// Quarantines the words if the task ends within its allreduce, since an abandoned transfer may still touch them.
class InFlight {
 public:
  explicit InFlight(Words &words) : words_(&words) {}
  InFlight(const InFlight &) = delete;
  ~InFlight() {
    if (words_ != nullptr && !words_->empty()) quarantine_elements(*words_);
  }
  void land() { words_ = nullptr; }

 private:
  Words *words_;
};

size_t sums_in(const ExactCall &exact) {
  return exact.kind == reduce::accumulator_kind ? exact.accumulators.size() : 1;
}

reduce::Window window_of(const ExactCall &exact) {
  if (exact.kind == reduce::accumulator_kind) return reduce::Window::whole();
  return reduce::Window::of(exact.dtype, exact.kind == reduce::exact_dot_kind);
}

// The signature leaves out the number of terms, in which ranks may differ.
cohort_signature_t signature_of(const ExactCall &exact) {
  return {.sequence = exact.sequence,
          .count = sums_in(exact),
          .element_size = static_cast<uint32_t>(reduce::element_size(exact.dtype)),
          .root = 0,
          .counts_digest = 0,
          .collective = COHORT_ALLREDUCE,
          .dtype = static_cast<uint8_t>(exact.dtype),
          .op = static_cast<uint16_t>(exact.kind)};
}

const void *results_of(const ExactCall &exact) { return sums_in(exact) != 0 ? exact.results : nullptr; }

ArrayDevices devices_of(const group::Group &group, const ExactCall &exact) {
  if (group.devices() == nullptr) return {};
  return ArrayDevices::of(exact.terms, results_of(exact), group.devices()->route().given_stream());
}

// A call has either accumulators or terms, and packing the other kind does nothing.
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

void round_sums(const ExactCall &exact, int64_t *words) {
  const reduce::Window window = window_of(exact);
  const size_t result_size = reduce::element_size(exact.dtype);
  for (size_t i = 0; i < sums_in(exact); ++i) {
    reduce::round_packed(window, &words[i * window.packed_words()], exact.dtype,
                         static_cast<std::byte *>(exact.results) + i * result_size);
  }
}

progress::Task pack_staged_terms(const ExactCall &exact, const ArrayDevices &devices, int64_t *words) {
  reduce::ExactSum sum;
  co_await add_staged(sum, exact.terms, devices);
  if (exact.kind != reduce::accumulator_kind) sum.pack(window_of(exact), words);
}

progress::Task round_to_device(const ExactCall &exact, int device, int64_t *words) {
  pool::Vector<std::byte> results(sums_in(exact) * reduce::element_size(exact.dtype));
  ExactCall on_host = exact;
  on_host.results = results.data();
  round_sums(on_host, words);
  co_await copy_to_device(exact.results, device, results);
}

// `words` is large enough for all sums, and already holds those of the accumulators.
progress::Task sum_exactly(group::Group &group, const ExactCall exact, const ArrayDevices devices, Words words) {
  if (devices.involve_a_gpu()) {
    co_await pack_staged_terms(exact, devices, words.data());
  } else {
    pack_terms(exact, words.data());
  }
  const collectives::Call call = allreduce_of(words.data(), exact);
  InFlight flight(words);
  co_await group.runner().run(call);
  flight.land();
  if (devices.results != gpu::none) {
    co_await round_to_device(exact, devices.results, words.data());
  } else {
    round_sums(exact, words.data());
  }
}

std::unique_ptr<progress::Request> prepare(group::Group &group, const ExactCall &exact) {
  const ArrayDevices devices = devices_of(group, exact);
  group.engine().history().note(signature_of(exact));
  try {
    Words words(words_in(exact));
    pack_accumulators(exact, words.data());
    auto request = std::make_unique<progress::Request>();
    request->task = sum_exactly(group, exact, devices, std::move(words));
    return request;
  } catch (...) {
    throw Error(group.engine().break_with(current_error()));  // The other ranks have started.
  }
}

class RecordedSum final : public batch::DerivedCall {
 public:
  RecordedSum(const group::Group &group, const ExactCall &exact) : group_(group), exact_(exact) {}

  collectives::Call collective() const override { return allreduce_of(nullptr, exact_); }

  // A sum may be written over its own terms, and then counts as written only.
  void list_uses(const NoteUse &note) const override {
    const size_t unit = reduce::element_size(exact_.dtype);
    note(exact_.results, 0, sums_in(exact_) * unit, true);
    note(exact_.accumulators.data(), 0, exact_.accumulators.size_bytes(), false);
    for (const void *terms : {exact_.terms.x, exact_.terms.y}) {
      const size_t bytes = exact_.terms.count * unit;
      const size_t before =
          std::min(bytes, reinterpret_cast<uintptr_t>(exact_.results) - reinterpret_cast<uintptr_t>(terms));
      const size_t after = std::min(bytes, before + unit);
      note(terms, 0, before, false);
      note(terms, after, bytes - after, false);
    }
  }

  void prepare(std::byte *buffer) const override {
    pack_accumulators(exact_, words(buffer));
    pack_terms(exact_, words(buffer));
  }
  void finish(std::byte *buffer) const override { round_sums(exact_, words(buffer)); }

  progress::Task prepare_from_any_memory(std::byte *buffer) const override {
    const ArrayDevices devices = devices_of(group_, exact_);
    if (!devices.involve_a_gpu()) co_return prepare(buffer);
    pack_accumulators(exact_, words(buffer));
    co_await pack_staged_terms(exact_, devices, words(buffer));
  }
  progress::Task finish_to_any_memory(std::byte *buffer) const override {
    const int device = devices_of(group_, exact_).results;
    if (device == gpu::none) co_return finish(buffer);
    co_await round_to_device(exact_, device, words(buffer));
  }

 private:
  static int64_t *words(std::byte *buffer) { return reinterpret_cast<int64_t *>(buffer); }

  const group::Group &group_;
  const ExactCall exact_;
};

}  // namespace

std::unique_ptr<batch::DerivedCall> record_exact(const group::Group &group, const ExactCall &call) {
  return std::make_unique<RecordedSum>(group, call);
}

void run_exact(group::Group &group, const ExactCall &call) {
  progress::run_blocking(group.engine(), progress::Engine::Kind::collective, *prepare(group, call));
}

progress::Request *start_exact(group::Group &group, const ExactCall &call) {
  std::unique_ptr<progress::Request> request = prepare(group, call);
  group.engine().submit(*request, progress::Engine::Kind::collective);
  return group.engine().hand_out(std::move(request));
}

}  // namespace cohort::exact
