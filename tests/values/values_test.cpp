// Nested values. The suite "values" runs over a device set or over a group of four; "ranks" needs the group.
#include <boost/test/unit_test.hpp>
#include <numeric>

#include "support/error.hpp"
#include "tests/values/stage.hpp"
#include "values/result.hpp"

using namespace cohort::test;

namespace {

template <size_t members>
struct TeamOf : Stage, Team {
  TeamOf() : Team(members) { device = gpus() != 0 ? 1 : COHORT_HOST; }

  Value map(std::vector<const char *> names, std::vector<Value> items) {
    return container(COHORT_VALUE_MAP, std::move(items), std::move(names));
  }
  Value nested(Value value, int levels, size_t width = 1) {
    for (int level = 0; level < levels; ++level) value = list(std::vector<Value>(width, value));
    return value;
  }
  bool has(size_t member) const { return std::ranges::count(locals, member) != 0; }
};
using Two = TeamOf<2>;
using Four = TeamOf<4>;

}  // namespace

BOOST_AUTO_TEST_SUITE(values)

BOOST_FIXTURE_TEST_CASE(cuts, Four) {
  const auto expect_cut = [&](size_t length, const Shape &extents, int with_data) {
    SUCCEEDS(scatter(view(put(Bytes(length), device), COHORT_BYTE, {length})));
    for (const size_t member : locals) BOOST_CHECK_EQUAL(results[member]->shape[0], extents[member]);
    BOOST_CHECK_EQUAL(filled, with_data);
  };
  expect_cut(8, {2, 2, 2, 2}, 4);
  expect_cut(10, {3, 3, 3, 1}, 4);
  expect_cut(9, {3, 3, 3, 0}, 3);
  expect_cut(5, {2, 2, 1, 0}, 3);
  expect_cut(2, {1, 1, 0, 0}, 2);
  expect_cut(0, {0, 0, 0, 0}, 0);
  options.cut = COHORT_CUT_BALANCED;
  expect_cut(9, {3, 2, 2, 2}, 4);
  options.cut = COHORT_CUT_SIZES;
  FAILS(scatter(vector({1})), COHORT_ERR_ARGUMENT, "sizes");
  const Shape sizes{1, 0, 2, 0};
  options.sizes = sizes.data();
  SUCCEEDS(scatter(vector({1, 2, 3}), 3));
  expect({"(1)<1>", "(0)<>", "(2)<2 3>", "(0)<>"});
  FAILS(scatter(map({"u"}, {vector({1, 2})})), COHORT_ERR_ARGUMENT, "u is 2 long", "add up to 3");
}

BOOST_FIXTURE_TEST_CASE(scatter_examples, Two) {
  if (locals.empty()) return;
  SUCCEEDS(scatter(container(COHORT_VALUE_TUPLE, {vector({1, 2, 3, 4}), string("x"), nullptr, map({}, {})})));
  expect({"((2)<1 2> 'x' null {})", "((2)<3 4> 'x' null {})"});
  SUCCEEDS(scatter_arguments(list({vector({1, 2})}), map({"k"}, {vector({3})})));
  expect({"([(1)<1>] {k:(1)<3>})", "([(1)<2>] {k:(0)<>})"});
  SUCCEEDS(scatter_arguments(nullptr, map({"k"}, {string("x")})));
  expect_all("(() {k:'x'})");
  SUCCEEDS(scatter_arguments(list({}), nullptr));
  expect_all("([] {})");
  FAILS(scatter_arguments(map({}, {}), nullptr), COHORT_ERR_ARGUMENT, "positional");
  FAILS(scatter(list({nullptr, array({}, {5})})), COHORT_ERR_ARGUMENT, "[1] is", "no axis 0");
  options.axis = -1;
  SUCCEEDS(scatter(array({2, 3}, {1, 2, 3, 4, 5, 6})));
  expect({"(2 2)<1 2 4 5>", "(2 1)<3 6>"});
  for (const size_t member : locals)
    BOOST_CHECK_EQUAL(results[member]->memory, gpus() != 0 ? COHORT_MEMORY_DEVICE : COHORT_MEMORY_HOST);
  SUCCEEDS(scatter(view(vector({1, 2, 3, 4})->data, COHORT_COMPLEX_FLOAT32, {2})));
  const std::string complex = cohort_dtype_name(COHORT_COMPLEX_FLOAT32);
  expect({complex + "(1)<1 2>", complex + "(1)<3 4>"});
}

BOOST_FIXTURE_TEST_CASE(gather_examples, Two) {
  if (locals.empty()) return;
  SUCCEEDS(gather({list({array({}, {5}), nullptr}), list({array({}, {7}), nullptr})}, 1));
  expect({"nothing", "[(2)<5 7> null]"});
  SUCCEEDS(gather({map({"a", "b"}, {vector({1}), vector({2})}), map({"b", "a"}, {vector({4}), vector({3})})}));
  expect_all("{a:(2)<1 3> b:(2)<2 4>}");
  BOOST_CHECK_EQUAL(show(cohort_value_find(results[locals[0]], "b")), "(2)<2 4>");
  BOOST_CHECK(cohort_value_find(results[locals[0]], "c") == nullptr);
  SUCCEEDS(gather({nested(vector({1}), 1, 2), list({vector({2}), vector({3})})}));
  expect_all("[(2)<1 2> (2)<1 3>]");
  options.axis = -1;
  options.memory = COHORT_MEMORY_HOST;
  SUCCEEDS(gather({array({2, 3}, {1, 2, 3, 4, 5, 6}), array({2, 1}, {7, 8})}));
  expect_all("(2 4)<1 2 3 7 4 5 6 8>");
  BOOST_CHECK_EQUAL(static_cast<int32_t *>(results[locals[0]]->data)[3], 7);
}

BOOST_FIXTURE_TEST_CASE(a_difference_names_the_place_and_the_member, Four) {
  const auto expect_refusal = [&](Value usual, Value odd, const char *words) {
    const auto in_fields = [&](Value value) {
      return map({"fields"}, {map({"u"}, {list({nullptr, nullptr, value})})});
    };
    FAILS(gather({in_fields(usual), in_fields(usual), in_fields(odd), in_fields(usual)}, 1), COHORT_ERR_ARGUMENT,
          "member 2", "fields.u[2]", words);
  };
  expect_refusal(array({1, 2}, {1, 2}), array({2, 1}, {1, 2}), "shape (2, 1)");
  expect_refusal(vector({1}), view(nullptr, COHORT_FLOAT64, {0}), "float64");
  expect_refusal(vector({1}), nullptr, "null");
  expect_refusal(string("x"), string("y"), "\"y\"");
  expect_refusal(list({}), list({nullptr}), "a list of 1 item");
  expect_refusal(map({"a"}, {nullptr}), map({"b"}, {nullptr}), "without the key \"a\"");
  expect_refusal(container(COHORT_VALUE_RECORD, {nullptr, nullptr}, {"a", "b"}),
                 container(COHORT_VALUE_RECORD, {nullptr, nullptr}, {"b", "a"}), "the field \"b\"");
  Value other = make(COHORT_VALUE_INTEGER);
  other->integer = 3;
  expect_refusal(make(COHORT_VALUE_INTEGER), other, "the integer 3");
  FAILS(gather({nullptr, nullptr, list({view(nullptr, COHORT_INT32, {1})}), nullptr}), COHORT_ERR_ARGUMENT,
        "2: [0] has elements");
}

BOOST_FIXTURE_TEST_CASE(replicate_and_the_way_back, Two) {
  if (locals.empty()) return;
  Value weights = vector({1, 2});
  Value frozen = vector({7});
  frozen->flags = COHORT_VALUE_DETACHED;
  Value layer = map({"w", "bias"}, {weights, nullptr});
  Value model = list({layer, layer, view(weights->data, COHORT_INT32, {2}, {1}), frozen});
  SUCCEEDS(replicate(model, 1));
  expect_all(show(model));
  for (const size_t member : locals) {
    const Value *items = results[member]->items;
    BOOST_CHECK(items[0] == items[1] && items[0]->items[0] == items[2]);
    BOOST_CHECK_EQUAL(items[2]->data == weights->data, member == 1);
  }
  SUCCEEDS(sum(results, 1));
  if (has(1)) BOOST_CHECK_EQUAL(show(list({weights, frozen})), "[(2)<2 4> (1)<7>]");
  const std::string before = show(model);
  options.detach = 1;
  SUCCEEDS(replicate(model));
  SUCCEEDS(sum(results));
  if (has(0)) expect_all(before);

  const std::vector copies{list({vector({1, 2}), vector({5})}), list({vector({10, 20}), frozen})};
  SUCCEEDS(sum(copies));
  if (has(0)) BOOST_CHECK_EQUAL(show(copies[0]), "[(2)<11 22> (1)<5>]");
  BOOST_CHECK_EQUAL(show(copies[1]), "[(2)<10 20> (1)<7>]");
  Value spaced = vector({1, 0, 2, 0, 3});
  SUCCEEDS(sum({view(static_cast<int32_t *>(spaced->data) + 4, COHORT_INT32, {3}, {-2}), vector({10, 20, 30})}));
  if (has(0)) BOOST_CHECK_EQUAL(show(spaced), "(5)<31 0 22 0 13>");

  Value apart = list({vector({1, 2}), vector({1, 2})});
  FAILS(sum({list({weights, weights}), apart}), COHORT_ERR_ARGUMENT, "shared on only one");
  FAILS(sum({apart, list({weights, weights})}), COHORT_ERR_ARGUMENT, "shared on only one");
  FAILS(sum({view(weights->data, COHORT_INT32, {2}, {0}), weights}), COHORT_ERR_ARGUMENT, "strides that overlap");
  FAILS(sum({list({spaced, view(spaced->data, COHORT_INT32, {2})}), apart}), COHORT_ERR_ARGUMENT, "overlaps");
  FAILS(sum({view(weights->data, COHORT_BYTE, {2}), weights}), COHORT_ERR_ARGUMENT, "no sum");
  FAILS(sum({weights, spaced}), COHORT_ERR_ARGUMENT, "member 1", "shape (5)");
}

BOOST_FIXTURE_TEST_CASE(limits, Two) {
  if (locals.empty()) return;
  Value loop = list({nullptr});
  Value around = map({"next"}, {loop});
  loop->items = &around;
  FAILS(replicate(around), COHORT_ERR_ARGUMENT, "next[0]", "cycle");
  SUCCEEDS(replicate(nested(nullptr, 128)));
  FAILS(replicate(nested(nullptr, 129)), COHORT_ERR_ARGUMENT, "beyond 128");
  Value deep = nested(nullptr, 100);
  FAILS(replicate(list({deep, nested(deep, 28)})), COHORT_ERR_ARGUMENT, "beyond 128");
  SUCCEEDS(scatter(array(Shape(16, 1), {1})));
  FAILS(scatter(array(Shape(17, 1), {1})), COHORT_ERR_ARGUMENT, "17 axes");
  FAILS(replicate(map({"a", "a"}, {nullptr, nullptr})), COHORT_ERR_ARGUMENT, "twice");
  FAILS(replicate(view(loop, COHORT_INT32, {SIZE_MAX})), COHORT_ERR_ARGUMENT, "too large");
  FAILS(replicate(view(loop, COHORT_INT32, {3}, {PTRDIFF_MIN})), COHORT_ERR_ARGUMENT, "strides");
  FAILS(replicate(nullptr, 2), COHORT_ERR_ARGUMENT, "root is 2");
  FAILS(cohort_value_free(&loop), COHORT_ERR_ARGUMENT, "no whole result");

  // 2^128 ways lead to this array.
  SUCCEEDS(scatter(nested(vector({1, 2}), 128, 2)));
  SUCCEEDS(gather(results));
  SUCCEEDS(replicate(results[0]));
  SUCCEEDS(sum(results));
  Value bottom = results[locals[0]];
  while (bottom->kind == COHORT_VALUE_LIST) bottom = bottom->items[1];
  BOOST_CHECK_EQUAL(show(bottom), has(0) ? "(2)<2 4>" : "(2)<1 2>");
}

BOOST_AUTO_TEST_CASE(random_trees) {
  const size_t size = std::getenv("TEST_OVER") != nullptr ? static_cast<size_t>(world_size()) : 4;
  const uint64_t first = number_from_environment("TEST_SEED", 1);
  Team team(size);
  for (uint64_t seed = first; seed < first + number_from_environment("TEST_ROUNDS", 60); ++seed) {
    doing("TEST_SEED=" + std::to_string(seed));
    Dice dice(seed);
    Stage stage;
    stage.waits_for_uploads = true;
    Value tree = stage.random(dice, 3);
    const std::string original = show(tree);
    team.options.axis = static_cast<int>(dice.below(4)) - 2;
    const auto root = static_cast<int>(dice.below(size));
    SUCCEEDS(team.scatter(tree, root));
    std::vector<std::string> chunks(size);
    for (const size_t member : team.locals) chunks[member] = show(tree, {team.options.axis, member, size});
    team.expect(chunks);
    SUCCEEDS(team.gather(team.results));
    team.expect_all(original);
    SUCCEEDS(team.replicate(tree, root));
    team.expect_all(original);
    BOOST_CHECK(show(tree) == original);
  }
}

// Buckets end inside runs, rows and arrays.
BOOST_FIXTURE_TEST_CASE(more_than_one_bucket, Two) {
  if (locals.empty()) return;
  constexpr size_t rows = 3;
  constexpr size_t columns = 750001;
  Bytes bytes(rows * columns * sizeof(int32_t));
  const std::span numbers(reinterpret_cast<int32_t *>(bytes.data()), rows * columns);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto is_multiple = [&](Value array, int32_t factor) {
    const Bytes got = fetch(array->data, bytes.size());
    return std::equal(numbers.begin(), numbers.end(), reinterpret_cast<const int32_t *>(got.data()),
                      [&](int32_t number, int32_t element) { return number * factor == element; });
  };
  Value field = view(put(bytes, device), COHORT_INT32, {rows, columns});
  options.axis = 1;
  SUCCEEDS(scatter(list({array({1, 3}, {1, 2, 3}), field}), 1));
  SUCCEEDS(gather(results));
  for (const size_t member : locals) BOOST_CHECK(is_multiple(results[member]->items[1], 1));
  SUCCEEDS(replicate(list({vector({1}), field})));
  SUCCEEDS(sum(results));
  for (const size_t member : locals) BOOST_CHECK(is_multiple(results[member]->items[1], member == 0 ? 2 : 1));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(ranks, Four)

BOOST_AUTO_TEST_CASE(one_ranks_mistake_reaches_all) {
  const bool is_odd = world_rank() == 2;
  Value result = nullptr;
  FAILS(cohort_replicate_value(nullptr, nullptr, 0, world(), is_odd ? nullptr : &result), COHORT_ERR_ARGUMENT,
        "on rank 2");
  FAILS(cohort_replicate_value(nullptr, nullptr, is_odd ? 1 : 0, world(), &result), COHORT_ERR_ARGUMENT, "root");
  FAILS(is_odd ? sum(results) : replicate(nullptr), COHORT_ERR_ARGUMENT, "differ in the call");
  options.axis = is_odd ? 1 : 0;
  FAILS(gather(results), COHORT_ERR_ARGUMENT, "axis");
  expect_usable(world());
}

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define NEW_ABORTS
#endif
#endif
#if !defined(NEW_ABORTS) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
BOOST_AUTO_TEST_CASE(so_does_its_lack_of_memory) {
  const Shape sizes{0, 0, size_t{1} << 58, 0};
  options.cut = COHORT_CUT_SIZES;
  options.sizes = sizes.data();
  FAILS(scatter(view(vector({1})->data, COHORT_INT32, {sizes[2]}, {0})), COHORT_ERR_MEMORY, "on rank 2");
  SUCCEEDS(replicate(string("still usable")));
  expect_all("'still usable'");
}
#endif

// The counterparts of calls that take a list with one tensor for each rank.
BOOST_AUTO_TEST_CASE(lists_as_batches) {
  const int rank = world_rank();
  std::array<std::array<int32_t, 4>, 4> out{};
  std::array<std::array<int32_t, 4>, 4> in{};
  for (int peer = 0; peer < 4; ++peer) out[peer].fill(10 * rank + peer);
  const auto batch = [&](const std::function<void(int)> &with_peer) {
    in = {};
    SUCCEEDS(cohort_batch_begin(world()));
    for (int peer = 0; peer < 4; ++peer) with_peer(peer);
    SUCCEEDS(cohort_batch_end(world(), nullptr));
  };
  const auto send = [&](int to) { SUCCEEDS(cohort_send(&out[to], 4, COHORT_INT32, to, 0, world(), nullptr)); };
  const auto recv = [&](int from) {
    SUCCEEDS(cohort_recv(&in[from], 4, COHORT_INT32, from, 0, nullptr, world(), nullptr));
  };

  batch([&](int peer) {
    SUCCEEDS(cohort_broadcast(&out[0], &in[peer], peer + 1, COHORT_INT32, peer, world(), nullptr));
  });
  for (int peer = 0; peer < 4; ++peer) BOOST_CHECK_EQUAL(in[peer][peer], 10 * peer);
  batch([&](int peer) {
    SUCCEEDS(cohort_reduce(&out[peer], &in[peer], peer + 1, COHORT_INT32, COHORT_SUM, peer, world(), nullptr));
  });
  BOOST_CHECK_EQUAL(in[rank][rank], 60 + 4 * rank);
  batch([&](int peer) {
    send(peer);
    recv(peer);
  });
  for (int peer = 0; peer < 4; ++peer) BOOST_CHECK_EQUAL(in[peer][3], 10 * peer + rank);
  batch([&](int peer) {
    if (peer == 1) send(peer);
    if (rank == 1) recv(peer);
  });
  for (int peer = 0; peer < 4; ++peer) BOOST_CHECK_EQUAL(in[peer][3], rank == 1 ? 10 * peer + 1 : 0);
  batch([&](int peer) {
    if (rank == 1) send(peer);
    if (peer == 1) recv(peer);
  });
  BOOST_CHECK_EQUAL(in[1][3], 10 + rank);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(decoder)

// What it accepts must be safe to build and to walk, which a sanitizer's build checks.
BOOST_AUTO_TEST_CASE(damage_is_refused_or_harmless) {
  namespace inner = cohort::values;
  const auto accepts = [](std::span<const std::byte> bytes) {
    try {
      inner::Schema schema = inner::decode(bytes);
      BOOST_CHECK(std::ranges::equal(inner::encode(schema), bytes));
      for (inner::Index index = 0; index <= schema.top(); ++index) {
        BOOST_CHECK(!schema.place(index).empty() && !schema.describe(schema.nodes[index]).empty());
      }
      if (inner::packed_length(schema) < 100000)
        BOOST_CHECK(!show(std::make_unique<inner::Result>(schema, COHORT_HOST).get()).empty());
      return true;
    } catch (const cohort::Error &error) {
      BOOST_CHECK_EQUAL(error.result(), COHORT_ERR_ARGUMENT);
      return false;
    }
  };
  Stage stage;
  Value record = stage.container(COHORT_VALUE_RECORD, {stage.string("x"), stage.array({1, 2}, {1, 2})}, {"name", "u"});
  Value value = stage.list({record, nullptr, stage.make(COHORT_VALUE_REAL), stage.make(COHORT_VALUE_BYTES), record});
  const inner::Schema sound = inner::read(value, false).schema;
  const auto encoded = inner::encode(sound);
  const Bytes good(encoded.begin(), encoded.end());
  BOOST_CHECK(accepts(good));
  for (size_t length = 0; length < good.size(); ++length) BOOST_CHECK(!accepts(Bytes(good.data(), &good[length])));
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
    Bytes bad = good;
    bad[bit / 8] ^= std::byte{1} << bit % 8;
    refused += accepts(bad) ? 0 : 1;
  }
  BOOST_CHECK_GT(refused, 4 * good.size());

  inner::Schema bad = sound;
  bad.words.back() = bad.top();
  BOOST_CHECK(!accepts(inner::encode(bad)));
  bad = sound;
  while (bad.nodes.size() < 200) {
    bad.words.push_back(bad.top());
    bad.nodes.push_back({COHORT_VALUE_LIST, 0, 0, 1, bad.words.size() - 1});
  }
  BOOST_CHECK(!accepts(inner::encode(bad)));
}

BOOST_AUTO_TEST_SUITE_END()
