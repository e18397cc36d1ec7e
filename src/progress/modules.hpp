// Loadable modules: where they are looked for, and what came of loading each.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cohort_transport.h"

namespace cohort::progress {

struct Module {
  bool is_found = true;          // whether there is such a file
  std::string trouble;           // why it can't be used, or empty
  std::array<int, 3> version{};  // of the library that it stands on
  // The module's tables at this version's size, with zeros for the entries that they lack. Absent if there is trouble.
  std::optional<cohort_transport_t> transport;
  std::optional<cohort_device_t> device;
};

// Loads the module at the first call. The result lasts as long as the process. Any thread may call this.
const Module &module(const std::string &name);

// The directories in COHORT_PLUGIN_PATH, then "cohort" beside this library.
std::vector<std::string> module_directories();

// From the first of the directories that has NAME.so.
Module load_module(const std::string &name, std::span<const std::string> directories);

}  // namespace cohort::progress
