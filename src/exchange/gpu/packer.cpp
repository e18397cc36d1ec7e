#include "exchange/gpu/packer.hpp"

#include <bit>

#include "exchange/gpu/graph_cache.hpp"

namespace cohort::exchange {

bool Packer::prepare(const PackedMessages &messages, const Placement &placement, int device, bool is_ordered,
                     bool may_allocate) {
  device_ = device;
  buffer_ = nullptr;
  memory_.clear();
  folded_on_host_.clear();
  for (Fields &side : sides_) side.clear();
  if (messages.bytes() == 0) return true;

  const std::span<const Field> fields = messages.fields();
  if (offsets_.size() < fields.size()) offsets_.resize(fields.size());
  for (const Side side : {Side::out, Side::in}) {
    for (size_t i = 0; i < fields.size(); ++i) offsets_[i].clear();
    messages.for_each_part(
        side, [&](const Part &part, size_t offset) { offsets_[messages.field_of(part)].push_back(offset); });
    for (size_t i = 0; i < fields.size(); ++i) {
      if (placement.device_of(i, side) == device && !add(fields[i], side, offsets_[i], may_allocate)) return false;
    }
  }
  gpu::SharedMemory buffer =
      GraphCache::of(*fields[0].graph).buffer(messages.bytes(), device, is_ordered, may_allocate);
  if (buffer == nullptr) return false;
  buffer_ = memory_.emplace_back(std::move(buffer))->get();
  return true;
}

bool Packer::add(const Field &field, Side side, std::span<const uint64_t> offsets, bool may_allocate) {
  GraphCache &cache = GraphCache::of(*field.graph);
  const GraphCache::Table *table = cache.table(field, side, device_, may_allocate);
  if (table == nullptr) return false;
  if (table->items.items == 0) return true;
  gpu::SharedMemory parts = cache.offsets(offsets, device_, may_allocate);
  if (parts == nullptr) return false;

  void *const array = array_of(field, side);
  const uint64_t all_multiples = reinterpret_cast<uintptr_t>(array) | table->grain * field.item_bytes | part_alignment;
  const bool folds = side == Side::in && field.folds() && !has_host_operator(field);
  const cohort_packed_field_t packed{.table = table->items,
                                     .array = array,
                                     .parts = reinterpret_cast<const uint64_t *>(parts->get()),
                                     .item_bytes = field.item_bytes,
                                     .alignment = size_t{1} << std::countr_zero(all_multiples),
                                     .dtype = folds ? field.reduction.dtype() : 0,
                                     .op = folds ? field.operator_kind : 0};
  sides_[static_cast<size_t>(side)].push_back(packed);
  if (side == Side::in && has_host_operator(field)) folded_on_host_.push_back(packed);
  memory_.push_back(table->memory);
  memory_.push_back(std::move(parts));
  return true;
}

void Packer::launch(const Fields &fields, bool unpacks, const gpu::Stream &stream) const {
  if (!fields.empty()) stream.pack({fields.data(), fields.size(), buffer_, static_cast<int>(unpacks)});
}

}  // namespace cohort::exchange
