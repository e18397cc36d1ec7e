#include "layout/runs.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "support/copy.hpp"

namespace cohort::layout {
namespace {

// Starting a segment costs about as much as moving so many indexed items.
constexpr size_t segment_cost = 8;

// Without the empty ones, and with neighbours joined.
std::vector<Run> joined(std::span<const Run> runs) {
  std::vector<Run> kept;
  for (const Run &run : runs) {
    if (!kept.empty() && kept.back().offset + static_cast<ptrdiff_t>(kept.back().bytes) == run.offset) {
      kept.back().bytes += run.bytes;
    } else if (run.bytes != 0) {
      kept.push_back(run);
    }
  }
  return kept;
}

// How many runs at the front have the size and the spacing of the first.
size_t count_alike(std::span<const Run> runs) {
  size_t count = 1;
  while (count < runs.size() && runs[count].bytes == runs[0].bytes &&
         runs[count].offset - runs[count - 1].offset == runs[1].offset - runs[0].offset)
    ++count;
  return count;
}

}  // namespace

void ByteLayout::pack(const void *base, std::byte *packed) const {
  const std::byte *const array = displaced(base, origin);
  if (!has_few_runs) return Cursor(layout, item_bytes).pack(array, packed, bytes());
  layout.for_each_run([&](ptrdiff_t item, size_t items) {
    copy_bytes(std::exchange(packed, packed + items * item_bytes),
               displaced(array, item * static_cast<ptrdiff_t>(item_bytes)), items * item_bytes);
  });
}

void ByteLayout::unpack(void *base, const std::byte *packed) const {
  std::byte *const array = displaced(base, origin);
  if (!has_few_runs) return Cursor(layout, item_bytes).unpack(array, packed, bytes());
  layout.for_each_run([&](ptrdiff_t item, size_t items) {
    copy_bytes(displaced(array, item * static_cast<ptrdiff_t>(item_bytes)),
               std::exchange(packed, packed + items * item_bytes), items * item_bytes);
  });
}

ByteLayout layout_of_runs(std::span<const Run> runs) {
  const std::vector<Run> kept = joined(runs);
  ByteLayout made;
  if (kept.empty()) return made;
  made.has_few_runs = kept.size() <= segment_cost;
  made.origin = std::ranges::min(kept, {}, &Run::offset).offset;
  made.item_bytes = kept[0].bytes;
  for (const Run &run : kept)
    made.item_bytes = std::gcd(made.item_bytes, std::gcd(run.bytes, static_cast<size_t>(run.offset - made.origin)));
  const auto item_at = [&](const Run &run) {
    return (run.offset - made.origin) / static_cast<ptrdiff_t>(made.item_bytes);
  };

  std::vector<size_t> listed;
  for (std::span<const Run> rest = kept; !rest.empty();) {
    const size_t count = count_alike(rest);
    const size_t items = rest[0].bytes / made.item_bytes;
    const ptrdiff_t first = item_at(rest[0]);
    if (count * items < segment_cost) {
      for (size_t i = 0; i < items; ++i) listed.push_back(static_cast<size_t>(first) + i);
      rest = rest.subspan(1);
      continue;
    }
    made.layout.add_items(listed);
    listed.clear();
    made.layout.add_box(
        first, std::array<Axis, 2>{{{items, 1}, {count, item_at(rest[std::min<size_t>(count - 1, 1)]) - first}}});
    rest = rest.subspan(count);
  }
  made.layout.add_items(listed);
  return made;
}

}  // namespace cohort::layout
