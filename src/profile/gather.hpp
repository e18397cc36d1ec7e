// Gathers the counters of a group's ranks on rank 0, which prints the report and writes the trace.
//
// Ranks end a group at different times, and ending never waits. So the gather outlives its group, on a communicator of
// its own. It advances whenever another group ends, and is finished when MPI ends.
#pragma once

#include <mpi.h>

#include <optional>
#include <vector>

#include "profile/report.hpp"
#include "profile/trace_file.hpp"
#include "support/settings.hpp"

namespace cohort::profile {

class ProfileGather {
 public:
  // Local. Takes all the memory that it will need to keep in step with the other ranks.
  ProfileGather(int rank, bootstrap::PeerTable peer_table, const Settings &settings, std::string tag);
  ProfileGather(const ProfileGather &) = delete;
  ~ProfileGather();

  // Collective.
  void connect(MPI_Comm comm);
  Counters &counters() { return counters_; }

  void start();
  // Says whether it is done.
  bool advance();

  std::unique_ptr<ProfileGather> next;  // in the list of unfinished gathers

 private:
  void start_gathering_events();
  void publish();

  int rank_;
  bootstrap::PeerTable peer_table_;
  std::string tag_;
  bool reports_, traces_;
  int64_t began_ = now();
  int64_t ended_ = 0;
  Counters counters_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::vector<MPI_Request> requests_;

  Extremes own_extremes_;
  std::span<Event> own_events_;
  uint64_t own_event_count_ = 0;
  bool is_gathering_events_ = false;

  // On rank 0.
  Summary summary_;
  std::optional<TraceFile> file_;
  std::vector<uint64_t> event_counts_;
  std::vector<int> lengths_, places_;  // in bytes
  std::unique_ptr<Event[]> events_;
};

void start_gather(std::unique_ptr<ProfileGather> gather) noexcept;

// For the end of MPI, once all groups have ended.
void finish_gathers() noexcept;

}  // namespace cohort::profile
