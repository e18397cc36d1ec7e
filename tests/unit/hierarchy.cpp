// The hierarchical algorithms, on all ranks of made-up machines.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <numeric>

#include "collectives/hierarchy/partition.hpp"
#include "simulated_job.hpp"
#include "support/collective_traits.hpp"
#include "support/text.hpp"

using namespace cohort;
using namespace cohort::simulation;

namespace {

using Placements = std::vector<topology::Placement>;

constexpr size_t KiB = 1024;

// Nodes of these sizes, filled one after the other, with 8 ranks to a cache and 32 to a package.
Placements nodes_of(const std::vector<uint64_t> &sizes) {
  Placements all;
  for (uint64_t node = 0; node < sizes.size(); ++node) {
    for (uint64_t core = node * 256; core < node * 256 + sizes[node]; ++core)
      all.push_back({node, core / 32, core / 32, core / 8});
  }
  return all;
}

Placements shuffled(Placements all) {
  for (size_t i = 1; i < all.size(); ++i) std::swap(all[i], all[mix(i, all.size()) % (i + 1)]);
  return all;
}

// Ranks are dealt to the nodes in turn.
Placements dealt(uint64_t ranks, uint64_t nodes) {
  Placements all;
  for (uint64_t rank = 0; rank < ranks; ++rank) {
    const uint64_t core = rank % nodes * 256 + rank / nodes;
    all.push_back({rank % nodes, core / 32, core / 32, core / 8});
  }
  return all;
}

// Only these ranks lie beside a NIC.
Placements with_nics_at(Placements all, std::initializer_list<size_t> ranks) {
  for (topology::Placement &placement : all) placement.nic_distance = topology::farthest_from_nic;
  for (const size_t rank : ranks) all[rank].nic_distance = 0;
  return all;
}

// Most nodes are full, and every fifth has fewer ranks, down to `least`.
Placements unequal_nodes(uint64_t ranks, uint64_t full, uint64_t least) {
  std::vector<uint64_t> sizes;
  for (uint64_t left = ranks; left != 0; left -= sizes.back()) {
    const size_t node = sizes.size();
    sizes.push_back(std::min(left, node == 1 ? least : node % 5 == 1 ? least + mix(node, 0) % (full - least) : full));
  }
  return nodes_of(sizes);
}

std::string all_in_levels() {
  std::string list;
  for (const CollectiveTraits &traits : collective_traits) list += concat(traits.name, ":hierarchical,");
  return list;
}

bool has_blocks(const CollectiveTraits &traits) { return traits.send.per_rank || traits.recv.per_rank; }

std::vector<Traffic> run(Job &job, cohort_collective_t collective, size_t count, int root = 0,
                         InPlace in_place = InPlace::none, bool commutes = true) {
  const algorithms::Algorithm algorithm{"a team", collective, commutes, nullptr};
  const Call call{.algorithm = &algorithm, .size = job.size(), .root = root, .count = count, .in_place = in_place};
  try {
    return job.run(call);
  } catch (const std::exception &error) {
    BOOST_FAIL(call.describe() + ": " + error.what());
    throw;
  }
}

// Every collective, with and without an operator that commutes. `bytes` is the size of a rank's largest buffer.
void run_all(Job &job, size_t bytes, int root, InPlace in_place) {
  for (const CollectiveTraits &traits : collective_traits) {
    const size_t blocks = has_blocks(traits) ? static_cast<size_t>(job.size()) : 1;
    const size_t count = bytes == 0 ? 0 : bytes / value_bytes / blocks + 1;
    run(job, traits.collective, count, root, in_place);
    if (traits.reduces) run(job, traits.collective, count, root, in_place, false);
  }
}

size_t sum_of(const std::vector<Traffic> &traffic, size_t Traffic::*field) {
  size_t sum = 0;
  for (const Traffic &each : traffic) sum += each.*field;
  return sum;
}

// An alltoallv with up to two blocks. Each has a count at its sender and another at its receiver.
struct Block {
  int from, to;
  size_t sent, expected;
};
std::vector<Traffic> run_sparse(Job &job, std::initializer_list<Block> blocks) {
  const algorithms::Algorithm algorithm{"a team", COHORT_ALLTOALLV, true, nullptr};
  // The layouts have room for blocks of a few hundred elements.
  const Call call{.algorithm = &algorithm, .size = job.size(), .count = 400};
  std::vector<Layout> layouts;
  for (int rank = 0; rank < job.size(); ++rank) {
    Layout &layout = layouts.emplace_back(call, rank);
    for (simulation::Side *side : {&layout.send, &layout.recv})
      side->counts = side->offsets = std::vector<size_t>(job.size());
  }
  size_t offset = 0;
  for (const Block &block : blocks) {
    layouts[block.from].send.counts[block.to] = block.sent;
    layouts[block.to].recv.counts[block.from] = block.expected;
    layouts[block.from].send.offsets[block.to] = layouts[block.to].recv.offsets[block.from] = offset;
    offset += std::max(block.sent, block.expected);
  }
  return job.run(layouts);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(hierarchies)

BOOST_AUTO_TEST_CASE(a_partition_finds_each_rank_however_they_are_placed) {
  // The last has more parts than 16 bits can number.
  for (const Placements &placements :
       {nodes_of({3, 3}), nodes_of({3, 1, 5}), dealt(11, 3), shuffled(nodes_of({3, 1, 5})), dealt(140001, 70000)}) {
    std::vector<uint64_t> keys;
    for (const topology::Placement &placement : placements) keys.push_back(placement.node);
    const collectives::Partition partition(keys);
    std::map<uint64_t, std::pair<int, int>> part_and_size;
    int wrong = 0;
    for (int rank = 0; rank < partition.ranks(); ++rank) {
      auto &[part, position] = part_and_size.try_emplace(keys[rank], part_and_size.size(), 0).first->second;
      if (partition.part_of(rank) != part || partition.position_of(rank) != position ||
          partition.members(part)[position] != rank)
        ++wrong;
      ++position;
    }
    BOOST_TEST(wrong == 0);
  }
}

BOOST_AUTO_TEST_CASE(each_is_right_at_every_root) {
  for (const Placements &machine : {nodes_of({2, 2}), nodes_of({1, 3}), nodes_of({4, 4, 1}), nodes_of({3, 1, 5, 2}),
                                    with_nics_at(nodes_of({2, 3}), {1, 3}), with_nics_at(nodes_of({3, 1, 2}), {2})}) {
    for (const Placements &placements : {machine, shuffled(machine)}) {
      Job job(placements, all_in_levels());
      for (int root = 0; root < job.size(); ++root) {
        for (const InPlace in_place : {InPlace::none, InPlace::all, InPlace::some}) {
          for (const size_t bytes : {0, 1, 1000}) run_all(job, bytes, root, in_place);
        }
      }
    }
  }
}

// The largest size has three segments or more, so that all stages run at once.
BOOST_AUTO_TEST_CASE(each_is_right_on_many_rails_and_in_a_pipeline) {
  for (const Placements &placements :
       {with_nics_at(nodes_of({4, 4, 2}), {2, 9}), shuffled(nodes_of({5, 2, 3, 5, 7}))}) {
    Job job(placements, all_in_levels());
    run_all(job, 270 * KiB, job.size() - 1, InPlace::none);
    run_all(job, 660 * KiB, 1, InPlace::some);
  }
  Job job(with_nics_at(nodes_of({2, 1, 2}), {1}), all_in_levels());
  run_all(job, 2100 * KiB, 4, InPlace::some);
}

BOOST_AUTO_TEST_CASE(each_is_right_on_three_and_four_levels) {
  for (const Placements &placements :
       {with_nics_at(nodes_of({24, 24, 19}), {16, 32}), shuffled(nodes_of({40, 3, 33})), nodes_of({160, 20})}) {
    Job job(placements, all_in_levels());
    run_all(job, 1, job.size() * 2 / 3, InPlace::none);
    run_all(job, 70 * KiB, 1, InPlace::some);
  }
}

BOOST_AUTO_TEST_CASE(a_short_node_leaves_the_others_their_rails) {
  constexpr size_t bytes = 4096 * KiB;
  Job job(nodes_of({4, 4, 1}));
  const std::vector<Traffic> traffic = run(job, COHORT_ALLREDUCE, bytes / value_bytes);
  // A quarter of the vector goes round a ring of three, which is 4/3 of it from each.
  for (size_t rank = 0; rank < 8; ++rank)
    BOOST_TEST(static_cast<double>(traffic[rank].bytes_between_nodes) == bytes / 3.0,
               boost::test_tools::tolerance(0.01));

  for (const cohort_collective_t collective : {COHORT_ALLGATHER, COHORT_REDUCE_SCATTER}) {
    const std::vector<Traffic> blocks = run(job, collective, bytes / 16 / value_bytes);
    for (size_t rank = 0; rank < 8; ++rank) {
      const size_t first = blocks[rank / 4 * 4].bytes_between_nodes;
      BOOST_TEST(static_cast<double>(blocks[rank].bytes_between_nodes) == static_cast<double>(first),
                 boost::test_tools::tolerance(0.01));
    }
  }
}

// Even where the operator doesn't commute. Of the nodes that are divided, a cache's first rank stands for it.
BOOST_AUTO_TEST_CASE(a_small_call_crosses_between_the_ranks_nearest_to_the_nics) {
  const auto expect_leaders = [](const Placements &machine, std::initializer_list<size_t> leaders) {
    Job job(with_nics_at(machine, leaders), all_in_levels());
    for (const CollectiveTraits &traits : collective_traits) {
      // A whole cache's blocks of a v form are no longer small.
      if (traits.prefix != CollectiveTraits::no_prefix || (!traits.sizes_are_shared() && job.size() > 16)) continue;
      const std::vector<Traffic> traffic = run(job, traits.collective, 1, 1, InPlace::none, false);
      size_t by_leaders = 0;
      for (const size_t leader : leaders) by_leaders += traffic[leader].messages_between_nodes;
      BOOST_TEST(by_leaders > 0U, traits.name);
      BOOST_TEST(by_leaders == sum_of(traffic, &Traffic::messages_between_nodes), traits.name);
    }
  };
  expect_leaders(nodes_of({4, 4, 4}), {2, 6, 10});
  expect_leaders(nodes_of({4, 2, 3}), {3, 4, 7});
  expect_leaders(nodes_of({24, 24}), {16, 32});
}

BOOST_AUTO_TEST_CASE(large_blocks_of_an_alltoall_need_envelopes_only_between_neighbours) {
  Job job(nodes_of({2, 2}));
  const auto messages = [&](size_t count) {
    return sum_of(run(job, COHORT_ALLTOALL, count), &Traffic::messages_between_nodes);
  };
  BOOST_TEST(messages(4 * KiB) == 8U + 1U);
  // The simulated link has no tag for this size.
  BOOST_TEST(messages(4 * KiB + 1) == 2 * 8U);

  // Each node agrees within itself.
  const algorithms::Algorithm algorithm{"a team", COHORT_ALLTOALL, true, nullptr};
  std::vector<Layout> layouts;
  for (int rank = 0; rank < job.size(); ++rank)
    layouts.emplace_back(Call{.algorithm = &algorithm, .size = job.size(), .count = (rank < 2 ? 8 : 4) * KiB}, rank);
  BOOST_CHECK_EXCEPTION(job.run(layouts), Error,
                        [](const Error &error) { return error.result() == COHORT_ERR_MISMATCH; });
}

// Open MPI's ob1 visits every rank for each.
BOOST_AUTO_TEST_CASE(the_calls_of_a_large_group_use_up_no_wildcard_receives) {
  Job job(nodes_of(std::vector<uint64_t>(16, 4)));
  size_t posted = 0;
  for (const size_t count : {1, 1, 1, 1, 1, 1, 1, 1000}) {
    for (const cohort_collective_t collective : {COHORT_ALLREDUCE, COHORT_BROADCAST, COHORT_BARRIER})
      posted += sum_of(run(job, collective, count), &Traffic::wildcard_receives);
  }
  // A rank posts eight when it first waits.
  BOOST_TEST(posted <= 8U * 64);
}

// The peer table takes 6 to 14 bytes more.
BOOST_AUTO_TEST_CASE(the_teams_of_128000_ranks_keep_little_for_each) {
  constexpr uint64_t nodes = 1000, ranks = 128 * nodes;
  const auto bytes_for_each = [](const Placements &placements) {
    return static_cast<double>(bytes_kept_by_first_rank(placements)) / ranks;
  };
  const double in_blocks = bytes_for_each(nodes_of(std::vector<uint64_t>(nodes, 128)));
  const double in_turn = bytes_for_each(dealt(ranks, nodes));
  BOOST_TEST_MESSAGE("in blocks " << in_blocks << ", dealt in turn " << in_turn);
  BOOST_TEST((in_blocks > 0 && in_blocks < 2));
  BOOST_TEST(in_turn < 5);
}

BOOST_AUTO_TEST_CASE(messages_between_nodes_grow_with_the_nodes) {
  constexpr size_t nodes = 6;
  for (const Placements &placements :
       {nodes_of({8, 8, 8, 8, 8, 8}), shuffled(nodes_of({16, 3, 9, 16, 1, 12})), nodes_of({24, 24, 24, 24, 24, 20})}) {
    Job job(placements);
    const auto messages = [&](cohort_collective_t collective) {
      return sum_of(run(job, collective, 1, job.size() / 2), &Traffic::messages_between_nodes);
    };
    for (const cohort_collective_t collective : {COHORT_GATHER, COHORT_SCATTER, COHORT_GATHERV, COHORT_SCATTERV})
      BOOST_TEST(messages(collective) <= nodes - 1, traits_of(collective).name);
    // Where nodes are divided, so many blocks are no longer small.
    if (job.size() > 100) continue;
    BOOST_TEST(messages(COHORT_ALLTOALL) <= nodes * (nodes - 1));
    // With their labels, two nodes' blocks may be so long that the envelope is a message of its own.
    BOOST_TEST(messages(COHORT_ALLTOALLV) <= 2 * nodes * (nodes - 1));
  }
}

// A large block follows its label.
BOOST_AUTO_TEST_CASE(empty_blocks_cost_no_message_between_nodes) {
  Job job(nodes_of({4, 4, 4, 3}));
  BOOST_TEST(sum_of(run_sparse(job, {}), &Traffic::messages_between_nodes) == 0U);
  BOOST_TEST(sum_of(run_sparse(job, {{1, 14, 2, 2}}), &Traffic::messages_between_nodes) == 1U);
  BOOST_TEST(sum_of(run_sparse(job, {{1, 14, 100, 100}}), &Traffic::messages_between_nodes) == 2U);
  Job flat(nodes_of({4, 4, 4, 3}), "alltoallv:pairwise");
  BOOST_TEST(sum_of(run_sparse(flat, {{1, 14, 2, 2}}), &Traffic::messages) == 1U);
}

BOOST_AUTO_TEST_CASE(leaders_find_blocks_whose_ends_disagree) {
  const auto fault_of = [](std::initializer_list<Block> blocks) -> std::string {
    try {
      Job job(nodes_of({4, 4, 4, 3}));
      run_sparse(job, blocks);
      return "none";
    } catch (const Error &error) {
      return error.result() == COHORT_ERR_MISMATCH ? error.what() : "another";
    }
  };
  BOOST_TEST(fault_of({{1, 2, 5, 0}}).ends_with("rank 1 sends 5 elements to rank 2, which expects 0"));
  BOOST_TEST(fault_of({{1, 2, 0, 5}}).ends_with("rank 1 sends 0 elements to rank 2, which expects 5"));
  // Of two large sizes, the receiver may learn before its leader does.
  BOOST_TEST(fault_of({{1, 14, 100, 101}}).starts_with("call 1"));
  // The totals between the two nodes agree.
  BOOST_TEST(fault_of({{1, 14, 2, 3}, {2, 14, 3, 2}}).ends_with("rank 1 sends 2 elements to rank 14, which expects 3"));
  BOOST_TEST(fault_of({{1, 14, 100, 2}}).ends_with("the ranks' counts or types differ"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(scale)

BOOST_AUTO_TEST_CASE(each_hierarchy_is_right_on_4096_ranks_of_unequal_nodes) {
  for (const Placements &placements : {unequal_nodes(4096, 16, 1), unequal_nodes(4096, 128, 20)}) {
    for (const CollectiveTraits &traits : collective_traits) {
      // A job of its own, since each rank keeps its scratch.
      Job job(placements, all_in_levels());
      const bool is_scan = traits.prefix != CollectiveTraits::no_prefix;
      run(job, traits.collective, 1, 2731, InPlace::some, false);
      if (!has_blocks(traits) && !is_scan) run(job, traits.collective, 4099, 4095, InPlace::some);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
