// GPUs, through the device table of the module "cuda". Failures are thrown.
//
// Only Scope, and what is made or run for a named device, makes a context. All of it leaves the thread's current device
// as it was.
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
// Throws COHORT_ERR_UNSUPPORTED with that reason.
const cohort_device_t &table();

// These work without a GPU too.
int count();
std::vector<cohort_gpu_t> visible();  // by ordinal
int current();                        // `none` until the thread has chosen or used one
cohort_location_t locate(const void *pointer);
// The device of device or managed memory. `none` for any host memory, and for NULL.
inline int owner(const void *pointer) { return locate(pointer).device; }

cohort_gpu_t describe(int device);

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

// A stream of a device, not owned. A NULL handle is the legacy default stream. The device `none` is the host, which
// does all at once and never asks CUDA.
struct Stream {
  int device = none;
  void *handle = nullptr;

  // Either side may be on the host or on any device. With host memory that isn't pinned, it may wait for the stream.
  void copy(void *to, const void *from, size_t bytes) const { copy({to, from, bytes, 1, 0, 0}); }
  void copy(const cohort_copy_t &rows) const;

  // As the members of Reduction, for a built-in or premultiplied operator.
  void widen(const reduce::Reduction &reduction, void *partials, const void *elements, size_t count) const;
  void combine(const reduce::Reduction &reduction, void *out, const void *left, const void *right, size_t count) const;
  void narrow(const reduce::Reduction &reduction, void *elements, const void *partials, size_t count, int ranks) const;
  void fill_identity(const reduce::Reduction &reduction, void *elements, size_t count) const;

  // Not for the host. Later work waits for what the event has last recorded, on whichever device.
  void hold_until(const Event &event) const;
  bool is_capturing() const;
  // Blocks, and so is only for a stream whose work depends on no other rank. Otherwise poll an event.
  void synchronize() const;
};

// Has no implicit order with any other stream.
class OwnStream : public Stream {
 public:
  explicit OwnStream(int on_device);
  ~OwnStream();
  OwnStream(const OwnStream &) = delete;
};

// Made at its first record, and done until then.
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

// Whether the operator has kernels, which a user's has not.
inline bool has_kernels(const reduce::Reduction &reduction) {
  return reduction.operator_kind() != reduce::user_commuting_kind &&
         reduction.operator_kind() != reduce::user_ordered_kind;
}

// Throws the failure of an entry of the table.
void check(cohort_result_t result);

}  // namespace cohort::gpu
