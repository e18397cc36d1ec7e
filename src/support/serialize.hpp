// Plain data as bytes, for processes of one build. A struct that isn't trivially copyable lists its members in a static
// function `fields`.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "support/error.hpp"

namespace cohort {

template <class Value>
void serialize(std::string &bytes, const Value &value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  } else if constexpr (requires { value.size(); }) {
    serialize(bytes, uint64_t{value.size()});
    for (const auto &item : value) serialize(bytes, item);
  } else {
    std::apply([&](const auto &...field) { (serialize(bytes, field), ...); }, Value::fields(value));
  }
}

// Takes the value off the front of `bytes`.
template <class Value>
void deserialize(std::string_view &bytes, Value &value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    if (bytes.size() < sizeof value) fail(COHORT_ERR_TRANSPORT, "another rank's record arrived incomplete");
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (requires { value.size(); }) {
    uint64_t size = 0;
    deserialize(bytes, size);
    value.resize(size);
    for (auto &item : value) deserialize(bytes, item);
  } else {
    std::apply([&](auto &...field) { (deserialize(bytes, field), ...); }, Value::fields(value));
  }
}

template <class Value>
std::string serialized(const Value &value) {
  std::string bytes;
  serialize(bytes, value);
  return bytes;
}

template <class Value>
Value deserialized(std::string_view bytes) {
  Value value{};
  deserialize(bytes, value);
  return value;
}

}  // namespace cohort
