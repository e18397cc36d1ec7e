// One rank's view of the shared memory: who has announced what, and which memory may be written again.
#pragma once

#include <algorithm>
#include <compare>
#include <string_view>
#include <utility>

#include "support/assert.hpp"
#include "support/copy.hpp"
#include "transports/shm/collectives/segment_layout.hpp"

namespace cohort::shm {

// A chunk of a call, in the order in which all ranks pass them. A sequence flag holds one in 64 bits, and so has only
// the low half of the call's number.
struct ChunkPosition {
  uint64_t call = 0;
  uint32_t chunk = 0;

  uint64_t sequence_flag() const { return call << 32 | chunk; }
  auto operator<=>(const ChunkPosition &) const = default;
};

// Every rank announces every call in a flag line, whether or not it has data to write. It waits only for the ranks that
// it reads from, and for the slowest rank when it has no free flag line or slot. That is all the flow control.
class CollectiveSegment {
 public:
  // Initialises this rank's control block. No rank may make a call until all have done so.
  CollectiveSegment(const cohort_site_t &site, std::byte *memory, const Geometry &geometry);

  uint64_t call() const { return call_; }
  size_t slot_bytes() const { return slot_bytes_; }
  size_t ping_pong_part_bytes() const { return ping_pong_part_bytes_; }

  // ---- Writing ----

  void begin(const cohort_signature_t &signature) {
    COHORT_ASSERT(signature_ == nullptr);  // one call at a time
    signature_ = &signature;
    history_ = extended(history_, signature);
  }
  FlagLine &own_flag_line() { return own_->flag_lines[call_ % ControlBlock::window]; }
  bool own_flag_line_is_free() { return all_reached({call_ - ControlBlock::window + 1, 0}); }

  // Publishes this rank's flag line, and the first chunk with it.
  void announce() {
    COHORT_ASSERT(call_ < slowest_.call + ControlBlock::window);  // no rank still reads the line
    COHORT_ASSERT(call_ == first_call || own_->logged.load(std::memory_order_relaxed) == call_ - 1);
    COHORT_ASSERT(published(own_flag_line()) == 0);
    // Local copies, since members are read again after each atomic store.
    const uint64_t call = call_;
    ControlBlock &own = *own_;
    FlagLine &line = own_flag_line();
    line.history = history_;
    line.sequence_flag.store(ChunkPosition{call, 1}.sequence_flag(), std::memory_order_release);
    own.signatures[call % own.signatures.size()] = *signature_;
    own.logged.store(call, std::memory_order_release);
  }
  void publish(uint32_t chunks) {
    COHORT_ASSERT(chunks == published(own_flag_line()) + 1);
    own_flag_line().sequence_flag.store(ChunkPosition{call_, chunks}.sequence_flag(), std::memory_order_release);
  }

  uint16_t next_slot() const { return next_slot_; }
  // The next slot, for this chunk of this call, or NULL while somebody may still read it.
  std::byte *claim_slot(uint32_t chunk) {
    if (!all_reached(slot_free_at_[next_slot_])) return nullptr;
    COHORT_ASSERT(slot_free_at_[next_slot_] <= slowest_ && slot_free_at_[next_slot_] <= (ChunkPosition{call_, chunk}));
    slot_free_at_[next_slot_] = {call_, chunk + 1};
    std::byte *memory = slot(rank_, next_slot_);
    next_slot_ = (next_slot_ + 1) % Geometry::slots;
    return memory;
  }

  // ---- Reading ----

  const FlagLine &flag_line(int rank) const { return control_block(rank).flag_lines[call_ % ControlBlock::window]; }
  // How many chunks of this call the line's owner has published: 0 if it has not announced the call.
  uint32_t published(const FlagLine &line) const {
    const uint64_t sequence_flag = line.sequence_flag.load(std::memory_order_acquire);
    return sequence_flag >> 32 == static_cast<uint32_t>(call_) ? static_cast<uint32_t>(sequence_flag) : 0;
  }
  // Throws COHORT_ERR_MISMATCH unless the owner of this published line has made the same calls as this rank.
  void require_agreement(const FlagLine &line) const {
    if (line.history != history_) [[unlikely]]
      raise_mismatch();
  }
  std::byte *slot(int rank, uint32_t index) const {
    return reinterpret_cast<std::byte *>(&control_block(rank)) + sizeof(ControlBlock) +
           index % Geometry::slots * slot_bytes_;
  }

  // A rank that has announced this call has finished reading the earlier ones. So once all have, their `consumed` flags
  // needn't be fetched.
  void note_all_arrived() { slowest_ = std::max(slowest_, ChunkPosition{call_, 0}); }
  void note_consumed(uint32_t chunks) {
    COHORT_ASSERT(chunks == 0 || consumed_by(rank_) == (ChunkPosition{call_, chunks - 1}));
    own_->consumed.store(ChunkPosition{call_, chunks}.sequence_flag(), std::memory_order_release);
  }
  // Ends the call, and prefetches for the next one, which is likely to write as many bytes of a slot as this one did.
  void end(size_t slot_bytes) {
    COHORT_ASSERT(published(own_flag_line()) != 0);  // every rank announces every call
    COHORT_ASSERT(slot_bytes <= slot_bytes_);
    ++call_;
    signature_ = nullptr;
    const FlagLine &next_line = own_flag_line();
    note_consumed(0);
    // Not sooner: processors fetch lines in pairs, so the others' polls of this call's flag line would take the next
    // one back.
    prepare_to_write(&next_line, sizeof(FlagLine));
    if (slot_bytes != 0) prepare_to_write(slot(rank_, next_slot_), slot_bytes);
  }

  // ---- Ping-pong buffers ----

  // Where every two ranks exchange parts that no third reads, the two swap buffers after each chunk: each writes into
  // the one that it has just read. Its core has those cache lines already, and no other rank can still need them. A
  // rank's writing may be `ahead` of its reading by fewer than Geometry::ping_pong_buffers chunks.
  std::byte *ping_pong_buffer(int writer, int reader, uint32_t ahead = 0) const {
    COHORT_ASSERT(writer != reader && ahead < Geometry::ping_pong_buffers);
    COHORT_ASSERT(site_->size <= Geometry::most_ping_pong_ranks);
    const uint32_t round = ping_pongs_ + ahead;
    if (round / Geometry::ping_pong_buffers % 2 != 0) std::swap(writer, reader);
    return slot(writer, 0) + (Geometry::slots + round % Geometry::ping_pong_buffers) * slot_bytes_ +
           part_for(reader, writer) * ping_pong_part_bytes_;
  }
  void end_ping_pong() { ++ping_pongs_; }

  // ---- Failures ----

  // These three look for what could keep this rank waiting for ever, and throw it. Each costs more than the one before.
  void check_abort_flag() const;
  void compare_calls() const;
  void check_liveness() const;

  void find_arrivals(uint64_t *sequences) const;
  void enter(const ProcessId &owner) { own_->owner = owner; }
  void leave() noexcept;
  void raise_abort_flag(cohort_result_t result, std::string_view text) noexcept;

 private:
  // Close to where sequence flags wrap around, so that every run tests that.
  static constexpr uint64_t first_call = (uint64_t{1} << 32) - 2 * ControlBlock::window;

  // Adds a signature to the digest of all calls. A change in one field always changes the result, and one in several
  // all but surely. The multiplications are independent, so the processor overlaps them.
  static uint64_t extended(uint64_t history, const cohort_signature_t &s) {
    return (history ^ history >> 32) * 0x9e3779b97f4a7c15U + s.sequence * 0xbf58476d1ce4e5b9U +
           s.count * 0x94d049bb133111ebU + (uint64_t{s.element_size} << 32 | s.counts_digest) * 0xd6e8feb86659fd93U +
           (uint64_t{s.op} << 48 | uint64_t{s.dtype} << 40 | uint64_t{s.collective} << 32 |
            static_cast<uint32_t>(s.root)) *
               0xa0761d6478bd642fU;
  }

  ControlBlock &control_block(int rank) const {
    return *reinterpret_cast<ControlBlock *>(control_blocks_ + static_cast<size_t>(rank) * region_bytes_);
  }
  AbortFlag &abort_flag() const { return *reinterpret_cast<AbortFlag *>(memory_); }
  bool all_reached(ChunkPosition position) { return position <= slowest_ || position <= find_slowest(); }
  ChunkPosition find_slowest();
  ChunkPosition consumed_by(int rank) const;
  uint64_t logged_by(int rank) const { return control_block(rank).logged.load(std::memory_order_acquire); }
  void await_stragglers() const;
  [[noreturn]] void raise_mismatch() const;

  uint64_t call_ = first_call;
  uint64_t history_ = 0;
  const cohort_signature_t *signature_ = nullptr;  // of the running call
  ChunkPosition slowest_{first_call, 0};           // no other rank is behind this
  ControlBlock *own_ = nullptr;
  std::byte *control_blocks_ = nullptr;
  size_t region_bytes_ = 0;
  size_t slot_bytes_ = 0;
  size_t ping_pong_part_bytes_ = 0;
  int rank_ = 0;
  uint32_t ping_pongs_ = 0;
  uint16_t next_slot_ = 0;
  std::array<ChunkPosition, Geometry::slots> slot_free_at_{};
  std::byte *memory_ = nullptr;
  const cohort_site_t *site_ = nullptr;
};

}  // namespace cohort::shm
