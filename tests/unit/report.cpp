// The report of made-up jobs, whose times are exact and whose summaries merge as they do in the tree.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <functional>

#include "profile/account.hpp"
#include "profile/report.hpp"
#include "support/serialize.hpp"
#include "support/text.hpp"

namespace {

using namespace cohort;
using namespace cohort::profile;

constexpr int64_t second = 1'000'000'000;
constexpr Call allreduce{.name = "allreduce", .bytes = 8, .is_synchronizing = true};
constexpr Call exchange{.name = "exchange", .bytes = 100};

Identity group_of(const char *tag, int first, int step, int size) {
  std::vector<int> ranks(static_cast<size_t>(size));
  for (int i = 0; i < size; ++i) ranks[static_cast<size_t>(i)] = first + i * step;
  Identity identity = identity_of(ranks, 0, std::hash<std::string>()(tag), 0);
  identity.tag = tag;
  return identity;
}

// One rank, which has been observed for 10 s.
class Rank {
 public:
  explicit Rank(int number) : number(number) {}

  // The group is as its rank 0 knows it.
  void use(Identity group, int rank, const std::function<void(Account &)> &calls) {
    group.rank = rank;
    group.world_rank = number;
    Account account(process_, std::move(group), 0);
    account.note_new_group();
    calls(account);
    summary.groups += rank == 0 ? 1 : 0;
    summary.merge(account.summary());
  }

  const int number;
  Summary summary{1, 10, 0, {}, {}, {}};

 private:
  Process process_;
};

Summary subtree_of(int number, int ranks, const std::function<void(Rank &)> &program) {
  Rank rank(number);
  program(rank);
  for (int distance = 1; (number & distance) == 0 && number + distance < ranks; distance *= 2)
    rank.summary.merge(subtree_of(number + distance, ranks, program));
  return std::move(rank.summary);
}

std::string report_of(int ranks, const std::function<void(Rank &)> &program) {
  const auto sent = deserialized<Summary>(serialized(subtree_of(0, ranks, program)));
  BOOST_TEST(sent.waits.empty());
  return report_on(sent, [](int rank) { return concat("rank ", rank); });
}

void require_in(const std::string &report, const std::string &text) {
  BOOST_TEST(report.find(text) != std::string::npos, "no " << text << " in\n" << report);
}

void require_blame(const std::string &report, const std::string &only_line) {
  require_in(report, "the others waited " + only_line + "\n");
  BOOST_TEST(report.find("the others waited") == report.rfind("the others waited"), report);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(report)

BOOST_AUTO_TEST_CASE(a_grid_of_100000_ranks_takes_a_few_lines) {
  constexpr int rows = 250;
  constexpr int columns = 400;
  constexpr int slow = 77'777;
  const Identity world = group_of("world", 0, 1, rows * columns);
  std::vector<Identity> row_groups, column_groups;
  for (int row = 0; row < rows; ++row) row_groups.push_back(group_of("row", row * columns, 1, columns));
  for (int column = 0; column < columns; ++column) column_groups.push_back(group_of("column", column, columns, rows));
  const std::string report = report_of(rows * columns, [&](Rank &rank) {
    const int row = rank.number / columns;
    const int column = rank.number % columns;
    const auto waits = [&](int64_t seconds) {
      return [=, &rank](Account &account) {
        account.note_call(allreduce, {0, rank.number == slow ? 0 : seconds * second});
      };
    };
    rank.use(world, rank.number, waits(3));
    rank.use(row_groups[static_cast<size_t>(row)], column, waits(0));
    rank.use(column_groups[static_cast<size_t>(column)], row, waits(1));
  });
  require_in(report,
             "the job's 100000 ranks spent 40.0% of 10.000 s in Cohort: allreduce 40.0%; rank 77777 was waited");
  require_in(report, "group \"world\" of 100000 ranks, with world ranks 0-99999\n");
  require_in(report,
             "250 groups \"row\" of 400 ranks each, with world ranks 0-399; 400-799; 800-1199; 1200-1599; ...\n");
  require_in(report, "400 groups \"column\" of 250 ranks each, with world ranks 0-99600 in steps of 400; 1-99601 ");
  require_in(report, "waited 3.000 s for rank 77777\n");
  require_in(report, "waited 1.000 s for rank 77777\n");
  BOOST_TEST(std::ranges::count(report, '\n') == 12);
}

BOOST_AUTO_TEST_CASE(groups_that_all_differ_share_a_line) {
  const std::string report = report_of(3000, [&](Rank &rank) {
    rank.use(group_of(concat("solver ", rank.number).c_str(), rank.number, 1, 1), 0, [](Account &account) {
      account.note_call(allreduce, {0, second});
    });
  });
  require_in(report, "spent 10.0% ");
  require_in(report, "cohort: 2992 other groups took 10.0% of the job's time\n");
  BOOST_TEST(std::ranges::count(report, '\n') == 26);
}

BOOST_AUTO_TEST_CASE(a_rank_that_passes_a_delay_on_is_not_blamed) {
  const std::string report = report_of(5, [&](Rank &rank) {
    rank.use(group_of("line", 0, 1, 5), rank.number, [&](Account &account) {
      const int64_t waiting = rank.number == 4 ? 0 : 2 * second;
      account.note_call(exchange, {0, second + waiting, second, std::min(rank.number + 1, 4)});
    });
  });
  require_blame(report, "2.000 s for rank 4");
  require_in(report, "exchange 26.0% (packing 10.0%)");
  require_in(report, " 1.000000\ncohort:     of that, waiting and transfer ");
  require_in(report, " 1.600000\n");
}

// A call knows its partner by the group's rank, and the report names the world's.
BOOST_AUTO_TEST_CASE(a_late_partner_in_a_subgroup_is_named_by_its_world_rank) {
  const std::string report = report_of(6, [&](Rank &rank) {
    if (rank.number % 2 == 0) return;
    rank.use(group_of("odd", 1, 2, 3), rank.number / 2, [&](Account &account) {
      account.note_call(exchange, {0, rank.number == 5 ? 0 : 2 * second, 0, 2});
    });
  });
  require_blame(report, "2.000 s for rank 5");
}

// Ranks 1 to 3 come to the allreduce together, the outer two from waiting for rank 2's halo.
BOOST_AUTO_TEST_CASE(a_delay_that_a_halo_and_a_collective_both_see_counts_once) {
  const std::string report = report_of(5, [&](Rank &rank) {
    rank.use(group_of("grid", 0, 1, 5), rank.number, [&](Account &account) {
      for (int step = 0; step < 2000; ++step) {
        account.note_call(exchange, {0, rank.number % 2 == 1 ? second / 1000 : 0, 0, 2});
        account.note_call(allreduce, {0, rank.number % 4 == 0 ? second / 1000 : 0});
      }
    });
  });
  require_blame(report, "2.000 s for rank 2");
}

BOOST_AUTO_TEST_CASE(late_waits_for_requests_count_in_their_calls) {
  const std::string report = report_of(2, [&](Rank &rank) {
    rank.use(group_of("pair", 0, 1, 2), rank.number, [&](Account &account) {
      const Account::Ticket ticket = account.note_call(allreduce, {});
      for (int call = 0; call < 1500; ++call) account.note_call(allreduce, {});
      account.note_wait(ticket, {0, rank.number == 0 ? second : 0}, false);
      account.note_wait(ticket, {0, rank.number == 0 ? second : 0}, true);
    });
  });
  require_blame(report, "2.000 s for rank 1");
  require_in(report, " 1501 ");
}

BOOST_AUTO_TEST_CASE(ranks_that_made_different_calls_are_not_compared) {
  const std::string report = report_of(2, [&](Rank &rank) {
    rank.use(group_of("broken", 0, 1, 2), rank.number, [&](Account &account) {
      for (int call = 0; call <= rank.number; ++call) account.note_call(allreduce, {0, rank.number * second});
    });
  });
  BOOST_TEST(report.find("waited") == std::string::npos, report);
}

BOOST_AUTO_TEST_SUITE_END()
