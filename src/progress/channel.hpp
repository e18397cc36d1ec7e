// A transport's way to carry the same messages between two ranks again and again: the core's side of its entries.
#pragma once

#include <array>
#include <span>

#include "cohort_transport.h"

namespace cohort::progress {

// A channel needs no link, and may outlive its group. A transport's failure is thrown as an Error with its explanation.
class Channel : cohort_site_t {
 public:
  static bool is_offered_by(const cohort_transport_t *table) { return table->open_channel != nullptr; }

  // Opening involves no other rank. `siblings` is how many channels this rank opens for the plan.
  Channel(const cohort_transport_t &table, int own_rank, int peer, std::span<const cohort_message_t> sends,
          std::span<const cohort_message_t> receives, int siblings);
  ~Channel() { table_.close_channel(state_); }
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;

  void connect(int step, const void *peer_card, void *card) {
    check(table_.connect_channel(state_, step, peer_card, card));
  }

  int peer() const { return group_ranks[1 - rank]; }

  void start() { check(table_.start_channel(state_)); }
  // Whether all of this start's messages are done.
  bool advance(unsigned patience) {
    int done = 0;
    check(table_.advance_channel(state_, patience, &done));
    return done != 0;
  }

 private:
  static const cohort_services_t channel_services;

  void check(cohort_result_t result) {
    if (result != COHORT_SUCCESS) [[unlikely]]
      raise(result);
  }
  [[noreturn]] void raise(cohort_result_t result);

  const cohort_transport_t table_;
  void *state_ = nullptr;
  std::array<int, 2> ends_;
  mutable std::array<char, 200> explanation_{};
};

}  // namespace cohort::progress
