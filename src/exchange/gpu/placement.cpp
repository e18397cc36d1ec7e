#include "exchange/gpu/placement.hpp"

#include <algorithm>

#include "gpu/ordering.hpp"
#include "layout/cursor.hpp"

namespace cohort::exchange {
namespace {

void add_once(std::vector<int> &devices, int device) {
  if (device != gpu::none && std::ranges::find(devices, device) == devices.end()) devices.push_back(device);
}

}  // namespace

void Placement::find(std::span<const Field> fields, int preferred) {
  arrays_.clear();
  devices_.clear();
  users_.clear();
  needs_host_ = false;
  for (const Field &field : fields) {
    for (const Side side : {Side::out, Side::in}) {
      const Footprint &items = footprint(field, side);
      cohort_location_t &location = arrays_.emplace_back(cohort_location_t{COHORT_LOCATION_HOST, gpu::host});
      if (items.items == 0 || field.item_bytes == 0) continue;
      // Item 0 need not be a part of the array.
      location = gpu::locate(
          layout::displaced(array_of(field, side), items.range.begin * static_cast<ptrdiff_t>(field.item_bytes)));
      add_once(users_, gpu::user_of(location));
      needs_host_ = needs_host_ || location.device == gpu::host || (side == Side::in && has_host_operator(field));
      if (preferred == gpu::none && location.kind == COHORT_LOCATION_DEVICE) preferred = location.device;
    }
  }
  for (cohort_location_t &location : arrays_) {
    if (location.kind == COHORT_LOCATION_MANAGED) {
      if (preferred == gpu::none) preferred = location.device;
      location.device = preferred;
    }
    add_once(devices_, location.device);
  }
}

void ArrayDependencies::set(const Placement &placement, const gpu::Stream &given) {
  size_t count = 0;
  placement.for_each_stream(given, [&](const gpu::Stream &stream) {
    if (count == events_.size()) events_.emplace_back();
    events_[count++].record(stream);
  });
}

}  // namespace cohort::exchange
