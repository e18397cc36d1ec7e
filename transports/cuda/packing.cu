#include <device_launch_parameters.h>

#include <algorithm>
#include <span>

#include "reduce/catalogue.hpp"
#include "support/error.hpp"
#include "transports/cuda/calls.hpp"
#include "transports/cuda/packing.hpp"

namespace cohort::cuda {
namespace {

using Field = PackingWork::Field;
static_assert(sizeof(PackingWork) <= 4096);

constexpr int32_t copies = -1;

// ---- Reading a table ----

// Where an item lies in the array, and in its part.
struct Item {
  int64_t offset;
  int64_t position;
  uint32_t part;
};

COHORT_SCALAR uint64_t region_of(const cohort_item_table_t &table, uint64_t number) {
  uint64_t low = 0;
  for (uint64_t high = table.region_count; high - low > 1;) {
    const uint64_t middle = low + (high - low) / 2;
    (table.regions[middle].first_item <= number ? low : high) = middle;
  }
  return low;
}

COHORT_SCALAR Item item_at(const cohort_item_table_t &table, const cohort_region_t &region, uint64_t number) {
  Item item{region.offset, region.position, region.part};
  uint64_t rest = number - region.first_item;
  if (region.axis_count == 0) {
    item.offset += table.indices[region.first + rest];
    item.position += static_cast<int64_t>(rest);
  }
  for (uint32_t a = 0; a < region.axis_count; ++a) {
    const cohort_region_axis_t &axis = table.axes[region.first + a];
    const uint64_t slower = rest < axis.extent ? 0 : rest / axis.extent;
    const auto coordinate = static_cast<int64_t>(rest - slower * axis.extent);
    item.offset += coordinate * axis.array_stride;
    item.position += coordinate * axis.packed_stride;
    rest = slower;
  }
  return item;
}

// Whether a box of a table with overlaps has this place. If so, `item` becomes that one.
COHORT_SCALAR bool find_in(const cohort_item_table_t &table, const cohort_region_t &box, int64_t offset, Item &item) {
  if (offset < box.offset) return false;
  item = {offset, box.position, box.part};
  auto rest = static_cast<uint64_t>(offset - box.offset);
  for (uint32_t a = box.axis_count; a-- > 0;) {
    const cohort_region_axis_t &axis = table.axes[box.first + a];
    const uint64_t coordinate = rest / static_cast<uint64_t>(axis.array_stride);
    if (coordinate >= axis.extent) return false;
    rest -= coordinate * static_cast<uint64_t>(axis.array_stride);
    item.position += static_cast<int64_t>(coordinate) * axis.packed_stride;
  }
  return rest == 0;
}

// Goes through the items that have one place, in the table's order. Only the thread of the first gets any, so each
// place has a single writer and needs no atomics.
class ItemsOfPlace {
 public:
  COHORT_SCALAR ItemsOfPlace(const cohort_item_table_t &table, uint64_t number)
      : table_(table), region_(region_of(table, number)), own_(item_at(table, table.regions[region_], number)) {
    if (table.chains != nullptr) next_ = table.chains[number];
  }

  COHORT_SCALAR bool next(Item &item) {
    if (table_.overlaps != nullptr) return next_in_overlaps(item);
    if (!has_begun_) {
      has_begun_ = true;
      item = own_;
      return (next_ & COHORT_CHAIN_FOLLOWS) == 0;
    }
    if (next_ == 0) return false;
    item = item_at(table_, table_.regions[region_of(table_, next_)], next_);
    next_ = table_.chains[next_] & ~COHORT_CHAIN_FOLLOWS;
    return true;
  }

 private:
  COHORT_SCALAR bool next_in_overlaps(Item &item) {
    const cohort_region_t &region = table_.regions[region_];
    while (next_ < region.overlap_count) {
      const uint32_t other = table_.overlaps[region.first_overlap + next_++];
      if (other == region_) {
        item = own_;
        return true;
      }
      if (find_in(table_, table_.regions[other], own_.offset, item)) return other > region_;
    }
    return false;
  }

  const cohort_item_table_t &table_;
  uint64_t region_;
  Item own_;
  uint64_t next_ = 0;  // an item of the chain, or one of the region's overlaps
  bool has_begun_ = false;
};

// ---- Moving a word ----

template <class Type>
COHORT_SCALAR void copy_as(std::byte *to, const std::byte *from) {
  *reinterpret_cast<Type *>(to) = *reinterpret_cast<const Type *>(from);
}

COHORT_SCALAR void copy_word(std::byte *to, const std::byte *from, uint32_t bytes) {
  if (bytes == 16) return copy_as<uint4>(to, from);
  if (bytes == 8) return copy_as<uint64_t>(to, from);
  if (bytes == 4) return copy_as<uint32_t>(to, from);
  if (bytes == 2) return copy_as<uint16_t>(to, from);
  *to = *from;
}

// Applies one of the catalogue's operations. Choosing it here, and not by a kernel for each, lets one launch fold
// fields of different types. Like the host, it rounds to the element's type after each step.
struct Folder {
  template <class Format, class Method, int Lanes>
  COHORT_SCALAR void operator()(cohort_dtype_t /*dtype*/, int /*op*/, reduce::Operation<Format, Method, Lanes>) const {
    if (number++ != wanted) return;
    // Only averages have no identity, and they are refused.
    if constexpr (Method::has_identity) {
      auto &place = *reinterpret_cast<typename Format::Stored *>(to);
      const auto left = Method::lift(Format::decode(place), 1);
      const auto right = Method::lift(Format::decode(*reinterpret_cast<const typename Format::Stored *>(from)), 1);
      place = Format::encode(Method::finish(Method::combine(left, right), 2));
    }
  }

  std::byte *to;
  const std::byte *from;
  int32_t wanted;
  int32_t &number;
};

// ---- The kernels ----

// Calls visit(item's number, byte of that item) for each word that falls to this thread.
template <class Visit>
__device__ void for_each_word(const Field &field, Visit visit) {
  const uint64_t end = field.table.items * field.item_bytes;
  const uint64_t step = uint64_t{gridDim.x} * blockDim.x * field.word_bytes;
  for (uint64_t byte = (uint64_t{blockIdx.x} * blockDim.x + threadIdx.x) * field.word_bytes; byte < end; byte += step) {
    const uint64_t number = byte / field.item_bytes;
    visit(number, byte - number * field.item_bytes);
  }
}

COHORT_SCALAR std::byte *in_array(const Field &field, const Item &item) {
  return field.array + item.offset * static_cast<int64_t>(field.item_bytes);
}

COHORT_SCALAR std::byte *in_buffer(std::byte *packed, const Field &field, const Item &item) {
  return packed + field.parts[item.part] + static_cast<uint64_t>(item.position) * field.item_bytes;
}

template <bool packs>
__global__ void copy_items(const PackingWork work) {
  const Field field = work.fields[blockIdx.y];
  std::byte *const packed = work.packed;
  for_each_word(field, [&](uint64_t number, uint64_t byte) {
    const Item item = item_at(field.table, field.table.regions[region_of(field.table, number)], number);
    std::byte *const place = in_array(field, item) + byte;
    std::byte *const part = in_buffer(packed, field, item) + byte;
    copy_word(packs ? part : place, packs ? place : part, field.word_bytes);
  });
}

// Unpacks where some field has an operator, or lists a place twice.
__global__ void fold_items(const PackingWork work) {
  const Field field = work.fields[blockIdx.y];
  std::byte *const packed = work.packed;
  for_each_word(field, [&](uint64_t number, uint64_t byte) {
    ItemsOfPlace items(field.table, number);
    for (Item item{}; items.next(item);) {
      std::byte *const place = in_array(field, item) + byte;
      const std::byte *const part = in_buffer(packed, field, item) + byte;
      int32_t operation = 0;
      field.operation == copies ? copy_word(place, part, field.word_bytes)
                                : reduce::for_each_operation(Folder{place, part, field.operation, operation});
    }
  });
}

// ---- Launching ----

void (*const packing_kernels[])(PackingWork) = {copy_items<true>, copy_items<false>, fold_items};

Field describe(const cohort_packed_field_t &given, bool unpacks) {
  constexpr size_t widest_word = 16;
  Field field{given.table,
              static_cast<std::byte *>(given.array),
              given.parts,
              given.item_bytes,
              static_cast<uint32_t>(std::min(given.alignment, widest_word)),
              copies};
  if (!unpacks || given.op == 0) return field;
  int32_t number = 0;
  reduce::for_each_operation(
      [&]<class Format, class Method, int Lanes>(cohort_dtype_t dtype, int op, reduce::Operation<Format, Method, Lanes>) {
        if (dtype == given.dtype && op == given.op && op != reduce::premul_sum_kind && Method::has_identity) {
          field.operation = number;
          field.word_bytes = sizeof(typename Format::Stored);
        }
        ++number;
      });
  if (field.operation == copies)
    fail(COHORT_ERR_UNSUPPORTED, "there is no kernel that folds type ", given.dtype, " with operator ", given.op);
  return field;
}

}  // namespace

void load_packing_kernels() {
  for (const auto kernel : packing_kernels) {
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(kernel)), "cudaFuncGetAttributes");
  }
}

void launch(const cohort_packing_t &packing, cudaStream_t stream) {
  constexpr uint64_t threads = 256;
  constexpr uint64_t most_blocks = 4096;
  for (std::span rest(packing.fields, packing.field_count); !rest.empty();) {
    PackingWork work{static_cast<std::byte *>(packing.packed), {}};
    unsigned count = 0;
    uint64_t words = 0;
    bool folds = false;
    for (; !rest.empty() && count < PackingWork::most_fields; rest = rest.subspan(1)) {
      if (rest[0].table.items == 0 || rest[0].item_bytes == 0) continue;
      const Field &field = work.fields[count++] = describe(rest[0], packing.unpacks != 0);
      words = std::max(words, field.table.items * field.item_bytes / field.word_bytes);
      folds = folds || field.operation != copies || field.table.overlaps != nullptr || field.table.chains != nullptr;
    }
    if (count == 0) return;
    void (*const kernel)(PackingWork) = packing.unpacks == 0 ? copy_items<true> : folds ? fold_items : copy_items<false>;
    const auto blocks = static_cast<unsigned>(std::min((words + threads - 1) / threads, most_blocks));
    void *arguments[] = {&work};
    check(cudaLaunchKernel(reinterpret_cast<const void *>(kernel), dim3(blocks, count), dim3(threads), arguments, 0,
                           stream),
          "cudaLaunchKernel");
  }
}

}  // namespace cohort::cuda
