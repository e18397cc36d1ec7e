// cohort_pattern.hpp, on two ranks or more. Compiled as C++17.
#include <array>
#include <cstdio>
#include <vector>

#include "cohort.hpp"
#include "expect.hpp"

using cohort::Pattern;

static_assert(!std::is_copy_constructible_v<Pattern> && std::is_nothrow_move_assignable_v<Pattern>);
static_assert(!std::is_convertible_v<std::vector<int>, cohort::Input> &&
              !std::is_convertible_v<const std::vector<int> &, cohort::Output> &&
              !std::is_convertible_v<const std::vector<int> &, cohort::List<int64_t>>);

namespace {

constexpr size_t rows = 7;
constexpr size_t columns = 5;

int64_t name_of(int64_t row, int64_t column) {
  return (row + 2 * int64_t{rows}) % int64_t{rows} * 10 + (column + 2 * int64_t{columns}) % int64_t{columns};
}

// Calls visit(row, column, whether that is in the box), row by row.
template <class Visit>
void around(const cohort_box_t &box, int64_t before, int64_t after, Visit visit) {
  const auto height = static_cast<int64_t>(box.shape[0]);
  const auto width = static_cast<int64_t>(box.shape[1]);
  for (int64_t i = -before; i < height + after; ++i) {
    for (int64_t j = -before; j < width + after; ++j)
      visit(box.start[0] + i, box.start[1] + j, i >= 0 && i < height && j >= 0 && j < width);
  }
}

void test_decompose(cohort::Group &group) {
  std::array<int, 2> parts{1, 0};
  const cohort_box_t last = cohort::decompose(group, {rows, columns}, parts, group.size() - 1);
  expect(parts[1] == group.size() && last.shape[0] == rows && last.start[1] > 0, "decompose with parts");
  const cohort_box_t own = cohort::decompose(group, {rows, columns});
  size_t cells = own.shape[0] * own.shape[1];
  group.allreduce(cells, cells, COHORT_SUM);
  expect(cells == rows * columns, "decompose");
  const cohort_box_t slab = cohort::decompose(group, {rows, columns}, {1, 0});
  const cohort_box_t same = cohort::decompose(group, {rows, columns}, {1, group.size()}, group.rank());
  expect(slab.shape[0] == rows && slab.start[1] == same.start[1] && (slab.start[1] == 0) == (group.rank() == 0),
         "decompose with a braced list");
  refused("differ in size", [&] { cohort::decompose(group, {rows}, parts, 0); });
}

void test_halo(cohort::Group &group) {
  cohort_box_t own = cohort::decompose(group, {rows, columns});
  Pattern halo;
  halo = Pattern::from_halo(group, own, {1, 1}, {2, 2}, {rows, columns});
  std::vector<int64_t> field;
  std::vector<int64_t> full;
  around(own, 1, 2, [&](int64_t row, int64_t column, bool is_own) {
    field.push_back(is_own ? name_of(row, column) : -1);
    full.push_back(name_of(row, column));
  });
  expect(halo.has_size() == field.size() && halo.wants_size() == field.size(), "a halo's size");
  refused("wants is too small", [&] { halo.exchange(field, {field.data(), field.size() - 1}); });
  refused("has is too small", [&] { halo.exchange(field, field, 2); });
  std::vector<double> ones(field.size(), 1);
  refused("differ in type", [&] { halo.exchange(field, ones); });
  cohort::Request request;
  halo.exchange(field, field, &request);
  expect(request.is_pending(), "an exchange with a request");
  request.wait();
  expect(field == full, "a halo");

  halo.exchange_back(ones, ones, COHORT_SUM);
  double surplus = -static_cast<double>(ones.size());
  size_t place = 0;
  around(own, 1, 2, [&](int64_t, int64_t, bool is_own) {
    surplus += is_own ? ones[place] : 0;
    ++place;
  });
  group.allreduce(surplus, surplus, COHORT_SUM);
  expect(surplus == 0, "every place is summed into an owner once");

  // Column-major, with a place of padding after each column, and the columns from right to left.
  const size_t height = own.shape[0] + 4;
  own.strides[0] = 1;
  own.strides[1] = -static_cast<ptrdiff_t>(height);
  own.offset = (own.shape[1] + 1) * height + 1;
  expect(Pattern::from_halo(group, own, {1, 1}, {2, 2}).wants_size() == (own.shape[1] + 3) * height - 1,
         "a strided halo's size");

  const std::vector<size_t> after(group.rank() == 0 ? 1 : 2, 1);
  refused(group.rank() == 0 ? "one entry for each axis" : "", [&] { Pattern::from_halo(group, own, {1, 1}, after); });
}

void test_transpose(cohort::Group &group) {
  const cohort_box_t had = cohort::decompose(group, {rows, columns}, std::array{0, 1}, group.rank());
  cohort_box_t wanted = cohort::decompose(group, {rows, columns}, std::array{1, 0}, group.rank());
  wanted.strides[0] = 1;
  wanted.strides[1] = rows;
  Pattern transpose = Pattern::from_boxes(group, 2, {had}, {wanted});
  std::vector<int64_t> by_rows;
  around(had, 0, 0, [&](int64_t row, int64_t column, bool) { by_rows.push_back(name_of(row, column)); });
  expect(transpose.has_size() == by_rows.size() && transpose.wants_size() == rows * wanted.shape[1], "boxes' sizes");

  std::vector<int64_t> by_columns(transpose.wants_size());
  group.batch_begin();
  transpose.exchange(by_rows, by_columns);
  cohort::Plan plan = group.batch_end_plan();
  const Pattern moved = std::move(transpose);
  plan.start();
  around(wanted, 0, 0, [&](int64_t row, int64_t column, bool) {
    expect(by_columns[(column - wanted.start[1]) * rows + row] == name_of(row, column), "a transpose in a plan");
  });
  expect(moved && moved.get() != nullptr && !Pattern(), "what a move leaves");
  refused("one entry for each axis", [&] { Pattern::from_boxes(group, 2, {had}, {wanted}, {rows}); });
}

void test_ids(cohort::Group &group) {
  const int64_t next = (group.rank() + 1) % group.size();
  const std::array<float, 4> mine{1, 2, 3, static_cast<float>(group.rank())};
  std::array<float, 4> got{};
  Pattern::from_numbers(group, 2, {-1, 2 * next + 1}).exchange(mine, got, 2);
  expect(got == std::array<float, 4>{0, 0, 3, static_cast<float>(next)}, "numbered items of two elements");

  // Only rank 0 has any, so the others' lists have null pointers.
  const std::vector<int64_t> has(group.rank() == 0 ? 1 : 0, 70);
  std::vector<int> owned(has.size(), 0);
  const std::array<int, 2> added{1, 100};
  Pattern::from_ids(group, has, {70, 71}, COHORT_PATTERN_GAPS).exchange_back(added, owned, COHORT_SUM);
  expect(owned.empty() || owned[0] == group.size(), "a sum by ids");
  refused("71", [&] { Pattern::from_ids(group, has, {70, 71}); });
}

struct Candidate {
  double cost;
  int64_t rank;
};

void keep_cheaper(const void *left, void *right, size_t count, cohort_dtype_t dtype, void * /*context*/) {
  expect(cohort_dtype_size(dtype) == sizeof(Candidate) && count == 1, "an operator gets whole structs");
  const auto &first = *static_cast<const Candidate *>(left);
  auto &second = *static_cast<Candidate *>(right);
  if (first.cost < second.cost) second = first;
}

void test_structs_with_an_operator(cohort::Group &group) {
  cohort_op_t cheaper = 0;
  cohort::check(cohort_op_create(keep_cheaper, nullptr, 1, &cheaper));
  std::vector<Candidate> best(group.rank() == 0 ? 1 : 0, {9, -1});
  const std::array<Candidate, 1> offer{{{group.rank() == 1 ? 0.5 : 2, group.rank()}}};
  cohort::Request request;
  Pattern::from_numbers(group, best.size(), {0}).exchange_back(offer, best, cheaper, &request);
  request.wait();
  expect(best.empty() || (best[0].cost == 0.5 && best[0].rank == 1), "structs that an operator combines");
  cohort::check(cohort_op_destroy(&cheaper));
}

void test_migration(cohort::Group &group) {
  struct Particle {
    double position;
    int home;
  };
  const std::vector<Particle> leaving{{0.5, group.rank()}, {1.5, group.rank()}, {2.5, group.rank()}};
  Pattern migration = Pattern::from_ranks(group, {COHORT_NO_RANK, 1}, {1, 2});
  const size_t coming = group.rank() == 1 ? 2 * static_cast<size_t>(group.size()) : 0;
  expect(migration.has_size() == 3 && migration.wants_size() == coming, "a migration's sizes");
  std::vector<Particle> arrived(coming);
  if (coming == 0) {
    migration.exchange(leaving, {});
  } else {
    migration.exchange(leaving, arrived);
    expect(arrived[0].position == 1.5 && arrived.back().position == 2.5 && arrived.back().home == group.size() - 1,
           "particles");
  }
  expect(Pattern::from_ranks(group, {0, 0}).has_size() == 2, "runs of one");
  const std::vector<size_t> lengths(group.rank() == 1 ? 2 : 1, 1);
  refused(group.rank() == 1 ? "differ in size" : "", [&] { Pattern::from_ranks(group, {0}, lengths); });
}

}  // namespace

int main() try {
  cohort::check(cohort_init(nullptr));
  cohort::Group world = cohort::Group::world();
  test_decompose(world);
  test_halo(world);
  test_transpose(world);
  test_ids(world);
  test_structs_with_an_operator(world);
  test_migration(world);
  return cohort_finalize();
} catch (const std::exception &error) {
  std::fprintf(stderr, "FAILED: %s\n", error.what());
  return 1;
}
