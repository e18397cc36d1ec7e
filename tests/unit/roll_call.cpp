// A roll call among simulated ranks, whose messages take a millisecond.
#include "bootstrap/roll_call.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>

namespace {

using cohort::bootstrap::RollCall;

struct Outcome {
  std::vector<int64_t> named;
  RollCall::Counts counts;
  int most_questions;  // by one rank
};

Outcome call_roll(int ranks, int caller, const std::function<bool(int)> &is_absent) {
  constexpr uint64_t sequence = 7;
  constexpr size_t most_reported = 48;
  std::map<int, RollCall> parts;
  parts.emplace(caller, RollCall({caller, ranks, sequence, 0.6}, 0, caller, 0));
  std::vector<int> questions(static_cast<size_t>(ranks));
  std::vector<std::function<void()>> under_way;
  double now = 0;
  for (int step = 0; !parts.at(caller).has_expired(now); ++step) {
    for (const auto &deliver : std::exchange(under_way, {})) deliver();
    for (auto entry = parts.begin(); entry != parts.end();) {
      const int rank = entry->first;
      RollCall &part = entry->second;
      part.advance(now, [&](int asked, const RollCall::Question &question) {
        ++questions[static_cast<size_t>(rank)];
        if (is_absent(asked)) return;
        under_way.emplace_back([&, rank, asked, question] {
          parts.at(rank).note_answer(asked, sequence, RollCall::Stance::waiting);
          if (question.end > asked + 1) parts.emplace(asked, RollCall(question, asked + 1, rank, now));
        });
      });
      const bool reports = rank != caller && (part.is_complete() || part.has_expired(now));
      if (reports) {
        under_way.emplace_back([&, rank, asker = part.asker(), found = part.findings(now, most_reported)] {
          parts.at(asker).note_report(rank, found.laggards, found.counts);
        });
      }
      entry = reports ? parts.erase(entry) : std::next(entry);
    }
    now = (step + 1) * 1e-3;
  }
  const RollCall::Findings found = parts.at(caller).findings(now, SIZE_MAX);
  Outcome outcome{{}, found.counts, std::ranges::max(questions)};
  for (const RollCall::Laggard &laggard : found.laggards) outcome.named.push_back(laggard.rank);
  return outcome;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(roll_call)

// Ranks 0, 1 and 2 would each forward to the next.
BOOST_AUTO_TEST_CASE(a_few_among_128000_are_named) {
  const std::vector<int64_t> absent{0, 1, 2, 4000, 77777, 127999};
  const Outcome outcome = call_roll(128000, 5, [&](int rank) { return std::ranges::binary_search(absent, rank); });
  BOOST_TEST(outcome.named == absent);
  BOOST_TEST(outcome.counts.unlisted + outcome.counts.unknown == 0);
  BOOST_TEST(outcome.most_questions <= 5 * 32);
}

BOOST_AUTO_TEST_CASE(many_are_counted) {
  const Outcome outcome = call_roll(4096, 0, [](int rank) { return rank % 2 == 1; });
  BOOST_TEST(std::ranges::all_of(outcome.named, [](int64_t rank) { return rank % 2 == 1; }));
  BOOST_TEST(std::ssize(outcome.named) + outcome.counts.unlisted == 2048);
  BOOST_TEST(outcome.counts.unknown == 0);
}

BOOST_AUTO_TEST_CASE(a_rank_that_is_alone_gives_up) {
  const Outcome outcome = call_roll(128000, 9, [](int /*rank*/) { return true; });
  BOOST_TEST(std::ssize(outcome.named) + outcome.counts.unknown == 127999);
  BOOST_TEST(outcome.most_questions <= 2100);
}

BOOST_AUTO_TEST_SUITE_END()
