#include "support/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "support/duration.hpp"
#include "support/error.hpp"
#include "support/error_policy.hpp"
#include "support/hash.hpp"
#include "support/log.hpp"
#include "support/sized.hpp"

namespace cohort {
namespace {

constexpr size_t longest_value = 4096;

std::string normalized_list(std::string_view text) {
  std::string list;
  for (const std::string &item : split(text, ',')) list += concat(list.empty() ? "" : ",", item);
  return list;
}

bool is_off(std::string_view word) {
  return word.empty() || word == "0" || word == "off" || word == "false" || word == "no";
}

bool parse_switch(std::string_view text, const char *name) {
  const std::string word = normalized(text);
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (is_off(word)) return false;
  fail(COHORT_ERR_ARGUMENT, name, " is ", in_quotes(text), "; use 1, on, true or yes, or 0, off, false or no");
}

// An empty text leaves the default.
void read_duration(std::string_view text, const char *name, double &seconds) {
  if (normalized(text).empty()) return;
  const std::optional<double> parsed = parse_duration(text);
  if (!parsed) {
    fail(COHORT_ERR_ARGUMENT, name, " is ", in_quotes(text),
         "; use seconds, such as 600 or 0.5, a time such as 30s, 5m or 00:05:00, or off");
  }
  seconds = *parsed;
}

// The drop-in acts on it.
void check_pmpi_memory(std::string_view text, Settings & /*settings*/) {
  const std::string word = normalized(text);
  if (word.empty() || word == "host" || word == "cuda") return;
  fail(COHORT_ERR_ARGUMENT, "COHORT_PMPI_MEMORY is ", in_quotes(text), "; use host or cuda");
}

void read_tuning(std::string_view path, Settings &settings) {
  if (path.empty()) return;
  settings.tuning = std::make_shared<std::vector<WordLine>>(read_word_file("COHORT_TUNING_FILE", std::string(path)));
}

// Ranks compare the words of the tuning file and not its path, since they may have the same rules in different files.
std::string tuning_words(const Settings &settings) {
  std::string text;
  for (size_t i = 0; settings.tuning != nullptr && i < settings.tuning->size(); ++i) {
    for (const std::string &word : (*settings.tuning)[i].words) text += word + " ";
  }
  return text;
}

struct Setting {
  const char *name;
  void (*parse)(std::string_view text, Settings &settings);  // NULL where only an option sets it
  std::string (*shared_form)(const Settings &settings);      // NULL where ranks may differ
};

constexpr std::array table{
    Setting{"COHORT_TRANSPORTS", [](std::string_view text, Settings &s) { s.transports = normalized_list(text); },
            [](const Settings &s) { return s.transports; }},
    Setting{"COHORT_ALGORITHM", [](std::string_view text, Settings &s) { s.algorithm = normalized_list(text); },
            [](const Settings &s) { return s.algorithm; }},
    Setting{"COHORT_TUNING_FILE", read_tuning, tuning_words},
    Setting{"COHORT_TIMEOUT",
            [](std::string_view text, Settings &s) { read_duration(text, "COHORT_TIMEOUT", s.timeout_seconds); },
            [](const Settings &s) { return concat(std::bit_cast<uint64_t>(s.timeout_seconds)); }},
    Setting{"COHORT_STALL",
            [](std::string_view text, Settings &s) { read_duration(text, "COHORT_STALL", s.stall_seconds); }, nullptr},
    // It holds for the process, and is only checked here.
    Setting{"COHORT_ERRORS", [](std::string_view text, Settings &) { parse_error_policy(text); }, nullptr},
    Setting{"COHORT_CHECK", [](std::string_view text, Settings &s) { s.check = parse_switch(text, "COHORT_CHECK"); },
            [](const Settings &s) { return concat(s.check); }},
    Setting{"COHORT_REPORT", [](std::string_view text, Settings &s) { s.report = parse_switch(text, "COHORT_REPORT"); },
            [](const Settings &s) { return concat(s.report); }},
    Setting{"COHORT_TRACE", [](std::string_view text, Settings &s) { s.trace = is_off(normalized(text)) ? "" : text; },
            [](const Settings &s) { return concat(s.trace.empty()); }},
    Setting{"COHORT_CUDA_AWARE_MPI",
            [](std::string_view text, Settings &s) {
              if (!normalized(text).empty()) s.cuda_aware_mpi = parse_switch(text, "COHORT_CUDA_AWARE_MPI");
            },
            nullptr},
    Setting{"COHORT_PMPI_MEMORY", check_pmpi_memory, nullptr},
    Setting{"COHORT_DEBUG", [](std::string_view text, Settings &s) { s.debug = parse_switch(text, "COHORT_DEBUG"); },
            nullptr},
    // The module loader reads it, once for the process.
    Setting{"COHORT_PLUGIN_PATH", [](std::string_view, Settings &) {}, nullptr},
    Setting{"the option \"memory\"", nullptr, [](const Settings &s) { return concat(static_cast<int>(s.memory)); }},
};
static_assert(table.size() <= SettingDigests().size());

std::string_view bounded(const char *text, const char *name) {
  const size_t length = strnlen(text, longest_value + 1);
  if (length > longest_value) fail(COHORT_ERR_ARGUMENT, name, " is longer than ", longest_value, " bytes");
  return {text, length};
}

void warn_of_unknown_variables(bool speaker) {
  std::vector<std::string_view> known;
  for (const Setting &setting : table) {
    if (setting.parse != nullptr) known.emplace_back(setting.name);
  }
  for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    // Environment modules set the last three for any package.
    if (!name.starts_with("COHORT_") || std::ranges::find(known, name) != known.end() || name == "COHORT_ROOT" ||
        name == "COHORT_DIR" || name == "COHORT_HOME") {
      continue;
    }
    warn_once(name, speaker, concat(in_quotes(name), " is not a setting. Did you mean ", nearest(name, known), "?"));
  }
}

}  // namespace

Settings settings_from_environment(bool speaker) {
  warn_of_unknown_variables(speaker);
  Settings settings;
  for (const Setting &setting : table) {
    const char *text = setting.parse == nullptr ? nullptr : std::getenv(setting.name);
    if (text != nullptr) setting.parse(bounded(text, setting.name), settings);
  }
  return settings;
}

cohort_options_t checked_options(const cohort_options_t *options) {
  const cohort_options_t known = read_options(options);
  if (known.tag != nullptr) bounded(known.tag, "options.tag");
  return known;
}

cohort_memory_t checked_memory(const cohort_memory_t &memory, const char *name) {
  const int value = enum_value(memory);
  if (value < COHORT_MEMORY_ANY || value > COHORT_MEMORY_DEVICE) {
    fail(COHORT_ERR_ARGUMENT, name, " is ", value,
         "; use COHORT_MEMORY_ANY, COHORT_MEMORY_HOST or COHORT_MEMORY_DEVICE");
  }
  return memory;
}

void apply_options(const cohort_options_t &options, Settings &settings) {
  if (options.transports != nullptr) {
    std::string list = normalized_list(bounded(options.transports, "options.transports"));
    if (!list.empty()) settings.transports = std::move(list);
  }
  const cohort_memory_t memory = checked_memory(options.memory, "options.memory");
  if (memory != COHORT_MEMORY_ANY) settings.memory = memory;
  if (std::isnan(options.timeout_seconds)) fail(COHORT_ERR_ARGUMENT, "options.timeout_seconds is not a number");
  if (options.timeout_seconds != 0) settings.timeout_seconds = std::max(options.timeout_seconds, 0.0);
  if (options.check != 0) settings.check = options.check > 0;
}

SettingDigests digests_of(const Settings &settings) {
  SettingDigests digests{};
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i].shared_form != nullptr) digests[i] = digest_of_text(table[i].shared_form(settings));
  }
  return digests;
}

const char *setting_name(size_t index) { return table.at(index).name; }

}  // namespace cohort
