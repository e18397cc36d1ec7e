// Runs a collective on device memory with the host's transports, by passing it through gpu::Pipeline in pieces.
#pragma once

#include <array>

#include "collectives/gpu/piece.hpp"
#include "collectives/runner_oob.hpp"
#include "gpu/ordering.hpp"
#include "gpu/pipeline.hpp"

namespace cohort::collectives {

// Where the buffers of a call lie on this rank.
struct PointerAttributes {
  PointerAttributes(const Call &call, int ranks);

  bool is_empty() const { return !has_send && !has_recv; }
  // The device of one of the buffers, or none.
  int any_device() const { return recv.device != gpu::none ? recv.device : send.device; }
  // The device whose work may be using a pinned one of them, or none.
  int user_of_pinned() const {
    return send.kind == COHORT_LOCATION_PINNED || recv.kind == COHORT_LOCATION_PINNED ? gpu::current() : gpu::none;
  }

  CallBuffer send_buffer, recv_buffer;
  bool has_send, has_recv;  // whether that buffer has any elements
  cohort_location_t send, recv;
};

class Stager {
 public:
  Stager(Runner &host, int rank, int ranks) : host_(host), oob_(host, rank, ranks), rank_(rank), ranks_(ranks) {}

  // Both end when the result is in place. `given` is the program's stream, as in StreamDependencies.
  // Each piece is a collective of its own, so all ranks must call this, even those whose buffers are on the host.
  progress::Task run_in_pieces(const Call &call, PointerAttributes where, gpu::Stream given);
  // As one piece, so it also matches a rank that runs the same call on host memory without a Stager.
  progress::Task run_whole(const Call &call, PointerAttributes where, gpu::Stream given) {
    return run(call, where, given, SIZE_MAX, 1);
  }

 private:
  progress::Task run(const Call &call, PointerAttributes where, gpu::Stream given, size_t length, size_t pieces);

  Runner &host_;
  RunnerOob oob_;
  int rank_;
  int ranks_;
  gpu::DependencyEvents dependencies_;
  gpu::Pipeline pipeline_;
  std::array<Piece, gpu::Pipeline::depth> pieces_;
};

}  // namespace cohort::collectives
