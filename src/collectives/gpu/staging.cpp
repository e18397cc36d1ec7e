#include "collectives/gpu/staging.hpp"

#include <algorithm>

#include "bootstrap/agree.hpp"
#include "gpu/arbiter.hpp"
#include "gpu/memory.hpp"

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

// The host memory of one call, and the streams that fill and empty it.
class Stager::Rooms {
 public:
  Rooms(const PointerAttributes &where, size_t length, size_t pieces) {
    if (where.send.device != gpu::none) inward = gpu::Arbiter::of(where.send.device).to_host();
    if (where.recv.device != gpu::none) outward = gpu::Arbiter::of(where.recv.device).to_device();
    const auto room = [&](const CallBuffer &buffer, int device) {
      return gpu::Memory::on_host(device, device != gpu::none || pieces > 1 ? buffer.bytes({0, length}) : 0);
    };
    for (size_t slot = 0; slot < std::min(pieces, send.size()); ++slot) {
      send[slot] = room(where.send_buffer, where.send.device);
      recv[slot] = room(where.recv_buffer, where.recv.device);
    }
  }
  Rooms(const Rooms &) = delete;

  // A call that is cut short leaves the program's buffers alone from then on, but MPI may still use the rooms.
  ~Rooms() {
    if (is_done) return;
    for (gpu::Memory &memory : send) memory.quarantine();
    for (gpu::Memory &memory : recv) memory.quarantine();
    try {
      inward.synchronize();
      outward.synchronize();
    } catch (...) {  // A device that has failed copies nothing.
    }
  }

  gpu::Stream inward, outward;
  std::array<gpu::Memory, 2> send, recv;
  bool is_done = false;
};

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

  Rooms rooms(where, length, pieces);
  const auto fetch = [&](size_t index) {
    Slot &slot = slots_[index % 2];
    slot.piece.cut(call, rank_, ranks_, {index * length, length}, rooms.send[index % 2].get(),
                   rooms.recv[index % 2].get());
    slot.piece.fetch_input(rooms.inward);
    slot.fetched.record(rooms.inward);
  };
  fetch(0);
  for (size_t index = 0; index < pieces; ++index) {
    if (index + 1 < pieces) fetch(index + 1);
    Slot &slot = slots_[index % 2];
    co_await progress::until([&] { return slot.fetched.is_done() && slot.delivered.is_done(); });
    co_await host_.run(slot.piece.call());
    slot.piece.deliver_output(rooms.outward);
    slot.delivered.record(rooms.outward);
  }
  co_await progress::until([&] { return slots_[0].delivered.is_done() && slots_[1].delivered.is_done(); });
  rooms.is_done = true;
}

}  // namespace cohort::collectives
