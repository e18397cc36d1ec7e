#include "gpu/device.hpp"

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "gpu/arbiter.hpp"
#include "progress/link.hpp"
#include "progress/modules.hpp"
#include "support/error.hpp"

namespace cohort::gpu {
namespace {

const progress::Module &cuda() {
  static const progress::Module &loaded = []() -> const progress::Module & {
    progress::set_device_filler(fill_from_host);
    return progress::module("cuda");
  }();
  return loaded;
}

void launch(const Stream &stream, const reduce::Reduction &reduction, cohort_kernel_step_t step, void *out,
            const void *left, const void *right, size_t count, int ranks = 0) {
  const cohort_kernel_t kernel{
      step, reduction.dtype(), reduction.operator_kind(), ranks, reduction.factor(), out, left, right, count};
  const Scope scope(stream.device);
  check(table().launch(&kernel, stream.handle));
}

// For destructors, which can't report a device that has failed.
void dispose(int device, void (*destroy)(void *), void *handle) noexcept {
  try {
    const Scope scope(device);
    destroy(handle);
  } catch (...) {  // It goes with its context.
  }
}

// CUDA events that no Event has now. One may be recorded again at any time, since a wait for it goes by the record that
// was the last when the wait was queued.
class IdleEvents {
 public:
  // NULL if there is none.
  void *take(int device) {
    const std::lock_guard lock(mutex_);
    std::vector<void *> &idle = by_device_[device];
    if (idle.empty()) return nullptr;
    void *const handle = idle.back();
    idle.pop_back();
    return handle;
  }

  // Says whether it has kept the event.
  bool keep(int device, void *handle) noexcept {
    constexpr size_t most_idle = 1024;
    try {
      const std::lock_guard lock(mutex_);
      std::vector<void *> &idle = by_device_[device];
      if (idle.size() == most_idle) return false;
      idle.push_back(handle);
      return true;
    } catch (...) {
      return false;
    }
  }

 private:
  std::mutex mutex_;
  std::map<int, std::vector<void *>> by_device_;
};

// Never destroyed: programs end their groups from exit handlers.
IdleEvents &idle_events() {
  static IdleEvents &only = *new IdleEvents;
  return only;
}

}  // namespace

bool is_available() { return cuda().device.has_value(); }

const std::string &trouble() { return cuda().trouble; }

const cohort_device_t &table() {
  const std::optional<cohort_device_t> &loaded = cuda().device;
  if (!loaded) fail(COHORT_ERR_UNSUPPORTED, "no GPU can be used: ", trouble());
  return *loaded;
}

void check(cohort_result_t result) {
  if (result != COHORT_SUCCESS) fail(result, table().last_error());
}

int count() { return is_available() ? table().count() : 0; }

cohort_gpu_t describe(int device) {
  cohort_gpu_t gpu{};
  check(table().describe(device, &gpu));
  return gpu;
}

std::vector<cohort_gpu_t> visible() {
  std::vector<cohort_gpu_t> gpus(static_cast<size_t>(count()));
  for (size_t i = 0; i < gpus.size(); ++i) gpus[i] = describe(static_cast<int>(i));
  return gpus;
}

int current() { return is_available() ? table().current() : none; }

cohort_location_t locate(const void *pointer) {
  return pointer != nullptr && is_available() ? table().locate(pointer) : cohort_location_t{COHORT_LOCATION_HOST, none};
}

void fill_from_host(void *to, const void *from, size_t bytes) {
  const Stream &stream = Arbiter::of(owner(to)).to_device();
  stream.copy(to, from, bytes);
  stream.synchronize();
}

Scope::Scope(int device) {
  if (device == none || device == current()) return;
  check(table().enter(device, &previous_));
  has_switched_ = true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): table() throws only if it was never loaded
Scope::~Scope() {
  if (has_switched_) table().leave(previous_);
}

void Stream::copy(const cohort_copy_t &rows) const {
  if (rows.to == rows.from && rows.to_pitch == rows.from_pitch) return;
  if (device == none) {
    for (size_t row = 0; row < rows.rows && rows.bytes != 0; ++row) {
      std::memcpy(static_cast<std::byte *>(rows.to) + row * rows.to_pitch,
                  static_cast<const std::byte *>(rows.from) + row * rows.from_pitch, rows.bytes);
    }
    return;
  }
  const Scope scope(device);
  check(table().copy(&rows, handle));
}

void Stream::widen(const reduce::Reduction &reduction, void *partials, const void *elements, size_t count) const {
  if (reduction.is_direct()) return copy(partials, elements, count * reduction.element_size());
  if (device == none) return reduction.widen(partials, elements, count);
  launch(*this, reduction, COHORT_KERNEL_WIDEN, partials, elements, nullptr, count);
}

void Stream::combine(const reduce::Reduction &reduction, void *out, const void *left, const void *right,
                     size_t count) const {
  if (device == none) return reduction.combine(out, left, right, count);
  launch(*this, reduction, COHORT_KERNEL_COMBINE, out, left, right, count);
}

void Stream::narrow(const reduce::Reduction &reduction, void *elements, const void *partials, size_t count,
                    int ranks) const {
  if (reduction.is_direct()) return copy(elements, partials, count * reduction.element_size());
  if (device == none) return reduction.narrow(elements, partials, count, ranks);
  launch(*this, reduction, COHORT_KERNEL_NARROW, elements, partials, nullptr, count, ranks);
}

void Stream::fill_identity(const reduce::Reduction &reduction, void *elements, size_t count) const {
  if (device == none) return reduction.fill_identity(elements, count);
  launch(*this, reduction, COHORT_KERNEL_IDENTITY, elements, nullptr, nullptr, count);
}

void Stream::pack(const cohort_packing_t &packing) const {
  const Scope scope(device);
  check(table().pack(&packing, handle));
}

void Stream::hold_until(const Event &event) const {
  if (!event.is_pending_) return;
  const Scope scope(device);
  check(table().hold_until(handle, event.handle_));
}

bool Stream::is_capturing() const {
  if (device == none) return false;
  const Scope scope(device);
  int capturing = 0;
  check(table().is_capturing(handle, &capturing));
  return capturing != 0;
}

void Stream::synchronize() const {
  if (device == none) return;
  const Scope scope(device);
  check(table().synchronize(handle));
}

OwnStream::OwnStream(int on_device) : Stream{on_device, nullptr} {
  const Scope scope(device);
  check(table().create_stream(&handle));
}

// NOLINTNEXTLINE(bugprone-exception-escape): table() throws only if it was never loaded
OwnStream::~OwnStream() { dispose(device, table().destroy_stream, handle); }

void Event::record(const Stream &stream) {
  is_pending_ = false;
  if (stream.device == none) return;
  if (stream.device != device_) destroy();
  const Scope scope(stream.device);
  if (handle_ == nullptr) handle_ = idle_events().take(stream.device);
  if (handle_ == nullptr) check(table().create_event(&handle_));
  device_ = stream.device;
  check(table().record(handle_, stream.handle));
  is_pending_ = true;
}

bool Event::is_done() const {
  if (!is_pending_) return true;
  const Scope scope(device_);
  int done = 0;
  check(table().query(handle_, &done));
  is_pending_ = done == 0;
  return !is_pending_;
}

// NOLINTNEXTLINE(bugprone-exception-escape): table() throws only if it was never loaded
void Event::destroy() noexcept {
  if (handle_ != nullptr && !idle_events().keep(device_, handle_)) dispose(device_, table().destroy_event, handle_);
  handle_ = nullptr;
  is_pending_ = false;
}

}  // namespace cohort::gpu
