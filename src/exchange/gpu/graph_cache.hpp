// What a graph keeps on GPUs, so that a warm exchange uploads and allocates nothing.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "exchange/gpu/placement.hpp"

namespace cohort::exchange {

// Whoever gives the memory to a GPU shares it for as long as that work may run, which can be longer than the graph
// lives. Each lookup gives nothing if it would have to allocate and may not. See gpu::Memory::on_device for when it
// may.
class GraphCache {
 public:
  struct Table {
    cohort_item_table_t items;
    uint64_t grain;  // as in an ItemTable
    gpu::SharedMemory memory;
  };

  static GraphCache &of(Graph &graph);

  // One side of a field of this graph. It lasts until the next lookup.
  const Table *table(const Field &field, Side side, int device, bool may_allocate);
  // A copy of the offsets at which a field's parts lie in the packed buffer. Those depend on all fields of an exchange.
  gpu::SharedMemory offsets(std::span<const uint64_t> offsets, int device, bool may_allocate);
  // For packed messages. Unless one stream orders all its uses, nobody else has it now.
  gpu::SharedMemory buffer(size_t bytes, int device, bool is_ordered, bool may_allocate);

 private:
  // What decides a table's contents.
  struct Key {
    int device;
    bool is_of_has;
    bool may_repeat;
    const Partner *self;  // differs for an exchange in place

    bool operator==(const Key &) const = default;
  };

  std::vector<std::pair<Key, Table>> tables_;
  std::vector<std::pair<std::vector<uint64_t>, gpu::SharedMemory>> offsets_;  // the last was used last
  std::vector<gpu::SharedMemory> buffers_;
};

}  // namespace cohort::exchange
