#include "transports/mpi/awareness.hpp"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "support/text.hpp"

namespace cohort::mpi {
namespace {

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? normalized(value) : "";
}

// Whether the MPI has this switch, and it is off. It may have been set in a file, so the environment doesn't tell.
[[maybe_unused]] bool is_switched_off([[maybe_unused]] const char *name) {
#ifndef MPI_T_CVAR_HANDLE_NULL
  return false;  // SimGrid has no tool interface.
#else
  // Open MPI 4 makes the level that the tool interface is asked for the level of the whole MPI.
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  if (PMPI_T_init_thread(level, &level) != MPI_SUCCESS) return false;
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  uint64_t value = 0;  // holds a bool or an int, whichever the switch is
  bool is_off = false;
  if (PMPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
      PMPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    is_off = count == 1 && PMPI_T_cvar_read(handle, &value) == MPI_SUCCESS && value == 0;
    PMPI_T_cvar_handle_free(&handle);
  }
  PMPI_T_finalize();
  return is_off;
#endif
}

bool is_cray() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  return normalized(text.data()).find("cray mpich") != std::string::npos;
}

bool has_cray_cuda_layer() {
  const auto is_it = [](dl_phdr_info *library, size_t /*size*/, void * /*state*/) {
    return static_cast<int>(std::string_view(library->dlpi_name).find("libmpi_gtl_cuda") != std::string_view::npos);
  };
  return dl_iterate_phdr(is_it, nullptr) != 0;
}

bool ask() {
  if (is_cray()) return variable("MPICH_GPU_SUPPORT_ENABLED") == "1" && has_cray_cuda_layer();
#ifdef MPIX_GPU_SUPPORT_CUDA
  // MPICH. In 3.4 the other query has a wrong assertion.
  int is_supported = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported) == MPI_SUCCESS && is_supported != 0;
#else
  // Open MPI 4's query tells only how it was built. That comes first, since the tool interface is slow to start.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() != 0 && !is_switched_off("opal_cuda_support");
#endif
}

}  // namespace

bool is_cuda_aware() {
  static const bool answer = ask();
  return answer;
}

}  // namespace cohort::mpi
