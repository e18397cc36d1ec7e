#include "pmpi/type_layout.hpp"

#include <algorithm>
#include <vector>

#include "pmpi/failure.hpp"

namespace cohort::pmpi {
namespace {

using layout::Axis;
using layout::Layout;

struct Indescribable {};

// Describing a long list of blocks costs as much as packing it twenty times, and many types are used only once.
constexpr size_t most_segments = 32;
constexpr int most_arguments = 1 + 3 * most_segments;

// The arguments of a type's constructor. Under MPI 4, the older queries refuse a type that was made with large counts.
struct Contents {
  explicit Contents(MPI_Datatype handle) {
#if MPI_VERSION >= 4
    MPI_Count integer_count = 0, address_count = 0, large_count = 0, type_count = 0;
    check_mpi(PMPI_Type_get_envelope_c(handle, &integer_count, &address_count, &large_count, &type_count, &combiner));
#else
    int integer_count = 0, address_count = 0, large_count = 0, type_count = 0;
    check_mpi(PMPI_Type_get_envelope(handle, &integer_count, &address_count, &type_count, &combiner));
#endif
    if (is_predefined(combiner)) return;
    if (integer_count + address_count + large_count > most_arguments) throw Indescribable{};
    std::vector<MPI_Count> large(static_cast<size_t>(large_count));
    std::vector<int> integers(static_cast<size_t>(integer_count));
    std::vector<MPI_Aint> addresses(static_cast<size_t>(address_count));
    types.resize(static_cast<size_t>(type_count));
    numbers.reserve(integers.size() + addresses.size() + large.size());
#if MPI_VERSION >= 4
    check_mpi(PMPI_Type_get_contents_c(handle, integer_count, address_count, large_count, type_count, integers.data(),
                                       addresses.data(), large.data(), types.data()));
#else
    check_mpi(PMPI_Type_get_contents(handle, integer_count, address_count, type_count, integers.data(),
                                     addresses.data(), types.data()));
#endif
    numbers.assign(integers.begin(), integers.end());
    numbers.insert(numbers.end(), addresses.begin(), addresses.end());
    numbers.insert(numbers.end(), large.begin(), large.end());
    // A subarray's order is an int, and comes last.
    if (combiner == MPI_COMBINER_SUBARRAY && !large.empty()) std::rotate(&numbers[1], &numbers[2], &numbers.back() + 1);
  }
  Contents(const Contents &) = delete;
  ~Contents() {
    for (MPI_Datatype &type : types) {
      if (!is_predefined(combiner_of(type))) PMPI_Type_free(&type);
    }
  }

  size_t count(size_t index) const { return static_cast<size_t>(numbers[index]); }

  int combiner = 0;
  std::vector<ptrdiff_t> numbers;  // in the order of the constructor's parameters
  std::vector<MPI_Datatype> types;
};

// One element of a type. Its items are bytes.
struct Element {
  explicit Element(MPI_Datatype handle);

  // Appends a copy of `part` at each point of a grid.
  void add(const Element &part, ptrdiff_t offset, std::span<const Axis> grid);
  void add_blocks(const Contents &made);
  void add_subarray(const Contents &made);

  Layout bytes;
  ptrdiff_t extent = 0;
};

Element::Element(MPI_Datatype handle) {
  MPI_Count size = 0, lower_bound = 0, whole = 0, start = 0, span = 0;
  check_mpi(PMPI_Type_size_x(handle, &size));
  check_mpi(PMPI_Type_get_extent_x(handle, &lower_bound, &whole));
  check_mpi(PMPI_Type_get_true_extent_x(handle, &start, &span));
  extent = static_cast<ptrdiff_t>(whole);
  if (size == 0) return;

  const Contents made(handle);
  switch (made.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      bytes = Element(made.types[0]).bytes;
      break;
    case MPI_COMBINER_CONTIGUOUS: {
      const Element part(made.types[0]);
      add(part, 0, std::array{Axis{made.count(0), part.extent}});
      break;
    }
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: {
      const Element part(made.types[0]);
      const ptrdiff_t stride = made.numbers[2] * (made.combiner == MPI_COMBINER_VECTOR ? part.extent : 1);
      add(part, 0, std::array{Axis{made.count(1), part.extent}, Axis{made.count(0), stride}});
      break;
    }
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
      add_blocks(made);
      break;
    case MPI_COMBINER_SUBARRAY:
      add_subarray(made);
      break;
    default:
      if (is_predefined(made.combiner)) bytes.add_run(0, static_cast<size_t>(size));
  }
  // This also leaves a type to the MPI if that reads the constructor otherwise, as Open MPI does a stride of -1 byte.
  if (bytes.items() != static_cast<size_t>(size) || bytes.range().begin != start || bytes.range().end != start + span)
    throw Indescribable{};
}

void Element::add(const Element &part, ptrdiff_t offset, std::span<const Axis> grid) {
  const std::span<const layout::Segment> segments = part.bytes.segments();
  if (segments.empty()) return;
  if (!grid.empty() && (segments.size() > 1 || 1 + segments[0].axis_count + grid.size() > layout::most_axes)) {
    for (size_t i = 0; i < grid.back().extent; ++i)
      add(part, offset + static_cast<ptrdiff_t>(i) * grid.back().stride, grid.first(grid.size() - 1));
    return;
  }
  for (const layout::Segment &box : segments) {
    std::array<Axis, layout::most_axes> axes{{{box.run, 1}}};
    auto *const end = std::ranges::copy(grid, std::ranges::copy(part.bytes.axes(box), &axes[1]).out).out;
    bytes.add_box(offset + box.offset, {axes.data(), end});
  }
  if (bytes.segments().size() > most_segments) throw Indescribable{};
}

// The numbers are the count of blocks, their lengths or one for all, and their displacements.
void Element::add_blocks(const Contents &made) {
  const size_t blocks = made.count(0);
  const bool are_even = made.combiner == MPI_COMBINER_INDEXED_BLOCK || made.combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool count_elements = made.combiner == MPI_COMBINER_INDEXED || made.combiner == MPI_COMBINER_INDEXED_BLOCK;
  Element part(made.types[0]);
  for (size_t i = 0; i < blocks; ++i) {
    if (i > 0 && made.combiner == MPI_COMBINER_STRUCT && made.types[i] != made.types[i - 1])
      part = Element(made.types[i]);
    const ptrdiff_t offset = made.numbers[1 + (are_even ? 1 : blocks) + i] * (count_elements ? part.extent : 1);
    add(part, offset, std::array{Axis{made.count(are_even ? 1 : 1 + i), part.extent}});
  }
}

// The numbers are the count of axes; the array's sizes, the subarray's sizes and its starts; and the order.
void Element::add_subarray(const Contents &made) {
  const size_t axes = made.count(0);
  const Element part(made.types[0]);
  std::vector<Axis> grid;
  ptrdiff_t offset = 0;
  for (ptrdiff_t stride = part.extent; grid.size() < axes;) {
    const size_t axis = made.numbers.back() == MPI_ORDER_C ? axes - 1 - grid.size() : grid.size();
    grid.push_back({made.count(1 + axes + axis), stride});
    offset += made.numbers[1 + 2 * axes + axis] * stride;
    stride *= made.numbers[1 + axis];
  }
  add(part, offset, grid);
}

}  // namespace

int combiner_of(MPI_Datatype handle) {
  int combiner = MPI_COMBINER_NAMED;
#if MPI_VERSION >= 4
  MPI_Count integers = 0, addresses = 0, counts = 0, types = 0;
  PMPI_Type_get_envelope_c(handle, &integers, &addresses, &counts, &types, &combiner);
#else
  int integers = 0, addresses = 0, types = 0;
  PMPI_Type_get_envelope(handle, &integers, &addresses, &types, &combiner);
#endif
  return combiner;
}

bool is_predefined(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX;
}

std::optional<Layout> layout_of(MPI_Datatype handle) {
  try {
    return Element(handle).bytes;
  } catch (const Indescribable &) {
    return std::nullopt;
  }
}

}  // namespace cohort::pmpi
