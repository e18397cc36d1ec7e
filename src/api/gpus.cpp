// The entry point that gives a rank its GPU.
#include "bootstrap/agree.hpp"
#include "bootstrap/hardware.hpp"
#include "gpu/device.hpp"
#include "group/group.hpp"

using namespace cohort;

cohort_result_t cohort_nearest_gpu(cohort_group_t group, int *device) {
  return guarded(__func__, [&] {
    if (device != nullptr) *device = gpu::none;
    group::Group &asking = group::usable(group);
    asking.barrier();
    bootstrap::agree(asking.communicators(), [&] { required(device, "device"); });
    const int chosen = bootstrap::choose_gpu(asking.communicators(), asking.peer_table().node_ranks());
    if (chosen == gpu::none) fail(COHORT_ERR_UNSUPPORTED, "no GPU can be used: ", gpu::trouble());
    required(device, "device") = chosen;
  });
}
