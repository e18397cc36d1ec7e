#include "gpu/relay.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/pipeline.hpp"

namespace cohort::gpu {

progress::Task relay(const Pointer to, const Pointer from, const size_t bytes) {
  if (bytes == 0) co_return;
  constexpr size_t piece_bytes = size_t{1} << 20;
  const bool goes_to_host = to.device == host;
  const auto length = [&](size_t piece) { return std::min(piece_bytes, bytes - piece * piece_bytes); };
  const auto fetch = [&](size_t piece, Pipeline::Slot &slot) {
    // No piece is longer than an earlier one, so the buffer never grows.
    slot[0].reserve(goes_to_host ? from.device : to.device, length(piece));
    if (goes_to_host) slot[0].fetch(from.data + piece * piece_bytes, length(piece));
  };
  const auto copy_on_host = [&](size_t piece, Pipeline::Slot &slot) {
    const size_t offset = piece * piece_bytes;
    std::memcpy(goes_to_host ? to.data + offset : slot[0].data(), goes_to_host ? slot[0].data() : from.data + offset,
                length(piece));
    return progress::Task();
  };
  const auto deliver = [&](size_t piece, Pipeline::Slot &slot) {
    if (!goes_to_host) slot[0].deliver(to.data + piece * piece_bytes, length(piece));
  };
  Pipeline pipeline;
  co_await pipeline.run((bytes - 1) / piece_bytes + 1, fetch, copy_on_host, deliver);
}

}  // namespace cohort::gpu
