#include "exact/gpu_staging.hpp"

#include <algorithm>
#include <cstring>

#include "exact/gpu_adder.hpp"
#include "gpu/ordering.hpp"
#include "gpu/pipeline.hpp"

namespace cohort::exact {
namespace {

constexpr size_t piece_bytes = size_t{1} << 20;

std::array<gpu::StreamDependencies, 2> dependencies_of(const ArrayDevices &devices) {
  return {{{devices.given, devices.x, devices.y}, {devices.given, devices.results, devices.user_of_pinned}}};
}

// Returns where the bytes will be on the host once the buffer's copy is done. An array on the host is read in place.
const void *fetch_range(gpu::StagingBuffer &buffer, const void *array, int device, size_t offset, size_t bytes) {
  if (array == nullptr) return nullptr;
  const void *from = static_cast<const std::byte *>(array) + offset;
  if (device == gpu::none) return from;
  buffer.reserve(device, bytes);
  buffer.fetch(from, bytes);
  return buffer.data();
}

}  // namespace

ArrayDevices ArrayDevices::of(const reduce::Terms &terms, const void *results, gpu::Stream given) {
  ArrayDevices devices{.given = given, .are_on_streams_gpu = given.handle != nullptr};
  const auto owner = [&](const void *array) {
    const cohort_location_t location = gpu::locate(array);
    if (location.kind == COHORT_LOCATION_PINNED) devices.user_of_pinned = gpu::user_of(location);
    if (array != nullptr && location.kind != COHORT_LOCATION_MANAGED && location.device != given.device)
      devices.are_on_streams_gpu = false;
    return location.device;
  };
  devices.x = owner(terms.count != 0 ? terms.x : nullptr);
  devices.y = owner(terms.count != 0 ? terms.y : nullptr);
  devices.results = owner(results);
  return devices;
}

void ArrayDevices::admit_to_host() const {
  if (involve_a_gpu() && std::ranges::any_of(dependencies_of(*this), &gpu::StreamDependencies::is_capturing)) {
    gpu::refuse_capture(
        "the host rounds this sum. That is so for accumulators, and unless the group has a stream on whose "
        "GPU the result and the aligned terms lie");
  }
}

bool ArrayDevices::can_stay_on_stream(const reduce::Terms &terms) const {
  return are_on_streams_gpu && are_aligned(terms) && gpu::table().pack_exactly != nullptr &&
         gpu::table().round_exactly != nullptr;
}

progress::Task add_staged(reduce::ExactSum &sum, const reduce::Terms terms, const ArrayDevices devices) {
  std::array<gpu::DependencyEvents, 2> events;
  for (size_t i = 0; i < events.size(); ++i) events[i].set(dependencies_of(devices)[i]);
  co_await progress::until([&] { return events[0].is_open() && events[1].is_open(); });
  if (terms.count == 0) co_return;
  if (devices.x != gpu::none && (terms.y == nullptr || devices.y == devices.x)) {
    GpuAdder adder(terms, devices.x);
    if (adder.is_usable()) {
      co_await adder.add_to(sum);
      co_return;
    }
  }

  using Slot = gpu::Pipeline::Slot;
  const size_t size = reduce::element_size(terms.dtype);
  const size_t length = piece_bytes / size;
  std::array<reduce::Terms, gpu::Pipeline::depth> on_host;
  const auto fetch = [&](size_t piece, Slot &slot) {
    const size_t count = std::min(length, terms.count - piece * length);
    const size_t offset = piece * piece_bytes;
    const void *x = fetch_range(slot[0], terms.x, devices.x, offset, count * size);
    const void *y = terms.y == terms.x ? x : fetch_range(slot[1], terms.y, devices.y, offset, count * size);
    on_host[piece % on_host.size()] = {x, y, count, terms.dtype};
  };
  const auto add = [&](size_t piece, Slot & /*slot*/) {
    sum.add(on_host[piece % on_host.size()]);
    return progress::Task();
  };
  const auto deliver_nothing = [](size_t /*piece*/, Slot & /*slot*/) {};
  gpu::Pipeline pipeline;
  co_await pipeline.run((terms.count - 1) / length + 1, fetch, add, deliver_nothing);
}

progress::Task copy_to_device(void *to, int device, std::span<const std::byte> bytes) {
  gpu::StagingBuffer buffer;
  buffer.reserve(device, bytes.size());
  std::memcpy(buffer.data(), bytes.data(), bytes.size());
  buffer.deliver(to, bytes.size());
  co_await progress::until([&] { return buffer.is_copy_done(); });
}

}  // namespace cohort::exact
