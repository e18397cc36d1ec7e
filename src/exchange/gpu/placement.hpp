// Where the arrays of an exchange lie on this rank.
#pragma once

#include <algorithm>
#include <deque>
#include <span>
#include <vector>

#include "exchange/field.hpp"
#include "gpu/memory.hpp"

namespace cohort::exchange {

// The array that a field reads and the messages that leave, or the one that it writes and those that come.
enum class Side : uint8_t { out, in };

inline const Footprint &footprint(const Field &field, Side side) {
  return side == Side::out ? field.graph->sources(field.direction) : field.graph->targets(field.direction);
}
inline void *array_of(const Field &field, Side side) {
  return side == Side::out ? const_cast<void *>(field.from) : field.to;
}
inline bool has_host_operator(const Field &field) { return field.folds() && !gpu::has_kernels(field.reduction); }

// It keeps its memory from one use to the next.
class Placement {
 public:
  // Asks CUDA. Managed memory counts as that of `preferred`, or if that is none, as that of another array's GPU.
  void find(std::span<const Field> fields, int preferred);

  // The GPU that holds an array. One that is on the host, or has no items in the exchange, gives gpu::host.
  int device_of(size_t field, Side side) const { return arrays_[2 * field + static_cast<size_t>(side)].device; }
  // Those that hold arrays.
  std::span<const int> devices() const { return devices_; }
  // Those whose work may be using the arrays. See gpu::user_of.
  std::span<const int> users() const { return users_; }
  bool is_used_by(int device) const { return std::ranges::find(users_, device) != users_.end(); }
  // Visits the streams whose work the exchange comes after. `given` is as in gpu::StreamDependencies.
  template <class Visit>
  void for_each_stream(const gpu::Stream &given, Visit visit) const {
    if (given.handle != nullptr) return visit(given);
    for (const int device : users_) visit(gpu::Stream{device, nullptr});
  }
  // Whether that GPU's kernels can do all of the packing and unpacking.
  bool is_all_on(int device) const {
    return !needs_host_ && (devices_.empty() || (devices_.size() == 1 && devices_[0] == device));
  }

 private:
  std::vector<cohort_location_t> arrays_;
  std::vector<int> devices_, users_;
  bool needs_host_ = false;
};

// As gpu::DependencyEvents, for arrays on any number of GPUs.
class ArrayDependencies {
 public:
  void set(const Placement &placement, const gpu::Stream &given);
  bool is_open() const { return std::ranges::all_of(events_, &gpu::Event::is_done); }

 private:
  std::deque<gpu::Event> events_;
};

}  // namespace cohort::exchange
