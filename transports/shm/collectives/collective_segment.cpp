#include "transports/shm/collectives/collective_segment.hpp"

#include <sched.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#include "support/error.hpp"

namespace cohort::shm {

CollectiveSegment::CollectiveSegment(const cohort_site_t &site, std::byte *memory, const Geometry &geometry)
    : control_blocks_(memory + geometry.region_offset(0)),
      region_bytes_(geometry.region_bytes()),
      slot_bytes_(geometry.slot_bytes),
      ping_pong_part_bytes_(geometry.part_bytes(geometry.ranks - 1)),
      rank_(site.rank),
      memory_(memory),
      site_(&site) {
  own_ = new (&control_block(rank_)) ControlBlock{};
  if (rank_ == 0) abort_flag().state.store(AbortFlag::quiet, std::memory_order_relaxed);
  note_consumed(0);
}

void CollectiveSegment::leave() noexcept { own_->has_left.store(true, std::memory_order_release); }

ChunkPosition CollectiveSegment::consumed_by(int rank) const {
  const uint64_t sequence_flag = control_block(rank).consumed.load(std::memory_order_acquire);
  const auto lead = static_cast<int32_t>(static_cast<uint32_t>(sequence_flag >> 32) - static_cast<uint32_t>(call_));
  // Flow control keeps the ranks within a window of each other, which is why half of a call's number is enough.
  COHORT_ASSERT(static_cast<size_t>(std::abs(int64_t{lead})) <= ControlBlock::window);
  return {call_ + static_cast<uint64_t>(lead), static_cast<uint32_t>(sequence_flag)};
}

ChunkPosition CollectiveSegment::find_slowest() {
  ChunkPosition slowest{UINT64_MAX, 0};
  for (int rank = 0; rank < site_->size; ++rank) {
    if (rank != rank_) slowest = std::min(slowest, consumed_by(rank));
  }
  COHORT_ASSERT(slowest >= slowest_);
  return slowest_ = slowest;
}

// Among ranks that wait for each other, the one furthest behind can see every other rank's flag line for its call. So
// comparing those finds a mismatch even where no rank reads from another, as when two take themselves for the root.
void CollectiveSegment::compare_calls() const {
  if (signature_ == nullptr) return;
  for (int rank = 0; rank < site_->size; ++rank) {
    if (published(flag_line(rank)) != 0) require_agreement(flag_line(rank));
  }
}

void CollectiveSegment::check_liveness() const {
  for (int rank = 0; rank < site_->size; ++rank) {
    if (rank == rank_) continue;
    const ControlBlock &other = control_block(rank);
    const bool is_dead = has_died(other.owner, own_->owner);
    const bool has_left = other.has_left.load(std::memory_order_acquire);
    if (is_dead && !has_left) {
      fail(COHORT_ERR_ABORTED, "rank ", site_->group_ranks[rank], " (process ", other.owner.number, ") has died");
    }
    if (has_left && signature_ != nullptr && consumed_by(rank).call <= call_) {
      check_abort_flag();
      fail(COHORT_ERR_MISMATCH, "rank ", site_->group_ranks[rank], " ended the group without making call ",
           signature_->sequence);
    }
  }
}

// Raises each rank's entry to the sequence number of the latest call that it has announced, up to this rank's own. A
// rank that is ahead may be overwriting its older signatures, but not those within the window.
void CollectiveSegment::find_arrivals(uint64_t *sequences) const {
  for (int rank = 0; rank < site_->size; ++rank) {
    const uint64_t latest = std::min(logged_by(rank), call_);
    if (latest < first_call) continue;
    uint64_t &known = sequences[site_->group_ranks[rank]];
    known = std::max(known, control_block(rank).signatures[latest % own_->signatures.size()].sequence);
  }
}

// Gives late ranks a moment to announce the call. The group is broken anyway, and the report should name everybody.
void CollectiveSegment::await_stragglers() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(250);
  for (int rank = 0; rank < site_->size; ++rank) {
    while (rank != rank_ && logged_by(rank) < call_ && std::chrono::steady_clock::now() < deadline) {
      check_abort_flag();
      sched_yield();
    }
  }
}

void CollectiveSegment::check_abort_flag() const {
  if (abort_flag().state.load(std::memory_order_acquire) == AbortFlag::raised)
    fail(abort_flag().result, abort_flag().text.data());
}

void CollectiveSegment::raise_abort_flag(cohort_result_t result, std::string_view text) noexcept {
  signature_ = nullptr;
  uint32_t expected = AbortFlag::quiet;
  if (!abort_flag().state.compare_exchange_strong(expected, AbortFlag::being_written, std::memory_order_relaxed))
    return;
  abort_flag().result = result;
  abort_flag().text[text.copy(abort_flag().text.data(), abort_flag().text.size() - 1)] = 0;
  abort_flag().state.store(AbortFlag::raised, std::memory_order_release);
}

// A rank that only writes compares nothing, and may have run past the call that differs. So this searches the window
// for the earliest such call.
void CollectiveSegment::raise_mismatch() const {
  await_stragglers();
  check_abort_flag();
  const auto size = static_cast<size_t>(site_->size);
  std::vector<bool> arrived(size);
  for (int rank = 0; rank < site_->size; ++rank) arrived[static_cast<size_t>(rank)] = logged_by(rank) >= call_;

  std::vector<const cohort_signature_t *> signatures(size);
  for (uint64_t call = std::max(call_ - ControlBlock::window + 1, first_call); call <= call_; ++call) {
    const size_t entry = call % own_->signatures.size();
    const cohort_signature_t *own = call == call_ ? signature_ : &own_->signatures[entry];
    bool differs = false;
    for (size_t rank = 0; rank < size; ++rank) {
      signatures[rank] = arrived[rank] ? &control_block(static_cast<int>(rank)).signatures[entry] : nullptr;
      differs = differs || (arrived[rank] && std::memcmp(signatures[rank], own, sizeof *own) != 0);
    }
    if (!differs) continue;
    signatures[static_cast<size_t>(rank_)] = own;
    decltype(AbortFlag::text) text{};
    site_->services->describe_mismatch(site_, signatures.data(), text.data(), text.size());
    fail(COHORT_ERR_MISMATCH, text.data());
  }
  fail(COHORT_ERR_MISMATCH, "the ranks disagreed on a call long before call ", signature_->sequence);
}

}  // namespace cohort::shm
