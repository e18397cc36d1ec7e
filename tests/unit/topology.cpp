// Distances on a machine, and the sharing out of its GPUs against a search of all choices.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <random>

#include "support/caches.hpp"
#include "support/serialize.hpp"
#include "topology/assignment.hpp"

namespace {

using namespace cohort::topology;

// Two packages of two NUMA nodes of two cores.
Machine with_gpus_in(const std::vector<int> &numa_nodes) {
  Machine machine;
  for (int id = 0; id < 8; ++id) machine.cpus.push_back({id, id, -1, id / 2, id / 4});
  for (const int numa : numa_nodes) {
    machine.gpus.push_back({std::to_string(machine.gpus.size()), "", {2 * numa, 2 * numa + 1}, {}});
  }
  return machine;
}

// The sums of the squared loads and of the distances.
std::pair<int, int> price(const Machine &machine, const std::vector<GpuSeeker> &ranks, const std::vector<int> &choice) {
  std::map<std::string, int> loads;
  std::pair<int, int> sums;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (ranks[rank].visible.empty()) continue;
    const std::string &bus_id = ranks[rank].visible.at(choice[rank]);
    sums.first += 2 * loads[bus_id]++ + 1;
    sums.second += machine.distance(ranks[rank].cpus, machine.find_gpu(bus_id)->near);
  }
  return sums;
}

std::pair<int, int> least_price(const Machine &machine, const std::vector<GpuSeeker> &ranks) {
  std::vector<int> choice(ranks.size());
  std::pair<int, int> least = price(machine, ranks, choice);
  for (size_t rank = 0; rank < ranks.size();) {
    if (++choice[rank] >= std::ssize(ranks[rank].visible)) {
      choice[rank++] = 0;
    } else {
      least = std::min(least, price(machine, ranks, choice));
      rank = 0;
    }
  }
  return least;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(topology)

BOOST_AUTO_TEST_CASE(distance_grows_from_numa_node_to_package_to_machine) {
  const Machine machine = with_gpus_in({});
  BOOST_TEST(machine.distance({0}, {0, 1}) == 0);
  BOOST_TEST(machine.distance({1, 2}, {0, 1}) > 0);
  BOOST_TEST(machine.distance({2}, {0, 1}) > machine.distance({1, 2}, {0, 1}));
  BOOST_TEST(machine.distance({4}, {0, 1}) > machine.distance({2}, {0, 1}));
}

BOOST_AUTO_TEST_CASE(no_choice_of_gpus_is_more_even_or_nearer) {
  std::mt19937 random(3);
  const auto below = [&](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int> numa_nodes(1 + below(4));
    for (int &numa : numa_nodes) numa = below(4);
    const Machine machine = with_gpus_in(numa_nodes);
    std::vector<GpuSeeker> ranks(1 + below(6));
    for (GpuSeeker &rank : ranks) {
      for (int cpu = below(8); cpu < 8; cpu += 1 + below(12)) rank.cpus.push_back(cpu);
      for (const Gpu &gpu : machine.gpus) {
        if (below(4) != 0) rank.visible.push_back(gpu.bus_id);
      }
      std::ranges::shuffle(rank.visible, random);
    }
    const std::vector<int> choice = assign_gpus(machine, ranks);
    for (size_t rank = 0; rank < ranks.size(); ++rank) BOOST_REQUIRE((choice[rank] < 0) == ranks[rank].visible.empty());
    BOOST_REQUIRE_MESSAGE(price(machine, ranks, choice) == least_price(machine, ranks), "trial " << trial);
  }
}

BOOST_AUTO_TEST_CASE(a_result_bypasses_the_caches_from_a_ranks_share_of_them) {
  constexpr size_t MiB = size_t{1} << 20;
  BOOST_TEST(cohort::caches_of(MiB / 2, 32 * MiB, 2).uncached_result == 16 * MiB);
  BOOST_TEST(cohort::caches_of(MiB / 2, 96 * MiB, 8).uncached_result == 12 * MiB);
  BOOST_TEST(cohort::caches_of(2 * MiB, 105 * MiB, 56).uncached_result == 16 * MiB);
  BOOST_TEST(cohort::caches_of(0, 0, 4).uncached_result == cohort::Caches().uncached_result);
}

BOOST_AUTO_TEST_CASE(ranks_take_unknown_gpus_in_turn) {
  const std::vector<GpuSeeker> ranks(5, {{0, 1}, {"c", "a", "b"}});
  BOOST_TEST(assign_gpus({}, ranks) == std::vector({0, 1, 2, 0, 1}));
}

BOOST_AUTO_TEST_CASE(nvlink_must_connect_all_of_the_gpus) {
  Machine machine = with_gpus_in({0, 1, 2, 3});
  machine.gpus[0].nvlink = machine.gpus[2].nvlink = {0, 50, 0, 0};
  machine.gpus[1].nvlink = {50, 0, 50, 0};
  const auto links = [&](const std::vector<std::string> &bus_ids) {
    return cohort::deserialized<Machine>(cohort::serialized(machine)).has_nvlink_between(bus_ids);
  };
  BOOST_TEST(links({"2", "0", "1"}));
  BOOST_TEST(!links({"0", "2"}));
  BOOST_TEST(!links({"0", "1", "3"}));
  BOOST_TEST(!links({"0", "1", "unknown"}));
  BOOST_TEST(!links({"0", "0"}));
}

BOOST_AUTO_TEST_SUITE_END()
