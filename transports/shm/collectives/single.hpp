// A call of one chunk whose blocks have one size: write, announce, wait once, read.
#pragma once

#include "support/assert.hpp"
#include "support/copy.hpp"
#include "transports/shm/collectives/call_state.hpp"
#include "transports/shm/collectives/call_view.hpp"

namespace cohort::shm {

// Work before the announcement or after the wait adds to every rank's latency. Work between the two overlaps the wait,
// so this rank's own block is copied there.
template <int collective>
class Single : CallView<collective> {
  using Base = CallView<collective>;
  using Base::call, Base::rank, Base::size, Base::dataflow;

 public:
  [[gnu::always_inline]] static bool start(CallState &state, const cohort_call_t &call) {
    state.segment.begin(call.signature);
    return Single(state, call).run(false);
  }

 private:
  Single(CallState &state, const cohort_call_t &call)
      : Base(call, state.rank, state.size),
        state_(state),
        segment_(state.segment),
        bytes_(collective == COHORT_BARRIER ? 0 : call.count * call.element_size),
        stride_(stride_for(bytes_)),
        is_tiny_(stride_ * this->parts() <= FlagLine::payload_bytes) {}

  static bool resume(CallState &state) { return Single(state, *state.call).run(state.packed != 0); }

  [[gnu::always_inline]] bool run(bool is_packed) {
    if (!is_packed) {
      for (unsigned polls = 0; !pack(); relax()) {
        if (polls++ == call.patience) return suspend(0);
      }
      state_.arrived = this->first_source();
      if (bytes_ != 0 && this->is_source(rank)) take_own_block();
      if (reads_from_others()) state_.site.services->before_waiting(&state_.site);
    }
    if (reads_from_others()) {
      if (!poll_sources()) return suspend(1);
      if (bytes_ != 0) unpack();
    }
    if (uses_ping_pong()) segment_.end_ping_pong();
    segment_.end(is_tiny_ || uses_ping_pong() ? 0 : stride_ * this->parts());
    return true;
  }

  bool reads_from_others() const {
    return dataflow.flow == Flow::from_root ? rank != call.root : dataflow.flow != Flow::to_root || rank == call.root;
  }
  bool uses_ping_pong() const { return !is_tiny_ && this->can_ping_pong(); }

  bool suspend(uint32_t packed) {
    state_.call = &call;
    state_.advance = resume;
    state_.packed = packed;
    return false;
  }

  [[gnu::always_inline]] bool pack() {
    COHORT_ASSERT(uses_ping_pong() ? bytes_ <= segment_.ping_pong_part_bytes()
                                   : stride_ * this->parts() <= segment_.slot_bytes());
    if (!segment_.own_flag_line_is_free()) return false;
    FlagLine &line = segment_.own_flag_line();
    if (uses_ping_pong()) {
      for (int reader = 0; reader < size; ++reader) {
        if (reader != rank)
          copy_in(segment_.ping_pong_buffer(rank, reader), this->send(this->block_for(reader).begin), bytes_);
      }
    } else if (bytes_ != 0 && this->writes()) {
      const uint16_t slot = segment_.next_slot();
      std::byte *memory = is_tiny_ ? line.payload.data() : segment_.claim_slot(0);
      if (memory == nullptr) return false;
      for (int reader = 0; reader < (dataflow.parted ? size : 1); ++reader) {
        if (dataflow.parted && reader == rank) continue;
        copy_in(memory, this->send(this->block_for(reader).begin), bytes_);
        memory += stride_;
      }
      line.first_slot = slot;
    }
    segment_.announce();
    return true;
  }

  // Leaves in `inputs` where each source's block lies.
  [[gnu::always_inline]] bool poll_sources() {
    const int end = this->end_of_sources();
    for (int source = state_.arrived; source < end; ++source) {
      if (source == rank) continue;
      const FlagLine &line = segment_.flag_line(source);
      for (unsigned polls = 0; segment_.published(line) == 0; relax()) {
        if (polls++ == call.patience) {
          state_.arrived = source;
          return false;
        }
      }
      segment_.require_agreement(line);
      const std::byte *memory = is_tiny_ ? line.payload.data() : segment_.slot(source, line.first_slot);
      state_.inputs[static_cast<size_t>(source)] =
          uses_ping_pong() ? segment_.ping_pong_buffer(source, rank) : memory + Base::part_of(rank, source) * stride_;
    }
    if (this->reads_from_all()) segment_.note_all_arrived();
    return true;
  }

  [[gnu::always_inline]] void take_own_block() {
    const std::byte *own = this->send(this->block_for(rank).begin);
    if constexpr (dataflow.folds) {
      state_.inputs[static_cast<size_t>(rank)] = own;
    } else if (std::byte *place = this->recv(this->block_from(rank).begin); place != own) {
      copy_bytes(place, own, bytes_);
    }
  }

  [[gnu::always_inline]] void unpack() {
    const int end = this->end_of_sources();
    if constexpr (dataflow.folds) {
      if (call.recv == nullptr) return;
      if (end == 0) return state_.site.services->fill_identity(&call, call.recv, call.count);
      state_.site.services->fold(&call, call.recv, state_.inputs.data(), nullptr, end, call.count);
    } else {
      for (int source = this->first_source(); source < end; ++source) {
        if (source == rank) continue;
        copy_bytes(this->recv(this->block_from(source).begin),
                   static_cast<const std::byte *>(state_.inputs[static_cast<size_t>(source)]), bytes_);
      }
    }
  }

  CallState &state_;
  CollectiveSegment &segment_;
  const size_t bytes_;  // of one block
  const size_t stride_;
  const bool is_tiny_;
};

}  // namespace cohort::shm
