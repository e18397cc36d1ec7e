// How the traffic of a small call in shared memory grows with the ranks of a node. The real teams and the real
// transport run for all ranks in one thread. With --log_level=message, this prints the table in docs/performance.md.
#include <sys/statvfs.h>

#include <boost/test/unit_test.hpp>
#include <map>
#include <numeric>
#include <set>

#include "collectives/hierarchy/build.hpp"
#include "tests/unit/line_tracer.hpp"
#include "transports/built_in.h"

namespace {

using namespace cohort;

constexpr int ranks_per_l3 = 8;

// A node of two packages, with 8 ranks to an L3 and 32 to a NUMA node.
class Node {
 public:
  explicit Node(int ranks) : everyone_(static_cast<size_t>(ranks)) {
    std::iota(everyone_.begin(), everyone_.end(), 0);
    std::vector<topology::Placement> placements;
    for (const uint64_t rank : everyone_)
      placements.push_back({1, 10 + rank / 64, 100 + rank / 32, 1000 + rank / ranks_per_l3});
    const std::vector<collectives::Level> levels = collectives::find_levels(placements, true);
    for (const int rank : everyone_) {
      std::vector<collectives::LevelMembership> memberships = collectives::find_memberships(levels, rank);
      for (collectives::LevelMembership &membership : memberships) membership.part_link = link(membership.part, rank);
      const collectives::Links links{link(everyone_, rank), &no_messages_};
      auto hierarchy = levels.size() > 1
                           ? collectives::assemble(levels, memberships, {.bytes = &no_messages_}, preferences_)
                           : nullptr;
      teams_.push_back(std::make_unique<collectives::Team>(collectives::Team::Membership{everyone_, rank}, links,
                                                           preferences_, std::move(hierarchy)));
    }
  }

  void allreduce(test::LineTracer *tracer) {
    const size_t ranks = teams_.size();
    std::vector<double> values(ranks, 1);
    std::vector<collectives::Call> calls(ranks, collectives::Call{});
    std::vector<progress::Task> tasks;
    ++sequence_;
    for (size_t rank = 0; rank < ranks; ++rank) {
      collectives::Call &call = calls[rank];
      call.collective = COHORT_ALLREDUCE;
      call.send = call.recv = &values[rank];
      call.count = 1;
      call.in_place = 1;
      call.element_size = sizeof(double);
      call.reduction = reduce::Reduction(call.dtype = COHORT_FLOAT64, call.op = COHORT_SUM);
      call.signature.sequence = sequence_;
      tasks.push_back(teams_[rank]->run(call));
    }
    for (bool done = false; !std::exchange(done, true);) {
      for (size_t rank = 0; rank < ranks; ++rank) {
        if (tracer != nullptr) tracer->set_actor(static_cast<int>(rank));
        done = tasks[rank].advance() && done;
      }
    }
    BOOST_TEST(values == std::vector<double>(ranks, static_cast<double>(ranks)));
  }

 private:
  // Connects all members when the first asks.
  progress::Link *link(const std::vector<int> &members, int rank) {
    if (members.size() < 2) return nullptr;
    std::vector<std::unique_ptr<progress::Link>> &links = links_[members];
    if (links.empty()) {
      const cohort_transport_t &table = cohort_shm_transport;
      for (size_t i = 0; i < members.size(); ++i)
        links.push_back(std::make_unique<progress::Link>(table, "", members, i, nullptr));
      std::vector<std::byte> cards(members.size() * table.card_size);
      for (int step = 0; step < table.connect_steps; ++step) {
        const std::vector<std::byte> before = cards;
        for (size_t i = 0; i < links.size(); ++i) links[i]->connect(step, before.data(), &cards[i * table.card_size]);
      }
    }
    return links[static_cast<size_t>(std::ranges::find(members, rank) - members.begin())].get();
  }

  static cohort_transport_t table_without_entries() {
    cohort_transport_t table{};
    table.open = [](const cohort_site_t * /*site*/, void ** /*link*/) { return COHORT_SUCCESS; };
    table.close = [](void * /*link*/) {};
    return table;
  }

  std::vector<int> everyone_;
  collectives::Preferences preferences_;
  progress::Link no_messages_{table_without_entries(), "", {}, 0, nullptr};
  std::map<std::vector<int>, std::vector<std::unique_ptr<progress::Link>>> links_;
  std::vector<std::unique_ptr<collectives::Team>> teams_;
  uint64_t sequence_ = 0;
};

// Only lines that pass between ranks count.
struct Traffic {
  size_t most_read = 0;  // by one rank
  size_t most_written = 0;
  size_t all_read = 0;
  int waits = 0;  // the longest chain of a write and another rank's read of it
};

Traffic count(const std::vector<test::Access> &accesses, size_t ranks) {
  struct Written {
    int writer, depth;
  };
  std::map<test::Line, Written> written;
  std::vector<std::set<test::Line>> reads(ranks), writes(ranks);
  std::vector<int> depths(ranks);
  for (const test::Access &access : accesses) {
    const auto actor = static_cast<size_t>(access.actor);
    if (access.writes) {
      const auto [entry, is_first] = written.try_emplace(access.line, Written{access.actor, 0});
      BOOST_REQUIRE_MESSAGE(entry->second.writer == access.actor, "a line has two writers");
      entry->second.depth = depths[actor];
    } else if (const auto entry = written.find(access.line);
               entry != written.end() && entry->second.writer != access.actor) {
      reads[actor].insert(access.line);
      writes[static_cast<size_t>(entry->second.writer)].insert(access.line);
      depths[actor] = std::max(depths[actor], entry->second.depth + 1);
    }
  }
  Traffic traffic;
  for (size_t rank = 0; rank < ranks; ++rank) {
    traffic.most_read = std::max(traffic.most_read, reads[rank].size());
    traffic.most_written = std::max(traffic.most_written, writes[rank].size());
    traffic.all_read += reads[rank].size();
    traffic.waits = std::max(traffic.waits, depths[rank]);
  }
  return traffic;
}

boost::test_tools::assertion_result can_trace(boost::unit_test::test_unit_id /*id*/) {
  struct statvfs space {};
  const bool has_room = statvfs("/dev/shm", &space) == 0 && space.f_bavail * space.f_frsize >= size_t{1} << 30;
  boost::test_tools::assertion_result result(test::LineTracer::is_possible() && has_room);
  result.message() << "it needs x86-64, and 1 GiB in /dev/shm";
  return result;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(traffic)

BOOST_AUTO_TEST_CASE(of_an_8_byte_allreduce, *boost::unit_test::precondition(can_trace)) {
  for (const size_t ranks : {2, 8, 32, 128}) {
    Node node(static_cast<int>(ranks));
    node.allreduce(nullptr);
    Traffic traffic;
    {
      test::LineTracer tracer;
      node.allreduce(&tracer);
      traffic = count(tracer.accesses(), ranks);
    }
    BOOST_TEST_MESSAGE(ranks << " ranks: the busiest reads " << traffic.most_read << " lines and writes "
                             << traffic.most_written << "; all read " << traffic.all_read << "; " << traffic.waits
                             << " waits");
    // One level, or: up to the L3's leader, across the leaders, and down.
    const bool is_flat = ranks <= ranks_per_l3;
    BOOST_TEST(traffic.most_read == (is_flat ? ranks - 1 : ranks_per_l3 - 1 + ranks / ranks_per_l3 - 1));
    BOOST_TEST(traffic.most_written == (is_flat ? 1U : 2U));
    BOOST_TEST(traffic.waits == (is_flat ? 1 : 3));
  }
}

BOOST_AUTO_TEST_SUITE_END()
