#include "gpu/memory.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <mutex>
#include <new>
#include <vector>

#include "gpu/arbiter.hpp"
#include "progress/waiting.hpp"
#include "support/error.hpp"
#include "support/pool.hpp"
#include "support/quarantine.hpp"
#include "support/rounding.hpp"

namespace cohort::gpu {
namespace {

using Block = Memory::Block;

constexpr size_t MiB = size_t{1} << 20;
constexpr size_t smallest = 4096;
constexpr size_t most_pinned_at_once = 64 * MiB;
constexpr size_t most_idle = 256 * MiB;
constexpr std::align_val_t host_alignment{64};

// Powers of two while the waste is small.
size_t rounded(size_t bytes) {
  constexpr size_t step = 8 * MiB;
  return bytes <= step ? std::bit_ceil(std::max(bytes, smallest)) : round_up(bytes, step);
}

class Pool {
 public:
  // Its data is NULL if there is no such block.
  Block take(Block wanted) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Block &block) {
      return block.bytes == wanted.bytes && block.kind == wanted.kind && block.device == wanted.device;
    });
    if (found == idle_.rend()) return wanted;
    const Block block = *found;
    idle_.erase(std::next(found).base());
    idle_bytes_ -= block.bytes;
    return block;
  }

  void put(const Block &block) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
  }

  // Frees the blocks that have been idle longest, if that is safe now.
  void trim_to(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (idle_bytes_ <= bytes || !Arbiter::all_are_quiet()) return;
    while (idle_bytes_ > bytes) {
      const Block block = idle_.front();
      const Scope scope(block.device);
      idle_.erase(idle_.begin());
      idle_bytes_ -= block.bytes;
      table().release(block.kind, block.data);
    }
  }

 private:
  std::mutex mutex_;
  std::vector<Block> idle_;
  size_t idle_bytes_ = 0;
};

// Never destroyed: the runtime may be gone before static destructors run.
Pool &the_pool() {
  static Pool &pool = *new Pool;
  return pool;
}

cohort_result_t allocate(Block &block) {
  const Scope scope(block.device);
  void *data = nullptr;
  const cohort_result_t result = table().allocate(block.kind, block.bytes, &data);
  if (result == COHORT_SUCCESS) block.data = static_cast<std::byte *>(data);
  return result;
}

// One pinned block, which is lent in parts. It is pinned for all GPUs.
class Reserve {
 public:
  // Never destroyed, as the pool.
  static Reserve &only() {
    static Reserve &reserve = *new Reserve;
    return reserve;
  }

  // If that fails, copies are only slower.
  void pin(int device) {
    const std::lock_guard lock(mutex_);
    whole_.device = device;
    if (whole_.data == nullptr) allocate(whole_);
  }

  // The first gap that fits, or NULL. Large blocks would leave none for the pieces of a pipeline.
  std::byte *lend(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (whole_.data == nullptr || bytes > whole_.bytes / 8) return nullptr;
    std::byte *start = whole_.data;
    for (auto part = lent_.begin(); part != lent_.end() && part->first - start < static_cast<ptrdiff_t>(bytes); ++part)
      start = part->first + part->second;
    if (whole_.data + whole_.bytes - start < static_cast<ptrdiff_t>(bytes)) return nullptr;
    lent_.emplace(start, bytes);
    return start;
  }

  // Says whether it was a part of the reserve.
  bool take_back(std::byte *data) {
    const std::lock_guard lock(mutex_);
    return lent_.erase(data) != 0;
  }

 private:
  std::mutex mutex_;
  Block whole_{nullptr, 16 * MiB, COHORT_LOCATION_PINNED, none};
  std::map<std::byte *, size_t, std::less<>, pool::Allocator<std::pair<std::byte *const, size_t>>> lent_;
};

}  // namespace

void Memory::reserve_pinned(int device) { Reserve::only().pin(device); }

Memory Memory::on_device(int device, size_t bytes) {
  if (bytes == 0) return {};
  Block block = the_pool().take({nullptr, rounded(bytes), COHORT_LOCATION_DEVICE, device});
  if (block.data == nullptr && allocate(block) != COHORT_SUCCESS) {
    the_pool().trim_to(0);
    check(allocate(block));
  }
  return Memory(block);
}

Memory Memory::on_host(int device, size_t bytes) {
  if (bytes == 0) return {};
  if (device != none && bytes <= most_pinned_at_once) {
    Block block = the_pool().take({nullptr, rounded(bytes), COHORT_LOCATION_PINNED, device});
    if (block.data != nullptr || (Arbiter::all_are_quiet() && allocate(block) == COHORT_SUCCESS)) return Memory(block);
    block.data = Reserve::only().lend(block.bytes);
    if (block.data != nullptr) return Memory(block);
  }
  return Memory({static_cast<std::byte *>(::operator new(bytes, host_alignment)), bytes, COHORT_LOCATION_HOST, none});
}

Memory Memory::wait_and_allocate(int device, size_t bytes) {
  if (device == host) return on_host(host, bytes);
  // Even an empty array is reported to the program as lying on its GPU.
  if (bytes == 0) return Memory({nullptr, 0, COHORT_LOCATION_DEVICE, device});
  progress::wait_until([&] { return Arbiter::of(device).nccl_has_drained(); });
  return on_device(device, bytes);
}

Memory::~Memory() {
  if (block_.data == nullptr) return;
  if (block_.kind == COHORT_LOCATION_HOST) {
    ::operator delete(block_.data, host_alignment);
    return;
  }
  try {
    if (block_.kind == COHORT_LOCATION_PINNED && Reserve::only().take_back(block_.data)) return;
    the_pool().put(block_);
    the_pool().trim_to(most_idle);
  } catch (...) {  // It goes with its context.
  }
}

void Memory::quarantine() noexcept { cohort::quarantine(std::exchange(block_, {}).data); }

}  // namespace cohort::gpu
