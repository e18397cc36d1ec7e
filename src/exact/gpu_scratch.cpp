#include "exact/gpu_scratch.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <vector>

#include "gpu/arbiter.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace cohort::exact {
namespace {

// Never destroyed: the runtime may be gone before static destructors run.
struct Shelf {
  struct Entry {
    int device;
    const void *group;  // that had it last
    gpu::SharedMemory memory;
    std::shared_ptr<gpu::Event> last_use;
  };

  static Shelf &only() {
    static Shelf &shelf = *new Shelf;
    return shelf;
  }

  Entry *find(int device, const void *group) {
    std::erase_if(entries, [](const Entry &entry) { return entry.memory->get() == nullptr; });  // quarantined
    auto found = std::ranges::find_if(entries, [&](const Entry &entry) {
      return entry.device == device && entry.group == group && group != nullptr;
    });
    if (found == entries.end()) {
      found = std::ranges::find_if(entries, [&](const Entry &entry) {
        return entry.device == device && entry.memory.use_count() == 1 && entry.last_use->is_done();
      });
    }
    return found != entries.end() ? &*found : nullptr;
  }

  Entry *add(int device) {
    if (without_kernels.contains(device)) return nullptr;
    try {
      without_kernels.insert(device);
      gpu::Arbiter::of(device).load_kernels();
      without_kernels.erase(device);
      auto memory = std::make_shared<gpu::Memory>(gpu::Memory::on_device(device, COHORT_EXACT_SCRATCH_BYTES));
      return &entries.emplace_back(Entry{device, nullptr, std::move(memory), std::make_shared<gpu::Event>()});
    } catch (const Error &error) {
      warn_once("exact", true,
                concat("the terms of exact sums are copied to the host, which is slower: ", error.what()));
      return nullptr;
    }
  }

  std::mutex mutex;
  std::vector<Entry> entries;
  std::set<int> without_kernels;
};

}  // namespace

GpuScratch::GpuScratch(int device, const void *group, bool may_allocate) {
  Shelf &shelf = Shelf::only();
  const std::lock_guard lock(shelf.mutex);
  Shelf::Entry *entry = shelf.find(device, group);
  if (entry == nullptr && may_allocate) entry = shelf.add(device);
  if (entry == nullptr) return;
  entry->group = group;
  memory_ = entry->memory;
  last_use_ = entry->last_use;
}

}  // namespace cohort::exact
