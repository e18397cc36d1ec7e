#include "exact/gpu_staging.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/arbiter.hpp"
#include "gpu/memory.hpp"
#include "gpu/ordering.hpp"

namespace cohort::exact {
namespace {

constexpr size_t piece_bytes = size_t{1} << 20;

std::array<gpu::StreamDependencies, 2> dependencies_of(const ExactPlaces &places) {
  return {{{places.given, places.x, places.y}, {places.given, places.results, gpu::none}}};
}

// Host memory with at most one copy under way, which it outlasts.
class Room {
 public:
  Room() = default;
  Room(const Room &) = delete;
  ~Room() {
    try {
      if (!is_ready()) stream_.synchronize();
    } catch (...) {
      memory_.quarantine();
    }
  }

  // Returns where the bytes will be on the host once the room is ready.
  const void *fetch(const void *array, int device, size_t offset, size_t bytes) {
    if (array == nullptr) return nullptr;
    const void *from = static_cast<const std::byte *>(array) + offset;
    if (device == gpu::none) return from;
    reserve(device, bytes);
    start(gpu::Arbiter::of(device).to_host(), memory_.get(), from, bytes);
    return memory_.get();
  }

  void deliver(void *to, int device, std::span<const std::byte> bytes) {
    reserve(device, bytes.size());
    std::memcpy(memory_.get(), bytes.data(), bytes.size());
    start(gpu::Arbiter::of(device).to_device(), to, memory_.get(), bytes.size());
  }

  bool is_ready() const { return copied_.is_done(); }

 private:
  void reserve(int device, size_t bytes) {
    if (memory_.size() < bytes) memory_ = gpu::Memory::on_host(device, bytes);
  }

  void start(const gpu::Stream &stream, void *to, const void *from, size_t bytes) {
    stream_ = stream;
    stream.copy(to, from, bytes);
    try {
      copied_.record(stream);
    } catch (...) {
      stream.synchronize();
      throw;
    }
  }

  gpu::Memory memory_;
  gpu::Stream stream_;
  gpu::Event copied_;
};

struct Slot {
  Room x, y;
  reduce::Terms terms;
};

}  // namespace

ExactPlaces ExactPlaces::of(const reduce::Terms &terms, const void *results, gpu::Stream given) {
  const auto owner = [&](const void *array) { return terms.count != 0 ? gpu::owner(array) : gpu::none; };
  const ExactPlaces places{owner(terms.x), owner(terms.y), gpu::owner(results), given};
  if (places.involve_a_gpu() && std::ranges::any_of(dependencies_of(places), &gpu::StreamDependencies::is_capturing)) {
    gpu::refuse_capture("exact sums are formed on the host");
  }
  return places;
}

progress::Task add_staged(reduce::ExactSum &sum, const reduce::Terms terms, const ExactPlaces places) {
  std::array<gpu::DependencyEvents, 2> events;
  for (size_t i = 0; i < events.size(); ++i) events[i].set(dependencies_of(places)[i]);
  co_await progress::until([&] { return events[0].is_open() && events[1].is_open(); });
  if (terms.count == 0) co_return;

  // While one piece is added, the next is on its way.
  const size_t size = reduce::element_size(terms.dtype);
  const size_t length = piece_bytes / size;
  const size_t pieces = (terms.count - 1) / length + 1;
  std::array<Slot, 2> slots;
  const auto fetch = [&](size_t index) {
    Slot &slot = slots[index % 2];
    const size_t count = std::min(length, terms.count - index * length);
    const void *x = slot.x.fetch(terms.x, places.x, index * piece_bytes, count * size);
    const void *y = terms.y == terms.x ? x : slot.y.fetch(terms.y, places.y, index * piece_bytes, count * size);
    slot.terms = {x, y, count, terms.dtype};
  };
  fetch(0);
  for (size_t index = 0; index < pieces; ++index) {
    if (index + 1 < pieces) fetch(index + 1);
    Slot &slot = slots[index % 2];
    co_await progress::until([&] { return slot.x.is_ready() && slot.y.is_ready(); });
    sum.add(slot.terms);
  }
}

progress::Task copy_to_device(void *to, int device, std::span<const std::byte> bytes) {
  Room room;
  room.deliver(to, device, bytes);
  co_await progress::until([&] { return room.is_ready(); });
}

}  // namespace cohort::exact
