#include "tools/conform/checks.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace cohort::conform {
namespace {

using Values = std::vector<int32_t>;
constexpr int32_t untouched = -1;
constexpr size_t large = 300'001;

void ok(cohort_result_t result) {
  if (result != COHORT_SUCCESS) throw std::runtime_error(cohort_last_error());
}

void expect(bool holds, const char *otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

Values test_values(int rank, size_t count, int salt = 0) {
  Values values(count);
  std::iota(values.begin(), values.end(), rank * 1'000'003 + salt * 7919);
  return values;
}

// Each rank sends to the next, and receives from the one before. Buffers live as long as the ring, and a check that
// gives up aborts the group first, so that nothing is left to write to them.
class Ring {
 public:
  explicit Ring(cohort_group_t group)
      : group(group),
        rank(cohort_rank(group)),
        size(cohort_size(group)),
        next((rank + 1) % size),
        previous((rank + size - 1) % size) {}
  Ring(const Ring &) = delete;
  ~Ring() {
    if (requests_.empty()) return;
    cohort_group_abort(group);
    cohort_wait_all(requests_.data(), requests_.size());
  }

  void send(size_t count, int tag, int salt, int to) {
    const Values &values = buffers_.emplace_back(test_values(rank, count, salt));
    ok(cohort_send(values.data(), count, COHORT_INT32, to, tag, group, &requests_.emplace_back()));
  }
  void send(size_t count, int tag, int salt) { send(count, tag, salt, next); }

  // The buffer has one more element, which must stay as it is.
  std::span<const int32_t> start_receive(size_t count, int from, int tag) {
    Values &values = buffers_.emplace_back(count + 1, untouched);
    ok(cohort_recv(values.data(), count, COHORT_INT32, from, tag, nullptr, group, &requests_.emplace_back()));
    return values;
  }

  cohort_envelope_t receive(size_t count, int from, int tag, int salt, size_t capacity,
                            cohort_result_t result = COHORT_SUCCESS) {
    Values values(capacity + 1, untouched);
    cohort_envelope_t envelope{};
    const cohort_result_t got =
        cohort_recv(values.data(), capacity, COHORT_INT32, from, tag, &envelope, group, nullptr);
    if (got != result) ok(got);
    expect(got == result, "a message that was too large was not reported");
    expect(envelope.count == count, "message_bytes is not the size of the message, or a wrong message came");
    expect(envelope.rank >= 0 && envelope.tag >= 0, "a finished receive still has a wildcard");
    verify(values, envelope.rank, std::min(count, capacity), salt);
    return envelope;
  }

  static void verify(std::span<const int32_t> values, int sender, size_t count, int salt) {
    expect(std::ranges::equal(values.first(count), test_values(sender, count, salt)), "a receive got the wrong data");
    expect(std::ranges::all_of(values.subspan(count), [](int32_t value) { return value == untouched; }),
           "a receive wrote past its message");
  }

  void finish() {
    ok(cohort_wait_all(requests_.data(), requests_.size()));
    requests_.clear();
  }

  cohort_group_t group;
  const int rank, size, next, previous;

 private:
  std::vector<Values> buffers_;
  std::vector<cohort_request_t> requests_;
};

void sizes(cohort_group_t group) {
  Ring ring(group);
  for (size_t power = 1; power <= 1 << 20; power *= 4) {
    for (const size_t count : {power - 1, power, power + 1}) {
      ring.send(count, 1, 0);
      ring.receive(count, ring.previous, 1, 0, count + count % 3);
      ring.finish();
    }
  }
}

void order(cohort_group_t group) {
  constexpr int messages = 200;
  const auto count = [](int i) { return i % 50 == 0 ? large : static_cast<size_t>(i); };
  Ring ring(group);
  std::vector<std::span<const int32_t>> pending(messages / 2);
  for (auto &buffer : pending) buffer = ring.start_receive(large, ring.previous, 5);
  for (int i = 0; i < messages; ++i) ring.send(count(i), 5, i);
  for (int i = messages / 2; i < messages; ++i) ring.receive(count(i), ring.previous, 5, i, count(i));
  ring.finish();
  for (int i = 0; i < messages / 2; ++i) Ring::verify(pending[static_cast<size_t>(i)], ring.previous, count(i), i);
}

void tags(cohort_group_t group) {
  Ring ring(group);
  const std::array in_sending_order{0, 1, COHORT_MAX_TAG};
  for (const int tag : in_sending_order) ring.send(large, tag, tag % 7);
  for (size_t i = in_sending_order.size(); i-- > 0;) {
    ring.receive(large, ring.previous, in_sending_order[i], in_sending_order[i] % 7, large);
  }
  ring.finish();
}

void wildcards(cohort_group_t group) {
  Ring ring(group);
  for (int to = 0; to < ring.size; ++to) ring.send(3, 10 + ring.rank, 0, to);
  std::vector<bool> heard(static_cast<size_t>(ring.size));
  for (int i = 0; i < ring.size; ++i) {
    const cohort_envelope_t envelope = ring.receive(3, COHORT_ANY_RANK, COHORT_ANY_TAG, 0, 8);
    expect(envelope.rank < ring.size && envelope.tag == 10 + envelope.rank, "the sender or the tag is wrong");
    expect(!heard[static_cast<size_t>(envelope.rank)], "a message came twice");
    heard[static_cast<size_t>(envelope.rank)] = true;
  }
  ring.finish();
}

void truncation(cohort_group_t group) {
  Ring ring(group);
  for (const size_t count : {size_t{2}, large}) {
    ring.send(count, 1, 0);
    ring.send(1, 1, 1);
    ring.receive(count, ring.previous, 1, 0, count / 2, COHORT_ERR_TRUNCATED);
    ring.receive(1, ring.previous, 1, 1, 1);
  }
  ring.finish();
}

void cancelling(cohort_group_t group) {
  Ring ring(group);
  static int32_t value;
  cohort_request_t request = nullptr;
  ok(cohort_recv(&value, 1, COHORT_INT32, ring.previous, 1, nullptr, group, &request));
  const cohort_result_t result = cohort_cancel(&request);
  if (result != COHORT_ERR_CANCELLED) ok(result);
  expect(result == COHORT_ERR_CANCELLED, "a receive ended though nothing was sent");
  ok(cohort_barrier(group, nullptr));
  ring.send(1, 1, 0);
  ring.receive(1, ring.previous, 1, 0, 1);
  ring.finish();
}

void lanes(cohort_group_t group) {
  Ring ring(group);
  const std::span<const int32_t> pending = ring.start_receive(4, COHORT_ANY_RANK, COHORT_ANY_TAG);
  // Only the data of a large message takes the collective lane.
  Values values(large);
  for (int i = 0; i < 4; ++i)
    ok(cohort_allreduce(values.data(), values.data(), large, COHORT_INT32, COHORT_MAX, group, nullptr));
  ring.send(4, 2, 0);
  ring.finish();
  Ring::verify(pending, ring.previous, 4, 0);
}

void collectives(cohort_group_t group) {
  const int rank = cohort_rank(group);
  const int size = cohort_size(group);
  for (const size_t count : {size_t{0}, size_t{1}, size_t{1000}, large}) {
    Values values = test_values(rank, count);
    ok(cohort_allreduce(values.data(), values.data(), count, COHORT_INT32, COHORT_MAX, group, nullptr));
    expect(values == test_values(size - 1, count), "an allreduce is wrong");

    values = test_values(rank, count);
    ok(cohort_broadcast(values.data(), values.data(), count, COHORT_INT32, 1, group, nullptr));
    expect(values == test_values(1, count), "a broadcast is wrong");

    Values sent;
    Values expected;
    for (int other = 0; other < size; ++other) {
      std::ranges::copy(test_values(rank, count, other), std::back_inserter(sent));
      std::ranges::copy(test_values(other, count, rank), std::back_inserter(expected));
    }
    values.assign(sent.size(), untouched);
    ok(cohort_alltoall(sent.data(), values.data(), count, COHORT_INT32, group, nullptr));
    expect(values == expected, "an alltoall is wrong");
  }
}

void two_groups(cohort_group_t group) {
  struct Reversed {
    cohort_group_t group = nullptr;
    ~Reversed() { cohort_group_destroy(&group); }
  } reversed;
  ok(cohort_group_split(group, 0, -cohort_rank(group), nullptr, &reversed.group));
  Ring first(group);
  Ring second(reversed.group);
  first.send(5, 1, 1);
  second.send(5, 1, 2, second.previous);
  second.receive(5, second.next, 1, 2, 5);
  first.receive(5, first.previous, 1, 1, 5);
  first.finish();
  second.finish();
}

constexpr std::array table{
    Check{"messages of any size arrive whole", sizes},
    Check{"messages from one rank match in order", order},
    Check{"a message is matched by its tag", tags},
    Check{"wildcards get each message once, also one to oneself", wildcards},
    Check{"a receive that is too small gets the start of its message", truncation},
    Check{"a cancelled receive takes no message", cancelling},
    Check{"the lanes don't mix", lanes},
    Check{"collectives give the right results", collectives},
    Check{"groups don't mix", two_groups},
};

}  // namespace

std::span<const Check> checks() { return table; }

}  // namespace cohort::conform
