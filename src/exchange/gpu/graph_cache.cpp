#include "exchange/gpu/graph_cache.hpp"

#include <algorithm>

#include "exchange/gpu/item_table.hpp"
#include "gpu/arbiter.hpp"
#include "gpu/copier.hpp"

namespace cohort::exchange {
namespace {

// Each field of each batch may have two of its own. The limit is for a program whose counts keep changing.
constexpr size_t most_offset_lists = 256;

gpu::SharedMemory allocate(int device, size_t bytes) {
  return std::make_shared<gpu::Memory>(gpu::Memory::on_device(device, bytes));
}

GraphCache::Table upload(const ItemTable &table, int device) {
  const auto bytes_of = [](const auto &vector) { return std::span(vector).size_bytes(); };
  gpu::SharedMemory memory = allocate(device, bytes_of(table.regions) + bytes_of(table.axes) + bytes_of(table.chains) +
                                                  bytes_of(table.indices) + bytes_of(table.overlaps));
  gpu::Copier copier;
  gpu::Pointer next = memory->pointer();
  const auto put = [&]<class Entry>(const std::vector<Entry> &entries) -> const Entry * {
    if (entries.empty()) return nullptr;
    copier.copy(next, {reinterpret_cast<std::byte *>(const_cast<Entry *>(entries.data()))}, bytes_of(entries));
    return reinterpret_cast<const Entry *>(std::exchange(next, next + bytes_of(entries)).data);
  };
  cohort_item_table_t items{};
  items.items = table.items;
  items.region_count = table.regions.size();
  // The wider entries first, which keeps all aligned.
  items.regions = put(table.regions);
  items.axes = put(table.axes);
  items.chains = put(table.chains);
  items.indices = put(table.indices);
  items.overlaps = put(table.overlaps);
  copier.finish();
  return {items, table.grain, std::move(memory)};
}

}  // namespace

GraphCache &GraphCache::of(Graph &graph) {
  std::shared_ptr<void> &cache = graph.gpu_cache();
  if (cache == nullptr) cache = std::make_shared<GraphCache>();
  return *static_cast<GraphCache *>(cache.get());
}

const GraphCache::Table *GraphCache::table(const Field &field, Side side, int device, bool may_allocate) {
  const Partner *self = field.graph->self();
  const Key key{device, (side == Side::out) == (field.direction == Direction::forward),
                side == Side::in && field.is_ordered(), self != nullptr ? &field.moving_part(*self) : nullptr};
  const auto found = std::ranges::find(tables_, key, &std::pair<Key, Table>::first);
  if (found != tables_.end()) return &found->second;
  if (!may_allocate) return nullptr;

  gpu::Arbiter::of(device).load_kernels();
  std::vector<const layout::Layout *> parts;
  for (const Partner &partner : field.graph->partners()) {
    const Partner &moving = field.moving_part(partner);
    parts.push_back(key.is_of_has ? &moving.has : &moving.wants);
  }
  return &tables_.emplace_back(key, upload(ItemTable(parts, key.may_repeat), device)).second;
}

gpu::SharedMemory GraphCache::offsets(std::span<const uint64_t> offsets, int device, bool may_allocate) {
  const auto found = std::find_if(offsets_.rbegin(), offsets_.rend(), [&](const auto &entry) {
    return entry.second->pointer().device == device && std::ranges::equal(entry.first, offsets);
  });
  if (found != offsets_.rend()) {
    std::rotate(offsets_.rbegin(), found, std::next(found));
  } else if (may_allocate) {
    gpu::SharedMemory memory = allocate(device, offsets.size_bytes());
    gpu::fill_from_host(memory->get(), offsets.data(), offsets.size_bytes());
    if (offsets_.size() == most_offset_lists) offsets_.erase(offsets_.begin());
    offsets_.emplace_back(std::vector(offsets.begin(), offsets.end()), std::move(memory));
  } else {
    return nullptr;
  }
  return offsets_.back().second;
}

gpu::SharedMemory GraphCache::buffer(size_t bytes, int device, bool is_ordered, bool may_allocate) {
  const auto is_free = [&](const gpu::SharedMemory &buffer) {
    return buffer->pointer().device == device && (is_ordered || buffer.use_count() == 1);
  };
  for (const gpu::SharedMemory &buffer : buffers_) {
    if (is_free(buffer) && buffer->size() >= bytes) return buffer;
  }
  if (!may_allocate) return nullptr;
  std::erase_if(buffers_, is_free);
  return buffers_.emplace_back(allocate(device, bytes));
}

}  // namespace cohort::exchange
