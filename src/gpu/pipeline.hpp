// Double buffering for data of any size that the host must work on: while the host has one piece, the next is on its
// way from the GPU, and the previous one on its way back.
#pragma once

#include <algorithm>
#include <array>

#include "gpu/staging_buffer.hpp"
#include "progress/task.hpp"

namespace cohort::gpu {

class Pipeline {
 public:
  // Piece i uses slot i % depth. A client that keeps data of its own for a piece indexes that in the same way.
  static constexpr size_t depth = 2;
  // The buffers of one piece: an input and an output, or two inputs.
  using Slot = std::array<StagingBuffer, 2>;

  // Takes each of at least one piece through three steps, and ends when all copies have. One run at a time.
  //
  //   fetch(piece, slot)    reserves the buffers and starts the copies of the input. The output of the piece that had
  //                         the slot before may still be on its way, so its buffer must not grow.
  //   process(piece, slot)  is called once all of the slot's copies are done, and returns the task that works on it
  //   deliver(piece, slot)  starts the copies of the output
  template <class Fetch, class Process, class Deliver>
  progress::Task run(size_t pieces, Fetch fetch, Process process, Deliver deliver) {
    Cleanup cleanup(*this);
    fetch(size_t{0}, slots_[0]);
    for (size_t piece = 0; piece < pieces; ++piece) {
      if (piece + 1 < pieces) fetch(piece + 1, slots_[(piece + 1) % depth]);
      Slot &slot = slots_[piece % depth];
      co_await progress::until([&] { return is_idle(slot); });
      cleanup.in_process = &slot;
      co_await process(piece, slot);
      cleanup.in_process = nullptr;
      deliver(piece, slot);
    }
    co_await progress::until([&] { return std::ranges::all_of(slots_, is_idle); });
  }

 private:
  // Empties the slots however the run ends. If it ends in the middle of `process`, a transport may still use that
  // piece's buffers.
  struct Cleanup {
    explicit Cleanup(Pipeline &owner) : pipeline(owner) {}
    Cleanup(const Cleanup &) = delete;
    ~Cleanup() {
      for (Slot &slot : pipeline.slots_) {
        for (StagingBuffer &buffer : slot) &slot == in_process ? buffer.abandon() : buffer.release();
      }
    }

    Pipeline &pipeline;
    const Slot *in_process = nullptr;
  };

  static bool is_idle(Slot &slot) { return std::ranges::all_of(slot, &StagingBuffer::is_copy_done); }

  std::array<Slot, depth> slots_;
};

}  // namespace cohort::gpu
