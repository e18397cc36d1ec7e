#include "patterns/set_up.hpp"

#include <cstring>
#include <string_view>

#include "collectives/runner_oob.hpp"
#include "exchange/exchanger.hpp"
#include "progress/tags.hpp"
#include "support/assert.hpp"
#include "support/hash.hpp"
#include "support/quarantine.hpp"

namespace cohort::patterns {
namespace {

constexpr int most_small_ranks = 4;
constexpr int most_small_ranks_in_shared_memory = 64;
constexpr size_t most_terms = 16;

// One block of the alltoall. Two of them fit into a flag line of shared memory.
struct Notice {
  uint64_t count;
  uint64_t number;  // or `in_doubt`
};
constexpr uint64_t in_doubt = UINT64_MAX;

constexpr size_t buffer_bytes = 2 * sizeof(Notice) * most_small_ranks_in_shared_memory;

// Lays the shares back to back.
void place(Shares &shares) {
  size_t total = 0;
  for (Share &share : shares) {
    share.first = total;
    if (share.count > PTRDIFF_MAX - total) fail(COHORT_ERR_ARGUMENT, "the number of arriving items overflows");
    total += share.count;
  }
}

}  // namespace

bool SetUp::is_small() const {
  if (size() <= most_small_ranks) return true;
  if (size() > most_small_ranks_in_shared_memory) return false;
  const collectives::Route route =
      group_.route(collectives::internal_call({.collective = COHORT_ALLTOALL, .count = sizeof(Notice)}));
  return route.algorithm == nullptr && std::string_view(route.link->name()) == "shm";
}

// Collectives run on this and not on the stack, since the MPI may go on writing after one has been abandoned.
std::byte *SetUp::buffer() {
  buffer_.resize(buffer_bytes);
  return buffer_.data();
}

void SetUp::run(const collectives::InternalArguments &arguments) {
  collectives::Call call = collectives::internal_call(arguments, signature_);
  try {
    group_.run(call);
  } catch (...) {
    quarantine_elements(buffer_);
    throw;
  }
}

void SetUp::start(const Operation &operation) {
  COHORT_ASSERT(operation.kind != Operation::allgather && operation.kind != Operation::alltoall);
  COHORT_ASSERT(operation.bytes <= buffer_bytes);
  Operation copy = operation;
  copy.data = std::memcpy(buffer(), operation.data, operation.bytes);
  run(collectives::arguments_of(copy, rank()));
  std::memcpy(operation.data, copy.data, operation.bytes);
}

uint64_t SetUp::sum_before(uint64_t value) {
  void *data = std::memcpy(buffer(), &value, sizeof value);
  run({COHORT_EXSCAN, data, data, 1, COHORT_UINT64, COHORT_SUM, 0, true});
  std::memcpy(&value, data, sizeof value);
  return value;
}

bootstrap::Bounds SetUp::agree_on(int64_t value) {
  bootstrap::Agreement agreement(*this, failure_, value);
  try {
    while (!agreement.poll()) continue;
  } catch (...) {
    is_refused_ = true;
    throw;
  }
  return agreement.bounds();
}

void SetUp::require_same(std::span<const Term> terms) {
  COHORT_ASSERT(terms.size() <= most_terms);
  std::array<uint64_t, most_terms> values{};
  std::ranges::transform(terms, values.begin(), &Term::value);
  if (agree_on(static_cast<int64_t>(digest_of(values))).are_equal()) return;
  broadcast(values.data(), sizeof values, 0).wait();
  agree([&] {
    for (size_t i = 0; i < terms.size(); ++i) {
      const Term &term = terms[i];
      if (term.value == values[i]) continue;
      fail(COHORT_ERR_ARGUMENT, "the ranks differ in ", term.name, term.index < 0 ? "" : concat("[", term.index, "]"),
           ": rank 0 passes ", values[i], " and rank ", rank(), " passes ", term.value);
    }
  });
}

Shares SetUp::notify(std::span<const Share> outgoing) {
  Shares incoming;
  const bool is_small_group = is_small();
  attempt([&] {
    if (!number_) number_ = exchanger().free_number();
    if (is_small_group) incoming.reserve(static_cast<size_t>(size()));
  });
  if (failure_) outgoing = {};
  // Only a receiver can tell whether its total overflows, which takes a very large share.
  const auto is_huge = [](const Share &share) { return share.count > PTRDIFF_MAX / INT32_MAX; };
  const bool is_in_doubt = failure_ || std::ranges::any_of(outgoing, is_huge);
  const bool must_agree = is_small_group ? notify_by_alltoall(outgoing, is_in_doubt, incoming)
                                         : notify_by_messages(outgoing, is_in_doubt, incoming);
  attempt([&] { place(incoming); });
  if (must_agree) settle_number();
  return incoming;
}

bool SetUp::notify_by_alltoall(std::span<const Share> outgoing, bool is_in_doubt, Shares &incoming) {
  auto *const sent = reinterpret_cast<Notice *>(buffer());
  Notice *const received = sent + size();
  const uint64_t own_number = is_in_doubt ? in_doubt : *number_;
  std::fill_n(sent, size(), Notice{0, own_number});
  for (const Share &share : outgoing) sent[share.rank].count = share.count;
  run({COHORT_ALLTOALL, sent, received, sizeof(Notice)});
  bool must_agree = is_in_doubt;
  for (int sender = 0; sender < size() && !failure_; ++sender) {
    must_agree = must_agree || received[sender].number != own_number;
    if (received[sender].count != 0) incoming.push_back({sender, 0, received[sender].count});
  }
  return must_agree;
}

// Two rounds can't mix. A rank sends those of the next round only after the last sum of this one, and all ranks have
// stopped receiving before they contribute to that sum.
bool SetUp::notify_by_messages(std::span<const Share> outgoing, bool is_in_doubt, Shares &incoming) {
  constexpr auto topic = bootstrap::ControlChannel::pattern_set_up;
  bootstrap::ControlChannel &control = group_.communicators().control();
  uint64_t balance = 0;
  for (const Share &share : outgoing) {
    if (share.rank == rank()) {
      attempt([&] { incoming.push_back(share); });
    } else {
      control.send_value(share.rank, topic, uint64_t{share.count});
      ++balance;
    }
  }
  // This holds the ranks until all have sent, so that the first sum usually finds that all notices have arrived.
  const int64_t own_number = is_in_doubt ? INT64_MAX : static_cast<int64_t>(*number_);
  std::array numbers{own_number, ~own_number};
  max(numbers).wait();

  enum Word { under_way, failures };
  std::array<uint64_t, 2> sums{};
  do {
    control.flush();
    // Open MPI's probe makes progress only after it has looked, so the first miss says little.
    for (int misses = 0; misses < 2;) {
      uint64_t count = 0;
      const std::optional<int> sender = control.receive_value(COHORT_ANY_RANK, topic, count);
      misses = sender ? 0 : misses + 1;
      if (!sender) continue;
      --balance;
      attempt([&] { incoming.push_back({*sender, 0, count}); });
    }
    sums = {balance, failure_ ? 1U : 0U};
    sum(sums).wait();
  } while (sums[under_way] != 0);
  control.flush();
  std::ranges::sort(incoming, {}, &Share::rank);
  return sums[failures] != 0 || numbers[0] != ~numbers[1] || numbers[0] == INT64_MAX;
}

// Destroying a pattern is local, so a number that is free on one rank may be taken on another.
void SetUp::settle_number() {
  const auto compare = [&] { return agree_on(static_cast<int64_t>(number_.value_or(0))); };
  bootstrap::Bounds numbers = compare();
  for (const int64_t first = numbers.greatest; !numbers.are_equal(); numbers = compare()) {
    attempt([&] {
      if (numbers.greatest - first > progress::pattern_tags) {
        fail(COHORT_ERR_UNSUPPORTED, "the ranks keep ", int{progress::pattern_tags},
             " patterns of the group between them, which is the limit; destroy some on all ranks");
      }
      number_ = exchanger().free_number(static_cast<uint64_t>(numbers.greatest));
    });
  }
}

void SetUp::rethrow() {
  if (is_refused_ || group_.engine().is_broken()) throw;
  throw Error(group_.engine().break_with(current_error()));
}

}  // namespace cohort::patterns
