#include "gpu/arbiter.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace cohort::gpu {
namespace {

std::mutex all_mutex;

// Never destroyed: the runtime may be gone before static destructors run.
std::map<int, Arbiter> &all() {
  static auto &by_device = *new std::map<int, Arbiter>;
  return by_device;
}

}  // namespace

Arbiter &Arbiter::of(int device) {
  const std::lock_guard lock(all_mutex);
  return all().try_emplace(device, device).first->second;
}

bool Arbiter::all_are_quiet() {
  const std::lock_guard lock(all_mutex);
  return std::ranges::all_of(all(), [](auto &entry) {
    Arbiter &arbiter = entry.second;
    const std::lock_guard own_lock(arbiter.mutex_);
    return arbiter.nccl_holders_ == 0 && arbiter.last_nccl_.is_done();
  });
}

bool Arbiter::LaunchLock::try_lock_for_nccl(Arbiter &arbiter) {
  const std::lock_guard lock(arbiter.mutex_);
  if (arbiter.nccl_holders_ != 0 || arbiter.mpi_holders_ != 0) return false;
  arbiter_ = &arbiter;
  ++*(holders_ = &arbiter.nccl_holders_);
  return true;
}

bool Arbiter::LaunchLock::try_lock_for_mpi(Arbiter &arbiter) {
  const std::lock_guard lock(arbiter.mutex_);
  if (arbiter.nccl_holders_ != 0 || !arbiter.last_nccl_.is_done()) return false;
  arbiter_ = &arbiter;
  ++*(holders_ = &arbiter.mpi_holders_);
  return true;
}

void Arbiter::LaunchLock::release() noexcept {
  if (arbiter_ == nullptr) return;
  const std::lock_guard lock(std::exchange(arbiter_, nullptr)->mutex_);
  --*holders_;
}

void Arbiter::follow_nccl(const Stream &stream) {
  const std::lock_guard lock(mutex_);
  stream.hold_until(last_nccl_);
}

void Arbiter::note_nccl(const Stream &stream) {
  const std::lock_guard lock(mutex_);
  last_nccl_.record(stream);
}

bool Arbiter::nccl_has_drained() {
  const std::lock_guard lock(mutex_);
  return last_nccl_.is_done();
}

void Arbiter::load_kernels() {
  if (has_kernels_) return;
  const Scope scope(to_host_.device);
  check(table().load_kernels());
  has_kernels_ = true;
}

void Arbiter::count_communicator(int change) {
  const std::lock_guard lock(mutex_);
  communicators_ += change;
}

bool Arbiter::has_communicator() {
  const std::lock_guard lock(mutex_);
  return communicators_ != 0;
}

}  // namespace cohort::gpu
