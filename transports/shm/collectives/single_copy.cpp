#include "transports/shm/collectives/single_copy.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "support/hash.hpp"
#include "transports/shm/collectives/single.hpp"

namespace cohort::shm {
namespace {

// Estimates. A read costs a system call, and the kernel pins each page.
constexpr int most_ranks_through_slots = 16;
constexpr size_t least_block = size_t{16} << 10;
constexpr size_t least_chunks = 4;
// The kernel moves less than 2 GiB at a time.
constexpr size_t longest_read = size_t{1} << 30;

void *pointer_to(uint64_t address) { return reinterpret_cast<void *>(address); }  // NOLINT(performance-no-int-to-ptr)

}  // namespace

bool SingleCopy::suits(const CallState &state, size_t block_bytes) const {
  return state.size > most_ranks_through_slots && !is_refused_ &&
         block_bytes >= std::max(least_block, least_chunks * state.part_limit);
}

bool SingleCopy::start(CallState &state, const cohort_call_t &call, Starter through_slots) {
  if (have_read_.empty()) {
    cards_.resize(static_cast<size_t>(state.size));
    have_read_.resize(cards_.size());
    card_.process = getpid();
    card_.token_address = reinterpret_cast<uintptr_t>(&card_.token);
    card_.token = mix(card_.token_address + static_cast<uint64_t>(state.rank),
                      static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()));
  }
  call_ = &call;
  through_slots_ = through_slots;
  card_.blocks = call.collective == COHORT_ALLTOALL && call.in_place != 0 ? 0 : reinterpret_cast<uintptr_t>(call.send);
  return start_round(state, Round::addresses, &card_, cards_.data(), sizeof card_) && go_on(state);
}

// An allgather under the signature of the program's call.
bool SingleCopy::start_round(CallState &state, Round round, const void *own, void *all, size_t bytes) {
  round_ = round;
  round_call_ = *call_;
  round_call_.collective = COHORT_ALLGATHER;
  round_call_.send = own;
  round_call_.recv = all;
  round_call_.count = bytes;
  round_call_.element_size = 1;
  if (Single<COHORT_ALLGATHER>::start(state, round_call_)) return true;
  advance_round_ = std::exchange(state.advance, resume);
  return false;
}

bool SingleCopy::resume(CallState &state) {
  if (state.single_copy.advance_round_(state)) return state.single_copy.go_on(state);
  state.advance = resume;
  return false;
}

// After a round.
bool SingleCopy::go_on(CallState &state) {
  if (round_ == Round::addresses) {
    if (call_->collective == COHORT_ALLTOALL && std::ranges::count(cards_, uint64_t{0}, &Card::blocks) != 0)
      return through_slots_(state, *call_);
    has_read_ = read_blocks(state) ? 1 : 0;
    if (!start_round(state, Round::outcomes, &has_read_, have_read_.data(), sizeof has_read_)) return false;
  }
  is_refused_ = std::ranges::count(have_read_, 0) != 0;
  return !is_refused_ || through_slots_(state, *call_);
}

bool SingleCopy::read_blocks(const CallState &state) const {
  const size_t bytes = call_->count * call_->element_size;
  const size_t offset = static_cast<size_t>(state.rank) * bytes;
  const auto read = [&](int source, std::byte *to) {
    if (source == state.rank) {
      const std::byte *const own = static_cast<const std::byte *>(call_->send) + offset;
      if (own != to) copy_bytes(to, own, bytes);
      return true;
    }
    const Card &card = cards_[static_cast<size_t>(source)];
    for (size_t done = 0; done < bytes; done += longest_read) {
      const size_t length = std::min(bytes - done, longest_read);
      uint64_t token = 0;
      const std::array<iovec, 2> here{{{&token, sizeof token}, {to + done, length}}};
      const std::array<iovec, 2> there{
          {{pointer_to(card.token_address), sizeof token}, {pointer_to(card.blocks + offset + done), length}}};
      const ssize_t moved = process_vm_readv(static_cast<pid_t>(card.process), here.data(), 2, there.data(), 2, 0);
      if (std::cmp_not_equal(moved, sizeof token + length) || token != card.token) return false;
    }
    return true;
  };

  auto *const results = static_cast<std::byte *>(call_->recv);
  if (call_->collective == COHORT_SCATTER) return read(call_->root, results);
  // Each starts elsewhere, since the readers of one process contend for its page tables.
  for (int distance = 0; distance < state.size; ++distance) {
    const int source = (state.rank + distance) % state.size;
    if (!read(source, results + static_cast<size_t>(source) * bytes)) return false;
  }
  return true;
}

}  // namespace cohort::shm
