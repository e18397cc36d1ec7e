#include "pmpi/gpu_memory.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "pmpi/failure.hpp"
#include "support/text.hpp"

namespace cohort::pmpi {
namespace {

// A communicator goes by the last of these that any of its ranks has.
enum Buffers : int { on_host, located_by_cohort, maybe_cuda, maybe_foreign, beyond_the_module };

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return normalized(value != nullptr ? value : "");
}

bool is_loaded(const char *name) {
  const auto is_it = [](dl_phdr_info *library, size_t /*size*/, void *wanted) {
    return static_cast<int>(std::string_view(library->dlpi_name).find(static_cast<char *>(wanted)) !=
                            std::string::npos);
  };
  return dl_iterate_phdr(is_it, const_cast<char *>(name)) != 0;
}

// The switches of Cray MPICH, MVAPICH and Intel MPI.
bool mpi_is_told_to_use_gpus() {
  constexpr std::array switches{"MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA", "MVP_ENABLE_GPU", "I_MPI_OFFLOAD"};
  return std::ranges::any_of(switches,
                             [](const char *name) { return !variable(name).empty() && variable(name) != "0"; });
}

// An MPI that can't be asked may well.
bool mpi_may_take_cuda_memory() {
#ifdef MPIX_GPU_SUPPORT_CUDA
  int is_supported = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported) != MPI_SUCCESS || is_supported != 0;
#else
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query == nullptr || query() != 0;
#endif
}

// CUDA's runtime is often linked statically, and loads the driver only at its first call.
bool has_nvidia_driver() {
  return is_loaded("/libcuda.so") || access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

bool cohort_has_cuda() {
  cohort_transport_info_t info = COHORT_TRANSPORT_INFO_INIT;
  return cohort_query_transport("cuda", &info) == COHORT_SUCCESS && info.available != 0;
}

// The library refuses any other value of the setting, once it gets to see it.
Buffers own_buffers() {
  const std::string setting = variable("COHORT_PMPI_MEMORY");
  if (!setting.empty() && setting != "cuda") return on_host;
  if (is_loaded("/libamdhip64.so") || is_loaded("/libze_loader.so")) return maybe_foreign;
  if (setting == "cuda") {
    return cohort_has_cuda() ? located_by_cohort : has_nvidia_driver() ? beyond_the_module : on_host;
  }
  return mpi_is_told_to_use_gpus() || (has_nvidia_driver() && mpi_may_take_cuda_memory()) ? maybe_cuda : on_host;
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

bool provide_for_gpu_memory(MPI_Comm comm, int rank, cohort_options_t &options) {
  int buffers = own_buffers();
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &buffers, 1, MPI_INT, MPI_MAX, comm));
  if (buffers > located_by_cohort) {
    static std::atomic<bool> has_spoken;
    if (rank == 0 && !has_spoken.exchange(true)) {
      std::fprintf(stderr, "cohort: collectives stay with the MPI, since %s; see cohort-pmpi(7)\n",
                   reason_for(static_cast<Buffers>(buffers)));
    }
    return false;
  }
  options.memory = buffers == on_host ? COHORT_MEMORY_HOST : COHORT_MEMORY_ANY;
  // NCCL's kernels can deadlock with the program's own messages on GPU memory, which Cohort doesn't see.
  if (buffers != on_host && variable("COHORT_TRANSPORTS").empty()) options.transports = "^nccl";
  return true;
}

}  // namespace cohort::pmpi
