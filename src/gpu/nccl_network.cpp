#include "gpu/nccl_network.hpp"

#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "support/error.hpp"

namespace cohort::gpu::nccl {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path &directory) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    entries.push_back(entry->path());
  return entries;
}

bool has_active_port(const fs::path &adapter) {
  return std::ranges::any_of(entries_of(adapter / "ports"), [](const fs::path &port) {
    constexpr int active = 4;
    int state = 0;
    std::ifstream(port / "state") >> state;
    return state == active;
  });
}

bool is_efa(const fs::path &adapter) {
  std::error_code error;
  return fs::read_symlink(adapter / "device/driver", error).filename() == "efa";
}

std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info *object, size_t /*size*/, void *list) {
    try {
      static_cast<std::vector<std::string> *>(list)->emplace_back(object->dlpi_name);
      return 0;
    } catch (...) {  // The loader holds a lock.
      return 1;
    }
  };
  if (dl_iterate_phdr(add, &paths) != 0) throw std::bad_alloc();
  return paths;
}

std::string word_on_network(const std::string &classes, std::span<const std::string> libraries) {
  const auto is_loaded = [&](std::string_view name) {
    return std::ranges::any_of(libraries,
                               [&](const std::string &path) { return path.find(name) != std::string::npos; });
  };
  // NCCL_NET_PLUGIN may name any file.
  const bool is_chosen =
      !variable("NCCL_NET").empty() || !variable("NCCL_NET_PLUGIN").empty() || variable("NCCL_IB_DISABLE") == "1";
  if (is_chosen || is_loaded("libnccl-net")) return "";

  std::vector<fs::path> adapters = entries_of(fs::path(classes) / "infiniband");
  std::erase_if(adapters, [](const fs::path &adapter) { return !has_active_port(adapter); });
  const bool has_verbs = !std::ranges::all_of(adapters, is_efa);
  if (has_verbs && is_loaded("libibverbs")) return "";
  const bool has_slingshot = !entries_of(fs::path(classes) / "cxi").empty();
  if (!has_slingshot && adapters.empty()) return "";
  const char *fabric = has_slingshot ? "Slingshot" : has_verbs ? "InfiniBand or RoCE" : "EFA";
  const char *remedy =
      has_verbs && !has_slingshot ? "Install libibverbs" : "Put the plugin aws-ofi-nccl in LD_LIBRARY_PATH";
  return concat(
      "this node has ", fabric, ", but NCCL has loaded no library for it, and so probably takes TCP between nodes. ",
      remedy,
      ", or set COHORT_TRANSPORTS=^nccl to leave device memory to the MPI. NCCL_DEBUG=INFO shows NCCL's network");
}

}  // namespace cohort::gpu::nccl
