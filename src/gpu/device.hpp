// GPUs, through the device table of the module "cuda". Failures are thrown.
//
// A CUDA context costs device memory, so none is made except by Scope, or for an object or work on a named device.
// Every function leaves the thread's current device as it was.
#pragma once

#include <string>
#include <vector>

#include "cohort_device.h"
#include "reduce/reduction.hpp"

namespace cohort::gpu {

inline constexpr int none = COHORT_NO_DEVICE;

// The first call of any function here loads the module.
bool is_available();
// Why no GPU can be used, or empty.
const std::string &trouble();
// Throws COHORT_ERR_UNSUPPORTED with trouble() if no GPU can be used.
const cohort_device_t &table();

// These work without a GPU too.
int count();
std::vector<cohort_gpu_t> visible();  // by ordinal
int current();                        // `none` until the thread has chosen or used one
cohort_location_t locate(const void *pointer);
// The device of device or managed memory. `none` for any host memory, and for NULL.
inline int owner(const void *pointer) { return locate(pointer).device; }

cohort_gpu_t describe(int device);
// Copies into device memory, and returns when that is done. For rare cases.
void fill_from_host(void *to, const void *from, size_t bytes);

// Makes a device current while it lasts. With `none` it does nothing.
class Scope {
 public:
  explicit Scope(int device);
  ~Scope();
  Scope(const Scope &) = delete;

 private:
  void *previous_ = nullptr;
  bool has_switched_ = false;
};

class Event;

// A stream of a device, not owned. A NULL handle is the legacy default stream. The device `none` is the host, on
// which each operation has ended when it returns, and CUDA is never called.
struct Stream {
  int device = none;
  void *handle = nullptr;

  // Either side may be on the host or on any device. With host memory that isn't pinned, it may wait for the stream.
  void copy(void *to, const void *from, size_t bytes) const { copy({to, from, bytes, 1, 0, 0}); }
  void copy(const cohort_copy_t &rows) const;

  // Kernels that do what the members of reduce::Reduction do. On a GPU they need has_kernels().
  void widen(const reduce::Reduction &reduction, void *partials, const void *elements, size_t count) const;
  void combine(const reduce::Reduction &reduction, void *out, const void *left, const void *right, size_t count) const;
  void narrow(const reduce::Reduction &reduction, void *elements, const void *partials, size_t count, int ranks) const;
  void fill_identity(const reduce::Reduction &reduction, void *elements, size_t count) const;
  // Only on a GPU, and if table() has that entry.
  void pack(const cohort_packing_t &packing) const;

  // cudaStreamWaitEvent. The event may be of any GPU, but the stream may not be the host.
  void hold_until(const Event &event) const;
  bool is_capturing() const;
  // Blocks, and so is only for a stream whose work depends on no other rank. Otherwise poll an event.
  void synchronize() const;
};

// A stream that Cohort owns. It is non-blocking, and so has no implicit order with the legacy default stream.
class OwnStream : public Stream {
 public:
  explicit OwnStream(int on_device);
  ~OwnStream();
  OwnStream(const OwnStream &) = delete;
};

// The first record() takes a CUDA event from a pool, to which it goes back. An event that was never recorded counts as
// done.
class Event {
 public:
  Event() = default;
  ~Event() { destroy(); }
  Event(const Event &) = delete;

  void record(const Stream &stream);
  bool is_done() const;

 private:
  friend Stream;
  void destroy() noexcept;

  void *handle_ = nullptr;
  int device_ = none;
  mutable bool is_pending_ = false;
};

// Whether the operator can run on a GPU. A user's operator is a function on the host.
inline bool has_kernels(const reduce::Reduction &reduction) {
  return reduction.operator_kind() != reduce::user_commuting_kind &&
         reduction.operator_kind() != reduce::user_ordered_kind;
}

// Throws, with the module's message, if an entry of table() has failed.
void check(cohort_result_t result);

}  // namespace cohort::gpu
