// A job: the ranks whose accounts make one report and one trace.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "bootstrap/peer_table.hpp"
#include "profile/account.hpp"
#include "profile/trace_file.hpp"
#include "profile/tree.hpp"
#include "support/settings.hpp"

namespace cohort::profile {

struct Outputs {
  bool has_report = false, has_trace = false;

  friend bool operator==(const Outputs &, const Outputs &) = default;
};

inline Outputs outputs_of(const Settings &settings) { return {settings.report, !settings.trace.empty()}; }

struct Job {
  // Local: takes the accounts of a job whose ranks are all in this one, and ends that job.
  void take_in(Job &other) noexcept;
  // Collective: rank 0 prints the report and writes the trace. That ends the job.
  void gather(int64_t ended) noexcept;

  // The same on all its ranks.
  Key key;
  Outputs outputs;
  std::vector<uint64_t> processes;  // ascending

  bootstrap::PeerTable peer_table;
  std::unique_ptr<Tree> tree = std::make_unique<Tree>();  // NULL once it has ended
  std::optional<TraceFile> file;                          // on rank 0
  int64_t began = 0;
  int64_t clock_lead = 0;  // over rank 0's
  int64_t groups = 0;      // in which this rank is the first
  std::map<Key, Account> accounts;
};

}  // namespace cohort::profile
