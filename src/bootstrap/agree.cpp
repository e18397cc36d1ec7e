#include "bootstrap/agree.hpp"

#include <array>
#include <cstdio>

#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {

void vote(const Communicators &comms, const std::optional<Error> &failure) {
  // The lowest rank that failed, and -1 unless all did.
  std::array<int, 2> tally{failure ? comms.rank() : comms.size(), failure ? 0 : -1};
  MPI_Request request = MPI_REQUEST_NULL;
  mpi::check(PMPI_Iallreduce(MPI_IN_PLACE, tally.data(), 2, MPI_INT, MPI_MIN, comms.own(), &request), "MPI_Iallreduce");
  complete(request);
  const int culprit = tally[0];
  if (culprit == comms.size()) return;

  struct {
    cohort_result_t result;
    std::array<char, 900> text;
  } report{};
  if (comms.rank() == culprit) {
    report.result = failure->result();
    std::snprintf(report.text.data(), report.text.size(), "%s", failure->what());
  }
  mpi::check(PMPI_Ibcast(&report, sizeof report, MPI_BYTE, culprit, comms.own(), &request), "MPI_Ibcast");
  complete(request);
  if (tally[1] == 0) fail(report.result, report.text.data());
  fail(report.result, "on rank ", culprit, ": ", report.text.data());
}

void share(const Communicators &comms, void *records, size_t record_bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  mpi::check(PMPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, records, static_cast<int>(record_bytes), MPI_BYTE, comms.own(),
                             &request),
             "MPI_Iallgather");
  complete(request);
}

}  // namespace cohort::bootstrap
