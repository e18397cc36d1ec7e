#include "batch/gpu_staging.hpp"

#include <algorithm>

#include "gpu/arbiter.hpp"
#include "support/rounding.hpp"

namespace cohort::batch {
namespace {

size_t padded(size_t bytes) {
  constexpr size_t alignment = 64;
  return round_up(bytes, alignment);
}

gpu::Stream stream_of(int gpu) { return gpu == gpu::none ? gpu::Stream() : gpu::Arbiter::of(gpu).to_host(); }

}  // namespace

void StagingBuffers::reset(int device) {
  device_ = device;
  entries_.clear();
  for (auto &[gpu, lane] : lanes_) lane.is_used = false;
  memory_ = {};
  is_placed_ = false;
}

void StagingBuffers::add(collectives::Call &call, const collectives::PointerAttributes &where) {
  const auto stays = [&](cohort_location_t location) {
    return location.device == device_ || (device_ != gpu::none && location.kind == COHORT_LOCATION_MANAGED);
  };
  const size_t send_bytes = stays(where.send) ? 0 : where.send_buffer.bytes();
  const size_t recv_bytes = stays(where.recv) ? 0 : where.recv_buffer.bytes();
  if (send_bytes == 0 && recv_bytes == 0) return;
  const auto copier = [&](size_t bytes, cohort_location_t location) {
    if (bytes == 0) return gpu::none;
    const int gpu = location.device != gpu::none ? location.device : device_;
    lanes_[gpu].is_used = true;
    return gpu;
  };
  entries_.push_back(
      {&call, copier(send_bytes, where.send), copier(recv_bytes, where.recv), send_bytes, recv_bytes, {}});
}

void StagingBuffers::place(int rank, int ranks) {
  size_t bytes = 0;
  for (const Entry &entry : entries_) bytes += padded(entry.send_bytes) + padded(entry.recv_bytes);
  const int gpu = std::max(entries_[0].send_device, entries_[0].recv_device);
  memory_ = device_ == gpu::none ? gpu::Memory::on_host(gpu, bytes) : gpu::Memory::on_device(device_, bytes);
  std::byte *next = memory_.get();
  const auto room = [&](size_t size) { return size == 0 ? nullptr : std::exchange(next, next + padded(size)); };
  for (Entry &entry : entries_) {
    std::byte *const send_room = room(entry.send_bytes);
    entry.piece.cut(*entry.call, rank, ranks, {}, send_room, room(entry.recv_bytes));
    *entry.call = entry.piece.call();
  }
  is_placed_ = true;
}

// A copy from or to plain host memory may block until its stream has run, so each is made only when it has.
progress::Task StagingBuffers::fetch(const gpu::Stream given, int rank, int ranks) {
  if (is_empty()) co_return;
  for (auto &[gpu, lane] : lanes_) {
    if (lane.is_used) lane.dependencies.set({given, gpu, gpu});
  }
  for (const auto &pair : lanes_) co_await progress::until([&] { return pair.second.dependencies.is_open(); });
  if (!is_placed_ && device_ != gpu::none) {
    co_await progress::until([&] { return gpu::Arbiter::of(device_).nccl_has_drained(); });
  }
  if (!is_placed_) place(rank, ranks);
  for (const Entry &entry : entries_) entry.piece.fetch_input(stream_of(entry.send_device));
  co_await finish_copies();
}

progress::Task StagingBuffers::deliver() {
  for (const Entry &entry : entries_) entry.piece.deliver_output(stream_of(entry.recv_device));
  co_await finish_copies();
}

progress::Task StagingBuffers::finish_copies() {
  for (auto &[gpu, lane] : lanes_) {
    if (lane.is_used) lane.copied.record(stream_of(gpu));
  }
  for (const auto &pair : lanes_) co_await progress::until([&] { return pair.second.copied.is_done(); });
}

void StagingBuffers::abandon() noexcept {
  memory_.quarantine();
  try {
    for (const auto &[gpu, lane] : lanes_) stream_of(gpu).synchronize();
  } catch (...) {  // A device that has failed copies nothing.
  }
}

}  // namespace cohort::batch
