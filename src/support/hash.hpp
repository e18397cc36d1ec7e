// Digests by which ranks compare what they hold without sending all of it. Not proof against an adversary.
#pragma once

#include <cstdint>
#include <string_view>

namespace cohort {

// Extends a digest by one value. The order of the values matters.
constexpr uint64_t mix(uint64_t digest, uint64_t value) {
  const uint64_t product = (digest + value + 1) * 0x9e3779b97f4a7c15U;
  return (product ^ (product >> 29)) * 0xbf58476d1ce4e5b9U ^ (product >> 32);
}

template <class Range>
constexpr uint64_t digest_of(const Range &values) {
  uint64_t digest = 0;
  for (const auto value : values) digest = mix(digest, static_cast<uint64_t>(value));
  return digest;
}

// Bytes count as unsigned, so that ranks on x86 and on Arm agree.
constexpr uint64_t digest_of_text(std::string_view text) {
  uint64_t digest = 0;
  for (const char character : text) digest = mix(digest, static_cast<unsigned char>(character));
  return digest;
}

}  // namespace cohort
