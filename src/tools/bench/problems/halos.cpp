#include "tools/bench/problems/halos.hpp"

namespace cohort::bench {
namespace {

constexpr double unfilled = -1;

size_t cells_to_one_neighbour(const Block &block) {
  const size_t side = block.corners ? block.edge() : block.extent;
  return block.fields * block.width * side * side;
}

// The two sides lie `apart`, so that each can be a message.
TwoBoxes in_buffer(double *first, size_t apart, const Regions &regions) {
  return {{first, first + apart}, regions.shape[0], regions.shape[0] * regions.shape[1]};
}

}  // namespace

Halos::Halos(const Ranks &ranks, const Block &block)
    : Problem(ranks),
      block_(block),
      at_once_(block.at_once()),
      by_axis_(block.by_axis()),
      face_(cells_to_one_neighbour(block)),
      data_(block.fields * block.volume()),
      outgoing_(2 * face_),
      incoming_(2 * face_) {
  const bool one_neighbour = ranks.lower() == ranks.upper();
  add_cohort();
  add_subarrays("subarrays", at_once_);
  if (block.corners) add_subarrays("subarrays-by-axis", by_axis_);
  add_hand("hand", at_once_, 2);
  if (one_neighbour) add_hand("hand-joined", at_once_, 1);
  if (!block.corners) return;
  add_hand("hand-by-axis", by_axis_, 2);
  if (one_neighbour) add_hand("hand-by-axis-joined", by_axis_, 1);
  if (block.split == 2) add_planes_in_place();
}

void Halos::add_cohort() {
  cohort_box_t own{};
  std::array<size_t, 3> widths{}, periods{};
  for (size_t axis = 0; axis < 3; ++axis) {
    const size_t a = 2 - axis;  // Cohort lists the fastest axis last.
    const bool is_split = axis == block_.split;
    own.start[a] = is_split ? static_cast<int64_t>(ranks_.rank * block_.extent) : 0;
    own.shape[a] = block_.extent;
    own.strides[a] = static_cast<ptrdiff_t>(block_.stride(axis));
    own.offset += block_.width * block_.stride(axis);
    widths[a] = block_.fills(axis) ? block_.width : 0;
    periods[a] = block_.extent * (is_split ? ranks_.size : 1);
  }
  require(cohort_pattern_from_halo(3, &own, widths.data(), widths.data(), periods.data(), 0, ranks_.group, &pattern_));
  if (block_.fields == 1) {
    return add_way("cohort", Means::cohort,
                   [this] { ranks_.finish(cohort_exchange, data(), data(), 1, COHORT_FLOAT64, pattern_); });
  }
  require(cohort_batch_begin(ranks_.group));
  for (size_t field = 0; field < block_.fields; ++field) {
    double *const array = data() + field * block_.volume();
    require(cohort_exchange(array, array, 1, COHORT_FLOAT64, pattern_, nullptr));
  }
  require(cohort_batch_end_plan(ranks_.group, &plan_));
  add_way("cohort", Means::cohort, [this] { ranks_.finish(cohort_plan_start, plan_); });
}

void Halos::add_subarrays(std::string_view name, const std::vector<Phase> &phases) {
  std::vector<Round *> rounds;
  for (const Phase &phase : phases) {
    Round &round = rounds_.emplace_back();
    add_messages(round, phase.remote, ranks_.lower(), ranks_.upper());
    add_messages(round, phase.local, ranks_.rank, ranks_.rank);
    rounds.push_back(&round);
  }
  add_way(name, Means::datatypes, [rounds] {
    for (Round *round : rounds) round->run();
  });
}

void Halos::add_hand(std::string_view name, const std::vector<Phase> &phases, int messages) {
  Round &round = rounds_.emplace_back();
  const size_t count = 2 * face_ / messages;
  for (int side = 0; side < messages; ++side, ++tags_) {
    round.add_receive(&incoming_[side * count], count, MPI_DOUBLE, side == 0 ? ranks_.upper() : ranks_.lower(), tags_);
    round.add_send(&outgoing_[side * count], count, MPI_DOUBLE, side == 0 ? ranks_.lower() : ranks_.upper(), tags_);
  }
  add_way(name, Means::hand, [this, &phases, &round] {
    round.start_receives();
    for (const Phase &phase : phases) {
      if (phase.remote.empty()) {
        copy_locally(phase);
        continue;
      }
      pack(phase);
      round.start_sends();
      copy_locally(phase);
      round.wait();
      unpack(phase);
    }
  });
}

// Once x and y have their layers, the faces across z are contiguous.
void Halos::add_planes_in_place() {
  Round &round = rounds_.emplace_back();
  add_messages(round, by_axis_.back().remote, ranks_.lower(), ranks_.upper());
  add_way("hand-planes", Means::hand, [this, &round] {
    for (const Phase &phase : by_axis_) copy_locally(phase);
    round.run();
  });
}

void Halos::add_messages(Round &round, std::span<const Regions> all, int lower, int upper) {
  for (const Regions &regions : all) {
    double *const field = data() + regions.to[0] / block_.volume() * block_.volume();
    for (size_t side = 0; side < 2; ++side, ++tags_) {
      round.add_receive(field, 1, subarray(regions.to[side], regions), side == 0 ? upper : lower, tags_);
      round.add_send(field, 1, subarray(regions.from[side], regions), side == 0 ? lower : upper, tags_);
    }
  }
}

MPI_Datatype Halos::subarray(size_t first, const Regions &regions) {
  std::array<int, 3> edges{}, shape{}, start{};
  for (size_t axis = 0; axis < 3; ++axis) {
    edges[axis] = static_cast<int>(block_.edge());
    shape[axis] = static_cast<int>(regions.shape[axis]);
    start[axis] = static_cast<int>(first / block_.stride(axis) % block_.edge());
  }
  return types_.make(PMPI_Type_create_subarray, 3, edges.data(), shape.data(), start.data(), MPI_ORDER_FORTRAN,
                     MPI_DOUBLE);
}

TwoBoxes Halos::in_array(const std::array<size_t, 2> &first) const {
  return {{data() + first[0], data() + first[1]}, block_.stride(1), block_.stride(2)};
}

void Halos::copy_locally(const Phase &phase) const {
  for (const Regions &regions : phase.local) copy_boxes(in_array(regions.to), in_array(regions.from), regions.shape);
}

void Halos::pack(const Phase &phase) const {
  double *next = outgoing_.data();
  for (const Regions &regions : phase.remote) {
    copy_boxes(in_buffer(next, face_, regions), in_array(regions.from), regions.shape);
    next += regions.cells();
  }
}

void Halos::unpack(const Phase &phase) const {
  double *next = incoming_.data();
  for (const Regions &regions : phase.remote) {
    copy_boxes(in_array(regions.to), in_buffer(next, face_, regions), regions.shape);
    next += regions.cells();
  }
}

// Calls visitor(cell, its value before a call, its value after), down to one cell below those that are sent. The rest
// of a large block would take far longer than the exchange.
template <class Visitor>
void Halos::visit_shell(unsigned salt, Visitor visitor) const {
  const size_t edge = block_.edge();
  const size_t depth = 2 * block_.width + 1;
  const auto is_inside = [edge](size_t i, size_t margin) { return i >= margin && i + margin < edge; };

  // What an index along each axis adds to a cell's place in the whole grid.
  std::array<std::vector<size_t>, 3> terms;
  size_t cells = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    const bool is_split = axis == block_.split;
    const size_t period = block_.extent * (is_split ? ranks_.size : 1);
    const size_t first = period - block_.width + (is_split ? ranks_.rank * block_.extent : 0);
    for (size_t i = 0; i < edge; ++i) terms[axis].push_back((first + i) % period * cells);
    cells *= period;
  }

  double *row = data();
  for (size_t field = 0; field < block_.fields; ++field) {
    for (size_t z = 0; z < edge; ++z) {
      for (size_t y = 0; y < edge; ++y, row += edge) {
        const bool is_deep = is_inside(y, depth) && is_inside(z, depth);
        for (size_t x = 0; x < edge; x = is_deep && x + 1 == depth ? edge - depth : x + 1) {
          const std::array own = {is_inside(x, block_.width), is_inside(y, block_.width), is_inside(z, block_.width)};
          const bool is_filled =
              (own[0] || block_.fills(0)) && (own[1] || block_.fills(1)) && (own[2] || block_.fills(2));
          const double value = value_at(field * cells + terms[0][x] + terms[1][y] + terms[2][z], salt);
          visitor(row[x], own[0] && own[1] && own[2] ? value : unfilled, is_filled ? value : unfilled);
        }
      }
    }
  }
}

void Halos::fill(unsigned salt) {
  visit_shell(salt, [](double &cell, double before, double /*after*/) { cell = before; });
}

uint64_t Halos::count_wrong(unsigned salt) const {
  uint64_t wrong = 0;
  visit_shell(salt, [&](double cell, double /*before*/, double after) { wrong += cell != after ? 1 : 0; });
  return wrong;
}

void Halos::rewrite() {
  for (const Regions &regions : by_axis_[block_.corners ? block_.split : 0].remote) {
    for (size_t z = 0; z < regions.shape[2]; ++z) {
      for (size_t y = 0; y < regions.shape[1]; ++y) {
        double *const row = data() + z * block_.stride(2) + y * block_.stride(1);
        for (const size_t first : regions.from) store_again(row + first, regions.shape[0]);
      }
    }
  }
}

namespace {

template <bool corners>
std::vector<Cell> cells_of(size_t extent, int /*ranks*/) {
  std::vector<Cell> cells;
  for (const size_t split : {0, 2}) {
    for (const size_t width : {1, 3}) {
      if (width > extent) continue;  // The MPI's ways reach only the nearest neighbours.
      for (const size_t fields : {1, 5}) {
        const Block block{extent, width, fields, split, corners};
        cells.push_back({concat(split == 0 ? "x" : "z", " n=", extent, " w=", width, " f=", fields),
                         fields * block.volume() * sizeof(double),
                         [block](const Ranks &ranks) { return std::make_unique<Halos>(ranks, block); }});
      }
    }
  }
  return cells;
}

constexpr size_t usual_extents[] = {16, 64, 192};
constexpr size_t largest_extent = 1024;

}  // namespace

const CellFamily halos_with_corners = {usual_extents, largest_extent, cells_of<true>};
const CellFamily halos_of_two_faces = {usual_extents, largest_extent, cells_of<false>};

}  // namespace cohort::bench
