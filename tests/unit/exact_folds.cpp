// The folds of every instruction set that this processor has, against the same terms added one by one.
#include <sys/mman.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <random>
#include <vector>

#include "reduce/instruction_sets.hpp"

namespace {

using namespace cohort::reduce;

// Arrays that end where the memory does, so that a load past the last term faults.
class LastBytes {
 public:
  LastBytes() { BOOST_TEST_REQUIRE(mprotect(memory_, usable_, PROT_READ | PROT_WRITE) == 0); }
  LastBytes(const LastBytes &) = delete;
  ~LastBytes() { munmap(memory_, 2 * usable_); }

  template <class T>
  std::span<T> array(size_t count) {
    return std::span(static_cast<T *>(memory_), usable_ / sizeof(T)).last(count);
  }

 private:
  size_t usable_ = 16 * static_cast<size_t>(getpagesize());
  void *memory_ = mmap(nullptr, 2 * usable_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

// Without the marks, which folds don't set.
std::vector<int64_t> digits_of(const ExactSum &sum) {
  std::vector<int64_t> words(Window::whole().packed_words());
  sum.pack(Window::whole(), words.data());
  words.resize(ExactSum::digit_count);
  return words;
}

// Gives how many terms the folds took.
size_t compare(const InstructionSet &set, const Terms &terms) {
  ExactSum difference;
  const size_t taken = set.fold_adder(difference, terms);
  ExactSum one_by_one;
  for (size_t i = 0; i < taken; ++i) {
    Terms one = terms.from(i);
    one.count = 1;
    one_by_one.add(one);
  }
  // Digits that differ can stand for the same number, so it is their difference that must round to zero.
  std::vector<int64_t> negated = digits_of(one_by_one);
  for (int64_t &digit : negated) digit = -digit;
  negated.resize(Window::whole().packed_words());
  difference.add_words(negated.data());
  BOOST_TEST_REQUIRE(digits_of(difference) == std::vector<int64_t>(ExactSum::digit_count),
                     set.name << ", " << terms.count << " terms");
  return taken;
}

template <class T>
void try_random_terms(const InstructionSet &set) {
  constexpr cohort_dtype_t dtype = sizeof(T) == sizeof(float) ? COHORT_FLOAT32 : COHORT_FLOAT64;
  std::mt19937_64 random(sizeof(T));  // NOLINT(bugprone-random-generator-seed): the same terms in every run
  LastBytes x_memory;
  LastBytes y_memory;
  for (size_t round = 0; round < 400; ++round) {
    const size_t count = round < 40 ? round + 1 : 1 + random() % (2 * terms_in_a_block + 20);
    const size_t spread = 1 + round % 130;
    const bool has_one_sign = round % 3 == 0;
    const std::span x = x_memory.array<T>(count);
    const std::span y = y_memory.array<T>(count);
    for (const std::span<T> array : {x, y}) {
      for (T &term : array) {
        const double size = std::ldexp(static_cast<double>(random() >> 11 | uint64_t{1} << 52),
                                       static_cast<int>(random() % spread) - 117);
        term = static_cast<T>(random() % 16 == 0 ? 0 : has_one_sign || random() % 2 == 0 ? size : -size);
      }
    }
    BOOST_TEST(compare(set, {x.data(), nullptr, count, dtype}) == count);
    const size_t products = compare(set, {x.data(), y.data(), count, dtype});
    if (spread <= 100) BOOST_TEST(products == count);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(exact_folds)

BOOST_AUTO_TEST_CASE(random_terms_are_added_without_error) {
  BOOST_TEST(usable_instruction_sets().back().fold_adder == best_fold_adder);
  for (const InstructionSet &set : usable_instruction_sets().subspan(1)) {
    try_random_terms<float>(set);
    try_random_terms<double>(set);
  }
}

BOOST_AUTO_TEST_CASE(an_unsuitable_term_is_noticed_in_every_lane) {
  BOOST_TEST(usable_instruction_sets().front().fold_adder == nullptr);
  for (const InstructionSet &set : usable_instruction_sets().subspan(1)) {
    for (size_t place = 0; place < 19; ++place) {
      // The square of the first underflows to zero.
      for (const double odd : {1e-200, 1e200, 1e-60, double{INFINITY}, double{NAN}}) {
        std::vector<double> x(19, 1.0 / 3);
        x[place] = odd;
        BOOST_TEST(compare(set, {x.data(), x.data(), x.size(), COHORT_FLOAT64}) == 0U);
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
