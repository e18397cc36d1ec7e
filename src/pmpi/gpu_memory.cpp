#include "pmpi/gpu_memory.hpp"

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "pmpi/loading.hpp"
#include "support/text.hpp"

namespace cohort::pmpi {
namespace {

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return normalized(value != nullptr ? value : "");
}

// The switches of Cray MPICH, MVAPICH and Intel MPI.
bool mpi_is_told_to_use_gpus() {
  constexpr std::array switches{"MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA", "MVP_ENABLE_GPU", "I_MPI_OFFLOAD"};
  return std::ranges::any_of(switches,
                             [](const char *name) { return !variable(name).empty() && variable(name) != "0"; });
}

enum class Vendor { nvidia, amd };

// An MPI that can't be asked may well.
bool mpi_may_take_memory_of(Vendor vendor) {
#ifdef MPIX_GPU_SUPPORT_CUDA
  int is_supported = 0;
  const int kind = vendor == Vendor::nvidia ? MPIX_GPU_SUPPORT_CUDA : MPIX_GPU_SUPPORT_HIP;
  return MPIX_GPU_query_support(kind, &is_supported) != MPI_SUCCESS || is_supported != 0;
#else
  const char *name = vendor == Vendor::nvidia ? "MPIX_Query_cuda_support" : "MPIX_Query_rocm_support";
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
  return query == nullptr || query() != 0;
#endif
}

// An interpreter may load HIP long after MPI_Init, so its driver counts too.
bool may_have_foreign_memory() {
  return is_loaded("/libamdhip64.so") || is_loaded("/libze_loader.so") ||
         (access("/dev/kfd", F_OK) == 0 && mpi_may_take_memory_of(Vendor::amd));
}

// CUDA's runtime is often linked statically, and loads the driver only at its first call.
bool has_nvidia_driver() {
  return is_loaded("/libcuda.so") || access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

bool cohort_has_cuda() {
  cohort_transport_info_t info = COHORT_TRANSPORT_INFO_INIT;
  return cohort_query_transport("cuda", &info) == COHORT_SUCCESS && info.available != 0;
}

const char *reason_for(Buffers buffers) {
  switch (buffers) {
    case maybe_cuda:
      return "the MPI may be given GPU memory. Set COHORT_PMPI_MEMORY to host or cuda";
    case maybe_foreign:
      return "buffers may be HIP's or Level Zero's. If none is, set COHORT_PMPI_MEMORY=host";
    default:
      return "COHORT_PMPI_MEMORY is cuda, but a rank can't use Cohort's CUDA module. cohort-info says why";
  }
}

}  // namespace

// The library refuses any other value of the setting, once it gets to see it.
Buffers own_buffers() {
  const std::string setting = variable("COHORT_PMPI_MEMORY");
  if (!setting.empty() && setting != "cuda") return on_host;
  if (may_have_foreign_memory()) return maybe_foreign;
  if (setting == "cuda") {
    return cohort_has_cuda() ? located_by_cohort : has_nvidia_driver() ? beyond_the_module : on_host;
  }
  return mpi_is_told_to_use_gpus() || (has_nvidia_driver() && mpi_may_take_memory_of(Vendor::nvidia)) ? maybe_cuda
                                                                                                      : on_host;
}

bool provide_for_buffers(Buffers buffers, bool speaker, cohort_options_t &options) {
  options.memory = buffers == located_by_cohort ? COHORT_MEMORY_ANY : COHORT_MEMORY_HOST;
  if (buffers > located_by_cohort) {
    if (speaker)
      std::fprintf(stderr, "cohort: collectives stay with the MPI, since %s; see cohort-pmpi(7)\n",
                   reason_for(buffers));
    return false;
  }
  // NCCL's kernels can deadlock with the program's own messages on GPU memory, which Cohort doesn't see.
  if (buffers != on_host && variable("COHORT_TRANSPORTS").empty()) options.transports = "^nccl";
  return true;
}

}  // namespace cohort::pmpi
