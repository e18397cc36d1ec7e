// The collective steps within one call that makes a pattern.
#pragma once

#include <memory>
#include <optional>

#include "bootstrap/agree.hpp"
#include "exchange/graph.hpp"
#include "group/group.hpp"
#include "patterns/shares.hpp"

namespace cohort::patterns {

// An argument that must be the same on all ranks.
struct Term {
  const char *name;
  uint64_t value;
  int index = -1;  // of an array's entry
};

// A local step that fails is kept, and makes all ranks throw at the next agreement. Until then that rank skips its
// local steps but takes part in the collective ones. Those are the group's own collectives, under one signature, and
// have ended when they return.
class SetUp final : public bootstrap::Oob {
 public:
  // Takes the group's next sequence number.
  SetUp(group::Group &group, progress::PatternSource source)
      : group_(group), signature_(progress::pattern_signature(group.next_sequence(), source)) {}

  int rank() const override { return group_.rank(); }
  int size() const override { return group_.size(); }
  bool test() override { return true; }
  exchange::Exchanger &exchanger() { return group_.exchanger(); }
  // Whether a collective with a block for every rank costs no more than messages to a few partners.
  bool is_small() const;

  template <std::invocable Step>
  void attempt(Step &&step) {
    bootstrap::run_unless_failed(failure_, step);
  }
  void agree() { agree_on(0); }
  template <std::invocable Step>
  void agree(Step &&step) {
    attempt(step);
    agree();
  }
  // An agreement that also compares the terms, of which all ranks list the same number.
  void require_same(std::span<const Term> terms);

  // The sum of the lower ranks' values.
  uint64_t sum_before(uint64_t value);

  // Tells each rank of `outgoing` how many items it gets, and returns the shares that come here, back to back. It is an
  // agreement too, and the first one settles the pattern's number.
  Shares notify(std::span<const Share> outgoing);
  // For the pattern, and for the graphs that carry the set-up's own data.
  uint64_t number() const { return *number_; }

  // For a catch block. A failure that the other ranks don't know of breaks the group, or they would wait for ever.
  [[noreturn]] void rethrow();

 private:
  void start(const Operation &operation) override;
  std::byte *buffer();
  void run(const collectives::InternalArguments &arguments);
  bootstrap::Bounds agree_on(int64_t value);
  // Both say whether some rank is in doubt, or has another number.
  bool notify_by_alltoall(std::span<const Share> outgoing, bool is_in_doubt, Shares &incoming);
  bool notify_by_messages(std::span<const Share> outgoing, bool is_in_doubt, Shares &incoming);
  void settle_number();

  group::Group &group_;
  cohort_signature_t signature_;
  std::optional<Error> failure_;
  bool is_refused_ = false;  // all ranks are throwing the same error
  std::optional<uint64_t> number_;
  pool::Array<std::byte> buffer_;
};

// Makes sure of a partner for each share, keeps the partners in order, and calls fill(partner, share).
template <class Fill>
void add_partners(pool::Vector<exchange::Partner> &partners, std::span<const Share> shares, Fill fill) {
  const size_t known = partners.size();
  size_t next = 0;
  for (const Share &share : shares) {
    while (next < known && partners[next].rank < share.rank) ++next;
    const bool is_known = next < known && partners[next].rank == share.rank;
    if (!is_known) partners.emplace_back().rank = share.rank;
    fill(is_known ? partners[next] : partners.back(), share);
  }
  if (known != 0 && known != partners.size()) std::ranges::sort(partners, {}, &exchange::Partner::rank);
}

inline std::shared_ptr<exchange::Graph> make_graph(SetUp &set_up, pool::Vector<exchange::Partner> partners,
                                                   exchange::Facts facts = {}) {
  return std::allocate_shared<exchange::Graph>(pool::Allocator<exchange::Graph>(), set_up.exchanger(), set_up.number(),
                                               std::move(partners), facts);
}

}  // namespace cohort::patterns
