// The entry points that say what this installation has.
#include <mpi.h>

#include <algorithm>
#include <array>

#include "progress/modules.hpp"
#include "support/error.hpp"
#include "support/sized.hpp"

using namespace cohort;

namespace {

constexpr std::array<std::string_view, 4> names{"shm", "mpi", "cuda", "nccl"};

void describe(const std::string &name, cohort_transport_info_t &info) {
  std::array<int, 3> version{};
  info.reason = "";
  if (name == "shm") {
    cohort_version(&version[0], &version[1], &version[2]);
  } else if (name == "mpi") {
    PMPI_Get_version(&version[0], &version[1]);
  } else {
    const progress::Module &module = progress::module(name);
    version = module.version;
    // NCCL loads, and tells its version, where there is no GPU.
    info.reason = (module.trouble.empty() && name == "nccl" ? progress::module("cuda") : module).trouble.c_str();
  }
  info.available = static_cast<int>(*info.reason == 0);
  info.major = version[0];
  info.minor = version[1];
  info.patch = version[2];
}

}  // namespace

void cohort_version(int *major, int *minor, int *patch) {
  if (major != nullptr) *major = COHORT_VERSION_MAJOR;
  if (minor != nullptr) *minor = COHORT_VERSION_MINOR;
  if (patch != nullptr) *patch = COHORT_VERSION_PATCH;
}

const char *cohort_transport_name(int index) {
  return index >= 0 && index < std::ssize(names) ? names[static_cast<size_t>(index)].data() : nullptr;
}

cohort_result_t cohort_query_transport(const char *name, cohort_transport_info_t *info) {
  return guarded(__func__, [&] {
    write_answer(info, "info", [&](cohort_transport_info_t &answer) {
      const std::string wanted = normalized(&required(name, "name"));
      if (std::ranges::find(names, wanted) == names.end() && !progress::module(wanted).is_found) {
        fail(COHORT_ERR_NOT_FOUND, in_quotes(name), " is no transport; use ", listed(names));
      }
      describe(wanted, answer);
    });
  });
}
