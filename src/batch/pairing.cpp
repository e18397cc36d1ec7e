#include "batch/pairing.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "bootstrap/agree.hpp"
#include "support/hash.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::batch {
namespace {

// Sums wrap around.
void sum_over_ranks(const bootstrap::Communicators &comms, std::span<uint64_t> values) {
  MPI_Request request = MPI_REQUEST_NULL;
  mpi::check(PMPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_UINT64_T, MPI_SUM,
                             comms.own(), &request),
             "MPI_Iallreduce");
  bootstrap::complete(request);
}

// A message's sender, receiver and tag.
using Address = std::array<uint32_t, 3>;

template <class Visit>
void for_each_message(std::span<const messages::SendRecv> messages, int rank, Visit visit) {
  const auto address = [](auto... numbers) { return Address{static_cast<uint32_t>(numbers)...}; };
  for (const messages::SendRecv &exchange : messages) {
    if (exchange.sends()) visit(address(rank, exchange.to, exchange.tag), true);
    if (exchange.receives()) visit(address(exchange.from, rank, exchange.tag), false);
  }
}

// A send and its receive cancel out, and nothing else is likely to.
uint64_t weight(const Address &address, bool is_send) { return is_send ? digest_of(address) : -digest_of(address); }

// Narrows an imbalance down to one address, a hexadecimal digit at a time.
Address find_unbalanced(const bootstrap::Communicators &comms, std::span<const messages::SendRecv> messages) {
  Address found{};
  for (size_t field = 0; field < found.size(); ++field) {
    for (int shift = 28; shift >= 0; shift -= 4) {
      std::array<uint64_t, 16> balances{};
      for_each_message(messages, comms.rank(), [&](const Address &address, bool is_send) {
        const bool is_candidate = std::equal(found.begin(), found.begin() + field, address.begin()) &&
                                  (address[field] ^ found[field]) >> shift >> 4 == 0;
        if (is_candidate) balances[address[field] >> shift & 15] += weight(address, is_send);
      });
      sum_over_ranks(comms, balances);
      const auto digit = std::ranges::find_if(balances, [](uint64_t sum) { return sum != 0; }) - balances.begin();
      found[field] |= static_cast<uint32_t>(digit) << shift;
    }
  }
  return found;
}

}  // namespace

void refuse_wildcards(std::span<const messages::SendRecv> messages) {
  for (const messages::SendRecv &exchange : messages) {
    if (exchange.from == COHORT_ANY_RANK || (exchange.receives() && exchange.tag == COHORT_ANY_TAG)) {
      fail(COHORT_ERR_ARGUMENT, "a plan's messages pair up when it is made, so a receive must name its source and tag");
    }
  }
}

void require_same_collectives(group::Group &group, const cohort_signature_t &signature) {
  const bootstrap::Communicators &comms = group.communicators();
  std::array<int64_t, 2> bounds{static_cast<int64_t>(signature.count), ~static_cast<int64_t>(signature.count)};
  MPI_Request request = MPI_REQUEST_NULL;
  mpi::check(PMPI_Iallreduce(MPI_IN_PLACE, bounds.data(), 2, MPI_INT64_T, MPI_MIN, comms.own(), &request),
             "MPI_Iallreduce");
  bootstrap::complete(request);
  if (bounds[0] == ~bounds[1]) return;

  std::vector<cohort_signature_t> signatures;
  bootstrap::together(comms, [&] { signatures.assign(static_cast<size_t>(comms.size()), signature); });
  bootstrap::share(comms, signatures.data(), sizeof signature);
  std::vector<const cohort_signature_t *> each(signatures.size());
  std::iota(each.begin(), each.end(), signatures.data());
  std::vector<int> ranks(signatures.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  const Error mismatch(COHORT_ERR_MISMATCH, progress::describe_mismatch(group.engine().label(), each, ranks));
  throw Error(group.engine().break_with(mismatch));
}

void require_partners(const bootstrap::Communicators &comms, std::span<const messages::SendRecv> messages) {
  uint64_t balance = 0;
  for_each_message(messages, comms.rank(),
                   [&](const Address &address, bool is_send) { balance += weight(address, is_send); });
  sum_over_ranks(comms, {&balance, 1});
  if (balance == 0) return;

  const Address odd = find_unbalanced(comms, messages);
  std::array<uint64_t, 2> counts{};
  for_each_message(messages, comms.rank(), [&](const Address &address, bool is_send) {
    if (address == odd) ++counts[is_send ? 0 : 1];
  });
  sum_over_ranks(comms, counts);
  fail(COHORT_ERR_ARGUMENT, "a message has no partner in the plan: with tag ", odd[2], ", rank ", odd[0], " sends ",
       counts[0], " to rank ", odd[1], ", which receives ", counts[1]);
}

}  // namespace cohort::batch
