// One transport, opened among some of a group's ranks: the core's side of cohort_transport.h.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "cohort_transport.h"
#include "progress/tags.hpp"
#include "reduce/reduction.hpp"
#include "support/error.hpp"
#include "support/ticks.hpp"

namespace cohort::progress {

// Every cohort_call_t that a transport gets is one of these, so that the services can find its operator.
struct LinkCall : cohort_call_t {
  reduce::Reduction reduction;
};

// The GPU of a transport with COHORT_TRANSPORT_STREAMS.
struct LinkDevice {
  int ordinal = COHORT_NO_DEVICE;
  bool must_be_abortable = true;  // as in cohort_services_t
  const cohort_device_t *table = nullptr;
};

// Copies from the host into device memory, and returns when that is done. src/gpu lies above this layer, and supplies
// it when it loads the CUDA module.
using DeviceFiller = void (*)(void *to, const void *from, size_t bytes);
void set_device_filler(DeviceFiller filler);

// A transport's failure is thrown as an Error with its explanation.
class Link : cohort_site_t {
 public:
  // Opens it, which involves no other rank. `members` are group ranks, and this is number `own_rank` among them.
  Link(const cohort_transport_t &table, std::string group_label, std::vector<int> members, int own_rank,
       const void *communicators, LinkDevice gpu = {});
  // Among all `ranks` of a group, for a built-in transport that never reads the site's `group_ranks`.
  Link(int ranks, int own_rank, const cohort_transport_t &table, std::string group_label, const void *communicators);
  ~Link();
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  // Whether the step is done. After the last one, the link asks what is on offer.
  bool connect(int step, const void *cards, void *card);

  // The transport's own, for the built-in ones.
  void *state() const { return state_; }
  const char *name() const { return table_.name; }
  const char *warning() const { return offer_.warning; }
  bool moves_bytes() const { return table_.send != nullptr; }
  bool offers(cohort_collective_t collective) const {
    return (offer_.collectives & COHORT_COLLECTIVE_BIT(collective)) != 0;
  }
  bool offers(const LinkCall &call) const {
    return offers(call.collective) && (call.op == 0 || call.element_size <= offer_.max_reduced_element);
  }
  const char *algorithm(cohort_collective_t collective, size_t block_bytes) const;

  void find_arrivals(std::span<uint64_t> sequences) const;
  void progress();
  void abort(const Error &error) noexcept;

  void send(cohort_transfer_t &transfer) { check(table_.send(state_, &transfer)); }
  void recv(cohort_transfer_t &transfer) { check(table_.recv(state_, &transfer)); }
  bool test(cohort_transfer_t &transfer) {
    if (transfer.state == COHORT_TRANSFER_PENDING) check(table_.test(state_, &transfer));
    return transfer.state != COHORT_TRANSFER_PENDING;
  }
  // Whether the transfer's buffer is safe to free.
  bool abandon(cohort_transfer_t &transfer) noexcept;

  // Each says whether the collective is done.
  bool start(const LinkCall &call) {
    int done = 0;
    ticks_in_call_ = 0;
    check(table_.start(state_, &call, &done));
    return done != 0;
  }
  // The time of a call that ended in `start`. Reading the counter takes a tenth of a short call, unless that overlaps
  // the wait for the other ranks.
  uint64_t ticks_of_last_start() const { return ticks_in_call_ != 0 ? ticks_in_call_ : ticks(); }
  bool advance() {
    int done = 0;
    check(table_.advance(state_, &done));
    return done != 0;
  }

  // For links with COHORT_TRANSPORT_STREAMS. Launches as one what they have all noted.
  static void launch(std::span<Link *const> links);
  // Whether it may now be closed.
  bool finish();

 private:
  static const cohort_services_t core_services;

  void check(cohort_result_t result) {
    if (result != COHORT_SUCCESS) [[unlikely]]
      raise(result);
  }
  [[noreturn]] void raise(cohort_result_t result);
  void ask_offer();

  const cohort_transport_t table_;
  void *state_ = nullptr;
  cohort_offer_t offer_{};
  std::string group_label_;
  std::vector<int> members_;
  mutable std::array<char, 768> explanation_{};
  bool must_be_abortable_;
  mutable uint64_t ticks_in_call_ = 0;  // read in before_waiting
};

}  // namespace cohort::progress
