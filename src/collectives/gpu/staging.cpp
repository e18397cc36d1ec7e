#include "collectives/gpu/staging.hpp"

#include <algorithm>

#include "bootstrap/agree.hpp"

namespace cohort::collectives {
namespace {

// In elements of each block.
size_t piece_length(const Call &call, int ranks) {
  constexpr size_t piece_bytes = size_t{2} << 20;
  constexpr size_t least_block_bytes = 4096;
  const bool per_rank = call.traits().send.per_rank || call.traits().recv.per_rank;
  const size_t bytes = std::max(piece_bytes / (per_rank ? static_cast<size_t>(ranks) : 1), least_block_bytes);
  return std::max<size_t>(bytes / std::max<size_t>(call.element_size, 1), 1);
}

}  // namespace

PointerAttributes::PointerAttributes(const Call &call, int ranks)
    : send_buffer(CallBuffer::sent_by(call, ranks)),
      recv_buffer(CallBuffer::received_by(call, ranks)),
      has_send(send_buffer.first_element() != nullptr),
      has_recv(recv_buffer.first_element() != nullptr),
      send(gpu::locate(send_buffer.first_element())),
      recv(gpu::locate(recv_buffer.first_element())) {}

progress::Task Stager::run_in_pieces(const Call &call, const PointerAttributes where, const gpu::Stream given) {
  uint64_t longest = call.count;
  if (call.traits().varies) {
    longest = std::max(where.send_buffer.longest_block(), where.recv_buffer.longest_block());
    if (!call.traits().sizes_are_shared()) {
      bootstrap::Agreement agreement(oob_.under(call.signature), std::nullopt, static_cast<int64_t>(longest));
      co_await agreement;
      longest = static_cast<uint64_t>(agreement.bounds().greatest);
    }
  }
  const size_t length = piece_length(call, ranks_);
  co_await run(call, where, given, length, longest == 0 ? 1 : (longest - 1) / length + 1);
}

progress::Task Stager::run(const Call &call, const PointerAttributes where, const gpu::Stream given, size_t length,
                           size_t pieces) {
  dependencies_.set({given, where.send.device, where.recv.device});
  co_await progress::until([&] { return dependencies_.is_open(); });

  // A buffer on the host is used in place, unless the call is cut: the blocks of a piece must lie back to back.
  const auto staged_bytes = [&](const CallBuffer &buffer, int device) {
    return device != gpu::none || pieces > 1 ? buffer.bytes({0, length}) : 0;
  };
  const size_t send_bytes = staged_bytes(where.send_buffer, where.send.device);
  const size_t recv_bytes = staged_bytes(where.recv_buffer, where.recv.device);
  const gpu::Stream to_host = gpu::stream_to_host(where.send.device);
  const gpu::Stream to_device = gpu::stream_to_device(where.recv.device);

  using Slot = gpu::Pipeline::Slot;
  const auto piece = [&](size_t index) -> Piece & { return pieces_[index % pieces_.size()]; };
  const auto fetch = [&](size_t index, Slot &slot) {
    auto &[send, recv] = slot;
    send.reserve(where.send.device, send_bytes);
    recv.reserve(where.recv.device, recv_bytes);
    piece(index).cut(call, rank_, ranks_, {index * length, length}, send.data(), recv.data());
    send.start_copy(to_host, [&](const gpu::Stream &stream) { piece(index).fetch_input(stream); });
  };
  const auto process = [&](size_t index, Slot & /*slot*/) { return host_.run(piece(index).call()); };
  const auto deliver = [&](size_t index, Slot &slot) {
    auto &[send, recv] = slot;
    recv.start_copy(to_device, [&](const gpu::Stream &stream) { piece(index).deliver_output(stream); });
  };
  co_await pipeline_.run(pieces, fetch, process, deliver);
}

}  // namespace cohort::collectives
