#include "values/schema.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#include "support/error.hpp"

namespace cohort::values {
namespace {

static_assert(std::has_unique_object_representations_v<Node>, "padding would travel");

struct Header {
  uint64_t nodes, words, text;
};

void require(bool holds) {
  if (!holds) fail(COHORT_ERR_ARGUMENT, "the structure that arrived is damaged; do all ranks run the same Cohort?");
}

template <class Table>
void take(std::span<const std::byte> &bytes, uint64_t count, Table &table) {
  require(count <= bytes.size() / sizeof table[0]);
  table.resize(count);
  if (count != 0) std::memcpy(static_cast<void *>(table.data()), bytes.data(), count * sizeof table[0]);
  bytes = bytes.subspan(count * sizeof table[0]);
}

// Nodes must use the words and the text up in order. None can then reach another's, and the work stays linear.
void validate(const Schema &schema) {
  size_t words = 0;
  size_t text = 0;
  const auto take_words = [&](const Node &node, size_t count) {
    require(node.first == words && count <= schema.words.size() - words);
    words += count;
  };
  const auto take_text = [&](size_t first, size_t length) {
    require(first == text && length < schema.text.size() - text && schema.text[text + length] == 0);
    text += length + 1;
  };
  std::vector<uint8_t> heights(schema.nodes.size());
  for (size_t index = 0; index < schema.nodes.size(); ++index) {
    const Node &node = schema.nodes[index];
    require(node.kind <= COHORT_VALUE_MAP && node.flags <= COHORT_VALUE_DETACHED);
    if (node.is_array()) {
      require(reduce::is_builtin_type(node.dtype) && node.count <= COHORT_MAX_AXES);
      take_words(node, node.count);
      require(fits(schema.shape(node), reduce::element_size(node.dtype)));
    } else if (node.has_text()) {
      take_text(node.first, node.count);
    } else if (node.has_items()) {
      take_words(node, size_t{node.count} * (node.has_names() ? 2 : 1));
      uint8_t below = 0;
      for (size_t i = 0; i < node.count; ++i) {
        require(schema.words[node.first + i] < index);
        below = std::max(below, heights[schema.item(node, i)]);
        if (node.has_names()) take_text(schema.words[node.first + node.count + i], std::strlen(&schema.text[text]));
      }
      require(below < COHORT_MAX_NESTING);
      heights[index] = below + 1;
    }
  }
  require(words == schema.words.size() && text == schema.text.size());
}

bool is_identifier(std::string_view name) {
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

}  // namespace

bool fits(std::span<const size_t> shape, size_t element_size) {
  size_t bytes = element_size;
  for (const size_t extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<size_t>(extent, 1), &bytes)) return false;
  }
  return bytes <= PTRDIFF_MAX;
}

void append_step(std::string &place, const char *name, size_t position) {
  if (name == nullptr) {
    place += concat("[", position, "]");
  } else {
    place += is_identifier(name) ? concat(place.empty() ? "" : ".", name) : concat("[", in_quotes(name), "]");
  }
}

size_t Schema::add_text(std::string_view entry) {
  const size_t first = text.size();
  text.append(entry).push_back(0);
  return first;
}

std::string Schema::place(Index index) const {
  std::vector<std::pair<const Node *, size_t>> steps;
  for (Index parent = index + 1; parent < nodes.size(); ++parent) {
    const Node &node = nodes[parent];
    for (size_t i = 0; node.has_items() && i < node.count; ++i) {
      if (item(node, i) != index) continue;
      steps.emplace_back(&node, i);
      index = parent;
    }
  }
  std::string way;
  for (; !steps.empty(); steps.pop_back()) {
    const auto [node, i] = steps.back();
    append_step(way, node->has_names() ? name(*node, i) : nullptr, i);
  }
  return way.empty() ? "the value" : way;
}

std::string Schema::describe(const Node &node) const {
  if (node.has_items()) {
    static constexpr std::array kinds{"list", "tuple", "record", "map"};
    return concat("a ", kinds[node.kind - COHORT_VALUE_LIST], " of ", node.count, node.count == 1 ? " item" : " items");
  }
  if (node.is_array()) {
    std::string extents;
    for (const size_t extent : shape(node)) extents += concat(extents.empty() ? "" : ", ", extent);
    return concat("an array of ", reduce::type_name(node.dtype), " with shape (", extents, ")");
  }
  if (node.has_text()) {
    return concat(node.kind == COHORT_VALUE_STRING ? "the string " : "the bytes ", in_quotes(text_of(node)));
  }
  if (node.kind == COHORT_VALUE_INTEGER) return concat("the integer ", static_cast<int64_t>(node.first));
  if (node.kind == COHORT_VALUE_NULL) return "null";
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.17g", std::bit_cast<double>(node.first));
  return concat("the real ", digits.data());
}

pool::Vector<std::byte> encode(const Schema &schema) {
  const Header header{schema.nodes.size(), schema.words.size(), schema.text.size()};
  const std::array parts{std::span<const std::byte>(std::as_bytes(std::span(&header, 1))),
                         std::as_bytes(std::span(schema.nodes)), std::as_bytes(std::span(schema.words)),
                         std::as_bytes(std::span(schema.text))};
  pool::Vector<std::byte> bytes(parts[0].size() + parts[1].size() + parts[2].size() + parts[3].size());
  auto end = bytes.begin();
  for (const auto part : parts) end = std::copy(part.begin(), part.end(), end);
  return bytes;
}

Schema decode(std::span<const std::byte> bytes) {
  Header header{};
  require(bytes.size() >= sizeof header);
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes = bytes.subspan(sizeof header);
  require(header.nodes != 0 && header.nodes < UINT32_MAX);
  Schema schema;
  take(bytes, header.nodes, schema.nodes);
  take(bytes, header.words, schema.words);
  take(bytes, header.text, schema.text);
  require(bytes.empty());
  validate(schema);
  return schema;
}

}  // namespace cohort::values
