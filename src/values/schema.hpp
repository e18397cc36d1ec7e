// A nested value without its arrays' elements: structure, names, shapes and constants. The tables are flat so that they
// can be sent between ranks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cohort_value.h"
#include "reduce/types.hpp"
#include "support/pool.hpp"

namespace cohort::values {

using Index = uint32_t;  // of a node

struct Node {
  uint8_t kind = COHORT_VALUE_NULL;
  uint8_t flags = 0;
  uint16_t dtype = 0;
  uint32_t count = 0;  // axes, bytes or items
  uint64_t first = 0;  // where its words or its text begin; of a number, the bits

  bool is_array() const { return kind == COHORT_VALUE_ARRAY; }
  bool has_text() const { return kind == COHORT_VALUE_STRING || kind == COHORT_VALUE_BYTES; }
  bool has_items() const { return kind >= COHORT_VALUE_LIST; }
  bool has_names() const { return kind >= COHORT_VALUE_RECORD; }
  bool is_detached() const { return (flags & COHORT_VALUE_DETACHED) != 0; }
};

// Items come before their containers, so there is no cycle and the last node is the whole. An item that occurs twice
// is one node.
struct Schema {
  pool::Vector<Node> nodes;
  pool::Vector<size_t> words;  // an array's shape; a container's items, and then where its names begin in the text
  std::string text;            // each entry ends with a zero

  Index top() const { return static_cast<Index>(nodes.size() - 1); }
  std::span<const size_t> shape(const Node &array) const { return {words.data() + array.first, array.count}; }
  Index item(const Node &container, size_t i) const { return static_cast<Index>(words[container.first + i]); }
  const char *name(const Node &container, size_t i) const {
    return &text[words[container.first + container.count + i]];
  }
  std::string_view text_of(const Node &constant) const { return {&text[constant.first], constant.count}; }
  size_t bytes(const Node &array) const {
    size_t bytes = reduce::element_size(array.dtype);
    for (const size_t extent : shape(array)) bytes *= extent;
    return bytes;
  }

  // Returns the entry's offset in `text`.
  size_t add_text(std::string_view entry);
  // "fields.u[2]": a path from the root to the node, for error messages.
  std::string place(Index index) const;
  // "a float64 array of shape (2, 3)".
  std::string describe(const Node &node) const;
};

// Whether a dense array of this shape could exist, were its empty axes one long.
bool fits(std::span<const size_t> shape, size_t element_size);

// Extends such a path by one item, whose name may be NULL.
void append_step(std::string &place, const char *name, size_t position);

pool::Vector<std::byte> encode(const Schema &schema);
// Trusts nothing. Throws COHORT_ERR_ARGUMENT unless every index, size and limit holds.
Schema decode(std::span<const std::byte> bytes);

}  // namespace cohort::values
