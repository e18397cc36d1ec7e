// The linker sends some of the library's calls here, where SimGrid would distort their cost.
#include "tests/cluster/simgrid/shims.hpp"

#include <mpi.h>

#include <map>
#include <vector>

namespace {
size_t allocated = 0;
// Requests, by where the library keeps them.
std::map<MPI_Request *, int> failures;  // of tests, since the last that succeeded
std::map<MPI_Request *, MPI_Status> ended_in_a_wait;
}  // namespace

size_t allocated_bytes() { return allocated; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

void *__real__Znwm(size_t bytes);
void *__wrap__Znwm(size_t bytes) {
  allocated += bytes;
  return __real__Znwm(bytes);
}

// Polling takes no simulated time, so it would never end, and a sleep would miss the moment at which a message comes.
// So a rank whose tests keep failing waits for any of the requests that it has been testing.
int __real_PMPI_Test(MPI_Request *request, int *done, MPI_Status *status);
int __wrap_PMPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  constexpr int most_failures = 4;
  *done = 1;
  if (auto entry = ended_in_a_wait.extract(request); entry && *request == MPI_REQUEST_NULL) {
    if (status != MPI_STATUS_IGNORE) *status = entry.mapped();
  } else if (const int code = __real_PMPI_Test(request, done, status); code != MPI_SUCCESS) {
    return code;
  }
  if (*done != 0) failures.clear();
  if (*done != 0 || ++failures[request] < most_failures) return MPI_SUCCESS;

  std::vector<MPI_Request> pending;
  pending.reserve(failures.size());
  for (const auto &failure : failures) pending.push_back(*failure.first);
  int index = 0;
  MPI_Status ended{};
  const int code = PMPI_Waitany(static_cast<int>(pending.size()), pending.data(), &index, &ended);
  MPI_Request *const place = std::next(failures.begin(), index)->first;
  *place = MPI_REQUEST_NULL;
  ended_in_a_wait[place] = ended;
  failures.clear();
  return code;
}

// In SimGrid's nonblocking collectives every rank messages every other. These two get the algorithms of Open
// MPI's instead: see simulate.sh. The library calls them only to make and to retire a group's communicators.
int __wrap_PMPI_Ibarrier(MPI_Comm comm, MPI_Request *request) {
  *request = MPI_REQUEST_NULL;
  return PMPI_Barrier(comm);
}

int __wrap_PMPI_Iallreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                           MPI_Request *request) {
  *request = MPI_REQUEST_NULL;
  return PMPI_Allreduce(send, recv, count, type, op, comm);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
