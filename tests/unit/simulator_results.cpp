// The ranks that execute schedules with the test arithmetic.
#include <cstring>
#include <deque>
#include <stdexcept>

#include "simulated_values.hpp"
#include "simulator.hpp"

namespace cohort::simulation {
namespace {

using schedule::Action;
using schedule::Step;

struct Partial {
  Value value;
  uint64_t ranks;  // absent where elements stand for partials
};

class Rank {
 public:
  Rank(const Call &call, int rank) : layout_(call, rank) {
    call.algorithm->build(layout_.shape(), schedule_);
    inspect(layout_, schedule_);
    memory_ = initial_memory(layout_, schedule_.scratch_bytes());
  }

  Outcome outcome() const { return {&layout_, memory_.data()}; }

  bool advance(Network &network) {
    const auto steps = schedule_.steps();
    if (next_ == steps.size()) return false;
    while (next_ < steps.size()) {
      const Step &step = steps[next_++];
      if (step.action == Action::wait) break;
      if (step.action == Action::send || step.action == Action::recv) {
        const bool is_send = step.action == Action::send;
        network.start(layout_.rank, {step.peer, is_send, step.size, at(is_send ? step.from : step.to)});
      } else if (step.action == Action::copy) {
        std::memmove(at(step.to), at(step.from), step.size);
      } else {
        for (size_t i = 0; i < step.size; ++i) compute(step, i);
      }
    }
    return true;
  }

 private:
  std::byte *at(schedule::Place place) { return &memory_[address_of(layout_, place)]; }

  void compute(const Step &step, size_t index) {
    const size_t partial_bytes = layout_.call.partial_size();
    const auto load = [&](schedule::Place place, size_t bytes) {
      Partial partial{};
      std::memcpy(&partial, at(place + index * bytes), bytes);
      return partial;
    };
    const auto store = [&](const Partial &partial, size_t bytes) {
      std::memcpy(at(step.to + index * bytes), &partial, bytes);
    };
    if (step.action == Action::identity) {
      store({identity, 0}, value_bytes);
    } else if (step.action == Action::combine) {
      const Partial left = load(step.from, partial_bytes);
      const Partial right = load(step.right, partial_bytes);
      store({combined(left.value, right.value), left.ranks + right.ranks}, partial_bytes);
    } else if (layout_.call.direct) {
      throw std::runtime_error("needless widening or narrowing");
    } else if (step.action == Action::widen) {
      store({widened(load(step.from, value_bytes).value, layout_.rank), 1}, partial_bytes);
    } else {
      const Partial partial = load(step.from, partial_bytes);
      if (partial.ranks != static_cast<uint64_t>(step.peer)) throw std::runtime_error("wrong number of ranks folded");
      store({narrowed(partial.value, step.peer), 0}, value_bytes);
    }
  }

  Layout layout_;
  schedule::Schedule schedule_;
  std::vector<std::byte> memory_;
  size_t next_ = 0;
};

}  // namespace

void check_results(const Call &call) {
  std::deque<Rank> ranks;
  for (int rank = 0; rank < call.size; ++rank) ranks.emplace_back(call, rank);
  Network network(call.size);
  network.run([&](int rank) { return ranks[rank].advance(network); });
  for (const Rank &rank : ranks) require_right(rank.outcome(), ranks[0].outcome());
}

}  // namespace cohort::simulation
