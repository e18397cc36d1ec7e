// The entry point that gives a rank its GPU.
#include "core/device/device.hpp"
#include "group/group.hpp"
#include "group/making/hardware.hpp"
#include "group/making/voting.hpp"

using namespace cohort;

cohort_result_t cohort_nearest_gpu(cohort_group_t group, int *device) {
  return guarded(__func__, [&] {
    if (device != nullptr) *device = core::device::none;
    group::Group &asking = group::usable(group);
    asking.barrier();
    int first = 0;
    group::together(asking.communicators(), [&] {
      required(device, "device");
      first = group::neighbours(asking.peer_table(), asking.rank(), COHORT_LEVEL_NODE).front();
    });
    const int chosen = group::choose_gpu(asking.communicators(), first);
    if (chosen == core::device::none) fail(COHORT_ERR_UNSUPPORTED, "no GPU can be used: ", core::device::trouble());
    required(device, "device") = chosen;
  });
}
