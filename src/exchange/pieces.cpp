#include "exchange/pieces.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "layout/transpose.hpp"

namespace cohort::exchange {
namespace {

using layout::tile_side;

// From here on a run fills whole lines, and tiles gain nothing.
constexpr size_t least_long_run = 8;
// A halo in three dimensions has 26 pieces.
constexpr size_t pairing_window = 32;

struct Axis {
  size_t extent;
  ptrdiff_t has, wants;  // strides

  bool operator==(const Axis &) const = default;
  layout::Axis side(bool is_has) const { return {extent, is_has ? has : wants}; }
};

// A piece in the order in which it travels.
struct Box {
  ptrdiff_t has = 0, wants = 0;  // offsets
  size_t run = 1;
  size_t count = 0;
  std::array<Axis, COHORT_BOX_AXES + 2> axes{};

  void insert(size_t place, Axis axis) {
    std::copy_backward(axes.begin() + place, axes.begin() + count, axes.begin() + count + 1);
    axes[place] = axis;
    ++count;
  }
  bool has_shape_of(const Box &other) const { return run == other.run && count == other.count && axes == other.axes; }
};

// In the order of the owner's memory, with as few axes as both sides allow.
Box box_of(const Piece &piece, size_t axes) {
  Box sorted;
  for (size_t a = 0; a < axes; ++a) {
    if (piece.shape[a] == 1) continue;
    size_t place = 0;
    while (place < sorted.count && std::abs(sorted.axes[place].has) < std::abs(piece.has.strides[a])) ++place;
    sorted.insert(place, {piece.shape[a], piece.has.strides[a], piece.wants.strides[a]});
  }
  Box box{piece.has.offset, piece.wants.offset};
  for (const Axis &axis : std::span(sorted.axes).first(sorted.count)) {
    const Axis run{box.run, 1, 1};
    const Axis &faster = box.count == 0 ? run : box.axes[box.count - 1];
    if (faster.side(true).is_continued_by(axis.side(true)) && faster.side(false).is_continued_by(axis.side(false))) {
      (box.count == 0 ? box.run : box.axes[box.count - 1].extent) *= axis.extent;
    } else {
      box.insert(box.count, axis);
    }
  }
  return box;
}

class Writer {
 public:
  Writer(layout::Layout *has, layout::Layout *wants) : has_(has), wants_(wants) {}

  void add(const Box &box) const {
    if (has_ != nullptr) add_side(*has_, box, true);
    if (wants_ != nullptr) add_side(*wants_, box, false);
  }

  // The two sides are contiguous along the box's first two axes. What is left beside the whole tiles is thin ones.
  void add_in_tiles(const Box &box) const {
    for (const bool is_first_left_over : {false, true}) {
      for (const bool is_second_left_over : {false, true}) {
        Box tiles = box;
        if (cut(tiles, 0, is_first_left_over) && cut(tiles, 1, is_second_left_over)) add(tiles);
      }
    }
  }

 private:
  // Says whether there is such a part.
  static bool cut(Box &box, size_t axis, bool takes_left_over) {
    const auto [extent, has, wants] = box.axes[axis];
    const size_t tiles = extent / tile_side;
    constexpr auto side = static_cast<ptrdiff_t>(tile_side);
    box.axes[axis].extent = takes_left_over ? extent % tile_side : tile_side;
    if (takes_left_over) {
      box.has += has * side * static_cast<ptrdiff_t>(tiles);
      box.wants += wants * side * static_cast<ptrdiff_t>(tiles);
    } else if (tiles > 1) {
      box.insert(2, {tiles, has * side, wants * side});
    }
    return takes_left_over ? extent % tile_side != 0 : tiles != 0;
  }

  void add_side(layout::Layout &layout, const Box &box, bool is_has) const {
    std::array<layout::Axis, COHORT_BOX_AXES + 3> axes{{{box.run, 1}}};
    for (size_t a = 0; a < box.count; ++a) axes[a + 1] = box.axes[a].side(is_has);
    const ptrdiff_t offset = is_has ? box.has : box.wants;
    // A rank's copy to itself needs both sides in one shape.
    if (has_ != nullptr && wants_ != nullptr) return layout.add_segment(offset, box.run, {&axes[1], box.count});
    layout.add_box(offset, {axes.data(), box.count + 1});
  }

  layout::Layout *has_;
  layout::Layout *wants_;
};

// If the box is a transpose, makes the axis that is fastest where it is wanted the second one.
bool prepare_for_tiles(Box &box) {
  if (box.run >= least_long_run || box.count < 2) return false;
  auto *const fastest = std::ranges::min_element(box.axes.begin(), box.axes.begin() + box.count, {},
                                                 [](const Axis &axis) { return std::abs(axis.wants); });
  if (fastest == box.axes.begin()) return false;
  std::rotate(box.axes.begin() + 1, fastest, fastest + 1);
  return true;
}

bool overlap(const Piece &a, const Piece &b, size_t axes) {
  for (size_t axis = 0; axis < axes; ++axis) {
    const bool a_is_first = a.start[axis] <= b.start[axis];
    const Piece &first = a_is_first ? a : b;
    const Piece &second = a_is_first ? b : a;
    if (static_cast<uint64_t>(second.start[axis]) - static_cast<uint64_t>(first.start[axis]) >= first.shape[axis])
      return false;
  }
  return true;
}

}  // namespace

// The end of one row and the start of the next share a cache line. So where opposite faces go to one rank, they are
// moved in one sweep, as a box with a further axis.
void add_pieces(size_t axes, std::span<const Piece> pieces, layout::Layout *has, layout::Layout *wants) {
  const Writer writer(has, wants);
  std::vector<bool> is_added(pieces.size());
  const auto may_move_up = [&](size_t later, size_t first) {
    for (size_t i = first; i < later; ++i) {
      if (!is_added[i] && overlap(pieces[i], pieces[later], axes)) return false;
    }
    return true;
  };
  // A piece that stays where it is must remain a segment of its own, which an exchange in place leaves out.
  const auto moves = [](const Piece &piece) { return piece.has.offset != piece.wants.offset; };

  for (size_t i = 0; i < pieces.size(); ++i) {
    if (is_added[i]) continue;
    Box box = box_of(pieces[i], axes);
    if (prepare_for_tiles(box)) {
      writer.add_in_tiles(box);
      continue;
    }
    const bool may_pair = box.run < tile_side && box.count <= 2 && moves(pieces[i]);
    for (size_t j = i + 1; may_pair && j < std::min(pieces.size(), i + pairing_window); ++j) {
      if (is_added[j] || !std::equal(pieces[i].shape.begin(), pieces[i].shape.begin() + axes, pieces[j].shape.begin()))
        continue;
      const Box other = box_of(pieces[j], axes);
      if (!moves(pieces[j]) || !box.has_shape_of(other) || !may_move_up(j, i)) continue;
      box.insert(0, {2, other.has - box.has, other.wants - box.wants});
      is_added[j] = true;
      break;
    }
    writer.add(box);
  }
}

}  // namespace cohort::exchange
