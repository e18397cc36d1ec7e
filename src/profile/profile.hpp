// COHORT_REPORT and COHORT_TRACE: each process keeps accounts of its groups, which are gathered once, when MPI ends.
//
// The ranks that gather together are a job. MPI_COMM_WORLD can't serve for that, since some of its ranks may never call
// Cohort. So a group whose ranks are not yet in one job makes one, and at the end a job takes in those that lie within.
#pragma once

#include <mpi.h>

#include <string>

#include "bootstrap/oob.hpp"
#include "bootstrap/peer_table.hpp"
#include "support/settings.hpp"

namespace cohort::profile {

class Account;

struct NewGroup {
  bootstrap::Oob &oob;
  MPI_Comm comm;  // is copied if the group makes a job
  const bootstrap::PeerTable &peer_table;
  const Settings &settings;
  const std::string &tag;
  const Account *parent;  // NULL without one
  bool has_inherited_tag;
};

// Collective. Fails on all ranks or on none. The account is never freed.
Account &open_account(const NewGroup &group);

// For the end of MPI: prints the report and writes the trace. It waits for the other ranks.
void finish_jobs() noexcept;

}  // namespace cohort::profile
