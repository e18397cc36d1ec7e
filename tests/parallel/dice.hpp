// Random choices that are the same on every rank, and with every standard library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace cohort::test {

// SplitMix64.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  size_t below(size_t limit) { return bits() % limit; }
  bool one_in(size_t chances) { return below(chances) == 0; }

  template <class Choices>
  auto pick(const Choices &choices) {
    return choices[below(choices.size())];
  }
  template <class Sequence>
  void shuffle(Sequence &sequence) {
    for (size_t i = sequence.size(); i > 1; --i) std::swap(sequence[i - 1], sequence[below(i)]);
  }

 private:
  uint64_t state_;
};

}  // namespace cohort::test
