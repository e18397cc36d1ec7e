// Where an executor's buffers lie, if not on the host.
#pragma once

#include "collectives/call.hpp"
#include "collectives/schedule/schedule.hpp"

namespace cohort::collectives {

// A schedule's local steps may run later than they are issued, as on a GPU's stream, but they keep their order.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace &) = delete;
  virtual ~Workspace() = default;

  virtual size_t segment_bytes() const = 0;
  virtual int device() const = 0;
  virtual void *stream() const = 0;
  virtual std::byte *scratch(size_t bytes) = 0;

  // Any step but a send, a receive or a wait, with its places as addresses.
  virtual void apply(const Call &call, const schedule::Step &step, void *to, const void *from, const void *right) = 0;
  // Whether a transfer that started now would come after all steps so far.
  virtual bool lets_transfers_start() = 0;
};

}  // namespace cohort::collectives
