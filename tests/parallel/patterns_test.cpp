// Patterns whose results are written out, and the cases that are hard for a halo or a transpose.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <deque>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"

using namespace cohort::test;

namespace {

constexpr double untouched = -1;
using Values = std::initializer_list<double>;

// The first ranks of a job of three or more.
struct Example {
  explicit Example(int size) : group(first_ranks(size)) {}

  bool is_member() const { return group != nullptr; }
  template <class Value>
  Value own(std::initializer_list<Value> of_each_rank) const {
    return of_each_rank.begin()[world_rank()];
  }
  Values values(std::initializer_list<Values> of_each_rank) const { return own(of_each_rank); }

  void make_halo(int64_t start, size_t extent, size_t width, size_t period) {
    const cohort_box_t block{{start}, {extent}, {}, 0};
    SUCCEEDS(cohort_pattern_from_halo(1, &block, &width, &width, &period, 0, group, pattern.out()));
  }
  void make_from_ids(const std::vector<int64_t> &has, const std::vector<int64_t> &wants, unsigned flags = 0) {
    SUCCEEDS(cohort_pattern_from_ids(has.data(), has.size(), wants.data(), wants.size(), flags, group, pattern.out()));
  }
  void forward(const Array &has, const Array &wants, cohort_dtype_t dtype = COHORT_INT32) const {
    SUCCEEDS(cohort_exchange(has.data(), wants.data(), 1, dtype, pattern, nullptr));
  }
  void back(const Array &wants, const Array &has, cohort_op_t op, cohort_dtype_t dtype = COHORT_INT32) const {
    SUCCEEDS(cohort_exchange_back(wants.data(), has.data(), 1, dtype, op, pattern, nullptr));
  }
  void expect(const Array &array, std::initializer_list<Values> of_each_rank) const {
    array.expect("the array", own(of_each_rank));
  }

  const Group group;
  Pattern pattern;
};

using Ids = std::vector<int64_t>;

// A halo on the blocks of cohort_decompose.
Blueprint decomposed_halo(const std::vector<size_t> &shape, const Extents &before, const Extents &after,
                          cohort_group_t group = world()) {
  Blueprint blueprint(Blueprint::from_halo, cohort_size(group), shape.size());
  std::ranges::copy(shape, blueprint.periods.begin());
  int rank = 0;
  for (Blueprint::Share &share : blueprint.shares) {
    std::array<int, COHORT_BOX_AXES> parts{};
    SUCCEEDS(cohort_decompose(static_cast<int>(shape.size()), shape.data(), parts.data(), rank++, group,
                              &share.has_boxes.emplace_back()));
    share.before = before;
    share.after = after;
  }
  return blueprint;
}

// Every rank wants every second item of the next rank, from `parity` on, in the places where they lie there.
Blueprint every_second_item(size_t items, size_t parity) {
  Blueprint blueprint(Blueprint::from_ids, world_size());
  const size_t total = items * blueprint.shares.size();
  for (size_t id = 0; id < total; ++id) {
    Blueprint::Share &share = blueprint.shares[id / items];
    share.has_ids.push_back(static_cast<int64_t>(id));
    share.wants_ids.push_back(id % items % 2 == parity ? static_cast<int64_t>((id + items) % total) : -1);
  }
  return blueprint;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pattern_examples, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(a_periodic_halo_and_its_sum) {
  Example two(2);
  if (!two.is_member()) return;
  two.make_halo(two.own({0, 2}), two.own({2U, 1U}), 1, 3);
  const Array field(two.values({{0, 1, 2, 0}, {0, 3, 0}}));
  two.forward(field, field);
  two.expect(field, {{3, 1, 2, 3}, {2, 3, 1}});
  two.back(field, field, COHORT_SUM);
  two.expect(field, {{3, 2, 4, 3}, {2, 9, 1}});
}

BOOST_AUTO_TEST_CASE(layers_that_are_wider_than_the_period) {
  Example one(1);
  if (!one.is_member()) return;
  one.make_halo(0, 2, 3, 2);
  const Array field{0, 0, 0, 1, 2, 0, 0, 0};
  one.forward(field, field);
  HOLDS(field, 2, 1, 2, 1, 2, 1, 2, 1);
}

BOOST_AUTO_TEST_CASE(layers_that_pass_an_empty_rank_and_the_edges) {
  constexpr double x = untouched;
  Example three(3);
  if (!three.is_member()) return;
  three.make_halo(three.own({0, 1, 1}), three.own({1U, 0U, 2U}), 2, 0);
  const Array field(three.values({{x, x, 1, x, x}, {x, x, x, x}, {x, x, 2, 3, x, x}}));
  three.forward(field, field);
  three.expect(field, {{x, x, 1, 2, 3}, {x, x, x, x}, {x, 1, 2, 3, x, x}});
}

BOOST_AUTO_TEST_CASE(layers_that_span_two_neighbours) {
  constexpr double x = untouched;
  Example four(4);
  if (!four.is_member()) return;
  four.make_halo(four.own({0, 1, 1, 2}), four.own({1U, 0U, 1U, 1U}), 2, 0);
  const Array field(four.values({{x, x, 1, x, x}, {}, {x, x, 2, x, x}, {x, x, 3, x, x}}));
  four.forward(field, field);
  four.expect(field, {{x, x, 1, 2, 3}, {}, {x, 1, 2, 3, x}, {1, 2, 3, x, x}});
}

BOOST_AUTO_TEST_CASE(ids) {
  Example two(2);
  if (!two.is_member()) return;
  two.make_from_ids(two.own({Ids{7, 9}, Ids{4}}), two.own({Ids{}, Ids{9, -1, 9, 7}}));
  const Array has(two.values({{70, 90}, {40}}));
  const Array wants(two.values({{}, {0, untouched, 0, 0}}));
  two.forward(has, wants);
  two.expect(wants, {{}, {90, untouched, 90, 70}});
}

BOOST_AUTO_TEST_CASE(shared_ids) {
  Example two(2);
  if (!two.is_member()) return;
  two.make_from_ids({5}, {5}, COHORT_PATTERN_SHARED);
  const Array node(two.values({{1}, {2}}));
  two.back(node, node, COHORT_SUM);
  two.expect(node, {{3}, {2}});
  two.forward(node, node);
  HOLDS(node, 3);
}

BOOST_AUTO_TEST_CASE(ranks) {
  Example two(2);
  if (!two.is_member()) return;
  const std::vector to = two.own({std::vector{1, COHORT_NO_RANK, 0}, std::vector{0}});
  size_t arriving = 0;
  SUCCEEDS(cohort_pattern_from_ranks(to.data(), nullptr, to.size(), two.group, &arriving, two.pattern.out()));
  BOOST_TEST(arriving == two.own({2U, 1U}));
  const Array leaving(two.values({{'a', 'b', 'c'}, {'d'}}));
  const Array arrived(two.values({{0, 0}, {0}}));
  two.forward(leaving, arrived);
  two.expect(arrived, {{'c', 'd'}, {'a'}});
  const Array home(two.values({{0, untouched, 0}, {0}}));
  two.back(arrived, home, COHORT_REPLACE);
  two.expect(home, {{'a', untouched, 'c'}, {'d'}});
}

// 2^53 + 1 is rounded to 2^53, so each other order of these terms has another sum.
BOOST_AUTO_TEST_CASE(a_sum_goes_by_rank_and_then_by_place) {
  Example three(3);
  if (!three.is_member()) return;
  three.make_from_ids(three.own({Ids{}, Ids{8}, Ids{}}), three.own({Ids{8, 8}, Ids{8}, Ids{8, 8}}));
  const Array ghosts(three.values({{0x1p53, 1}, {-0x1p53}, {0.25, 0.5}}), COHORT_FLOAT64);
  const Array owner(three.values({{}, {1}, {}}), COHORT_FLOAT64);
  three.back(ghosts, owner, COHORT_SUM, COHORT_FLOAT64);
  three.expect(owner, {{}, {0.75}, {}});
  three.back(ghosts, owner, COHORT_REPLACE, COHORT_FLOAT64);
  three.expect(owner, {{}, {0.5}, {}});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(patterns)

// One neighbour, or the rank itself, then lies on both sides.
BOOST_AUTO_TEST_CASE(periodic_axes_of_one_and_two_ranks) {
  run_each_way(Pattern(periodic_halo({8, 5}, 1, world_size()), world()));
  run_each_way(Pattern(decomposed_halo({8, 6, 4}, {1, 1, 1}, {1, 1, 1}), world()), 3);
}

BOOST_AUTO_TEST_CASE(levels_of_a_multigrid_down_to_one_cell) {
  for (size_t extent = 16; extent > 0; extent /= 2) {
    for (const bool wraps : {true, false}) {
      Blueprint level = decomposed_halo({extent, extent}, {3, 3}, {3, 3});
      if (!wraps) level.periods = {};
      run_each_way(Pattern(level, world()));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_staggered_field_in_fortran_order_with_padding_and_unequal_widths) {
  for (const unsigned faces : {0U, COHORT_PATTERN_FACES}) {
    Blueprint nodes = decomposed_halo({12, 10, 9}, {2, 0, 1}, {1, 3, 0});
    nodes.flags = COHORT_PATTERN_SHARED | faces;
    for (Blueprint::Share &share : nodes.shares) {
      cohort_box_t &own = share.has_boxes[0];
      ++own.shape[1];
      for (size_t axis = 0, stride = 1; axis < 3; ++axis) {
        own.strides[axis] = static_cast<ptrdiff_t>(stride);
        own.offset += share.before[axis] * stride;
        stride *= share.before[axis] + own.shape[axis] + share.after[axis] + 3;
      }
    }
    run_each_way(Pattern(nodes, world()));
  }
}

BOOST_AUTO_TEST_CASE(a_block_cyclic_matrix) {
  Blueprint blueprint = transposition({37, 41}, world_size());
  for (Blueprint::Share &share : blueprint.shares) share.wants_boxes.clear();
  for (size_t row = 0, tile = 0; row < 37; row += 4) {
    for (size_t column = 0; column < 41; column += 3, ++tile) {
      std::vector<cohort_box_t> &boxes = blueprint.shares[tile % blueprint.shares.size()].wants_boxes;
      boxes.push_back({{static_cast<int64_t>(row), static_cast<int64_t>(column)},
                       {std::min<size_t>(4, 37 - row), std::min<size_t>(3, 41 - column)},
                       {1, 4},
                       12 * boxes.size()});
    }
  }
  run_each_way(Pattern(blueprint, world()));
}

// The item sizes for which the loops may be specialised, and their neighbours.
BOOST_AUTO_TEST_CASE(transposes_and_halos_of_each_item_size) {
  const Pattern transpose(transposition({67, 3, 45}, world_size()), world());
  const Pattern halo(decomposed_halo({19, 9, 11}, {1, 2, 1}, {1, 2, 3}), world());
  for (const size_t count : {1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 32, 40, 64, 65}) {
    for (const Pattern *pattern : {&transpose, &halo}) {
      run({.count = count, .dtype = COHORT_UINT8, .seed = count}, *pattern);
      run({.goes_back = true, .count = count, .dtype = COHORT_UINT8, .op = COHORT_REPLACE, .seed = count}, *pattern);
    }
  }
}

BOOST_AUTO_TEST_CASE(every_type_with_every_operator) {
  const Pattern halo(periodic_halo({5, 3}, 2, world_size()), world());
  for (const cohort_dtype_t dtype : builtin_types()) {
    for (const cohort_op_t op : builtin_ops()) {
      if (op != COHORT_AVG && applies(dtype, op)) run({.goes_back = true, .dtype = dtype, .op = op}, halo);
    }
  }
}

BOOST_AUTO_TEST_CASE(elements_that_are_larger_than_a_ring) {
  const Pattern halo(periodic_halo({static_cast<size_t>(world_size())}, 1, world_size()), world());
  for (const size_t size : {33001, 1200001}) {
    run({.in_place = on_all_ranks, .opaque_size = size}, halo);
    run({.goes_back = true, .opaque_size = size, .kind = Operator::user_ordered}, halo);
  }
}

BOOST_AUTO_TEST_CASE(megabytes_for_each_partner) { exchange_patterns_of_every_size(world()); }

BOOST_AUTO_TEST_CASE(no_items_at_all) {
  for (const Blueprint::Kind kind : all_kinds) {
    Blueprint nothing(kind, world_size());
    if (kind == Blueprint::from_halo) nothing = periodic_halo({0}, 1, world_size());
    const Pattern pattern(nothing, world());
    SUCCEEDS(cohort_exchange(nullptr, nullptr, 1, COHORT_INT32, pattern, nullptr));
    run_each_way(pattern);
  }
  run_each_way(Pattern(periodic_halo({9}, 1, world_size()), world()), 0);
}

BOOST_AUTO_TEST_CASE(time_levels_that_swap_their_arrays) {
  const Pattern halo(decomposed_halo({30, 20}, {1, 1}, {1, 1}), world());
  std::array<ExchangeTrial, 2> levels{
      {{{.in_place = on_all_ranks, .seed = 1}, halo}, {{.in_place = on_all_ranks, .seed = 100}, halo}}};
  for (size_t step = 0; step < 6; ++step) {
    levels[step % 2].refill();
    levels[step % 2].start(nullptr);
    for (size_t level = 0; level <= std::min<size_t>(step, 1); ++level) levels[level].expect_result();
  }
}

// Each rank keeps its first items, and gives the others to the next, in one array with two starting points.
BOOST_AUTO_TEST_CASE(arrays_that_overlap_are_read_before_they_are_written) {
  Blueprint blueprint(Blueprint::from_ranks, world_size());
  for (int rank = 0; rank < world_size(); ++rank)
    blueprint.shares[static_cast<size_t>(rank)].to = {rank, rank, rank, (rank + 1) % world_size()};
  const Pattern pattern(blueprint, world());
  for (const size_t size : {8, 300000}) {
    const auto array_of = [&](size_t rank) { return random_bytes(5 * size, rank); };
    for (const size_t has : {size_t{0}, size}) {
      const Buffer array(array_of(pattern.rank()));
      Bytes result = array_of(pattern.rank());
      for (const Wire &wire : pattern.wiring().wires) {
        if (wire.wants.rank == pattern.rank())
          std::copy_n(&array_of(wire.has.rank)[has + wire.has.offset * size], size,
                      &result[size - has + wire.wants.offset * size]);
      }
      SUCCEEDS(cohort_exchange(array.data() + has, array.data() + size - has, size, COHORT_BYTE, pattern, nullptr));
      array.expect_bytes("the array", result);
    }
  }
}

// Nothing holds the ranks together between the rounds, and most of them have nothing to do in each.
BOOST_AUTO_TEST_CASE(sparse_rounds_in_a_row_do_not_mix) {
  Dice dice(5);
  std::deque<Pattern> patterns;
  std::deque<ExchangeTrial> trials;
  std::vector<cohort_request_t> requests(60);
  for (size_t round = 0; round < requests.size(); ++round) {
    Blueprint blueprint(Blueprint::from_ranks, world_size());
    const size_t ranks = blueprint.shares.size();
    blueprint.shares[dice.below(ranks)].to.assign(1 + dice.below(9), static_cast<int>(dice.below(ranks)));
    trials.emplace_back(Exchange{.seed = round}, patterns.emplace_back(blueprint, world()));
  }
  for (size_t round = 0; round < requests.size(); ++round) {
    trials[round].start(&requests[round]);
    patterns[round].destroy();
  }
  SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
  for (const ExchangeTrial &trial : trials) trial.expect_result();
}

BOOST_AUTO_TEST_CASE(many_exchanges_of_one_pattern_pending_at_once) {
  const Pattern halo(periodic_halo({16, 40}, 2, world_size()), world());
  std::deque<ExchangeTrial> trials;
  std::vector<cohort_request_t> requests(200);
  for (size_t i = 0; i < requests.size(); ++i)
    trials.emplace_back(Exchange{.goes_back = i % 3 == 0, .count = i % 20 == 19 ? 60 : 1 + i % 4, .seed = i}, halo);
  for (size_t i = 0; i < requests.size(); ++i) trials[i].start(&requests[i]);
  for (size_t i = requests.size(); i-- > 0;) SUCCEEDS(cohort_wait(&requests[i]));
  for (const ExchangeTrial &trial : trials) trial.expect_result();
}

BOOST_AUTO_TEST_CASE(a_batch_writes_different_items_of_one_array) {
  const Pattern red(every_second_item(6, 0), world());
  const Pattern black(every_second_item(6, 1), world());
  const double own = 10.0 * world_rank();
  const double next = 10.0 * ((world_rank() + 1) % world_size());
  for (const Ending ending : endings) {
    const Array first{own, 0, own + 2, 0, own + 4, 0};
    const Array second{0, own + 1, 0, own + 3, 0, own + 5};
    const Array both{0, 0, 0, 0, 0, 0};
    SUCCEEDS(cohort_batch_begin(world()));
    SUCCEEDS(cohort_exchange(first.data(), both.data(), 1, COHORT_INT32, red, nullptr));
    SUCCEEDS(cohort_exchange(second.data(), both.data(), 1, COHORT_INT32, black, nullptr));
    end(world(), ending);
    HOLDS(both, next, next + 1, next + 2, next + 3, next + 4, next + 5);

    // The same pattern twice, on arrays that begin one item apart.
    SUCCEEDS(cohort_batch_begin(world()));
    SUCCEEDS(cohort_exchange(first.data(), both.at(1), 1, COHORT_INT32, red, nullptr));
    SUCCEEDS(cohort_exchange(second.at(1), both.at(0), 1, COHORT_INT32, red, nullptr));
    end(world(), ending);
    HOLDS(both, next + 1, next, next + 3, next + 2, next + 5, next + 4);
  }
}

BOOST_AUTO_TEST_SUITE_END()
