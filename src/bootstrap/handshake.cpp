#include "bootstrap/handshake.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "support/rounding.hpp"

namespace cohort::bootstrap {
namespace {

constexpr size_t reason_bytes = 184;

}  // namespace

Handshake::Handshake(int steps, size_t card_bytes, size_t records)
    : steps_(std::max(steps, 1)),
      card_bytes_(card_bytes),
      record_words_(1 + round_up(std::max(card_bytes, reason_bytes), sizeof(int64_t)) / sizeof(int64_t)),
      words_(records * record_words_) {}

void Handshake::add_end(size_t own_record, std::vector<size_t> members, Step step) {
  std::vector<std::byte> cards(members.size() * card_bytes_);
  ends_.push_back({own_record, std::move(members), std::move(step), std::move(cards)});
}

bool Handshake::poll() {
  while (step_ < steps_) {
    const bool starts = !std::exchange(is_exchanging_, true);
    if (starts) {
      for (End &end : ends_) poll_end(end);
    }
    const Exchange outcome = exchange(starts, is_repeat_);
    if (outcome == Exchange::busy) return false;
    is_exchanging_ = false;
    is_repeat_ = outcome == Exchange::skipped || some_end_is_pending();
    if (outcome == Exchange::ended) {
      for (End &end : ends_) read_records(end, !is_repeat_);
    }
    if (is_repeat_) return false;
    ++step_;
  }
  return true;
}

void Handshake::poll_end(End &end) noexcept {
  const std::span<int64_t> own = record(end.own_record);
  if (!end.is_going) {
    if (own[0] == pending) own[0] = done;
    return;
  }
  if (is_repeat_ && own[0] != pending) return;
  try {
    own[0] = end.step(step_, end.cards.data(), &own[1]) ? done : pending;
  } catch (...) {
    end.failure = current_error();
    own[0] = failed;
    std::snprintf(reinterpret_cast<char *>(&own[1]), reason_bytes, "%s", end.failure->what());
  }
}

void Handshake::read_records(End &end, bool step_is_over) {
  end.is_going = std::ranges::none_of(end.members, [&](size_t member) { return state_of(member) == failed; });
  for (size_t i = 0; step_is_over && card_bytes_ != 0 && i < end.members.size(); ++i) {
    std::memcpy(&end.cards[i * card_bytes_], &record(end.members[i])[1], card_bytes_);
  }
}

bool Handshake::some_end_is_pending() const {
  for (size_t index = 0; index < words_.size() / record_words_; ++index) {
    if (state_of(index) == pending) return true;
  }
  return false;
}

std::string Handshake::first_failure(std::span<const int> ranks) const {
  for (size_t index = 0; index < words_.size() / record_words_; ++index) {
    if (state_of(index) != failed) continue;
    return concat("on rank ", ranks.empty() ? static_cast<int>(index) : ranks[index], ": ",
                  reinterpret_cast<const char *>(&words_[index * record_words_ + 1]));
  }
  return "";
}

// A step may take seconds, as NCCL's does. So while it repeats, the records travel only once something has changed.
Handshake::Exchange GroupHandshake::exchange(bool starts, bool is_repeat) {
  const auto gather = [&] {
    is_gathering_ = true;
    static_cast<void>(oob_.allgather(record(0).data(), record(0).size_bytes()));
  };
  if (starts && is_repeat) {
    is_gathering_ = false;
    worst_state_ = record(static_cast<size_t>(oob_.rank()))[0];
    static_cast<void>(oob_.max({&worst_state_, 1}));
  } else if (starts) {
    gather();
  }
  if (!oob_.test()) return Exchange::busy;
  if (is_gathering_) return Exchange::ended;
  if (worst_state_ == pending) return Exchange::skipped;
  gather();
  return Exchange::busy;
}

}  // namespace cohort::bootstrap
