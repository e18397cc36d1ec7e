// The linker sends some of the library's calls here: to count them, and where a simulation would not end.
#include "tests/cluster/simgrid/shims.hpp"

#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <vector>

namespace {

Heap counted_heap;
bool is_counting = true;
std::map<int, Sent> counted_sends;
// Requests, by where the library keeps them.
std::map<MPI_Request *, int> failures;  // of tests, since the last that succeeded
std::map<MPI_Request *, MPI_Status> ended_in_a_wait;

// While it lasts, what is allocated is this file's.
struct Uncounted {
  Uncounted() { is_counting = false; }
  Uncounted(const Uncounted &) = delete;
  ~Uncounted() { is_counting = true; }
};

}  // namespace

Heap &heap() { return counted_heap; }
std::map<int, Sent> &sent() { return counted_sends; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

void *__real__Znwm(size_t bytes);
void *__wrap__Znwm(size_t bytes) {
  void *const memory = __real__Znwm(bytes);
  if (is_counting) counted_heap.bytes += static_cast<ptrdiff_t>(malloc_usable_size(memory));
  counted_heap.peak = std::max(counted_heap.peak, counted_heap.bytes);
  return memory;
}

void __real__ZdlPv(void *memory);
void __wrap__ZdlPv(void *memory) {
  if (is_counting) counted_heap.bytes -= static_cast<ptrdiff_t>(malloc_usable_size(memory));
  __real__ZdlPv(memory);
}
void __wrap__ZdlPvm(void *memory, size_t /*bytes*/) { __wrap__ZdlPv(memory); }

int __real_PMPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                      MPI_Request *request);
int __wrap_PMPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                      MPI_Request *request) {
  const Uncounted own;
  ++counted_sends[to].messages;
  counted_sends[to].bytes += static_cast<size_t>(count);  // The library sends MPI_BYTE.
  return __real_PMPI_Isend(data, count, type, to, tag, comm, request);
}

// Polling takes no simulated time, so it would never end, and a sleep would miss the moment at which a message comes.
// So a rank whose tests keep failing waits for any of the requests that it has been testing.
int __real_PMPI_Test(MPI_Request *request, int *done, MPI_Status *status);
int __wrap_PMPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  constexpr int most_failures = 4;
  const Uncounted own;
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

// In SimGrid's MPI_Iallreduce every rank messages every other, which takes it minutes to simulate on 256 ranks. So
// beyond 64 the ranks send what Open MPI's would: a binomial reduce and a broadcast (see simulate.sh). The library
// calls it only to compare versions and to retire communicators, and none of its messages is counted.
int __real_PMPI_Iallreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                           MPI_Request *request);
int __wrap_PMPI_Iallreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                           MPI_Request *request) {
  int ranks = 0;
  PMPI_Comm_size(comm, &ranks);
  if (ranks <= 64) return __real_PMPI_Iallreduce(send, recv, count, type, op, comm, request);
  *request = MPI_REQUEST_NULL;
  return PMPI_Allreduce(send, recv, count, type, op, comm);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
