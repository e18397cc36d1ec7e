// The settings of a group: from the environment, its parent, and its options.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "cohort.h"
#include "support/word_file.hpp"

namespace cohort {

// Lists are kept as normalized text. The layer that knows the names in them checks those.
struct Settings {
  std::string transports;
  std::string algorithm;
  std::shared_ptr<const std::vector<WordLine>> tuning;  // NULL without a file
  double timeout_seconds = 0;                           // 0 for none
  double stall_seconds = 120;                           // 0 for no reports
  bool check = false;
  bool report = false;
  bool debug = false;
  std::string trace;                   // a path, or empty
  std::optional<bool> cuda_aware_mpi;  // where the user knows better than the MPI
  cohort_memory_t memory = COHORT_MEMORY_ANY;
};

// Reads every COHORT_ variable. The rank for which `speaker` is true warns of unknown ones.
Settings settings_from_environment(bool speaker);

// The caller's options at this version's size, with zeros for what it left out.
cohort_options_t checked_options(const cohort_options_t *options);

cohort_memory_t checked_memory(const cohort_memory_t &memory, const char *name);

void apply_options(const cohort_options_t &options, Settings &settings);

// One digest for each setting, by which ranks compare theirs.
using SettingDigests = std::array<uint32_t, 16>;
SettingDigests digests_of(const Settings &settings);
const char *setting_name(size_t index);

}  // namespace cohort
