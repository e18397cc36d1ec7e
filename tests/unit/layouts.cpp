// Layouts, cursors and the pieces of an exchange, against plain lists of their items.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstring>
#include <numeric>

#include "exchange/pieces.hpp"
#include "layout/cursor.hpp"
#include "layout/runs.hpp"
#include "support/copy.hpp"
#include "tests/parallel/dice.hpp"
#include "tests/support/oracle.hpp"

namespace {

using namespace cohort::layout;
using cohort::exchange::Piece;
using cohort::reduce::Reduction;
using cohort::test::Bytes;
using cohort::test::Dice;
using Offsets = std::vector<ptrdiff_t>;

Offsets listed(const Layout &layout) {
  Offsets offsets;
  layout.for_each_run([&](ptrdiff_t offset, size_t items) {
    while (items-- > 0) offsets.push_back(offset++);
  });
  return offsets;
}

Offsets enumerated(ptrdiff_t offset, const std::vector<Axis> &axes) {
  Offsets offsets{offset};
  for (const Axis &axis : axes) {
    const Offsets faster = std::exchange(offsets, {});
    for (size_t i = 0; i < axis.extent; ++i) {
      for (const ptrdiff_t each : faster) offsets.push_back(each + static_cast<ptrdiff_t>(i) * axis.stride);
    }
  }
  return offsets;
}

// Axes of these extents, as a padded array has them in any order. Some are reversed, and a few repeat their items.
std::vector<Axis> random_axes(const std::vector<size_t> &extents, Dice &dice, bool may_repeat) {
  std::vector<size_t> order(extents.size());
  std::iota(order.begin(), order.end(), size_t{0});
  if (dice.one_in(2)) dice.shuffle(order);
  std::vector<Axis> axes(extents.size());
  ptrdiff_t stride = dice.one_in(6) ? 3 : 1;
  for (const size_t axis : order) {
    axes[axis] = {extents[axis], may_repeat && dice.one_in(15) ? 0 : dice.one_in(8) ? -stride : stride};
    stride = stride * static_cast<ptrdiff_t>(extents[axis]) + (dice.one_in(3) ? 1 : 0);
  }
  return axes;
}

std::vector<size_t> random_extents(Dice &dice, size_t most_axes) {
  std::vector<size_t> extents(1 + dice.below(dice.one_in(4) ? most_axes : 3));
  for (size_t &extent : extents) extent = 1 + dice.below(std::array{200, 75, 12, 4, 3, 3, 2, 2}[extents.size() - 1]);
  return extents;
}

// A layout, and the items that were added to it.
struct Sample {
  Layout layout;
  Offsets offsets;

  void add_box(ptrdiff_t offset, const std::vector<Axis> &axes) {
    layout.add_box(offset, axes);
    for (const ptrdiff_t each : enumerated(offset, axes)) offsets.push_back(each);
  }

  // Noise, with boxes and long runs in it.
  void add_list(Dice &dice, size_t most_items) {
    std::vector<size_t> list;
    for (size_t parts = 1 + dice.below(3); parts > 0; --parts) {
      const Offsets box = enumerated(20000, random_axes(random_extents(dice, 3), dice, true));
      const bool is_noise = dice.one_in(2);
      for (const ptrdiff_t each : box) list.push_back(is_noise ? 20000 + dice.below(500) : static_cast<size_t>(each));
    }
    if (dice.one_in(3)) list[dice.below(list.size())] += 1;
    list.resize(std::min(list.size(), most_items));
    layout.add_items(list);
    offsets.insert(offsets.end(), list.begin(), list.end());
  }

  Sample() = default;
  // Of exactly so many items, or else of a few segments.
  explicit Sample(Dice &dice, size_t items = SIZE_MAX) {
    for (size_t parts = 1 + dice.below(4); items == SIZE_MAX ? parts-- > 0 : offsets.size() < items;) {
      const size_t left = items - offsets.size();
      const std::vector<Axis> axes = random_axes(random_extents(dice, 8), dice, true);
      const ptrdiff_t offset = 20000 + static_cast<ptrdiff_t>(dice.below(300));
      if (dice.one_in(3)) {
        add_list(dice, left);
      } else if (dice.one_in(3) || enumerated(0, axes).size() > left) {
        add_box(offsets.empty() || dice.one_in(2) ? offset : offsets.back() + 1, {{std::min(left, dice.below(90)), 1}});
      } else {
        add_box(offset, axes);
      }
    }
  }
};

// Holds just the items of a sample, so that the sanitizers see any stray access.
struct Array {
  Array(const Sample &sample, size_t size, Dice &dice, bool holds_floats = false)
      : first(sample.layout.range().begin),
        item_bytes(size),
        bytes(static_cast<size_t>(sample.layout.range().end - first) * size) {
    for (size_t i = 0; i < bytes.size(); i += sizeof(uint64_t)) {
      // Floats and doubles of about one size, whose sums show their order.
      const uint64_t bits = holds_floats ? (dice.bits() & 0x807fffff807fffff) | 0x3f8000003f800000 : dice.bits();
      std::memcpy(&bytes[i], &bits, std::min(sizeof bits, bytes.size() - i));
    }
  }
  std::byte *item(ptrdiff_t offset) {
    return displaced(bytes.data(), (offset - first) * static_cast<ptrdiff_t>(item_bytes));
  }

  ptrdiff_t first;
  size_t item_bytes;
  Bytes bytes;
};

constexpr std::array<size_t, 22> item_sizes{1,  2,  3,  4,  4,  5,  7,  8,  8,  8,   9,
                                            12, 16, 16, 17, 24, 32, 33, 64, 65, 257, 600};

// Calls move(offset, bytes) for steps of whole units that make up `bytes`.
template <class Move>
void in_steps(size_t bytes, size_t unit, Dice &dice, Move move) {
  const size_t longest = dice.pick(std::array{bytes / unit / 40 + 1, bytes / unit / 3 + 1, SIZE_MAX / 1024});
  for (size_t done = 0; done < bytes;) {
    const size_t step = std::min(bytes - done, dice.below(longest + 1) * unit);
    move(done, step);
    done += step;
  }
}

template <class Round>
void for_each_seed(uint64_t rounds, Round round) {
  for (uint64_t seed = 0; seed < rounds; ++seed) {
    Dice dice(seed);
    BOOST_TEST_REQUIRE(round(dice), "with the seed " << seed);
  }
}

using Pairs = std::vector<std::pair<ptrdiff_t, ptrdiff_t>>;

// By the owner's item, and otherwise in their order.
Pairs paired(const Offsets &has, const Offsets &wants) {
  Pairs pairs;
  for (size_t i = 0; i < std::max(has.size(), wants.size()); ++i) pairs.emplace_back(has.at(i), wants.at(i));
  std::ranges::stable_sort(pairs, {}, &Pairs::value_type::first);
  return pairs;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(layouts)

BOOST_AUTO_TEST_CASE(a_layout_lists_what_was_added) {
  for_each_seed(1000, [](Dice &dice) {
    const Sample sample(dice);
    Layout copy;
    for (const Segment &segment : sample.layout.segments()) copy.add_segment(sample.layout, segment);
    if (sample.offsets.empty()) return sample.layout.is_empty() && sample.layout.range().is_empty();
    const auto [least, greatest] = std::ranges::minmax(sample.offsets);
    return listed(sample.layout) == sample.offsets && listed(copy) == sample.offsets &&
           sample.layout.items() == sample.offsets.size() && sample.layout.range().begin == least &&
           sample.layout.range().end == greatest + 1;
  });
}

BOOST_AUTO_TEST_CASE(a_list_that_is_a_box_is_kept_as_one) {
  for_each_seed(500, [](Dice &dice) {
    const Offsets box = enumerated(20000, random_axes(random_extents(dice, 8), dice, false));
    Layout layout;
    layout.add_items(std::vector<size_t>(box.begin(), box.end()));
    return layout.segments().size() == 1 && !layout.segments()[0].is_indexed() && listed(layout) == box;
  });
  Layout dense;
  dense.add_box(5, std::array<Axis, 3>{{{4, 1}, {1, 77}, {3, 4}}});
  dense.add_run(17, 2);
  dense.add_box(0, std::array<Axis, 2>{{{4, 1}, {0, 4}}});
  BOOST_TEST((dense.is_run() && dense.items() == 14));
}

BOOST_AUTO_TEST_CASE(items_may_lie_further_apart_than_an_index_reaches) {
  constexpr size_t far = size_t{1} << 32;
  for (const std::vector<size_t> &list : {std::vector<size_t>{5, far + 4, 3, far + 5, 9 * far, 0, 1, far - 1},
                                          {far - 2, far - 1, 0, 1},
                                          {0, far, 2 * far}}) {
    Layout layout;
    layout.add_items(list);
    BOOST_TEST((listed(layout) == Offsets(list.begin(), list.end())));
  }
}

BOOST_AUTO_TEST_CASE(a_cursor_packs_and_unpacks_in_any_steps) {
  for_each_seed(1500, [](Dice &dice) {
    const Sample sample(dice);
    const size_t size = dice.pick(item_sizes);
    Array array(sample, size, dice);
    Bytes wanted;
    for (const ptrdiff_t each : sample.offsets) wanted.insert(wanted.end(), array.item(each), array.item(each + 1));
    Bytes packed(wanted.size());
    Cursor cursor(sample.layout, size);
    in_steps(packed.size(), 1, dice,
             [&](size_t at, size_t bytes) { cursor.pack(array.item(0), packed.data() + at, bytes); });
    if (packed != wanted) return false;

    // An item that is listed twice now gets two values, and must keep the later.
    std::ranges::reverse(packed);
    Array result = array;
    for (size_t i = 0; i < sample.offsets.size(); ++i)
      std::memcpy(result.item(sample.offsets[i]), &packed[i * size], size);
    const Store store{.bypasses_caches = dice.one_in(2)};
    cursor = {sample.layout, size};
    in_steps(packed.size(), 1, dice,
             [&](size_t at, size_t bytes) { cursor.unpack(array.item(0), packed.data() + at, bytes, store); });
    cohort::finish_copies();
    return array.bytes == result.bytes;
  });
}

BOOST_AUTO_TEST_CASE(a_copy_or_a_fold_pairs_the_items_in_order) {
  for_each_seed(1500, [](Dice &dice) {
    Sample from;
    Sample to;
    if (dice.one_in(2)) {
      const std::vector<size_t> extents = random_extents(dice, 8);
      for (Sample *sample : {&from, &to}) sample->add_box(20000, random_axes(extents, dice, true));
    } else {
      from = Sample(dice);
      to = Sample(dice, from.offsets.size());
    }
    const bool folds = dice.one_in(2);
    const cohort_dtype_t dtype =
        dice.pick(std::array{COHORT_FLOAT64, COHORT_FLOAT32, COHORT_COMPLEX_FLOAT32, COHORT_INT16});
    const Reduction sum(dtype, COHORT_SUM);
    const size_t size = folds ? sum.element_size() * dice.pick(std::array{1, 1, 3, 30}) : dice.pick(item_sizes);
    Array source(from, size, dice, folds);
    Array target(to, size, dice, folds);
    Array result = target;
    for (size_t i = 0; i < from.offsets.size(); ++i) {
      std::array<Bytes, 2> items{Bytes(result.item(to.offsets[i]), result.item(to.offsets[i] + 1)),
                                 Bytes(source.item(from.offsets[i]), source.item(from.offsets[i] + 1))};
      if (folds) items[1] = cohort::test::expected(dtype, COHORT_SUM, items);
      std::ranges::copy(items[1], result.item(to.offsets[i]));
    }
    const Store store{folds ? &sum : nullptr, dice.one_in(2)};
    Cursor reader(from.layout, size);
    Cursor writer(to.layout, size);
    if (dice.one_in(2)) {
      writer.copy(target.item(0), reader, source.item(0), to.offsets.size() * size, store);
    } else {
      in_steps(to.offsets.size() * size, folds ? sum.element_size() : 1, dice,
               [&](size_t, size_t bytes) { writer.copy(target.item(0), reader, source.item(0), bytes, store); });
    }
    cohort::finish_copies();
    return target.bytes == result.bytes;
  });
}

BOOST_AUTO_TEST_CASE(runs_of_bytes_keep_their_order) {
  for_each_seed(1000, [](Dice &dice) {
    const size_t unit = dice.pick(item_sizes) % 40;
    std::vector<Run> runs;
    Offsets wanted;
    for (size_t groups = dice.below(5); groups > 0; --groups) {
      const size_t bytes = unit * dice.below(dice.one_in(2) ? 2 : 7);
      const size_t pitch = dice.below(9);
      const bool is_even = dice.one_in(2);
      for (size_t i = dice.below(30); i > 0; --i) {
        runs.push_back({static_cast<ptrdiff_t>(unit * (is_even ? i * pitch : dice.below(99))) - 1001, bytes});
        for (const ptrdiff_t each : enumerated(runs.back().offset, {{bytes, 1}})) wanted.push_back(each);
      }
    }
    const ByteLayout made = layout_of_runs(runs);
    Offsets actual;
    for (const ptrdiff_t item : listed(made.layout)) {
      for (size_t i = 0; i < made.item_bytes; ++i)
        actual.push_back(made.origin + item * static_cast<ptrdiff_t>(made.item_bytes) + static_cast<ptrdiff_t>(i));
    }
    return actual == wanted;
  });
}

BOOST_AUTO_TEST_CASE(equally_spaced_runs_are_one_box) {
  for (const size_t bytes : {8, 24, 1000}) {
    std::vector<Run> column;
    for (ptrdiff_t row = 0; row < 256; ++row) column.push_back({(ptrdiff_t{1} << 46) + 2064 * row, bytes});
    const ByteLayout made = layout_of_runs(column);
    BOOST_TEST((made.layout.segments().size() == 1 && made.layout.segments()[0].axis_count == 1));
  }
}

// Each side alone must choose the order that both choose together, and that must keep the order of folding.
BOOST_AUTO_TEST_CASE(pieces_pair_the_same_items_on_both_sides) {
  for_each_seed(1000, [](Dice &dice) {
    const std::vector<size_t> grid = random_extents(dice, COHORT_BOX_AXES);
    const std::vector<Axis> owners = random_axes(grid, dice, false);
    std::vector<Axis> wanters = dice.one_in(2) ? owners : random_axes(grid, dice, false);
    std::vector<Piece> pieces(1 + dice.below(dice.one_in(10) ? 50 : 6));
    Offsets has;
    Offsets wants;
    for (size_t i = 0; i < pieces.size(); ++i) {
      Piece &piece = pieces[i];
      // Pieces of one shape, such as opposite faces, may be joined.
      const Piece *twin = i > 0 && dice.one_in(2) ? &pieces[dice.below(i)] : nullptr;
      if (dice.one_in(5)) wanters = random_axes(grid, dice, false);
      piece.wants.offset = 100000 * static_cast<ptrdiff_t>(i);
      std::vector<Axis> has_axes;
      std::vector<Axis> wants_axes;
      for (size_t a = 0; a < grid.size(); ++a) {
        piece.shape[a] = twin != nullptr ? twin->shape[a] : dice.one_in(2) ? grid[a] : 1 + dice.below(grid[a]);
        piece.start[a] = static_cast<int64_t>(dice.below(grid[a] - piece.shape[a] + 1));
        piece.has.offset += piece.start[a] * owners[a].stride;
        has_axes.push_back({piece.shape[a], piece.has.strides[a] = owners[a].stride});
        wants_axes.push_back({piece.shape[a], piece.wants.strides[a] = wanters[a].stride});
      }
      for (const ptrdiff_t each : enumerated(piece.has.offset, has_axes)) has.push_back(each);
      for (const ptrdiff_t each : enumerated(piece.wants.offset, wants_axes)) wants.push_back(each);
    }
    std::array<Layout, 4> made;
    cohort::exchange::add_pieces(grid.size(), pieces, &made[0], nullptr);
    cohort::exchange::add_pieces(grid.size(), pieces, nullptr, &made[1]);
    cohort::exchange::add_pieces(grid.size(), pieces, &made[2], &made[3]);
    const Pairs pairs = paired(has, wants);
    return paired(listed(made[0]), listed(made[1])) == pairs && paired(listed(made[2]), listed(made[3])) == pairs;
  });
}

BOOST_AUTO_TEST_SUITE_END()
