#include "bootstrap/census.hpp"

#include <algorithm>

#include "bootstrap/hardware.hpp"
#include "bootstrap/survey.hpp"
#include "bootstrap/transports.hpp"
#include "gpu/device.hpp"
#include "support/hash.hpp"
#include "transports/mpi/awareness.hpp"

namespace cohort::bootstrap {
namespace {

// Only now do the ranks compare each setting, and gather who differs in the first such one.
[[noreturn]] void raise_different_settings(MessageOob &whole, const SettingDigests &own) {
  size_t setting = 0;
  while (setting + 1 < own.size() && agree(whole, std::nullopt, own[setting]).are_equal()) ++setting;
  std::vector<uint32_t> digests;
  agree(whole, [&] { digests.assign(static_cast<size_t>(whole.size()), own[setting]); });
  whole.allgather(digests.data(), sizeof digests[0]).wait();
  std::vector<int> others;
  for (size_t rank = 0; rank < digests.size(); ++rank) {
    if (digests[rank] != digests[0]) others.push_back(static_cast<int>(rank));
  }
  fail(COHORT_ERR_MISMATCH, setting_name(setting), " differs between rank 0 and ", rank_list(others),
       "; give all ranks the same environment and options");
}

// For a group on one node, whose ranks all have GPUs. NVLink matters where it chooses between NCCL and staging by
// size, so only there is it looked up.
bool all_see_nvlink(MessageOob &whole, bool looks_up, Attempt &attempt) {
  if (looks_up) learn_machine(whole, topology::Detail::devices, attempt);
  int64_t some_lack_it = 1;
  attempt.run([&] {
    const topology::Machine *machine = topology::known_machine(topology::Detail::devices);
    some_lack_it = machine != nullptr && sees_nvlink(*machine) ? 0 : 1;
  });
  attempt.conclude(whole, {&some_lack_it});
  return some_lack_it == 0;
}

}  // namespace

Census take_census(MessageOob &whole, const Settings *settings, Parent parent, Attempt &attempt) {
  const bool inherits = parent.peer_table != nullptr && !parent.peer_table->is_provisional();
  Census census;
  SettingDigests digests{};
  FirstRank without_gpu;
  FirstRank unaware;
  Survey survey(whole);
  attempt.run([&] {
    digests = digests_of(*settings);
    census.gpus.has_own =
        settings->memory != COHORT_MEMORY_HOST && allows(settings->transports, "cuda") && gpu::is_available();
    if (!census.gpus.has_own) without_gpu.propose(whole.rank());
    if (!census.gpus.has_own || !(settings->cuda_aware_mpi ? *settings->cuda_aware_mpi : mpi::is_cuda_aware()))
      unaware.propose(whole.rank());
    if (inherits) census.peer_table = parent.peer_table->subset(parent.members, whole.rank());
    if (!inherits) survey.prepare();
  });

  auto digest = static_cast<int64_t>(digest_of(digests));
  int64_t inverted_digest = ~digest;
  int64_t some_have_gpus = census.gpus.has_own ? 1 : 0;
  int64_t some_lack_devices = topology::known_machine(topology::Detail::devices) == nullptr ? 1 : 0;
  Survey::Needs &needs = survey.needs();
  attempt.conclude(whole,
                   {&digest, &inverted_digest, &some_have_gpus, without_gpu.word(), unaware.word(), &some_lack_devices,
                    &needs.name_bytes, &needs.world_ranks, &needs.machine, needs.lost.word()});
  if (digest != ~inverted_digest) raise_different_settings(whole, digests);

  if (!inherits) census.peer_table = survey.run(attempt);

  census.gpus.has_any = some_have_gpus != 0;
  census.gpus.first_without = without_gpu.get();
  census.gpus.first_unaware = unaware.get();
  if (!without_gpu.get() && census.peer_table.is_one_node()) {
    const bool chooses = whole.size() > 1 && settings->memory == COHORT_MEMORY_ANY;
    census.gpus.has_nvlink = all_see_nvlink(whole, chooses && some_lack_devices != 0, attempt);
  }
  return census;
}

}  // namespace cohort::bootstrap
