// A call of any size, as a pipeline of chunks.
#pragma once

#include "support/assert.hpp"
#include "support/copy.hpp"
#include "support/error.hpp"
#include "transports/shm/collectives/call_state.hpp"
#include "transports/shm/collectives/call_view.hpp"
#include "transports/shm/collectives/long_fold.hpp"

namespace cohort::shm {

// Each chunk holds the next piece of every block. A rank packs its chunks into its own slots, and unpacks the others'
// straight out of theirs. Chunk k is packed before it is unpacked, which is all that working in place needs.
//
// A sliced reduction is a reduce-scatter and an allgather for each chunk: between packing and unpacking, each rank
// combines one slice of the chunk. So no rank reads every other rank's whole vector.
//
// A chunk has one part, or one for each reader. A part may end in a trailer of one word: the size of the whole block
// where only its two ends know that (Dataflow::sized), or the writer's factor in a premultiplied sum.
template <int collective, bool sliced>
class Chunked : CallView<collective, sliced> {
  using Base = CallView<collective, sliced>;
  using Base::call, Base::rank, Base::size, Base::dataflow;
  using Base::unit, Base::writes, Base::first_source, Base::end_of_sources, Base::block_for, Base::block_from,
      Base::part_of, Base::send, Base::recv;

 public:
  [[gnu::noinline]] static bool start(CallState &state, const cohort_call_t &call) {
    state.call = &call;
    state.advance = advance;
    Chunked(state).plan();
    return advance(state);
  }

 private:
  explicit Chunked(CallState &state)
      : Base(*state.call, state.rank, state.size), state_(state), segment_(state.segment) {}

  [[gnu::noinline, gnu::flatten]] static bool advance(CallState &state) { return Chunked(state).run(); }

  size_t trailer() const { return dataflow.sized || (dataflow.folds && call.has_factor != 0) ? word : 0; }

  // Whether all that this rank writes fits in the payload of its flag line.
  bool is_tiny() const {
    return !sliced && state_.stride * this->parts() <= FlagLine::payload_bytes && state_.own_chunks == 1;
  }

  Range piece(Range block, uint32_t chunk) const {
    const size_t done = std::min(block.length, chunk * state_.piece);
    return {block.begin + done, std::min(block.length - done, state_.piece)};
  }

  // The share of a piece that one rank combines, counted from the piece's start.
  Range slice(size_t length, int owner) const {
    const size_t each =
        round_up((length - 1) / static_cast<size_t>(size) + 1, std::max(line_bytes / unit(), size_t{1}));
    const size_t begin = std::min(length, each * static_cast<size_t>(owner));
    return {begin, std::min(length - begin, each)};
  }

  void plan() {
    size_t longest = this->units(call.count);
    size_t longest_given = writes() ? longest : 0;
    if constexpr (dataflow.varies) {
      longest_given = longest = 0;
      for (int other = 0; other < size; ++other) {
        if (writes() && other != rank) longest_given = std::max(longest_given, block_for(other).length);
        if (this->is_source(other)) longest = std::max(longest, block_from(other).length);
      }
      longest = std::max(longest, longest_given);
    }
    const bool is_long = !dataflow.varies && longest * unit() >= state_.long_block;
    const size_t limit =
        std::min(dataflow.parted ? state_.part_limit : state_.whole_limit, (is_long ? 2 : 1) * state_.usual_piece);
    state_.piece = longest;
    state_.chunks = state_.own_chunks = 1;
    if (longest * unit() > limit) {
      state_.piece = limit / unit();
      state_.chunks = static_cast<uint32_t>((longest - 1) / state_.piece + 1);
      state_.own_chunks = static_cast<uint32_t>((std::max(longest_given, size_t{1}) - 1) / state_.piece + 1);
    }
    state_.stride =
        writes() ? stride_for(round_up(std::min(longest_given, state_.piece) * unit(), word) + trailer()) : 0;
    // With more than two ranks, a writer needs the ring of slots to run ahead of its slowest reader.
    state_.uses_ping_pong = this->can_ping_pong() && size == 2 && !is_tiny();
    state_.prefetches = !is_long && size == 2;  // a long call is bound by memory instead
    state_.streams = longest * unit() * (dataflow.placed ? static_cast<size_t>(size) : 1) >= state_.uncached_result;
    state_.packed = state_.combined = state_.unpacked = 0;
    state_.arrived = first_source();
    COHORT_ASSERT(state_.stride * this->parts() <= segment_.slot_bytes());
    COHORT_ASSERT(state_.stride / word <= UINT16_MAX);  // FlagLine::stride_words holds it
    segment_.begin(call.signature);
  }

  bool stages_are_in_order() const {
    if (state_.packed > state_.own_chunks || state_.own_chunks > state_.chunks) return false;
    if (sliced) return state_.unpacked <= state_.combined && state_.combined <= state_.packed;
    return std::min(state_.unpacked, state_.own_chunks) <= state_.packed;
  }

  // Takes the stages in turn, one chunk each. Returns false once the call's patience has passed without progress.
  bool run() {
    for (unsigned polls = 0;;) {
      COHORT_ASSERT(stages_are_in_order());
      bool moved = state_.packed < state_.own_chunks && pack();
      if constexpr (sliced) moved = (state_.combined < state_.packed && combine()) || moved;
      const bool may_unpack = sliced ? state_.unpacked < state_.combined
                                     : state_.unpacked < state_.packed || state_.packed == state_.own_chunks;
      if (may_unpack && (sliced ? collect() : unpack())) {
        if (state_.uses_ping_pong) segment_.end_ping_pong();
        if (++state_.unpacked == state_.chunks) break;
        segment_.note_consumed(state_.unpacked);
        moved = true;
      }
      if (moved) {
        polls = 0;
      } else if (polls++ < call.patience) {
        relax();
      } else {
        return false;
      }
    }
    COHORT_ASSERT(state_.packed == state_.own_chunks);
    if (state_.streams) finish_copies();
    segment_.end(state_.uses_ping_pong || is_tiny() ? 0 : state_.stride * this->parts());
    return true;
  }

  // The memory into which to pack a chunk, or NULL while another rank may still read it.
  std::byte *claim(uint32_t chunk) {
    if (!state_.uses_ping_pong) return segment_.claim_slot(chunk);
    return chunk - state_.unpacked < Geometry::ping_pong_buffers
               ? segment_.ping_pong_buffer(rank, 1 - rank, chunk - state_.unpacked)
               : nullptr;
  }

  bool pack() {
    const uint32_t chunk = state_.packed;
    if (chunk == 0 && !segment_.own_flag_line_is_free()) return false;
    FlagLine &line = segment_.own_flag_line();
    const uint16_t slot = is_tiny() ? FlagLine::no_slot : segment_.next_slot();
    std::byte *const memory = is_tiny() ? line.payload.data() : claim(chunk);
    if (memory == nullptr) return false;
    // Readers find a chunk by counting from the first slot.
    COHORT_ASSERT(chunk == 0 || state_.uses_ping_pong || slot == (line.first_slot + chunk) % Geometry::slots);

    for (int reader = 0; writes() && reader < (dataflow.parted ? size : 1); ++reader) {
      if (!dataflow.parted || reader != rank)
        pack_part(memory + part_of(reader, rank) * state_.stride, block_for(reader), chunk);
    }
    if (chunk == 0) {
      line.first_slot = slot;
      line.stride_words = static_cast<uint16_t>(state_.stride / word);
      if constexpr (sliced) {
        state_.first_slot = slot;
        line.combined.store(0, std::memory_order_relaxed);
      }
      segment_.announce();
    } else {
      segment_.publish(chunk + 1);
    }
    state_.packed = chunk + 1;
    return true;
  }

  void pack_part(std::byte *part, Range block, uint32_t chunk) const {
    const Range whole = piece(block, chunk);
    COHORT_ASSERT(whole.length * unit() + trailer() <= state_.stride);
    if constexpr (sliced) {
      const Range own = slice(whole.length, rank);
      const size_t after = own.begin + own.length;
      copy_in(part, send(whole.begin), own.begin * unit());
      copy_in(part + after * unit(), send(whole.begin + after), (whole.length - after) * unit());
    } else if (whole.length != 0) {
      copy_in(part, send(whole.begin), whole.length * unit());
    }
    if (trailer() != 0) {
      std::memcpy(part + state_.stride - word, dataflow.sized ? static_cast<const void *>(&block.length) : &call.factor,
                  word);
    }
  }

  // Whether every source has announced the call, and published this chunk if its block reaches into it.
  bool sources_have(uint32_t chunk) {
    const int end = end_of_sources();
    if (chunk == 0) {
      for (int source = state_.arrived; source < end; state_.arrived = ++source) {
        if (source != rank && !read_announcement(source)) return false;
      }
      if (this->reads_from_all()) segment_.note_all_arrived();
      return true;
    }
    for (int source = first_source(); source < end; ++source) {
      CallState::Source &seen = state_.sources[static_cast<size_t>(source)];
      if (source == rank || seen.published > chunk || piece(block_from(source), chunk).length == 0) continue;
      // The source can't reuse its flag line while this rank is in the call.
      COHORT_ASSERT(segment_.published(*seen.line) >= seen.published);
      seen.published = segment_.published(*seen.line);
      if (seen.published <= chunk) return false;
    }
    return true;
  }

  // False if the source has not announced the call yet. Otherwise checks that it made the same call.
  bool read_announcement(int source) {
    const FlagLine &line = segment_.flag_line(source);
    const uint32_t published = segment_.published(line);
    if (published == 0) return false;
    segment_.require_agreement(line);
    state_.sources[static_cast<size_t>(source)] = {&line, published, line.first_slot, line.stride_words * word};
    if (trailer() == 0) return true;
    const std::byte *const last_word = part_from(source, 0) + line.stride_words * word - word;
    if constexpr (dataflow.sized) {
      size_t bytes = 0;
      std::memcpy(&bytes, last_word, word);
      if (bytes != block_from(source).length) {
        fail(COHORT_ERR_MISMATCH, "call ", call.signature.sequence, ": rank ", state_.site.group_ranks[source],
             " sends ", bytes / call.element_size, " elements to rank ", state_.site.group_ranks[rank],
             ", which expects ", block_from(source).length / call.element_size);
      }
    } else {
      std::memcpy(&state_.factors[static_cast<size_t>(source)], last_word, word);
    }
    return true;
  }

  const std::byte *part_from(int writer, uint32_t chunk) const {
    if (state_.uses_ping_pong) return segment_.ping_pong_buffer(writer, rank);
    const CallState::Source &seen = state_.sources[static_cast<size_t>(writer)];
    const bool is_inline = seen.first_slot == FlagLine::no_slot;
    const std::byte *memory = is_inline ? seen.line->payload.data() : segment_.slot(writer, seen.first_slot + chunk);
    return memory + part_of(rank, writer) * seen.stride;
  }

  // This rank's own piece is read from the send buffer.
  const std::byte *piece_from(int source, uint32_t chunk) const {
    return source == rank ? send(piece(block_for(rank), chunk).begin) : part_from(source, chunk);
  }

  // Reduces `range` of this chunk's pieces.
  void fold(std::byte *out, uint32_t chunk, Range range) const {
    const int ranks = end_of_sources();
    for (int source = 0; source < ranks; ++source) {
      state_.inputs[static_cast<size_t>(source)] = piece_from(source, chunk) + range.begin * unit();
    }
    state_.factors[static_cast<size_t>(rank)] = call.factor;
    if constexpr (!sliced) {
      if (state_.streams && call.in_place == 0) return fold_past_caches(state_, out, ranks, range.length);
      if (state_.prefetches) return fold_prefetching(state_, out, ranks, range.length);
    }
    state_.site.services->fold(&call, out, state_.inputs.data(), state_.factors.data(), ranks, range.length);
  }

  void copy_out(std::byte *to, const std::byte *from, size_t bytes) const {
    state_.streams ? copy_past_caches(to, from, bytes) : copy_bytes(to, from, bytes);
  }

  bool unpack() {
    const uint32_t chunk = state_.unpacked;
    if (!sources_have(chunk)) return false;
    if constexpr (dataflow.folds) {
      const Range to = piece(block_from(0), chunk);
      if (to.length == 0 || call.recv == nullptr) return true;
      if (end_of_sources() == 0) {
        state_.site.services->fill_identity(&call, recv(to.begin), to.length);
      } else {
        fold(recv(to.begin), chunk, {0, to.length});
      }
    } else {
      for (int source = first_source(); source < end_of_sources(); ++source) {
        const Range to = piece(block_from(source), chunk);
        if (to.length == 0 || piece_from(source, chunk) == recv(to.begin)) continue;
        copy_out(recv(to.begin), piece_from(source, chunk), to.length);
      }
    }
    return true;
  }

  // Reduces this rank's slice of a chunk. The result goes to the receive buffer first if there is one, since a plain
  // copy is the fastest way to write cache lines that other cores hold.
  bool combine() {
    const uint32_t chunk = state_.combined;
    if (!sources_have(chunk)) return false;
    const Range whole = piece(block_from(0), chunk);
    const Range own = slice(whole.length, rank);
    if (own.length != 0) {
      std::byte *const shared = segment_.slot(rank, state_.first_slot + chunk) + own.begin * unit();
      std::byte *const result = call.recv != nullptr ? recv(whole.begin + own.begin) : shared;
      fold(result, chunk, own);
      if (collective == COHORT_ALLREDUCE) copy_in(shared, result, own.length * unit());
    }
    segment_.own_flag_line().combined.store(++state_.combined, std::memory_order_release);
    return true;
  }

  // The last stage of a sliced reduction: copies out the slices that the other ranks have combined.
  bool collect() {
    const uint32_t chunk = state_.unpacked;
    if (call.recv == nullptr) return true;
    for (int source = 0; source < size; ++source) {
      if (source != rank && segment_.flag_line(source).combined.load(std::memory_order_acquire) <= chunk) return false;
    }
    const Range whole = piece(block_from(0), chunk);
    for (int source = 0; source < size; ++source) {
      if (source == rank) continue;
      const Range range = slice(whole.length, source);
      copy_out(recv(whole.begin + range.begin), part_from(source, chunk) + range.begin * unit(), range.length * unit());
    }
    return true;
  }

  CallState &state_;
  CollectiveSegment &segment_;
};

}  // namespace cohort::shm
