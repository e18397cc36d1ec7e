#include "values/reading.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "gpu/ordering.hpp"
#include "support/error.hpp"

namespace cohort::values {
namespace {

// Two descriptions of the same elements are one array, or the sum would count them twice.
bool is_same(const cohort_value_t &a, const cohort_value_t &b) {
  if (&a == &b) return true;
  if (a.kind != COHORT_VALUE_ARRAY || b.kind != a.kind || a.data == nullptr || a.data != b.data || a.dtype != b.dtype ||
      a.count != b.count || a.flags != b.flags) {
    return false;
  }
  ptrdiff_t dense = 1;
  for (size_t axis = a.count; axis-- != 0;) {
    const auto stride = [&](const cohort_value_t &array) {
      return array.strides != nullptr ? array.strides[axis] : dense;
    };
    if (a.shape[axis] != b.shape[axis] || (a.shape[axis] > 1 && stride(a) != stride(b))) return false;
    dense *= static_cast<ptrdiff_t>(a.shape[axis]);
  }
  return true;
}

// Equal for two descriptions of the same elements.
uint32_t hash_of(const cohort_value_t &value) {
  constexpr uint64_t scramble = 0x9e3779b97f4a7c15;
  const bool has_data = value.kind == COHORT_VALUE_ARRAY && value.data != nullptr;
  uint64_t hash = reinterpret_cast<uintptr_t>(has_data ? value.data : &value) * scramble;
  for (size_t axis = 0, dense = 1; has_data && axis < value.count; ++axis) {
    const size_t extent = value.shape[value.count - 1 - axis];
    const size_t stride = value.strides != nullptr ? static_cast<size_t>(value.strides[value.count - 1 - axis]) : dense;
    hash = (std::rotl(hash, 29) + extent + (extent > 1 ? stride << 24 : 0)) * scramble;
    dense *= extent;
  }
  return static_cast<uint32_t>(hash >> 32);
}

// The values that have become nodes. A hash table of indices, since a map's allocations would outweigh a small array.
// A slot holds the hash too, so that a collision doesn't fetch the other value.
class Seen {
 public:
  static constexpr Index nothing = UINT32_MAX;

  Index find(const cohort_value_t &value, uint32_t hash) const {
    for (size_t at = hash;; ++at) {
      const Slot &slot = slots_[at & (slots_.size() - 1)];
      if (slot.index == nothing || (slot.hash == hash && is_same(*values_[slot.index], value))) return slot.index;
    }
  }
  // In a table of many values each search would wait for memory. The value has not been checked.
  // Inlined, since GCC drops a call that only prefetches.
  [[gnu::always_inline]] void prefetch(const cohort_value_t *value) const {
    if (value == nullptr || enum_value(value->kind) != COHORT_VALUE_ARRAY) return;
    if (value->count > COHORT_MAX_AXES || (value->count != 0 && value->shape == nullptr)) return;
    __builtin_prefetch(&slots_[hash_of(*value) & (slots_.size() - 1)]);
  }
  void reserve(size_t nodes) {
    if (2 * nodes <= slots_.size()) return;
    values_.reserve(nodes);
    for (const Slot slot : std::exchange(slots_, pool::Vector<Slot>(std::bit_ceil(2 * nodes)))) {
      if (slot.index != nothing) insert(slot);
    }
  }
  // It must be new.
  void add(const cohort_value_t &value, uint32_t hash) {
    reserve(values_.size() + 1);
    insert({static_cast<Index>(values_.size()), hash});
    values_.push_back(&value);
  }

 private:
  struct Slot {
    Index index = nothing;
    uint32_t hash = 0;
  };

  void insert(Slot slot) {
    size_t at = slot.hash;
    while (slots_[at & (slots_.size() - 1)].index != nothing) ++at;
    slots_[at & (slots_.size() - 1)] = slot;
  }

  pool::Vector<Slot> slots_ = pool::Vector<Slot>(64);
  pool::Vector<const cohort_value_t *> values_;
};

class Reader {
 public:
  explicit Reader(bool asks_cuda) : asks_cuda_(asks_cuda) {}

  Index visit(const cohort_value_t *pointer) {
    static constexpr cohort_value_t null{};
    const cohort_value_t &value = pointer != nullptr ? *pointer : null;
    const int kind = enum_value(value.kind);
    if (kind < 0 || kind > COHORT_VALUE_MAP) refuse("has the unknown kind ", kind);
    if (kind == COHORT_VALUE_ARRAY) check_array(value);
    const uint32_t hash = hash_of(value);
    if (const Index known = seen_.find(value, hash); known != Seen::nothing) {
      if (path_.size() + heights_[known] > COHORT_MAX_NESTING) refuse_nesting();
      return known;
    }

    Node node;
    node.kind = static_cast<uint8_t>(kind);
    Elements elements;
    uint8_t height = 0;
    if (node.is_array()) elements = read_array(value, node);
    if (node.has_items()) height = read_items(value, node);
    if (node.has_text()) read_text(value, node);
    if (kind == COHORT_VALUE_INTEGER) node.first = static_cast<uint64_t>(value.integer);
    if (kind == COHORT_VALUE_REAL) node.first = std::bit_cast<uint64_t>(value.real);
    checked_count(heights_.size() + 1);
    tree.schema.nodes.push_back(node);
    tree.elements.push_back(elements);
    heights_.push_back(height);
    seen_.add(value, hash);
    return tree.schema.top();
  }

  Tree tree;
  std::vector<int> gpus;

 private:
  struct Step {
    const cohort_value_t *container;
    size_t position;
  };

  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void refuse(Parts... parts) const {
    constexpr size_t longest = 200;
    std::string place;
    for (const auto [container, i] : path_) {
      append_step(place, container->kind >= COHORT_VALUE_RECORD ? container->names[i] : nullptr, i);
    }
    if (place.size() > longest) place = place.substr(0, longest) + "...";
    fail(COHORT_ERR_ARGUMENT, place.empty() ? "the value" : place, " ", std::move(parts)...);
  }
  [[noreturn]] void refuse_nesting() const { refuse("is nested beyond ", COHORT_MAX_NESTING, " levels"); }

  uint32_t checked_count(size_t count) const {
    if (count > INT32_MAX) refuse("holds ", count, " entries, and the limit is ", INT32_MAX);
    return static_cast<uint32_t>(count);
  }

  void check_array(const cohort_value_t &array) const {
    if (array.count > COHORT_MAX_AXES) refuse("has ", array.count, " axes, and the limit is ", COHORT_MAX_AXES);
    if (array.count != 0 && array.shape == nullptr) refuse("has axes, but its shape is NULL");
    if (!reduce::is_builtin_type(array.dtype)) refuse("has the dtype ", array.dtype, ", which is no built-in type");
    if (array.flags > COHORT_VALUE_DETACHED) refuse("has the unknown flags ", array.flags);
    const size_t element_size = reduce::element_size(array.dtype);
    if (!fits({array.shape, array.count}, element_size)) refuse("is too large; is an extent negative?");
    size_t reach = 0;
    for (size_t axis = 0; array.strides != nullptr && axis < array.count; ++axis) {
      const auto stride = static_cast<size_t>(array.strides[axis]);
      size_t span = 0;
      if (__builtin_mul_overflow(std::min(stride, -stride), std::max<size_t>(array.shape[axis], 1) - 1, &span) ||
          __builtin_add_overflow(reach, span, &reach) || reach > PTRDIFF_MAX / element_size) {
        refuse("has strides that reach beyond any memory");
      }
    }
  }

  Elements read_array(const cohort_value_t &array, Node &node) {
    node.flags = static_cast<uint8_t>(array.flags);
    node.dtype = static_cast<uint16_t>(array.dtype);
    node.count = static_cast<uint32_t>(array.count);
    node.first = tree.schema.words.size();
    for (size_t axis = 0; axis < array.count; ++axis) tree.schema.words.push_back(array.shape[axis]);
    const int memory = enum_value(array.memory);
    if (memory < 0 || memory > COHORT_MEMORY_DEVICE) refuse("has the unknown memory ", memory);
    if (tree.schema.bytes(node) == 0) return {};
    if (array.data == nullptr) refuse("has elements, but its data is NULL");

    const bool asks = memory == COHORT_MEMORY_DEVICE || (memory == COHORT_MEMORY_ANY && asks_cuda_);
    const cohort_location_t location = gpu::locate(asks ? array.data : nullptr);
    const int device = location.device;
    if (device == gpu::host && memory == COHORT_MEMORY_DEVICE) refuse("says COHORT_MEMORY_DEVICE, but is on the host");
    const int user = gpu::user_of(location);
    if (user != gpu::none && std::ranges::find(gpus, user) == gpus.end()) gpus.push_back(user);
    return {{static_cast<std::byte *>(array.data), device}, array.strides};
  }

  void read_text(const cohort_value_t &value, Node &node) {
    const bool is_string = node.kind == COHORT_VALUE_STRING;
    if (is_string && value.text == nullptr) refuse("is a string, but its text is NULL");
    if (!is_string && value.count != 0 && value.data == nullptr) refuse("has bytes, but its data is NULL");
    node.count = checked_count(is_string ? std::strlen(value.text) : value.count);
    node.first = tree.schema.add_text({is_string ? value.text : static_cast<const char *>(value.data), node.count});
  }

  void check_names(const cohort_value_t &container) const {
    if (container.count != 0 && container.names == nullptr) refuse("has items, but its names are NULL");
    std::vector<std::string_view> names(container.count);
    for (size_t i = 0; i < names.size(); ++i) {
      if (container.names[i] == nullptr) refuse("has NULL for the name of item ", i);
      names[i] = container.names[i];
    }
    std::ranges::sort(names);
    const auto twice = std::ranges::adjacent_find(names);
    if (twice != names.end()) refuse("has the name ", in_quotes(*twice), " twice");
  }

  // Gives its height.
  uint8_t read_items(const cohort_value_t &container, Node &node) {
    if (std::ranges::find(path_, &container, &Step::container) != path_.end()) {
      refuse("is a container that it lies in: a cycle");
    }
    if (path_.size() == COHORT_MAX_NESTING) refuse_nesting();
    node.count = checked_count(container.count);
    if (node.count != 0 && container.items == nullptr) refuse("has a count, but its items are NULL");
    if (node.has_names()) check_names(container);
    if (const size_t nodes = heights_.size() + node.count + 1; nodes > 2 * tree.elements.capacity()) {
      seen_.reserve(nodes);
      tree.schema.nodes.reserve(nodes);
      tree.schema.words.reserve(tree.schema.words.size() + 2 * size_t{node.count});
      tree.elements.reserve(nodes);
    }

    pool::Vector<Index> items(node.count);
    uint8_t below = 0;
    path_.push_back({&container, 0});
    for (size_t i = 0; i < items.size(); ++i) {
      if (constexpr size_t ahead = 12; i + ahead < items.size()) seen_.prefetch(container.items[i + ahead]);
      path_.back().position = i;
      items[i] = visit(container.items[i]);
      below = std::max(below, heights_[items[i]]);
    }
    path_.pop_back();
    Schema &schema = tree.schema;
    node.first = schema.words.size();
    schema.words.insert(schema.words.end(), items.begin(), items.end());
    for (size_t i = 0; node.has_names() && i < node.count; ++i)
      schema.words.push_back(schema.add_text(container.names[i]));
    return below + 1;
  }

  bool asks_cuda_;
  Seen seen_;
  std::vector<uint8_t> heights_;  // for each node, the levels of containers in it
  std::vector<Step> path_;
};

}  // namespace

Tree read(const cohort_value_t *value, bool asks_cuda) {
  Reader reader(asks_cuda);
  reader.visit(value);
  for (const int gpu : reader.gpus) gpu::wait_for({gpu, nullptr});
  return std::move(reader.tree);
}

}  // namespace cohort::values
