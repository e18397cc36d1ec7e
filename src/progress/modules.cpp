#include "progress/modules.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "support/sized.hpp"
#include "support/text.hpp"

namespace cohort::progress {
namespace {

// Found as the library loads: its name may be relative to a directory that the program later leaves.
const std::array<char, PATH_MAX> library_path = [] {
  std::array<char, PATH_MAX> path{};
  Dl_info info{};
  const bool is_found = dladdr(&library_path, &info) != 0 && info.dli_fname != nullptr &&
                        std::strchr(info.dli_fname, '/') != nullptr && realpath(info.dli_fname, path.data()) != nullptr;
  if (!is_found) path[0] = 0;
  return path;
}();

Module unusable(std::string trouble) {
  Module failed;
  failed.trouble = std::move(trouble);
  return failed;
}

Module missing(std::string trouble) {
  Module absent = unusable(std::move(trouble));
  absent.is_found = false;
  return absent;
}

// Empty if the core can use the table.
std::string fault_in(const cohort_transport_t &table, const std::string &name) {
  if (table.abi != COHORT_TRANSPORT_ABI) return "has another ABI than its module";
  if (table.name == nullptr || table.name != name) return concat("must have the name ", name);
  if (table.open == nullptr || table.close == nullptr) return "lacks open or close";
  if (table.connect_steps < 0 || (table.connect_steps > 0 && table.connect == nullptr)) return "lacks connect";
  if (table.send == nullptr && table.start == nullptr) return "lacks both send and start";
  // Work on a stream can't be cancelled singly, only by aborting its link.
  const bool can_give_up =
      (table.cancel != nullptr && table.abandon != nullptr) || (table.flags & COHORT_TRANSPORT_STREAMS) != 0;
  if (table.send != nullptr && (table.recv == nullptr || table.test == nullptr || !can_give_up)) {
    return "has send, but lacks recv, test, cancel or abandon";
  }
  if (table.start != nullptr && (table.offer == nullptr || table.advance == nullptr)) {
    return "has start, but lacks offer or advance";
  }
  const bool runs_channels = table.start_channel != nullptr && table.advance_channel != nullptr &&
                             table.close_channel != nullptr &&
                             (table.channel_steps <= 0 || table.connect_channel != nullptr);
  if (table.open_channel != nullptr && !runs_channels) {
    return "has open_channel, but lacks connect_channel, start_channel, advance_channel or close_channel";
  }
  return "";
}

Module load_file(const std::string &path, const std::string &name) {
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return unusable(concat(path, " doesn't load: ", dlerror()));
  const auto *entry = static_cast<const cohort_module_t *>(dlsym(library, "cohort_module"));
  if (entry == nullptr) return unusable(concat(path, " is no module of Cohort's: it lacks the symbol cohort_module"));
  if (entry->abi != COHORT_TRANSPORT_ABI) {
    return unusable(concat(path, " was built for ABI ", entry->abi, ", but this Cohort has ABI ", COHORT_TRANSPORT_ABI,
                           "; build it again with this Cohort's cohort_transport.h"));
  }
  if (!has_valid_size(*entry) || (entry->device != nullptr && !has_valid_size(*entry->device))) {
    return unusable(concat(path, " has a table of an impossible size; set struct_size with sizeof"));
  }
  Module loaded;
  auto &[major, minor, patch] = loaded.version;
  if (const char *reason = entry->probe != nullptr ? entry->probe(&major, &minor, &patch) : nullptr) {
    loaded.trouble = *reason != 0 ? reason : "it gives no reason";
  } else {
    if (entry->transport != nullptr) loaded.transport = at_own_size(*entry->transport);
    if (entry->device != nullptr) loaded.device = at_own_size(*entry->device);
  }
  if (const std::string fault = loaded.transport ? fault_in(*loaded.transport, name) : ""; !fault.empty()) {
    return unusable(concat("the transport table in ", path, " ", fault));
  }
  return loaded;
}

}  // namespace

std::vector<std::string> module_directories() {
  std::vector<std::string> directories;
  const char *setting = secure_getenv("COHORT_PLUGIN_PATH");
  for (std::string_view rest = setting != nullptr ? setting : ""; !rest.empty();) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    // Unlike in PATH, an empty entry is not the current directory.
    if (!directory.empty()) directories.emplace_back(directory);
    rest.remove_prefix(std::min(directory.size() + 1, rest.size()));
  }
  const std::string_view library = library_path.data();
  if (!library.empty()) directories.push_back(concat(library.substr(0, library.rfind('/')), "/cohort"));
  return directories;
}

Module load_module(const std::string &name, std::span<const std::string> directories) {
  constexpr size_t longest_name = 64;
  if (name.size() > longest_name ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    return missing("such a name has up to 64 letters, digits, hyphens and underscores");
  }
  std::string searched;
  for (const std::string &directory : directories) {
    const std::string path = concat(directory, "/", name, ".so");
    if (access(path.c_str(), F_OK) == 0) return load_file(path, name);
    searched += concat(searched.empty() ? " in " : " or ", directory);
  }
  return missing(
      concat("there is no module ", name, ".so", searched, "; build Cohort with it, or set COHORT_PLUGIN_PATH"));
}

const Module &module(const std::string &name) {
  // Never destroyed: programs end their groups from exit handlers.
  static auto &modules = *new std::map<std::string, Module>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  auto place = modules.find(name);
  if (place == modules.end()) place = modules.emplace(name, load_module(name, module_directories())).first;
  return place->second;
}

}  // namespace cohort::progress
