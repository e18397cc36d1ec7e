// Seeded random patterns against the oracle. A round depends on its seed and the number of ranks alone.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <numeric>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

class Round {
 public:
  Round(uint64_t seed, size_t pattern_count)
      : dice_(seed),
        own_dice_(seed ^ static_cast<uint64_t>(rank_ + 1) << 40),
        activity_("in the round with TEST_SEED=" + std::to_string(seed) + ":") {
    while (patterns_.size() < pattern_count) {
      const size_t most_items = dice_.one_in(12) ? 60000 : dice_.one_in(3) ? 3000 : dice_.one_in(2) ? 200 : 20;
      const Blueprint blueprint = random_blueprint(dice_.pick(all_kinds), dice_, ranks_, dice_.below(most_items));
      note("pattern " + std::to_string(patterns_.size()) + " from " + blueprint.describe());
      patterns_.emplace_back(blueprint, world());
    }
  }

  // Each rank decides for itself whether to block.
  void run_one_at_a_time() {
    for (int turn = 0; turn < 3; ++turn) {
      add_exchanges(1);
      cohort_request_t request = nullptr;
      exchanges_[0].start(turn != 0 && own_dice_.one_in(2) ? &request : nullptr);
      SUCCEEDS(cohort_wait(&request));
      exchanges_[0].expect_result();
      exchanges_.clear();
    }
  }

  // Either each rank has an order of its own among the patterns, or each makes some of the exchanges blocking.
  void run_at_once() {
    add_exchanges(2 + dice_.below(5));
    add_other_calls();
    std::vector<size_t> turns = pattern_of_;
    const bool orders_differ = dice_.one_in(2) && !nccl_serves;
    note(orders_differ ? "in different orders" : "in one order");
    if (orders_differ) own_dice_.shuffle(turns);
    const size_t others_turn = (orders_differ ? own_dice_ : dice_).below(turns.size());

    std::vector<cohort_request_t> requests(exchanges_.size() + collectives_.size() + 1);
    std::vector<size_t> waiting = pattern_of_;
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      if (turn == others_turn) start_other_calls(&requests[exchanges_.size()]);
      const auto next = static_cast<size_t>(std::ranges::find(waiting, turns[turn]) - waiting.begin());
      waiting[next] = SIZE_MAX;
      exchanges_[next].start(!orders_differ && own_dice_.one_in(4) ? nullptr : &requests[next]);
    }
    destroy_some_patterns();
    own_dice_.shuffle(requests);
    if (own_dice_.one_in(2)) SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
    for (cohort_request_t &request : requests) {
      int done = 0;
      SUCCEEDS(cohort_test(&request, &done));
      SUCCEEDS(cohort_wait(&request));
    }
    expect_results();
  }

  void run_recorded() {
    add_exchanges(1 + dice_.below(5));
    add_other_calls();
    const Ending ending = dice_.pick(endings);
    note(std::array{"in a batch", "in a batch with a request", "in a plan", "in a plan with requests"}[ending]);
    const size_t others_turn = dice_.below(exchanges_.size());
    SUCCEEDS(cohort_batch_begin(world()));
    for (size_t turn = 0; turn < exchanges_.size(); ++turn) {
      if (turn == others_turn) start_other_calls(nullptr);
      exchanges_[turn].start(nullptr);
    }
    destroy_some_patterns();
    if (ending == blocking || ending == with_request) {
      end(world(), ending);
      return expect_results();
    }
    const Plan plan(world());
    destroy_some_patterns();
    // A collective in place would find its own result in a second start.
    for (int start = 0; start < (collectives_.empty() ? 3 : 1); ++start) {
      if (start > 0) std::ranges::for_each(exchanges_, &ExchangeTrial::refill);
      cohort_request_t request = nullptr;
      const bool blocks = collectives_.empty() && start == 2 ? own_dice_.one_in(2) : ending == as_plan;
      SUCCEEDS(cohort_plan_start(plan, blocks ? nullptr : &request));
      SUCCEEDS(cohort_wait(&request));
      expect_results();
    }
  }

 private:
  void note(const std::string &text) { doing(activity_.append("\n    ") += text); }

  void add_exchanges(size_t count) {
    pattern_of_.clear();
    while (exchanges_.size() < count) {
      const size_t index = pattern_of_.emplace_back(dice_.below(patterns_.size()));
      const Wiring &wiring = patterns_[index].wiring();
      const size_t items = std::reduce(wiring.has_items.begin(), wiring.has_items.end()) +
                           std::reduce(wiring.wants_items.begin(), wiring.wants_items.end());
      const size_t bytes = dice_.one_in(12) ? size_t{8} << 20 : dice_.one_in(3) ? 400000 : 20000;
      const Exchange exchange = random_exchange(dice_, 1 + bytes / (items + 1));
      note("on pattern " + std::to_string(index) + ": " + exchange.describe());
      exchanges_.emplace_back(exchange, patterns_[index]);
    }
  }

  // Up to two collectives, and perhaps a message to the next rank.
  void add_other_calls() {
    for (size_t count = dice_.one_in(2) ? 0 : 1 + dice_.below(2); count > 0; --count) {
      const Call call = random_call(dice_, static_cast<size_t>(ranks_), 100000);
      note(call.describe());
      collectives_.emplace_back(call, world());
    }
    if (dice_.one_in(2)) return;
    message_bytes_ = dice_.below(dice_.one_in(3) ? 100000 : 100);
    note("a message of " + std::to_string(message_bytes_) + " bytes");
    sent_.emplace(message_of(rank_));
    received_.emplace(Bytes(message_bytes_));
  }

  Bytes message_of(int rank) const { return random_bytes(message_bytes_, static_cast<uint64_t>(rank)); }

  void start_other_calls(cohort_request_t *requests) {
    for (Trial &trial : collectives_) trial.start(requests != nullptr ? requests++ : nullptr);
    if (!sent_) return;
    SUCCEEDS(cohort_sendrecv(sent_->data(), message_bytes_, (rank_ + 1) % ranks_, received_->data(), message_bytes_,
                             previous_, COHORT_BYTE, 0, nullptr, world(), requests));
  }

  void destroy_some_patterns() {
    for (Pattern &pattern : patterns_) {
      if (own_dice_.one_in(3)) pattern.destroy();
    }
  }

  void expect_results() const {
    for (const ExchangeTrial &trial : exchanges_) trial.expect_result();
    for (const Trial &trial : collectives_) trial.expect_result();
    if (received_) received_->expect_bytes("the message", message_of(previous_));
  }

  const int rank_ = cohort_rank(world());
  const int ranks_ = cohort_size(world());
  const int previous_ = (rank_ + ranks_ - 1) % ranks_;
  Dice dice_;
  Dice own_dice_;  // differs between ranks
  std::string activity_;
  std::deque<Pattern> patterns_;
  std::deque<ExchangeTrial> exchanges_;
  std::vector<size_t> pattern_of_;
  std::deque<Trial> collectives_;
  size_t message_bytes_ = 0;
  std::optional<Buffer> sent_;
  std::optional<Buffer> received_;
};

void run_rounds(void (Round::*way)(), uint64_t base, size_t most_patterns) {
  const auto ranks = static_cast<uint64_t>(world_size());
  const uint64_t first = number_from_environment("TEST_SEED", base + 1000000 * ranks);
  const uint64_t rounds = number_from_environment("TEST_ROUNDS", 240 / std::max<uint64_t>(ranks, 3));
  for (uint64_t seed = first; seed < first + rounds; ++seed) (Round(seed, 1 + seed % most_patterns).*way)();
  doing("");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_patterns)

BOOST_AUTO_TEST_CASE(one_at_a_time) { run_rounds(&Round::run_one_at_a_time, 100000, 1); }
BOOST_AUTO_TEST_CASE(several_at_once) { run_rounds(&Round::run_at_once, 200000, 3); }
BOOST_AUTO_TEST_CASE(in_batches_and_plans) { run_rounds(&Round::run_recorded, 300000, 3); }

BOOST_AUTO_TEST_SUITE_END()
