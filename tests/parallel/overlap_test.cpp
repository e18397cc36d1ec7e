// One side of a message finishes while the other stays outside Cohort. A failure is a hang. Needs exactly two ranks.
#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <numeric>
#include <optional>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/reach.hpp"

using namespace cohort::test;

namespace {

constexpr int sender = 0;
constexpr int receiver = 1;
constexpr std::array<size_t, 10> sizes{0,
                                       1,
                                       40,
                                       8 * kibibyte,
                                       8 * kibibyte + 1,
                                       64 * kibibyte,
                                       64 * kibibyte + 1,
                                       512 * kibibyte,
                                       3 * mebibyte + 5,
                                       16 * mebibyte};

enum class Form { plain, wildcard, batch, plan };

struct Overlap : TwoRanks {
  const bool in_shared_memory = shares_memory();
  const bool single_copy = ranks_reach_each_other() && in_shared_memory;

  // What cohort(7) promises, given that the other rank is inside MPI.
  bool finishes_alone(int waiter, Form form, size_t bytes) const {
    if (in_shared_memory) return single_copy;
    return waiter == receiver || form == Form::plan || bytes <= 8 * kibibyte;
  }

  // If nothing is promised, both ranks wait at once, and the data is still checked.
  template <class Finish>
  void finish_in_turn(int waiter, bool alone, Finish finish) const {
    if (alone && rank != waiter) await_turn();
    finish();
    if (alone && rank == waiter) pass_turn();
  }

  // The side that is `first` has started before the other does.
  template <class Start>
  void start_in_turn(int first, Start start) const {
    if (rank != first) await_turn();
    start();
    if (rank == first) pass_turn();
    meet();
  }

  void transfer(Form form, size_t bytes, int first, int waiter) const {
    doing(std::to_string(bytes) + " bytes, which rank " + std::to_string(first) + " starts first and rank " +
          std::to_string(waiter) + " waits for");
    const uint64_t seed = bytes + static_cast<size_t>(2 * first + waiter);
    const Buffer data(rank == sender ? message(seed, bytes, bytes + 7) : Bytes(bytes + 7));
    cohort_envelope_t envelope{};
    const auto call = [&](cohort_request_t *request) {
      const bool any = form == Form::wildcard;
      SUCCEEDS(rank == sender ? cohort_send(data.data(), bytes, COHORT_BYTE, receiver, 5, group, request)
                              : cohort_recv(data.data(), bytes + 7, COHORT_BYTE, any ? COHORT_ANY_RANK : sender,
                                            any ? COHORT_ANY_TAG : 5, &envelope, group, request));
    };
    const bool recorded = form == Form::batch || form == Form::plan;
    if (recorded) SUCCEEDS(cohort_batch_begin(group));
    if (recorded) call(nullptr);
    std::optional<Plan> plan;
    if (form == Form::plan) plan.emplace(group);

    cohort_request_t request = nullptr;
    start_in_turn(first, [&] {
      if (!recorded) return call(&request);
      SUCCEEDS(plan ? cohort_plan_start(*plan, &request) : cohort_batch_end(group, &request));
    });
    finish_in_turn(waiter, finishes_alone(waiter, form, bytes), [&] {
      SUCCEEDS(cohort_wait(&request));
      data.expect_bytes("the message", message(seed, bytes, bytes + 7));
      // A finished send has given its buffer back.
      if (rank == sender) std::fill_n(data.data(), bytes, std::byte{0xee});
    });
    if (rank == receiver) expect_envelope(envelope, {sender, 5, bytes});
  }

  void transfer_every_way(Form form) const {
    if (in_shared_memory && !single_copy) std::puts("SKIP: without process_vm_readv, both ranks wait at once");
    for (const size_t bytes : sizes) {
      for (const int first : {sender, receiver}) {
        for (const int waiter : {sender, receiver}) transfer(form, bytes, first, waiter);
      }
    }
  }

  // The waiter blocks, or has a request too.
  void exchange(const Pattern &pattern, const Exchange &what, Form form, int waiter, bool blocks) const {
    doing(pattern.name() + ": " + what.describe() + ", which rank " + std::to_string(waiter) +
          (blocks ? " blocks for" : " waits for"));
    const ExchangeTrial trial(what, pattern);
    if (form != Form::plain) SUCCEEDS(cohort_batch_begin(group));
    if (form != Form::plain) trial.start(nullptr);
    std::optional<Plan> plan;
    if (form == Form::plan) plan.emplace(group);
    const auto start = [&](cohort_request_t *request) {
      if (form == Form::plain) return trial.start(request);
      SUCCEEDS(plan ? cohort_plan_start(*plan, request) : cohort_batch_end(group, request));
    };

    cohort_request_t request = nullptr;
    const bool is_blocking = blocks && rank == waiter;
    start_in_turn(what.goes_back ? waiter : 1 - waiter, [&] {
      if (!is_blocking) start(&request);
    });
    finish_in_turn(waiter, finishes_alone(waiter, Form::plan, 0), [&] {
      is_blocking ? start(nullptr) : SUCCEEDS(cohort_wait(&request));
      trial.expect_result();
    });
  }

  // The receive is started, and its rank then stays away until a blocking send has ended.
  cohort_request_t deliver_unseen(size_t bytes, const Buffer &in, size_t room, cohort_envelope_t &envelope) const {
    cohort_request_t request = nullptr;
    if (rank == receiver) SUCCEEDS(cohort_recv(in.data(), room, COHORT_BYTE, sender, 0, &envelope, group, &request));
    meet();
    if (rank == sender)
      SUCCEEDS(cohort_send(message(bytes, bytes).data(), bytes, COHORT_BYTE, receiver, 0, group, nullptr));
    if (finishes_alone(sender, Form::plain, bytes)) meet();
    return request;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(overlap, Overlap)

BOOST_AUTO_TEST_CASE(requests) { transfer_every_way(Form::plain); }
BOOST_AUTO_TEST_CASE(wildcard_receives) { transfer_every_way(Form::wildcard); }
BOOST_AUTO_TEST_CASE(batches) { transfer_every_way(Form::batch); }
BOOST_AUTO_TEST_CASE(plans) { transfer_every_way(Form::plan); }

// Each start must find the peer's buffers anew, whichever rank ended the one before.
BOOST_AUTO_TEST_CASE(a_plan_that_exchanges_again_and_again) {
  for (const size_t bytes : {size_t{8}, 20 * kibibyte, 2 * mebibyte}) {
    const Buffer out{Bytes(bytes)};
    const Buffer in{Bytes(bytes)};
    SUCCEEDS(cohort_batch_begin(group));
    SUCCEEDS(cohort_sendrecv(out.data(), bytes, peer, in.data(), bytes, peer, COHORT_BYTE, 0, nullptr, group, nullptr));
    const Plan plan(group);
    for (int step = 0; step < 8; ++step) {
      const auto data_of = [&](int from) {
        return message(2 * static_cast<uint64_t>(step) + static_cast<uint64_t>(from), bytes);
      };
      std::ranges::copy(data_of(rank), out.data());
      cohort_request_t request = nullptr;
      start_in_turn(step % 2, [&] { SUCCEEDS(cohort_plan_start(plan, &request)); });
      finish_in_turn(step / 2 % 2, finishes_alone(sender, Form::plan, bytes), [&] { SUCCEEDS(cohort_wait(&request)); });
      in.expect_bytes("the halo", data_of(peer));
    }
  }
}

BOOST_AUTO_TEST_CASE(exchanges_of_patterns) {
  Blueprint one_way(Blueprint::from_ranks, 2);
  one_way.shares[sender].to = {receiver, receiver, COHORT_NO_RANK, receiver};
  for (const Blueprint &blueprint : {one_way, transposition({4, 4}, 2), periodic_halo({4}, 2, 2)}) {
    const Pattern pattern(blueprint, group);
    for (const size_t count : {0, 1, 300, 5000, 40000}) {
      for (const Form form : {Form::plain, Form::batch, Form::plan}) {
        for (size_t variant = 0; variant < 8; variant += form == Form::plain ? 1 : 3) {
          const Exchange what{.goes_back = variant >= 4, .count = count, .op = COHORT_REPLACE, .in_place = variant % 3};
          exchange(pattern, what, form, variant % 2 == 0 ? sender : receiver, variant / 2 % 2 == 0);
        }
      }
    }
  }
}

// The ring holds all of the first message and the start of the second, whose rest the sender then delivers.
BOOST_AUTO_TEST_CASE(two_batches_of_many_exchanges) {
  constexpr size_t fields = 128;
  constexpr size_t count = 162;
  constexpr size_t each = fields * count;
  const int to = rank == sender ? receiver : COHORT_NO_RANK;
  size_t arriving = 0;
  cohort_pattern_t pattern = nullptr;
  SUCCEEDS(cohort_pattern_from_ranks(&to, nullptr, 1, group, &arriving, &pattern));
  std::vector<double> sent(2 * each);
  std::iota(sent.begin(), sent.end(), 1);
  std::vector<double> received(2 * each);
  std::array<cohort_request_t, 2> requests{};
  start_in_turn(receiver, [&] {
    for (size_t batch = 0; batch < 2; ++batch) {
      SUCCEEDS(cohort_batch_begin(group));
      for (size_t at = batch * each; at < (batch + 1) * each; at += count)
        SUCCEEDS(cohort_exchange(&sent[at], &received[at], count, COHORT_FLOAT64, pattern, nullptr));
      SUCCEEDS(cohort_batch_end(group, &requests.at(batch)));
    }
  });
  finish_in_turn(sender, finishes_alone(sender, Form::plan, 0), [&] { SUCCEEDS(cohort_wait_all(requests.data(), 2)); });
  if (rank == receiver) BOOST_TEST((received == sent));
  SUCCEEDS(cohort_pattern_destroy(&pattern));
}

// Far more than any ring or table between the two could hold.
BOOST_AUTO_TEST_CASE(thousands_of_pending_messages) {
  enum Matching { one_tag, tags_in_reverse, wildcards };
  constexpr size_t count = 3000;
  const auto size_of_message = [](size_t i) -> size_t {
    return i % 50 == 49 ? 100000 : i % 5 == 4 ? 9000 : i % 5 * 30;
  };
  for (const Matching matching : {one_tag, tags_in_reverse, wildcards}) {
    for (const int variant : {0, 1, 2, 3}) {
      const int first = variant / 2;
      const int waiter = variant % 2;
      doing("matching " + std::to_string(matching) + ", rank " + std::to_string(first) + " starts first, rank " +
            std::to_string(waiter) + " waits");
      std::deque<Buffer> buffers;
      for (size_t i = 0; i < count; ++i)
        buffers.emplace_back(rank == sender ? message(i, size_of_message(i)) : Bytes(size_of_message(i)));
      std::vector<cohort_request_t> requests(count);
      start_in_turn(first, [&] {
        for (size_t turn = 0; turn < count; ++turn) {
          const size_t i = rank == receiver && matching == tags_in_reverse ? count - 1 - turn : turn;
          const int tag = matching == one_tag ? 0 : static_cast<int>(i);
          const bool any = matching == wildcards;
          SUCCEEDS(
              rank == sender
                  ? cohort_send(buffers[i].data(), size_of_message(i), COHORT_BYTE, receiver, tag, group, &requests[i])
                  : cohort_recv(buffers[i].data(), size_of_message(i), COHORT_BYTE, any ? COHORT_ANY_RANK : sender,
                                any ? COHORT_ANY_TAG : tag, nullptr, group, &requests[i]));
        }
      });
      finish_in_turn(waiter, single_copy, [&] { SUCCEEDS(cohort_wait_all(requests.data(), count)); });
      for (size_t i = 0; i < count; ++i) buffers[i].expect_bytes("a message", message(i, size_of_message(i)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_sender_truncates_for_a_receiver_that_is_away) {
  for (const size_t bytes : sizes) {
    if (bytes == 0) continue;
    for (const size_t room : {size_t{0}, bytes / 2, bytes - 1}) {
      doing(std::to_string(bytes) + " bytes into " + std::to_string(room));
      const Buffer in{Bytes(bytes)};
      cohort_envelope_t envelope{};
      cohort_request_t request = deliver_unseen(bytes, in, room, envelope);
      if (rank == sender) continue;
      FAILS(cohort_wait(&request), COHORT_ERR_TRUNCATED);
      in.expect_bytes("the prefix and what lies behind it", message(bytes, room, bytes));
      expect_envelope(envelope, {sender, 0, bytes});
    }
  }
  expect_usable(group);
}

// The message either has met the receive, or is still there for the next one. Never both, and never neither.
BOOST_AUTO_TEST_CASE(cancelling_after_the_send_has_ended) {
  for (const size_t bytes : sizes) {
    doing(std::to_string(bytes) + " bytes");
    const Buffer in{Bytes(bytes)};
    cohort_envelope_t envelope{};
    cohort_request_t request = deliver_unseen(bytes, in, bytes, envelope);
    if (rank == sender) continue;
    const cohort_result_t result = cohort_cancel(&request);
    if (result == COHORT_ERR_CANCELLED && !single_copy) {
      in.expect_bytes("the buffer of a cancelled receive", Bytes(bytes));
      SUCCEEDS(cohort_recv(in.data(), bytes, COHORT_BYTE, sender, 0, &envelope, group, nullptr));
    } else {
      SUCCEEDS(result);
    }
    in.expect_bytes("the message", message(bytes, bytes));
    expect_envelope(envelope, {sender, 0, bytes});
  }
}

BOOST_AUTO_TEST_CASE(a_sender_leaves_a_cancelled_receive_alone) {
  for (const size_t bytes : sizes) {
    const Buffer cancelled{Bytes(bytes)};
    if (rank == receiver) {
      cohort_request_t request = nullptr;
      SUCCEEDS(cohort_recv(cancelled.data(), bytes, COHORT_BYTE, sender, 0, nullptr, group, &request));
      FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
    }
    const Buffer in{Bytes(bytes)};
    cohort_envelope_t envelope{};
    cohort_request_t request = deliver_unseen(bytes, in, bytes, envelope);
    SUCCEEDS(cohort_wait(&request));
    if (rank == receiver) in.expect_bytes("the message", message(bytes, bytes));
    cancelled.expect_bytes("the buffer of a cancelled receive", Bytes(bytes));
  }
}

BOOST_AUTO_TEST_SUITE_END()
