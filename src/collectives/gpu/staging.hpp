// Runs a call on any memory by the host's route. Its pieces pass through pinned memory, and while one is with the
// host's route, the next is on its way from the GPU and the last on its way back.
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

  CallBuffer send_buffer, recv_buffer;
  bool has_send, has_recv;  // whether it has any elements
  cohort_location_t send, recv;
};

class Stager {
 public:
  Stager(Runner &host, int rank, int ranks) : host_(host), oob_(host, rank, ranks), rank_(rank), ranks_(ranks) {}

  // Both end when the result is in place. `given` is as in StreamDependencies.
  // All ranks do this, wherever their own buffers lie.
  progress::Task run_in_pieces(const Call &call, PointerAttributes where, gpu::Stream given);
  // Another rank may hand the call straight to the host's route.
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
