// A random program of messages over overlapping groups, for TEST_ROUNDS rounds from TEST_SEED. Needs two ranks or more.
//
// All ranks draw the same steps and take them in order, and a rank waits only for messages of steps that it has
// reached. So the earliest unfinished step can always finish, even if no send ends before its receive has started.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <map>
#include <numeric>
#include <thread>

#include "tests/parallel/messaging.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

constexpr int steps_in_a_round = 60;
constexpr int shared_tags = 3;
constexpr int first_own_tag = 100;  // each step of a round has one that no other uses
constexpr int unused_tag = COHORT_MAX_TAG;

struct Message {
  int from;
  int to;
  int tag;
  size_t bytes;
  uint64_t seed;
};

// Near the sizes at which a message might take another way.
size_t random_size(Dice &dice) {
  if (dice.one_in(25)) return dice.one_in(3) ? mebibyte : dice.below(mebibyte);
  const size_t centre = dice.pick(std::array<size_t, 7>{0, 0, 40, 40, 8 * kibibyte, 8 * kibibyte, 64 * kibibyte});
  const size_t spread = dice.one_in(2) ? 1 : 70;
  return std::max(centre + dice.below(2 * spread + 1), spread) - spread;
}

template <class Item>
void shuffle(std::vector<Item> &items, Dice &dice) {
  for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[dice.below(left)]);
}

// One end of a message.
struct End {
  End(const Message &sent, bool receiving, size_t spare)
      : wanted(sent),
        receives(receiving),
        room(sent.bytes + spare),
        data(receiving ? Bytes(room) : message(sent.seed, sent.bytes, room), sent.seed % 8) {}

  void check() const {
    if (receives) expect_envelope(envelope, {wanted.from, wanted.tag, wanted.bytes});
    data.expect_bytes(receives ? "a message" : "a send buffer", message(wanted.seed, wanted.bytes, room));
  }

  Message wanted;
  bool receives;
  size_t room;
  Buffer data;
  cohort_envelope_t envelope{};
};
using Ends = std::vector<std::unique_ptr<End>>;

// One rank's part in a round. What both sides must agree on comes from a step's dice, and the rest from its own.
class Round {
 public:
  explicit Round(uint64_t seed) : seed_(seed), own_(~seed * 1009 + static_cast<uint64_t>(world_rank())) {}

  void run(const std::vector<Group> &groups) {
    const Array untouched{-1};
    cohort_request_t decoy = nullptr;
    if (own_.one_in(2))
      SUCCEEDS(cohort_recv(untouched.data(), 1, COHORT_INT32, COHORT_ANY_RANK, unused_tag, nullptr, groups[0], &decoy));
    Dice dice(seed_);
    for (int step = 0; step < steps_in_a_round; ++step) {
      doing("TEST_SEED=" + std::to_string(seed_) + ", step " + std::to_string(step));
      group_ = groups[dice.below(groups.size())];
      own_tag_ = first_own_tag + step;
      const uint64_t step_seed = dice.bits();
      if (own_.one_in(40)) usleep(static_cast<useconds_t>(own_.below(2000)));
      if (group_ != nullptr) take_step(Dice(step_seed));
      while (requests_.size() > own_.below(24)) finish_one();
    }
    while (!requests_.empty()) finish_one();
    if (decoy != nullptr) FAILS(cohort_cancel(&decoy), COHORT_ERR_CANCELLED);
    HOLDS(untouched, -1);
    expect_nothing_left(groups);
  }

 private:
  int rank() const { return cohort_rank(group_); }
  int any_member(Dice &dice) const { return static_cast<int>(dice.below(static_cast<size_t>(cohort_size(group_)))); }
  static Message draw(Dice &dice, int from, int to, int tag) { return {from, to, tag, random_size(dice), dice.bits()}; }
  Message draw(Dice &dice) const {
    const int from = any_member(dice);
    const int to = any_member(dice);
    return draw(dice, from, to, static_cast<int>(dice.below(shared_tags)));
  }

  void take_step(Dice dice) {
    const size_t kind = dice.below(100);
    if (kind < 50) {
      for (size_t left = 1 + dice.below(static_cast<size_t>(cohort_size(group_))); left > 0; --left) pass(draw(dice));
    } else if (kind < 58) {
      Message only = draw(dice);
      only.tag = own_tag_;
      pass(only);
    } else if (kind < 68) {
      overtake(dice);
    } else if (kind < 80) {
      exchange(dice);
    } else if (kind < 92) {
      funnel(dice);
    } else {
      cohort::test::run(random_call(dice, static_cast<size_t>(cohort_size(group_)), 20000), group_);
    }
  }

  // Receives start in the order of their sends, so the next from that rank is this one, whatever its tag.
  void pass(const Message &sent) {
    if (sent.from == rank()) send(sent, sent.to != rank() && own_.one_in(2));
    if (sent.to == rank())
      receive(sent, sent.tag == own_tag_ ? COHORT_ANY_RANK : sent.from,
              sent.tag != own_tag_ && own_.one_in(3) ? COHORT_ANY_TAG : sent.tag);
  }

  // Messages of one pair with different tags, received in another order.
  void overtake(Dice &dice) {
    const Message pair = draw(dice);
    std::vector<Message> burst;
    for (int tag = 0, count = 2 + static_cast<int>(dice.below(12)); tag < count; ++tag)
      burst.push_back(draw(dice, pair.from, pair.to, tag));
    for (size_t i = 0; pair.from == rank() && i < burst.size(); ++i) send(burst[i], false);
    shuffle(burst, own_);
    for (size_t i = 0; pair.to == rank() && i < burst.size(); ++i) receive(burst[i], pair.from, burst[i].tag);
  }

  // Many messages at once, for which each rank uses a batch or requests.
  void exchange(Dice &dice) {
    const bool batched = !own_.one_in(3);
    Ends recorded;
    if (batched) SUCCEEDS(cohort_batch_begin(group_));
    for (size_t left = 1 + dice.below(3 * static_cast<size_t>(cohort_size(group_))); left > 0; --left) {
      const Message sent = draw(dice);
      for (const bool receiving : {false, true}) {
        if ((receiving ? sent.to : sent.from) != rank()) continue;
        auto end = new_end(sent, receiving);
        cohort_request_t request = nullptr;
        start(*end, sent.from, sent.tag, batched ? nullptr : &request);
        if (batched) {
          recorded.push_back(std::move(end));
        } else {
          keep(request, std::move(end));
        }
      }
    }
    if (!batched) return;
    cohort_request_t request = nullptr;
    SUCCEEDS(cohort_batch_end(group_, own_.one_in(2) ? &request : nullptr));
    keep(request, std::move(recorded));
  }

  // Several ranks race to one, whose receives take any of them. Only each sender's own order is known.
  void funnel(Dice &dice) {
    const int to = any_member(dice);
    const bool any_tag = dice.one_in(3);
    std::map<int, std::vector<Message>> by_sender;
    size_t room = 0;
    const size_t count = 2 + dice.below(10);
    for (size_t i = 0; i < count; ++i) {
      const int from = any_member(dice);
      const Message sent = draw(dice, from, to, any_tag ? static_cast<int>(dice.below(shared_tags)) : own_tag_);
      by_sender[from].push_back(sent);
      room = std::max(room, sent.bytes);
      if (from == rank()) send(sent, to != rank() && own_.one_in(2));
    }
    if (to == rank()) {
      Ends ends;
      std::vector<cohort_request_t> requests(count);
      for (cohort_request_t &request : requests) {
        End &end = *ends.emplace_back(std::make_unique<End>(Message{}, true, room));
        const int tag = any_tag ? COHORT_ANY_TAG : own_tag_;
        const int from = own_.one_in(4) ? probe(COHORT_ANY_RANK, tag).rank : COHORT_ANY_RANK;
        start(end, from, tag, own_.one_in(3) ? nullptr : &request);
      }
      SUCCEEDS(cohort_wait_all(requests.data(), count));
      for (const auto &end : ends) {
        std::vector<Message> &left = by_sender[end->envelope.rank];
        if (left.empty()) abandon("one message too many from rank " + std::to_string(end->envelope.rank));
        end->wanted = left.front();
        left.erase(left.begin());
        end->check();
      }
    }
    // A later step's message would fit those receives too.
    if (any_tag) SUCCEEDS(cohort_barrier(group_, nullptr));
  }

  std::unique_ptr<End> new_end(const Message &sent, bool receiving) {
    return std::make_unique<End>(sent, receiving, own_.one_in(2) ? 0 : own_.one_in(8) ? 100000 : own_.below(100));
  }

  void start(End &end, int from, int tag, cohort_request_t *request) const {
    SUCCEEDS(end.receives
                 ? cohort_recv(end.data.data(), end.room, COHORT_BYTE, from, tag, &end.envelope, group_, request)
                 : cohort_send(end.data.data(), end.wanted.bytes, COHORT_BYTE, end.wanted.to, tag, group_, request));
  }

  void send(const Message &sent, bool blocking) {
    auto end = new_end(sent, false);
    cohort_request_t request = nullptr;
    start(*end, sent.from, sent.tag, blocking ? nullptr : &request);
    keep(request, std::move(end));
  }

  void receive(const Message &sent, int from, int tag) {
    auto end = new_end(sent, true);
    cohort_request_t request = nullptr;
    if (own_.one_in(8)) {
      start(*end, from, tag, &request);
      const cohort_result_t result = cohort_cancel(&request);
      if (result == COHORT_SUCCESS) return end->check();
      FAILS(result, COHORT_ERR_CANCELLED);
      end->data.expect_bytes("the buffer of a cancelled receive", Bytes(end->room));
    }
    if (own_.one_in(5)) expect_envelope(probe(from, tag), {sent.from, sent.tag, sent.bytes});
    start(*end, from, tag, own_.one_in(3) ? nullptr : &request);
    keep(request, std::move(end));
  }

  cohort_envelope_t probe(int from, int tag) {
    cohort_envelope_t envelope{};
    if (own_.one_in(2)) {
      SUCCEEDS(cohort_probe(COHORT_BYTE, from, tag, &envelope, group_));
    } else {
      for (int found = 0; found == 0; std::this_thread::yield())
        SUCCEEDS(cohort_iprobe(COHORT_BYTE, from, tag, &found, &envelope, group_));
    }
    return envelope;
  }

  // Checks at once what has no request.
  void keep(cohort_request_t request, Ends ends) {
    if (request == nullptr) {
      for (const auto &end : ends) end->check();
      return;
    }
    requests_.push_back(request);
    ends_.push_back(std::move(ends));
  }
  void keep(cohort_request_t request, std::unique_ptr<End> end) {
    Ends ends;
    ends.push_back(std::move(end));
    keep(request, std::move(ends));
  }

  void finish_one() {
    size_t index = own_.below(requests_.size());
    const size_t way = own_.below(4);
    if (way == 0) {
      SUCCEEDS(cohort_wait(&requests_[index]));
    } else if (way == 1) {
      for (int done = 0; done == 0; std::this_thread::yield())
        SUCCEEDS(cohort_test_any(requests_.data(), requests_.size(), &index, &done));
    } else {
      SUCCEEDS(cohort_wait_any(requests_.data(), requests_.size(), &index));
    }
    if (requests_.at(index) != nullptr) abandon("a finished request is not NULL");
    for (const auto &end : ends_[index]) end->check();
    requests_.erase(requests_.begin() + static_cast<ptrdiff_t>(index));
    ends_.erase(ends_.begin() + static_cast<ptrdiff_t>(index));
  }

  static void expect_nothing_left(const std::vector<Group> &groups) {
    SUCCEEDS(cohort_barrier(world(), nullptr));
    for (const Group &group : groups) {
      int found = 0;
      if (group != nullptr)
        SUCCEEDS(cohort_iprobe(COHORT_BYTE, COHORT_ANY_RANK, COHORT_ANY_TAG, &found, nullptr, group));
      if (found != 0) abandon("a message has come that nobody sent, or has come twice");
    }
    SUCCEEDS(cohort_barrier(world(), nullptr));
  }

  uint64_t seed_;
  Dice own_;
  cohort_group_t group_ = nullptr;
  int own_tag_ = 0;
  std::vector<cohort_request_t> requests_;
  std::vector<Ends> ends_;  // of each request
};

// All ranks; most of them, shuffled; half of those; and a pair. They depend on the job's size alone.
std::vector<Group> overlapping_groups() {
  std::vector<int> ranks(static_cast<size_t>(world_size()));
  std::iota(ranks.begin(), ranks.end(), 0);
  Dice dice(ranks.size());
  std::vector<Group> groups;
  for (const size_t size : {ranks.size(), ranks.size() - 1, ranks.size() / 2, size_t{2}}) {
    ranks.resize(std::max<size_t>(size, 2));
    groups.push_back(group_of(ranks));
    shuffle(ranks, dice);
  }
  return groups;
}

}  // namespace

BOOST_AUTO_TEST_CASE(random_messages) {
  const std::vector<Group> groups = overlapping_groups();
  const uint64_t first_seed = number_from_environment("TEST_SEED", 1);
  const uint64_t rounds = number_from_environment("TEST_ROUNDS", 30);
  for (uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) Round(seed).run(groups);
}
