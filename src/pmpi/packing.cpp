#include "pmpi/packing.hpp"

#include <link.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

#include "pmpi/failure.hpp"

namespace cohort::pmpi {
namespace {

constexpr size_t most_at_once = INT_MAX;

class TemporaryType {
 public:
  template <class Constructor, class... Arguments>
  explicit TemporaryType(Constructor constructor, Arguments... arguments) {
    check_mpi(constructor(arguments..., &handle_));
    PMPI_Type_commit(&handle_);
  }
  TemporaryType(const TemporaryType &) = delete;
  ~TemporaryType() { PMPI_Type_free(&handle_); }

  MPI_Datatype get() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

TemporaryType run_of(size_t bytes) {
  constexpr size_t piece_bytes = size_t{1} << 30;
  const TemporaryType piece(PMPI_Type_contiguous, static_cast<int>(piece_bytes), MPI_BYTE);
  const int counts[] = {static_cast<int>(bytes / piece_bytes), static_cast<int>(bytes % piece_bytes)};
  const MPI_Aint starts[] = {0, static_cast<MPI_Aint>(bytes - bytes % piece_bytes)};
  const MPI_Datatype types[] = {piece.get(), MPI_BYTE};
  return TemporaryType(PMPI_Type_create_struct, 2, counts, starts, types);
}

// One element can be too large for MPI_Pack, but not for a message to oneself.
void send_to_self(const void *from, MPI_Datatype from_type, void *to, MPI_Datatype to_type) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  MPI_Comm self = MPI_COMM_NULL;
  check_mpi(PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &self));
  const int code = PMPI_Sendrecv(from, 1, from_type, 0, 0, to, 1, to_type, 0, 0, self, MPI_STATUS_IGNORE);
  PMPI_Comm_free(&self);
  check_mpi(code);
}

// Calls convert(elements, count, type, offset in the packed bytes, bytes) for runs of elements whose size fits an int,
// or for single ones.
template <class Converter>
void in_runs(const void *elements, size_t count, const Type &type, Converter convert) {
  if (type.size == 0) return;
  const size_t longest = std::max<size_t>(most_at_once / type.size, 1);
  for (size_t first = 0; first < count; first += longest) {
    const size_t length = std::min(longest, count - first);
    std::byte *run = displaced(elements, static_cast<MPI_Aint>(first) * type.extent);
    if (run != MPI_BOTTOM) {
      convert(run, static_cast<int>(length), type.handle, first * type.size, length * type.size);
      continue;
    }
    // MPICH's MPI_Pack refuses MPI_BOTTOM, so count from another address.
    std::byte *origin = displaced(run, type.start);
    const MPI_Aint back = -type.start;
    const TemporaryType shifted(PMPI_Type_create_hindexed_block, 1, static_cast<int>(length), &back, type.handle);
    convert(origin, 1, shifted.get(), first * type.size, length * type.size);
  }
}

// A program may load one at any time, so the libraries are searched again whenever their number has grown.
bool has_gpu_runtime() {
  static std::atomic<unsigned long long> loads_without_one;
  struct Search {
    unsigned long long loads = 0;
    bool has_found = false;
  } search;
  const auto look_at = [](dl_phdr_info *library, size_t /*size*/, void *state) {
    auto &[loads, has_found] = *static_cast<Search *>(state);
    loads = library->dlpi_adds;
    if (loads == loads_without_one.load(std::memory_order_relaxed)) return 1;
    for (const char *name : {"libcuda", "libamdhip", "libhsa-runtime", "libze_loader"})
      has_found = has_found || std::string_view(library->dlpi_name).find(name) != std::string_view::npos;
    return has_found ? 1 : 0;
  };
  if (dl_iterate_phdr(look_at, &search) == 0) loads_without_one.store(search.loads, std::memory_order_relaxed);
  return search.has_found;
}

// Elements of several boxes go in batches, which stay in the first-level cache from one box to the next.
size_t batch_of(const layout::Layout &element, size_t count, const Type &type) {
  constexpr size_t batch_bytes = size_t{24} << 10;
  if (element.segments().size() == 1) return count;
  return std::min(count, 1 + batch_bytes / (type.size + static_cast<size_t>(std::abs(type.extent))));
}

// Starting a sweep costs as much as several of the MPI's copies, so each must replace many. NULL leaves the work to it.
const layout::Layout *layout_for(size_t count, const Type &type, MPI_Comm comm) {
  constexpr size_t least_bytes = 256;
  constexpr size_t least_runs_in_a_sweep = 12;
  if (type.is_dense || count * type.size < least_bytes) return nullptr;
  const layout::Layout *element = cached_layout_of(type, comm);
  if (element == nullptr) return nullptr;
  size_t runs = 0;
  for (const layout::Segment &box : element->segments()) runs += box.items / box.run;
  const size_t batch = batch_of(*element, count, type);
  return batch * runs >= least_runs_in_a_sweep * element->segments().size() && !has_gpu_runtime() ? element : nullptr;
}

// Moves one block of a type's layout, for `count` elements. Those are a further axis of the sweep, if it has room.
template <bool packs>
void move_block(const layout::Block &block, std::byte *places, std::byte *packed, size_t count, const Type &type) {
  layout::Sweep sweep{.to = nullptr, .from = nullptr, .bytes = block.run};
  size_t axes = 0;
  const auto add_axis = [&](size_t extent, ptrdiff_t stride, size_t dense) {
    const auto packed_stride = static_cast<ptrdiff_t>(dense);
    if (extent > 1) sweep.axes[axes++] = {extent, packs ? packed_stride : stride, packs ? stride : packed_stride};
    return dense * extent;
  };
  size_t dense = block.run;
  for (const layout::Axis &axis : block.axes) dense = add_axis(axis.extent, axis.stride, dense);
  if (axes < sweep.axes.size()) add_axis(std::exchange(count, 1), type.extent, type.size);

  for (; count != 0; --count, places = displaced(places, type.extent), packed += type.size) {
    sweep.to = packs ? packed : places;
    sweep.from = packs ? places : packed;
    layout::sweep(sweep, {});
  }
}

template <bool packs>
void move_by_layout(const layout::Layout &element, const void *elements, size_t count, const Type &type,
                    std::byte *packed) {
  const size_t batch = batch_of(element, count, type);
  for (size_t first = 0; first < count; first += batch) {
    const MPI_Aint origin = static_cast<MPI_Aint>(first) * type.extent;
    layout::Cursor cursor(element, 1);
    for (size_t done = 0; done < type.size;) {
      const layout::Block block = cursor.next(type.size - done);
      move_block<packs>(block, displaced(elements, origin + block.offset), packed + first * type.size + done,
                        std::min(batch, count - first), type);
      done += block.bytes;
    }
  }
}

}  // namespace

OwnedBytes allocate_bytes(size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) throw std::bad_alloc();
  return std::make_unique_for_overwrite<std::byte[]>(bytes);
}

void pack(const void *elements, size_t count, const Type &type, std::byte *packed, MPI_Comm comm) {
  if (const layout::Layout *element = layout_for(count, type, comm))
    return move_by_layout<true>(*element, elements, count, type, packed);
  in_runs(elements, count, type, [&](void *run, int length, MPI_Datatype handle, size_t offset, size_t bytes) {
    if (bytes > most_at_once) return send_to_self(run, handle, packed + offset, run_of(bytes).get());
    int position = 0;
    check_mpi(PMPI_Pack(run, length, handle, packed + offset, static_cast<int>(bytes), &position, comm));
  });
}

void unpack(const std::byte *packed, void *elements, size_t count, const Type &type, MPI_Comm comm) {
  if (const layout::Layout *element = layout_for(count, type, comm))
    return move_by_layout<false>(*element, elements, count, type, const_cast<std::byte *>(packed));
  in_runs(elements, count, type, [&](void *run, int length, MPI_Datatype handle, size_t offset, size_t bytes) {
    if (bytes > most_at_once) return send_to_self(packed + offset, run_of(bytes).get(), run, handle);
    int position = 0;
    check_mpi(PMPI_Unpack(packed + offset, static_cast<int>(bytes), &position, run, length, handle, comm));
  });
}

const layout::Layout *host_layout_of(const Type &type, MPI_Comm comm) {
  return has_gpu_runtime() ? nullptr : cached_layout_of(type, comm);
}

}  // namespace cohort::pmpi
