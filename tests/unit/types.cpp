// Names, handles and refusals of types and operators, and users' own operators.
#include <algorithm>
#include <atomic>
#include <boost/test/unit_test.hpp>
#include <climits>
#include <string>
#include <thread>
#include <vector>

#include "reduce/reduction.hpp"
#include "support/error.hpp"
#include "tests/support/oracle.hpp"

namespace {

using namespace cohort::test;
using cohort::reduce::Reduction;

bool refused(cohort_result_t result, std::initializer_list<std::string_view> words) {
  const std::string_view message = cohort::last_error();
  return result == COHORT_ERR_ARGUMENT &&
         std::all_of(words.begin(), words.end(), [&](auto word) { return message.find(word) != message.npos; });
}

cohort_result_t pair_up(cohort_dtype_t dtype, cohort_op_t op) {
  return cohort::guarded("pair_up", [&] { (void)Reduction(dtype, op); });
}

// The map x -> scale * x + shift. Composing such maps is associative, and doesn't commute.
struct Affine {
  uint32_t scale;
  uint32_t shift;
  bool operator==(const Affine &) const = default;
};

Affine compose(Affine left, Affine right) { return {left.scale * right.scale, left.scale * right.shift + left.shift}; }

// The context says how many maps an element holds.
void compose_all(const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void *context) {
  const auto *lefts = static_cast<const Affine *>(left);
  auto *rights = static_cast<Affine *>(right);
  for (size_t i = 0; i < count * *static_cast<size_t *>(context); ++i) rights[i] = compose(lefts[i], rights[i]);
}

// The handles are gone by the time that it returns.
Reduction composition(size_t &maps_per_element, bool commutes) {
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;
  BOOST_REQUIRE(cohort_dtype_create_opaque(maps_per_element * sizeof(Affine), &dtype) == COHORT_SUCCESS);
  BOOST_REQUIRE(cohort_op_create(compose_all, &maps_per_element, commutes, &op) == COHORT_SUCCESS);
  const Reduction reduction(dtype, op);
  cohort_dtype_destroy(&dtype);
  cohort_op_destroy(&op);
  return reduction;
}

// Ends with a vector of the same size that holds their composition.
std::vector<std::vector<Affine>> maps_and_composition(uint32_t ranks, size_t length) {
  std::vector<std::vector<Affine>> maps(ranks + 1, std::vector<Affine>(length, {1, 0}));
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    for (uint32_t i = 0; i < length; ++i) {
      maps[rank][i] = {2 * (i + rank) + 3, i * 7 + rank * rank + 1};
      maps[ranks][i] = compose(maps[ranks][i], maps[rank][i]);
    }
  }
  return maps;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(types)

BOOST_AUTO_TEST_CASE(built_in_names_parse_back) {
  for (const cohort_dtype_t dtype : builtin_types()) {
    cohort_dtype_t parsed = 0;
    BOOST_TEST(cohort_dtype_size(dtype) == size_of(dtype));
    BOOST_TEST(cohort_dtype_parse(cohort_dtype_name(dtype), &parsed) == COHORT_SUCCESS);
    BOOST_TEST(parsed == dtype);
  }
  for (const cohort_op_t op : builtin_ops()) {
    cohort_op_t parsed = 0;
    BOOST_TEST(cohort_op_parse(cohort_op_name(op), &parsed) == COHORT_SUCCESS);
    BOOST_TEST(parsed == op);
  }
  BOOST_TEST(cohort_dtype_name(COHORT_BFLOAT16) == "bfloat16");
  BOOST_TEST(cohort_dtype_name(COHORT_INT64_INDEX) == "int64_index");
  BOOST_TEST(cohort_op_name(COHORT_LXOR) == "lxor");
  BOOST_TEST(cohort::reduce::type_label(cohort::reduce::opaque_kind, 24) == "opaque[24]");
}

BOOST_AUTO_TEST_CASE(parsing_ignores_case_and_lists_the_good_names) {
  int parsed = 0;
  const std::pair<const char *, int> words[] = {
      {" SUM ", COHORT_SUM}, {"Product", COHORT_PROD}, {"mean", COHORT_AVG}, {"AVERAGE", COHORT_AVG}};
  for (const auto &[word, op] : words) BOOST_CHECK(cohort_op_parse(word, &parsed) == COHORT_SUCCESS && parsed == op);
  BOOST_TEST(cohort_dtype_parse("Float64\n", &parsed) == COHORT_SUCCESS);
  BOOST_TEST(refused(cohort_dtype_parse("float63", &parsed), {"cohort_dtype_parse", "\"float63\"", "complex_float32"}));
  BOOST_TEST(refused(cohort_op_parse("", &parsed), {"sum", "maxloc"}));
  BOOST_TEST(refused(cohort_op_parse("premul_sum", &parsed), {"is no operator"}));
  BOOST_TEST(parsed == COHORT_FLOAT64);
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused_and_nothing_is_written) {
  int handle = COHORT_INT32;
  const double factor = 1;
  BOOST_TEST(refused(cohort_dtype_parse(nullptr, &handle), {"name is NULL"}));
  BOOST_TEST(refused(cohort_dtype_parse("int8", nullptr), {"dtype is NULL"}));
  BOOST_TEST(refused(cohort_dtype_create_opaque(8, nullptr), {"dtype is NULL"}));
  BOOST_TEST(refused(cohort_dtype_create_opaque(0, &handle), {"size is 0"}));
  BOOST_TEST(refused(cohort_dtype_create_opaque((size_t{1} << 30) + 1, &handle), {"1073741824"}));
  BOOST_TEST(refused(cohort_dtype_destroy(nullptr), {"dtype is NULL"}));
  BOOST_TEST(refused(cohort_dtype_destroy(&handle), {"int32", "built in"}));
  BOOST_TEST(refused(cohort_op_parse(nullptr, &handle), {"name is NULL"}));
  BOOST_TEST(refused(cohort_op_create(nullptr, nullptr, 0, &handle), {"function is NULL"}));
  BOOST_TEST(refused(cohort_op_create(compose_all, nullptr, 0, nullptr), {"op is NULL"}));
  BOOST_TEST(refused(cohort_op_create_premul_sum(nullptr, COHORT_FLOAT64, &handle), {"factor is NULL"}));
  BOOST_TEST(refused(cohort_op_create_premul_sum(&factor, COHORT_INT64, &handle), {"premul_sum", "int64"}));
  BOOST_TEST(refused(cohort_op_create_premul_sum(&factor, 0, &handle), {"0 is no type"}));
  BOOST_TEST(handle == COHORT_INT32);
  handle = COHORT_MAX;
  BOOST_TEST(refused(cohort_op_destroy(&handle), {"max", "built in"}));
  for (const int junk : {0, -1, 21, 100, 115, 200, 1 << 29, 1 << 30, INT_MAX, INT_MIN}) {
    BOOST_TEST(cohort_dtype_size(junk) == 0U);
    BOOST_CHECK(cohort_dtype_name(junk) == nullptr && cohort_op_name(junk) == nullptr);
    BOOST_TEST(refused(pair_up(junk, COHORT_SUM), {"is no type"}));
    BOOST_TEST(refused(pair_up(COHORT_FLOAT64, junk), {"is no operator"}));
  }
}

BOOST_AUTO_TEST_CASE(other_pairings_are_refused_with_both_names) {
  for (const cohort_dtype_t dtype : builtin_types()) {
    for (const cohort_op_t op : builtin_ops()) {
      const cohort_result_t result = pair_up(dtype, op);
      const std::string both =
          cohort::concat(cohort_op_name(op), " doesn't apply to the type ", cohort_dtype_name(dtype));
      BOOST_CHECK_MESSAGE(applies(dtype, op) ? result == COHORT_SUCCESS : refused(result, {both}), both);
    }
  }
  BOOST_TEST(refused(pair_up(COHORT_SUM, COHORT_INT32), {"swapped"}));

  cohort_dtype_t opaque = 0;
  cohort_op_t premul = 0;
  const float factor = 0.5;
  cohort_dtype_create_opaque(24, &opaque);
  cohort_op_create_premul_sum(&factor, COHORT_FLOAT32, &premul);
  BOOST_TEST(Reduction(COHORT_FLOAT32, premul).factor() == 0.5);
  BOOST_TEST(refused(pair_up(opaque, COHORT_BOR), {"bor", "opaque[24]"}));
  BOOST_TEST(refused(pair_up(COHORT_INT32, premul), {"premul_sum", "int32"}));
  BOOST_TEST(refused(pair_up(COHORT_FLOAT64, premul), {"float32", "float64"}));
  BOOST_TEST(refused(pair_up(premul, opaque), {"swapped"}));
  cohort_dtype_destroy(&opaque);
  cohort_op_destroy(&premul);
}

BOOST_AUTO_TEST_CASE(destroyed_handles_stay_refused_when_their_slots_are_reused) {
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;
  BOOST_TEST(cohort_dtype_create_opaque(size_t{1} << 30, &dtype) == COHORT_SUCCESS);
  BOOST_TEST(cohort_op_create(compose_all, nullptr, 1, &op) == COHORT_SUCCESS);
  BOOST_TEST(Reduction(dtype, op).element_size() == size_t{1} << 30);
  cohort_dtype_t stale_dtype = dtype;
  cohort_op_t stale_op = op;
  for (int time = 0; time < 2; ++time) {
    BOOST_CHECK(cohort_dtype_destroy(&dtype) == COHORT_SUCCESS && dtype == 0);
    BOOST_CHECK(cohort_op_destroy(&op) == COHORT_SUCCESS && op == 0);
  }

  std::vector<cohort_dtype_t> all;
  cohort_result_t result = COHORT_SUCCESS;
  while ((result = cohort_dtype_create_opaque(all.size() + 1, &dtype)) == COHORT_SUCCESS) all.push_back(dtype);
  BOOST_TEST(result == COHORT_ERR_MEMORY);
  BOOST_TEST(all.size() == 16384U);
  BOOST_TEST(cohort_dtype_size(stale_dtype) == 0U);
  BOOST_TEST(refused(cohort_dtype_destroy(&stale_dtype), {"destroyed"}));
  BOOST_TEST(refused(cohort_op_destroy(&stale_op), {"destroyed"}));
  BOOST_TEST(refused(pair_up(COHORT_INT8, stale_op), {"destroyed"}));
  size_t right = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (cohort_dtype_size(all[i]) == i + 1 && cohort_dtype_destroy(&all[i]) == COHORT_SUCCESS) ++right;
  }
  BOOST_TEST(right == all.size());
}

BOOST_AUTO_TEST_CASE(threads_make_look_up_and_destroy_handles_at_once) {
  std::atomic<uint64_t> latest{0};  // a handle, above its size
  std::atomic<int> wrong{0};
  const auto churn = [&](uint32_t first_size) {
    for (uint32_t size = first_size; size < first_size + 30000; ++size) {
      cohort_dtype_t own = 0;
      if (cohort_dtype_create_opaque(size, &own) != COHORT_SUCCESS || cohort_dtype_size(own) != size) ++wrong;
      const uint64_t other = latest.exchange(static_cast<uint64_t>(own) << 32 | size);
      const size_t seen = cohort_dtype_size(static_cast<cohort_dtype_t>(other >> 32));
      if (seen != 0 && seen != static_cast<uint32_t>(other)) ++wrong;
      if (cohort_dtype_destroy(&own) != COHORT_SUCCESS) ++wrong;
    }
  };
  std::thread threads[] = {std::thread(churn, 1), std::thread(churn, 100000), std::thread(churn, 200000)};
  for (std::thread &thread : threads) thread.join();
  BOOST_TEST(wrong.load() == 0);
}

BOOST_AUTO_TEST_CASE(a_users_operator_sees_rank_order_however_the_buffers_overlap) {
  for (size_t maps_per_element : {1, 3, 512, 513, 20000}) {
    const size_t count = 3 + 2000 / maps_per_element;
    const Reduction reduction = composition(maps_per_element, maps_per_element == 3);
    BOOST_TEST(reduction.commutes() == (maps_per_element == 3));
    BOOST_CHECK(reduction.is_direct() && reduction.partial_size() == maps_per_element * sizeof(Affine));
    for (const int ranks : {1, 2, 4}) {
      for (int onto = 0; onto <= ranks; ++onto) {
        auto maps = maps_and_composition(ranks, count * maps_per_element);
        auto want = maps;
        want[onto] = maps[ranks];
        want[ranks] = onto == ranks ? maps[ranks] : std::vector<Affine>(maps[0].size());
        maps[ranks].assign(maps[0].size(), {});
        auto combined = maps;
        std::vector<const void *> inputs(ranks);
        for (int rank = 0; rank < ranks; ++rank) inputs[rank] = maps[rank].data();
        reduction.fold(maps[onto].data(), inputs.data(), nullptr, ranks, count);
        BOOST_CHECK(maps == want);
        if (ranks != 2) continue;
        reduction.combine(combined[onto].data(), combined[0].data(), combined[1].data(), count);
        BOOST_CHECK(combined == want);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_users_operator_has_no_identity) {
  size_t maps_per_element = 1;
  Affine map{5, 6};
  composition(maps_per_element, false).fill_identity(&map, 1);
  BOOST_CHECK((map == Affine{5, 6}));
}

BOOST_AUTO_TEST_SUITE_END()
