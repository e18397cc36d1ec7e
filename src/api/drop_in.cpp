// The entry points that only the drop-in uses.
#include "support/drop_in.h"

#include <memory>
#include <utility>
#include <vector>

#include "bootstrap/retirement.hpp"
#include "collectives/tuning.hpp"
#include "group/create.hpp"

using namespace cohort;

namespace {

// A program that was written for MPI expects no more of a float sum than the MPI promises.
std::shared_ptr<const std::vector<WordLine>> offloading_floats(std::vector<WordLine> lines) {
  for (WordLine &line : lines) {
    const bool is_offload = line.words.size() >= 5 && line.words[4] == algorithms::offload.name;
    if (is_offload && traits_of(collectives::parse_collective(line.words[0], line.origin)).reduces)
      line.words[4] = algorithms::offload_floats.name;
  }
  return std::make_shared<std::vector<WordLine>>(std::move(lines));
}

// Later the program may change its environment or its directory, on some ranks only.
Settings settings_at_start(bool speaker) {
  static const Settings &kept = *[&] {
    Settings settings = settings_from_environment(speaker);
    if (settings.tuning != nullptr) settings.tuning = offloading_floats(*settings.tuning);
    return new Settings(std::move(settings));
  }();
  return kept;
}

}  // namespace

cohort_drop_in_settings_t cohort_drop_in_settings(int speaker) {
  try {
    const Settings settings = settings_at_start(speaker != 0);
    return {settings.timeout_seconds, static_cast<int>(settings.check), static_cast<int>(settings.report)};
  } catch (...) {
    return {};
  }
}

cohort_result_t cohort_drop_in_make_group(MPI_Comm comm, const cohort_options_t *options, cohort_group_t *group) {
  try {
    *group = group::from_mpi(comm, options, "", settings_at_start).release();
    return COHORT_SUCCESS;
  } catch (...) {
    return record_current_error("making a group");
  }
}

int cohort_drop_in_retiring_groups() {
  bootstrap::Retirement::poll_all();
  return bootstrap::Retirement::count();
}

void cohort_drop_in_set_context(cohort_group_t group, uint32_t context) { group->set_context(context); }

void cohort_drop_in_skip_call(cohort_group_t group) { group->engine().history().next_sequence(); }
