#include "exact/sums.hpp"

#include <algorithm>

#include "collectives/gpu/runner.hpp"
#include "exact/gpu_adder.hpp"
#include "exact/gpu_staging.hpp"
#include "support/quarantine.hpp"

namespace cohort::exact {
namespace {

using Words = pool::Vector<int64_t>;
using ShortSums = pool::Vector<reduce::ShortSum>;

// Quarantines the words if the task ends within its allreduce, since an abandoned transfer may still touch them.
template <class Vector>
class InFlight {
 public:
  explicit InFlight(Vector &words) : words_(&words) {}
  InFlight(const InFlight &) = delete;
  ~InFlight() {
    if (words_ != nullptr && !words_->empty()) quarantine_elements(*words_);
  }
  void land() { words_ = nullptr; }

 private:
  Vector *words_;
};

const void *results_of(const ExactCall &exact) { return sums_in(exact) != 0 ? exact.results : nullptr; }

ArrayDevices devices_of(const group::Group &group, const ExactCall &exact) {
  if (group.devices() == nullptr) return {};
  return ArrayDevices::of(exact.terms, results_of(exact), group.devices()->route().given_stream());
}

// For the group's route on the GPU, which finds out where the words lie.
collectives::Call device_allreduce_of(int64_t *words, const ExactCall &exact) {
  collectives::Call call = allreduce_of(words, exact);
  call.is_on_host = false;
  return call;
}

// Whether the ranks try the next sum with only the digits in use. They ask in the order of their calls, and so agree.
bool tries_short_sums(group::Group &group) {
  int &left = group.exact_sums().long_ones_left;
  return std::exchange(left, std::max(left - 1, 0)) == 0;
}

// A sum that doesn't fit costs a second allreduce, and the next ones are likely to be alike.
void note_long_sum(group::Group &group) { group.exact_sums().long_ones_left = 16; }

// `sums` stays empty if they must travel whole.
progress::Task add_short_sums(group::Group &group, const ExactCall &exact, const Words &words, ShortSums &sums) {
  const reduce::Window window = window_of(exact);
  sums.reserve(sums_in(exact));
  for (size_t i = 0; i < sums_in(exact); ++i) sums.emplace_back(window, &words[i * window.packed_words()]);
  if (const collectives::Call call = allreduce_of(sums.data(), exact); group.has_route(call)) {
    InFlight flight(sums);
    co_await group.runner().run(call);
    flight.land();
    if (std::ranges::all_of(sums, &reduce::ShortSum::fits)) co_return;
  }
  note_long_sum(group);
  sums.clear();
}

progress::Task pack_staged_terms(const ExactCall &exact, const ArrayDevices &devices, int64_t *words) {
  reduce::ExactSum sum;
  co_await add_staged(sum, exact.terms, devices);
  if (exact.kind != reduce::accumulator_kind) sum.pack(window_of(exact), words);
}

template <class Sums>
progress::Task round_to_device(const ExactCall &exact, int device, Sums *sums) {
  pool::Vector<std::byte> results(sums_in(exact) * reduce::element_size(exact.dtype));
  ExactCall on_host = exact;
  on_host.results = results.data();
  round_sums(on_host, sums);
  co_await copy_to_device(exact.results, device, results);
}

// `words` is large enough for all sums, and already holds those of the accumulators.
progress::Task sum_exactly(group::Group &group, const ExactCall exact, const ArrayDevices devices, Words words,
                           bool takes_nccl = false) {
  if (devices.involve_a_gpu()) {
    co_await pack_staged_terms(exact, devices, words.data());
  } else {
    pack_terms(exact, words.data());
  }
  ShortSums sums;
  if (!takes_nccl && !words.empty() && tries_short_sums(group)) co_await add_short_sums(group, exact, words, sums);
  if (!sums.empty()) {
    if (devices.results == gpu::none) co_return round_sums(exact, sums.data());
    co_await round_to_device(exact, devices.results, sums.data());
    co_return;
  }
  const collectives::Call call =
      takes_nccl ? device_allreduce_of(words.data(), exact) : allreduce_of(words.data(), exact);
  InFlight flight(words);
  co_await group.runner().run(call);
  flight.land();
  if (devices.results != gpu::none) {
    co_await round_to_device(exact, devices.results, words.data());
  } else {
    round_sums(exact, words.data());
  }
}

// The allreduces of sum_exactly as blocking calls, which can take the group's fast path. For a solver's dot product the
// tasks would cost as much as the terms. No collective may be pending.
void sum_terms_at_once(group::Group &group, const ExactCall &exact) {
  const auto run = [&](collectives::Call &call, auto &buffer) {
    InFlight flight(buffer);
    group.run(call);
    flight.land();
  };
  reduce::ExactSum sum;
  sum.add(exact.terms);
  if (tries_short_sums(group)) {
    ShortSums sums{reduce::ShortSum(sum)};
    if (collectives::Call call = allreduce_of(sums.data(), exact); group.has_route(call)) {
      run(call, sums);
      if (sums[0].fits()) return sums[0].round(exact.dtype, exact.results);
    }
    note_long_sum(group);
  }
  Words words(words_in(exact));
  sum.pack(window_of(exact), words.data());
  collectives::Call call = allreduce_of(words.data(), exact);
  run(call, words);
  round_sums(exact, words.data());
}

// Where a rank's arrays lie, and whether it has a stream, is its own affair. So on NCCL even the host's words go there.
progress::Task sum_in_stream_order(group::Group &group, const ExactCall exact, const ArrayDevices devices,
                                   [[maybe_unused]] std::unique_ptr<gpu::LaunchOrder> launch_order) {
  collectives::DeviceRoute &route = group.devices()->route();
  const bool takes_nccl = route.way() == gpu::Way::nccl;
  GpuScratch scratch;
  if (takes_nccl && devices.can_stay_on_stream(exact.terms)) {
    scratch = GpuScratch(route.device(), &route, false);
    if (scratch.is_empty()) {
      co_await progress::until([&] { return gpu::Arbiter::of(route.device()).nccl_has_drained(); });
      scratch = GpuScratch(route.device(), &route, true);
    }
  }
  const bool is_captured = devices.are_captured();
  if (scratch.is_empty()) {
    if (is_captured) gpu::refuse_capture("the GPU has no memory left for an exact sum");
    co_await sum_exactly(group, exact, devices, Words(words_in(exact)), takes_nccl);
    co_return;
  }
  if (is_captured) route.keep_while_in_use({&scratch.memory(), 1});

  StreamAdder adder(devices.given, std::move(scratch), window_of(exact), is_captured);
  adder.pack(exact.terms);
  const collectives::Call call = device_allreduce_of(adder.words(), exact);
  co_await group.runner().run(call);
  adder.round(exact.dtype, exact.results);
}

// NCCL's launches have one order on a GPU, across all groups, and a program need not keep its sums in that order. So a
// sum takes NCCL only where the program has asked for it, which all ranks do alike.
bool may_take_nccl(const group::Group &group, const ExactCall &exact, const ArrayDevices &devices) {
  return group.settings().memory == COHORT_MEMORY_DEVICE && exact.kind != reduce::accumulator_kind &&
         (group.exact_sums().are_queued || devices.are_captured());
}

// For asking about the allreduce before the words have a place.
collectives::Call stand_in_for_allreduce(const ExactCall &exact) {
  return device_allreduce_of(static_cast<int64_t *>(exact.results), exact);
}

// Throws if a stream is being captured and the call can't be part of a graph.
void admit(const group::Group &group, const ExactCall &exact, const ArrayDevices &devices) {
  const bool is_for_nccl = may_take_nccl(group, exact, devices);
  if (!is_for_nccl || !devices.can_stay_on_stream(exact.terms)) devices.admit_to_host();
  if (is_for_nccl) group.devices()->admit(stand_in_for_allreduce(exact));
}

// It reads the accumulators, and takes its place among the thread's launches, at once. A batch has a place already.
progress::Task start_sum(group::Group &group, const ExactCall &exact, const ArrayDevices &devices) {
  if (may_take_nccl(group, exact, devices)) {
    return sum_in_stream_order(
        group, exact, devices,
        exact.batch_signature == nullptr ? group.devices()->launch_order_for(stand_in_for_allreduce(exact)) : nullptr);
  }
  Words words(words_in(exact));
  pack_accumulators(exact, words.data());
  return sum_exactly(group, exact, devices, std::move(words));
}

std::unique_ptr<progress::Request> prepare(group::Group &group, const ExactCall &exact) {
  const ArrayDevices devices = devices_of(group, exact);
  admit(group, exact, devices);
  group.engine().history().note(signature_of(exact));
  try {
    auto request = std::make_unique<progress::Request>();
    request->task = start_sum(group, exact, devices);
    return request;
  } catch (...) {
    throw Error(group.engine().break_with(current_error()));  // The other ranks have started.
  }
}

class RecordedSum final : public batch::DerivedCall {
 public:
  RecordedSum(group::Group &group, const ExactCall &exact) : group_(group), exact_(exact) {}

  collectives::Call collective() const override { return allreduce_of(words(nullptr), exact_); }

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
  progress::Task run_alone(const cohort_signature_t &batch_signature) const override {
    ExactCall part = exact_;
    part.batch_signature = &batch_signature;
    return start_sum(group_, part, devices_of(group_, part));
  }
  void admit_alone() const override { admit(group_, exact_, devices_of(group_, exact_)); }

 private:
  static int64_t *words(std::byte *buffer) { return reinterpret_cast<int64_t *>(buffer); }

  group::Group &group_;
  const ExactCall exact_;
};

}  // namespace

std::unique_ptr<batch::DerivedCall> record_exact(group::Group &group, const ExactCall &call) {
  return std::make_unique<RecordedSum>(group, call);
}

void run_exact(group::Group &group, const ExactCall &call) {
  if (group.devices() != nullptr || call.kind == reduce::accumulator_kind || group.engine().has_collectives())
    return progress::run_blocking(group.engine(), progress::Engine::Kind::collective, *prepare(group, call));
  try {
    sum_terms_at_once(group, call);
  } catch (...) {
    throw Error(group.engine().break_with(current_error()));  // The other ranks have started.
  }
}

progress::Request *start_exact(group::Group &group, const ExactCall &call) {
  std::unique_ptr<progress::Request> request = prepare(group, call);
  group.engine().submit(*request, progress::Engine::Kind::collective);
  return group.engine().hand_out(std::move(request));
}

}  // namespace cohort::exact
