#include "batch/gpu_staging.hpp"

#include "gpu/arbiter.hpp"
#include "support/rounding.hpp"

namespace cohort::batch {
namespace {

size_t padded(size_t bytes) {
  constexpr size_t alignment = 64;
  return round_up(bytes, alignment);
}

}  // namespace

void StagedCalls::reset(int device) {
  device_ = device;
  entries_.clear();
  for (auto &[ordinal, gpu] : gpus_) {
    gpu.bytes = 0;
    gpu.buffer.release();
  }
  is_placed_ = false;
}

void StagedCalls::add(collectives::Call &call, const collectives::PointerAttributes &where) {
  const auto stays = [&](cohort_location_t location) {
    return location.device == device_ || (device_ != gpu::none && location.kind == COHORT_LOCATION_MANAGED);
  };
  const size_t send_bytes = stays(where.send) ? 0 : where.send_buffer.bytes();
  const size_t recv_bytes = stays(where.recv) ? 0 : where.recv_buffer.bytes();
  if (send_bytes == 0 && recv_bytes == 0) return;
  const auto copier = [&](size_t bytes, cohort_location_t location) {
    if (bytes == 0) return gpu::none;
    const int ordinal = location.device != gpu::none ? location.device : device_;
    gpus_[ordinal].bytes += padded(bytes);
    return ordinal;
  };
  entries_.push_back(
      {&call, copier(send_bytes, where.send), copier(recv_bytes, where.recv), send_bytes, recv_bytes, {}});
}

void StagedCalls::place(int rank, int ranks) {
  for (auto &[ordinal, gpu] : gpus_) {
    device_ == gpu::none ? gpu.buffer.reserve(ordinal, gpu.bytes) : gpu.buffer.reserve_on_device(device_, gpu.bytes);
    gpu.placed_bytes = 0;
  }
  const auto take = [&](int ordinal, size_t bytes) -> std::byte * {
    if (bytes == 0) return nullptr;
    Gpu &gpu = gpus_.at(ordinal);
    return gpu.buffer.data() + std::exchange(gpu.placed_bytes, gpu.placed_bytes + padded(bytes));
  };
  for (Entry &entry : entries_) {
    std::byte *const staged_send = take(entry.send_device, entry.send_bytes);
    entry.piece.cut(*entry.call, rank, ranks, {}, staged_send, take(entry.recv_device, entry.recv_bytes));
    *entry.call = entry.piece.call();
  }
  is_placed_ = true;
}

// A copy from or to plain host memory may block until its stream has run, so each is made only when it has.
progress::Task StagedCalls::fetch(const gpu::Stream given, int rank, int ranks) {
  if (is_empty()) co_return;
  for (auto &[ordinal, gpu] : gpus_) {
    if (gpu.bytes != 0) gpu.dependencies.set({given, ordinal, ordinal});
  }
  for (const auto &pair : gpus_) co_await progress::until([&] { return pair.second.dependencies.is_open(); });
  if (!is_placed_ && device_ != gpu::none) {
    co_await progress::until([&] { return gpu::Arbiter::of(device_).nccl_has_drained(); });
  }
  if (!is_placed_) place(rank, ranks);
  co_await copy(true);
}

progress::Task StagedCalls::copy(bool is_input) {
  for (auto &[ordinal, gpu] : gpus_) {
    if (gpu.bytes == 0) continue;
    gpu.buffer.start_copy(gpu::stream_to_host(ordinal), [&](const gpu::Stream &stream) {
      for (const Entry &entry : entries_) {
        if (is_input && entry.send_device == stream.device) entry.piece.fetch_input(stream);
        if (!is_input && entry.recv_device == stream.device) entry.piece.deliver_output(stream);
      }
    });
  }
  for (auto &pair : gpus_) co_await progress::until([&] { return pair.second.buffer.is_copy_done(); });
}

void StagedCalls::abandon() noexcept {
  for (auto &[ordinal, gpu] : gpus_) gpu.buffer.abandon();
}

}  // namespace cohort::batch
