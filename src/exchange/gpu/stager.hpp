// Packs an exchange's messages into host memory, and unpacks them from there, wherever its arrays lie.
#pragma once

#include <deque>

#include "exchange/gpu/packer.hpp"
#include "progress/task.hpp"

namespace cohort::exchange {

// Each GPU packs its own arrays, and only their packed items cross its bus: in one copy, if it has all of them. The
// work runs on the GPUs' copy streams, so the program's work on the arrays must have ended.
class Stager {
 public:
  // Both must outlive it.
  Stager(const PackedMessages &messages, const Placement &placement) : messages_(messages), placement_(placement) {}
  ~Stager() { release(); }
  Stager(const Stager &) = delete;

  // Comes first. If a GPU's tables or buffer are new, it waits until that GPU has no work of NCCL's. `carrier` is a GPU
  // that needs a buffer for the messages whether or not it has an array.
  progress::Task prepare(int carrier = gpu::none);
  // Waits for the work that it has put on streams, and gives its memory back.
  void release() noexcept;
  // Never frees its buffers, which an abandoned transfer may still use.
  void quarantine() noexcept;

  // The buffer on the host, which the first call reserves.
  gpu::Pointer on_host();
  progress::Task pack();
  progress::Task unpack();

  // The buffer on the carrier, or else on the first GPU, and all memory that it has there.
  gpu::Pointer on_device() const { return {gpus_[0].packer.buffer(), gpus_[0].packer.device()}; }
  std::span<const gpu::SharedMemory> device_memory() const { return gpus_[0].packer.memory(); }
  // For a transport that takes only device memory: after pack(), and before unpack().
  progress::Task upload_sends();
  progress::Task download_receives();

  // In place of pack() and unpack() where that GPU has all arrays, and the transport takes device memory.
  progress::Task pack_on_device();
  // Puts bytes that have come to the host into their place on the device, ahead of unpack_on_device().
  void upload(size_t offset, std::span<const std::byte> bytes);
  progress::Task unpack_on_device();

 private:
  struct Gpu {
    Packer packer;
    gpu::Stream busy;  // the host if it has no work
    gpu::Event finished;

    const gpu::Stream &start(const gpu::Stream &stream) { return busy = stream; }
  };

  progress::Task add_gpu(int device);
  bool crosses_bus(const Part &part, Side side, bool is_own, int device) const;
  progress::Task fold_on_host(Gpu &gpu);
  progress::Task finish_gpus();

  const PackedMessages &messages_;
  const Placement &placement_;
  std::deque<Gpu> gpus_;  // those past count_ are left over
  size_t count_ = 0;
  gpu::Memory on_host_;
  gpu::Memory places_;  // for fold_on_host()
};

}  // namespace cohort::exchange
