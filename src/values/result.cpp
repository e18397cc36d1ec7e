#include "values/result.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <unordered_set>

#include "support/quarantine.hpp"

namespace cohort::values {
namespace {

// Lets cohort_value_free refuse what is no result.
struct Registry {
  std::mutex mutex;
  std::unordered_set<uintptr_t> live;

  // Disguised, so that a leak checker still reports a result that the program has lost.
  static uintptr_t key(const cohort_value_t *value) { return ~reinterpret_cast<uintptr_t>(value); }
};

// Never destroyed: the program's static destructors may free results.
Registry &registry() {
  static Registry &one = *new Registry;
  return one;
}

}  // namespace

size_t packed_length(const Schema &schema) {
  size_t length = 0;
  for (const Node &node : schema.nodes) {
    if (node.is_array()) length = extended(length, schema.bytes(node));
  }
  return length;
}

template <class Locate>
void Result::build(Locate locate) {
  size_t item_count = 0;
  size_t name_count = 0;
  for (const Node &node : schema_.nodes) {
    item_count += node.has_items() ? node.count : 0;
    name_count += node.has_names() ? node.count : 0;
  }
  // Nothing may move once it is pointed to.
  nodes_.reserve(schema_.nodes.size());
  items_.reserve(item_count);
  names_.reserve(name_count);
  for (const Node &node : schema_.nodes) {
    const auto index = static_cast<Index>(nodes_.size());
    cohort_value_t &value = nodes_.emplace_back();
    value.kind = static_cast<cohort_value_kind_t>(node.kind);
    value.count = node.count;
    if (node.is_array()) {
      const Elements elements = locate(index, node);
      value.flags = node.flags;
      value.dtype = node.dtype;
      value.memory = elements.pointer.device == gpu::host ? COHORT_MEMORY_HOST : COHORT_MEMORY_DEVICE;
      value.data = elements.pointer.data;
      value.shape = schema_.shape(node).data();
      value.strides = elements.strides;
    } else if (node.has_items()) {
      value.items = items_.data() + items_.size();
      for (size_t i = 0; i < node.count; ++i) items_.push_back(&nodes_[schema_.item(node, i)]);
      if (node.has_names()) value.names = names_.data() + names_.size();
      for (size_t i = 0; node.has_names() && i < node.count; ++i) names_.push_back(schema_.name(node, i));
    }
    if (node.kind == COHORT_VALUE_INTEGER) value.integer = static_cast<int64_t>(node.first);
    if (node.kind == COHORT_VALUE_REAL) value.real = std::bit_cast<double>(node.first);
    if (node.kind == COHORT_VALUE_STRING) value.text = &schema_.text[node.first];
    if (node.kind == COHORT_VALUE_BYTES) value.data = &schema_.text[node.first];
  }
  static_cast<cohort_value_t &>(*this) = nodes_.back();
  const std::lock_guard lock(registry().mutex);
  registry().live.insert(Registry::key(this));
}

Result::Result(Schema schema, int device) : cohort_value_t{}, schema_(std::move(schema)) {
  if (device == gpu::host) {
    static_assert(pack_alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    on_host_.resize(packed_length(schema_) / pack_alignment);
    payload_ = {reinterpret_cast<std::byte *>(on_host_.data()), device};
  } else {
    on_device_ = gpu::Memory::wait_and_allocate(device, packed_length(schema_));
    payload_ = on_device_.pointer();
  }
  size_t offset = 0;
  build([&](Index /*index*/, const Node &node) -> Elements {
    const size_t bytes = schema_.bytes(node);
    if (bytes == 0) return {{nullptr, device}};
    return {payload() + std::exchange(offset, offset + padded(bytes))};
  });
}

Result::Result(const Tree &original) : cohort_value_t{}, schema_(original.schema) {
  build([&](Index index, const Node &node) -> Elements {
    const Elements &elements = original.elements[index];
    if (elements.strides == nullptr) return elements;
    strides_.resize(schema_.words.size());
    std::copy_n(elements.strides, node.count, strides_.data() + node.first);
    return {elements.pointer, strides_.data() + node.first};
  });
}

Result::~Result() {
  const std::lock_guard lock(registry().mutex);
  registry().live.erase(Registry::key(this));
}

void Result::quarantine_payload() noexcept { quarantine_elements(on_host_); }

Result *Result::behind(cohort_value_t *value) {
  const std::lock_guard lock(registry().mutex);
  return registry().live.contains(Registry::key(value)) ? static_cast<Result *>(value) : nullptr;
}

Part Result::part(Index array, Slice slice) const {
  const cohort_value_t &value = nodes_[array];
  const gpu::Pointer pointer{static_cast<std::byte *>(value.data), payload().device};
  return {{pointer}, {value.shape, value.count}, reduce::element_size(value.dtype), slice};
}

}  // namespace cohort::values
