// How an exchange's messages find their receives.
#pragma once

#include <string>

#include "exchange/itinerary.hpp"
#include "messages/router.hpp"
#include "support/hash.hpp"

namespace cohort::exchange {

// Within a node, and everywhere with COHORT_CHECK, a message has an envelope with its signature, and partners always
// send one each way, so that any disagreement is found. Other messages go straight to a receive that the link already
// has, and empty ones are left out.
class Addressing {
 public:
  // `largest_tag` is that of the router's link.
  Addressing(const messages::Router &router, const std::string &group_label, int rank, bool checks, int largest_tag)
      : router_(router),
        group_label_(group_label),
        rank_(rank),
        checks_(checks),
        tag_ranges_((static_cast<uint32_t>(largest_tag) + 1) / tag_range) {}

  int rank() const { return rank_; }
  bool has_envelopes(int partner) const { return checks_ || router_.shares_memory_with(partner); }
  static int tag_of(const Leg &leg) {
    return progress::first_pattern_tag + static_cast<int>(leg.signature.number() % progress::pattern_tags);
  }

  // Fills in all but the buffer.
  void address(messages::Transfer &transfer, const Leg &leg) const {
    transfer.peer = leg.rank;
    transfer.signature = leg.signature.bits();
    transfer.tag = tag_of(leg);
    transfer.context = has_envelopes(leg.rank) ? messages::Context::exchange : messages::Context::plan;
    // An MPI writes past a receive that is too small. So where it has tags to spare, partners that disagree get
    // different ones.
    if (transfer.context == messages::Context::plan)
      transfer.tag +=
          static_cast<int>(static_cast<uint32_t>(mix(0, transfer.signature) >> 32) % tag_ranges_ * tag_range);
  }

  // Both throw COHORT_ERR_MISMATCH.
  [[noreturn]] void raise_mismatch(const Leg &leg, uint64_t partner_signature) const {
    Signature::raise_mismatch(group_label_, rank_, leg.signature.bits(), leg.rank, partner_signature);
  }
  [[noreturn]] void raise_wrong_size(const Leg &leg, size_t bytes) const {
    fail(COHORT_ERR_MISMATCH, "a pattern of group ", group_label_, ": rank ", rank_, " expects ", leg.in.bytes,
         " bytes in an exchange, but rank ", leg.rank, " sent ", bytes, "; run with COHORT_CHECK=1 to see their calls");
  }

 private:
  static constexpr uint32_t tag_range = COHORT_MAX_TAG + 1;

  const messages::Router &router_;
  const std::string &group_label_;
  int rank_;
  bool checks_;
  uint32_t tag_ranges_;
};

}  // namespace cohort::exchange
