#include "batch/fusion.hpp"

#include <algorithm>
#include <cstring>

namespace cohort::batch {
namespace {

constexpr size_t KiB = 1024;

// Copying a larger block twice costs more than the exchange that it saves.
constexpr size_t small_block = 2 * KiB;
// A larger reduction is fused only with those of its type and operator. Such a fused call can be long, and is reduced
// in one loop.
constexpr size_t small_partials = 256;
// Where all ranks' inputs together are this small, everybody may as well get all of them.
constexpr size_t gathered_bytes = 8 * KiB;
// Up to this many ranks, an allgather takes no longer than an allreduce, and needs no widening.
constexpr int few_ranks = 4;
constexpr size_t most_partials = 4 * KiB;
constexpr size_t most_share = 64 * KiB;
constexpr size_t most_shares = 1024 * KiB;
// How many of the latest fused calls a call tries to join. The limit keeps the search linear.
constexpr size_t open_fused_calls = 32;

constexpr FusionKind gathered{FusionKind::bytes, COHORT_ALLGATHER};

// For a call whose sizes all ranks know.
size_t longest_block(const collectives::Call &call, int ranks) {
  if (!call.traits().varies) return call.count;
  const size_t *counts = call.traits().send.per_rank ? call.send_counts : call.recv_counts;
  return *std::max_element(counts, counts + ranks);
}

// The kind of fused call that carries this call with the least data.
FusionKind fusion_kind_of(const collectives::Call &call, int ranks) {
  if (ranks == 1 || !call.traits().sizes_are_shared()) return {};
  const size_t block = longest_block(call, ranks) * call.element_size;
  if (block > small_block) return {};
  switch (call.collective) {
    case COHORT_REDUCE:
    case COHORT_ALLREDUCE:
      if (call.count * call.reduction.partial_size() <= small_partials) return {FusionKind::partials, COHORT_ALLREDUCE};
      // Ranks could differ on whether two operators made at run time are the same, so those are not fused.
      if (!reduce::is_builtin_operator(call.op)) return {};
      return {FusionKind::elements, call.collective, call.root, call.dtype, call.op};
    case COHORT_SCAN:
    case COHORT_EXSCAN:
      return block * static_cast<size_t>(ranks) <= gathered_bytes ? gathered : FusionKind{};
    case COHORT_BARRIER:
    case COHORT_ALLGATHERV:
      return gathered;
    case COHORT_REDUCE_SCATTER:
    case COHORT_REDUCE_SCATTERV:
      return {FusionKind::bytes, COHORT_ALLTOALL};
    case COHORT_BROADCAST:
    case COHORT_GATHER:
    case COHORT_SCATTER:
    case COHORT_ALLGATHER:
    case COHORT_ALLTOALL:
      return {FusionKind::bytes, call.collective, call.root};
    case COHORT_GATHERV:
    case COHORT_SCATTERV:
    case COHORT_ALLTOALLV:
      break;
  }
  return {};
}

// The largest opaque element that an allreduce takes by the same route as a tiny one. Shared memory has a limit, which
// depends on the size of its slots.
size_t find_partials_limit(const group::Group &group) {
  const auto runs_whole = [&](size_t bytes) {
    try {
      return group.route(opaque_allreduce(reduce::Reduction(nullptr, nullptr, bytes, true))).algorithm == nullptr;
    } catch (const Error &) {
      return false;
    }
  };
  for (size_t bytes = most_partials; bytes >= alignof(std::max_align_t); bytes /= 2) {
    if (runs_whole(bytes)) return bytes;
  }
  return most_partials;
}

}  // namespace

// Quarantines the fused calls' memory if the run doesn't reach its end, since an abandoned transfer may still touch it.
class Fusion::Running {
 public:
  explicit Running(Fusion &fusion) : fusion_(&fusion) {}
  Running(const Running &) = delete;
  ~Running() {
    if (fusion_ == nullptr) return;
    fusion_->scratch_.quarantine();
    fusion_->derived_.quarantine();
    fusion_->is_reusable_ = false;
  }
  void finish() { fusion_ = nullptr; }

 private:
  Fusion *fusion_;
};

void Fusion::prepare(group::Group &group, std::span<collectives::Call> calls, uint64_t digest) {
  derived_.give_buffers(calls);
  if (is_reusable_ && digest == digest_ && calls.data() == calls_.data() && calls.size() == calls_.size()) return;
  is_reusable_ = false;
  calls_ = calls;
  digest_ = digest;
  arrange(group);
  // A signature holds only a short checksum of a v form's counts, so an equal digest doesn't prove an equal layout.
  is_reusable_ = std::ranges::none_of(calls, [](const collectives::Call &call) { return call.traits().varies; });
}

void Fusion::arrange(group::Group &group) {
  packing_.rank = group.rank();
  packing_.size = group.size();
  packing_.inputs.resize(static_cast<size_t>(group.size()));
  packing_.factors.resize(static_cast<size_t>(group.size()), 1);
  if (partials_limit_ == 0) partials_limit_ = find_partials_limit(group);
  if (!arrange_as_one()) arrange_by_kind();

  size_t bytes = 0;
  for (const FusedCall &fused : fused_calls_) bytes = std::max(bytes, fused.memory_bytes(packing_.size));
  const bool grows = bytes > scratch_.capacity();
  std::byte *const memory = scratch_.reserve(bytes);
  if (grows) std::memset(memory, 0, bytes);  // padding travels too

  const auto order = [](const FusedEntry &entry) { return std::pair(entry.fused, entry.call); };
  if (!std::ranges::is_sorted(entries_, {}, order)) std::ranges::sort(entries_, {}, order);
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto end = std::find_if(first, entries_.end(), [&](const FusedEntry &p) { return p.fused != first->fused; });
    FusedCall &fused = fused_calls_[first->fused];
    fused.seal({first, end}, memory, packing_);
    group.require_route(fused.call());
    first = end;
  }
}

// Fuses all small calls into one allgather, if they fit and fusing them by kind would do worse.
bool Fusion::arrange_as_one() {
  fused_calls_.clear();
  entries_.clear();
  fused_calls_.emplace_back(gathered);
  FusionKind first;
  bool pays = false;
  for (collectives::Call &call : calls_) {
    const FusionKind kind = fusion_kind_of(call, packing_.size);
    if (kind.payload == FusionKind::alone) {
      place(call, kind);
      continue;
    }
    if (first.payload == FusionKind::alone) first = kind;
    pays = pays || kind != first || (kind.payload == FusionKind::partials && packing_.size <= few_ranks);
    if (!fused_calls_[0].add(entries_.emplace_back(FusedEntry{&call, 0, 0, 0}), longest_block(call, packing_.size),
                             packing_.size, gathered_bytes / static_cast<size_t>(packing_.size))) {
      return false;
    }
  }
  return pays;
}

void Fusion::arrange_by_kind() {
  fused_calls_.clear();
  entries_.clear();
  for (collectives::Call &call : calls_) place(call, fusion_kind_of(call, packing_.size));
}

void Fusion::place(collectives::Call &call, const FusionKind &kind) {
  FusedEntry &entry = entries_.emplace_back(FusedEntry{&call, 0, 0, 0});
  const auto joins = [&](size_t index) {
    entry.fused = static_cast<uint32_t>(index);
    return kind.payload != FusionKind::alone && fused_calls_[index].kind() == kind &&
           fused_calls_[index].add(entry, longest_block(call, packing_.size), packing_.size, limit_of(kind));
  };
  for (size_t age = 1; age <= std::min(fused_calls_.size(), open_fused_calls); ++age) {
    if (joins(fused_calls_.size() - age)) return;
  }
  fused_calls_.emplace_back(kind);
  if (!joins(fused_calls_.size() - 1)) fused_calls_.back() = FusedCall(FusionKind{});
}

size_t Fusion::limit_of(const FusionKind &kind) const {
  if (kind.payload == FusionKind::partials) return partials_limit_;
  const CollectiveTraits &traits = traits_of(kind.collective);
  const bool has_shares = traits.send.per_rank || traits.recv.per_rank;
  return has_shares ? std::min(most_share, most_shares / static_cast<size_t>(packing_.size)) : most_share;
}

collectives::Call &Fusion::signed_call(FusedCall &fused, uint64_t sequence) const {
  collectives::Call &call = fused.call();
  call.signature = progress::batch_signature(sequence, calls_.size(), digest_);
  call.patience = 0;
  return call;
}

void Fusion::run(group::Group &group, uint64_t sequence) {
  try {
    derived_.prepare();
  } catch (...) {
    throw Error(group.engine().break_with(current_error()));  // The other ranks have started.
  }
  Running running(*this);
  for (FusedCall &fused : fused_calls_) {
    fused.pack(packing_);
    group.run(signed_call(fused, sequence));
    fused.unpack(packing_);
  }
  running.finish();
  derived_.finish();
}

progress::Task Fusion::run_in_turn(group::Group &group, uint64_t sequence) {
  if (!derived_.is_empty()) co_await derived_.prepare_from_any_memory();
  Running running(*this);
  for (FusedCall &fused : fused_calls_) {
    fused.pack(packing_);
    co_await group.runner().run(signed_call(fused, sequence));
    fused.unpack(packing_);
  }
  running.finish();
  if (!derived_.is_empty()) co_await derived_.finish_to_any_memory();
}

}  // namespace cohort::batch
