// Stands between the library and the system.
//   faults          fails each allocation and system call of making a group in turn, on one rank
//   faults QUOTA    shows two ranks a cgroup whose cpu.max is "QUOTA 100000", and prints whether they share their cores
#include <dlfcn.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

#include "cohort_mpi.h"
#include "cohort_transport.h"
#include "tests/parallel/job.hpp"

namespace {

using namespace cohort::test;

// The thread's chances to fail before it does, and what then failed.
thread_local long countdown = -1;
thread_local const char *victim = nullptr;

std::atomic<long> live_allocations, live_communicators, made_communicators, yields;
// Of the library's latest MPI_Iallreduce.
MPI_Request *latest_allreduce = nullptr;
bool is_reducing = false;

bool fails(const char *name) {
  if (countdown < 0 || countdown-- != 0) return false;
  victim = name;
  return true;
}

bool is_in_library(const void *code) {
  Dl_info place{};
  return dladdr(code, &place) != 0 && std::strstr(place.dli_fname, "libcohort") != nullptr;
}

void *allocate(size_t size, size_t alignment) {
  void *address = nullptr;
  if (fails("new") || posix_memalign(&address, std::max(alignment, sizeof address), size) != 0) throw std::bad_alloc();
  ++live_allocations;
  return address;
}

void release(void *address) {
  if (address != nullptr) --live_allocations;
  std::free(address);
}

}  // namespace

// The array and nothrow forms call these.
[[gnu::noinline]] void *operator new(size_t size) { return allocate(size, alignof(std::max_align_t)); }
[[gnu::noinline]] void *operator new(size_t size, std::align_val_t unit) { return allocate(size, size_t(unit)); }
[[gnu::noinline]] void operator delete(void *address) noexcept { release(address); }
[[gnu::noinline]] void operator delete(void *address, size_t) noexcept { release(address); }
[[gnu::noinline]] void operator delete(void *address, std::align_val_t) noexcept { release(address); }
[[gnu::noinline]] void operator delete(void *address, size_t, std::align_val_t) noexcept { release(address); }

// Defines the symbol `name` under another C++ name, which the system's headers can't contradict.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STAND_IN(Result, name, parameters)                                         \
  [[gnu::visibility("default")]] Result name##_stand_in parameters __asm__(#name); \
  Result name##_stand_in parameters
#define REAL(name)                                                                                  \
  [] {                                                                                              \
    static const auto real = reinterpret_cast<decltype(&name##_stand_in)>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                                    \
  }()

// MPI's own use of these goes through.
#define FALLIBLE(Result, name, failure, parameters, arguments)                          \
  STAND_IN(Result, name, parameters) {                                                  \
    if (countdown >= 0 && is_in_library(__builtin_return_address(0)) && fails(#name)) { \
      errno = ENOMEM;                                                                   \
      return failure;                                                                   \
    }                                                                                   \
    return REAL(name) arguments;                                                        \
  }

#define MAKES_COMMUNICATOR(name, parameters, arguments)                                            \
  STAND_IN(int, name, parameters) {                                                                \
    const int code = REAL(name) arguments;                                                         \
    if (code == MPI_SUCCESS && *made != MPI_COMM_NULL) ++live_communicators, ++made_communicators; \
    return code;                                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

FALLIBLE(int, open, -1, (const char *path, int flags, unsigned mode), (path, flags, mode))
FALLIBLE(ssize_t, read, -1, (int file, void *to, size_t bytes), (file, to, bytes))
FALLIBLE(ssize_t, readlink, -1, (const char *path, char *to, size_t bytes), (path, to, bytes))
FALLIBLE(int, stat, -1, (const char *path, void *status), (path, status))
FALLIBLE(int, fstatvfs, -1, (int file, void *status), (file, status))
FALLIBLE(int, getrlimit, -1, (int resource, void *limit), (resource, limit))
FALLIBLE(int, ftruncate, -1, (int file, off_t bytes), (file, bytes))
FALLIBLE(int, fallocate, -1, (int file, int mode, off_t offset, off_t bytes), (file, mode, offset, bytes))
FALLIBLE(intptr_t, mmap, -1, (void *at, size_t bytes, int rights, int flags, int file, off_t offset),
         (at, bytes, rights, flags, file, offset))
FALLIBLE(ssize_t, getrandom, -1, (void *to, size_t bytes, unsigned flags), (to, bytes, flags))
FALLIBLE(int, socket, -1, (int domain, int type, int protocol), (domain, type, protocol))
FALLIBLE(int, bind, -1, (int socket, const void *name, unsigned bytes), (socket, name, bytes))
FALLIBLE(ssize_t, sendmsg, -1, (int socket, const void *message, int flags), (socket, message, flags))
FALLIBLE(ssize_t, recvmsg, -1, (int socket, void *message, int flags), (socket, message, flags))
FALLIBLE(int, sched_getaffinity, -1, (pid_t process, size_t bytes, void *cpus), (process, bytes, cpus))
FALLIBLE(int, PMPI_Get_processor_name, MPI_ERR_OTHER, (char *name, int *length), (name, length))

MAKES_COMMUNICATOR(PMPI_Comm_dup, (MPI_Comm from, MPI_Comm *made), (from, made))
MAKES_COMMUNICATOR(PMPI_Comm_split, (MPI_Comm from, int color, int key, MPI_Comm *made), (from, color, key, made))
MAKES_COMMUNICATOR(PMPI_Comm_create, (MPI_Comm from, MPI_Group ranks, MPI_Comm *made), (from, ranks, made))
MAKES_COMMUNICATOR(PMPI_Comm_create_group, (MPI_Comm from, MPI_Group ranks, int tag, MPI_Comm *made),
                   (from, ranks, tag, made))

STAND_IN(int, PMPI_Comm_free, (MPI_Comm * comm)) {
  --live_communicators;
  return REAL(PMPI_Comm_free)(comm);
}

STAND_IN(int, PMPI_Iallreduce,
         (const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Request *request)) {
  const int code = REAL(PMPI_Iallreduce)(from, to, count, type, op, comm, request);
  latest_allreduce = request;
  is_reducing = true;
  return code;
}

STAND_IN(int, PMPI_Test, (MPI_Request * request, int *done, MPI_Status *status)) {
  const int code = REAL(PMPI_Test)(request, done, status);
  if (request == latest_allreduce && *done != 0) is_reducing = false;
  return code;
}

STAND_IN(int, sched_yield, ()) {
  ++yields;
  return REAL(sched_yield)();
}

namespace {

// Allocations, communicators, descriptors, and mappings of unnamed files.
std::array<long, 4> holdings() {
  std::array<long, 4> held{live_allocations, live_communicators};
  held[2] = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) held[3] += line.find("/dev/shm/#") != std::string::npos ? 1 : 0;
  return held;
}

// Through MPI, since at first there is no group.
bool holds_on_all(bool holds) {
  int all = holds ? 1 : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) sched_yield();
  return all != 0;
}

void give_the_mpi_a_turn() {
  usleep(200);
  cohort_request_t none = nullptr;
  SUCCEEDS(cohort_wait(&none));
}

// A destroyed group's communicators are freed in a later call, once all ranks have destroyed it.
std::array<long, 4> holdings_at_rest() {
  for (int tries = 0; tries < 2000 && !holds_on_all(live_communicators == 0); ++tries) give_the_mpi_a_turn();
  return holdings();
}

using Maker = cohort_result_t (*)(cohort_group_t parent, cohort_group_t *group);

cohort_result_t from_mpi(cohort_group_t /*parent*/, cohort_group_t *group) {
  return cohort_group_from_mpi(MPI_COMM_WORLD, nullptr, group);
}

cohort_result_t split(cohort_group_t parent, cohort_group_t *group) {
  return cohort_group_split(parent, 0, 0, nullptr, group);
}

cohort_result_t create(cohort_group_t parent, cohort_group_t *group) {
  std::array<int, 64> ranks{};
  std::iota(ranks.begin(), ranks.end(), 0);
  return cohort_group_create(parent, ranks.data(), world_size(), nullptr, group);
}

enum class Parent { none, without_spares, with_spares };

Group make_parent(Parent kind) {
  Group parent;
  if (kind != Parent::none) SUCCEEDS(from_mpi(nullptr, parent.out()));
  if (kind != Parent::with_spares) return parent;
  SUCCEEDS(split(parent, Group().out()));
  // The child's communicators become spares once its ranks have agreed that no message is left.
  while (!holds_on_all(!is_reducing)) give_the_mpi_a_turn();
  return parent;
}

// Returns what failed on this rank, if anything.
const char *attempt(Maker make, cohort_group_t parent, int culprit, long chance) {
  Group group;
  victim = nullptr;
  countdown = world_rank() == culprit ? chance : -1;
  const cohort_result_t result = make(parent, group.out());
  countdown = -1;
  if (!holds_on_all(result == COHORT_SUCCESS)) {
    if (group != nullptr || result == COHORT_SUCCESS) abandon("this rank has a group, and another has none");
    if (holds_on_all(victim == nullptr)) SUCCEEDS(result);
    if (!holds_on_all(result == COHORT_ERR_MEMORY) && !holds_on_all(result == COHORT_ERR_TRANSPORT))
      abandon(std::string("the ranks' results differ: ") + cohort_last_error());
    return victim;
  }
  const bool shares = route_of(group).transport == std::string("shm");
  if (!holds_on_all(shares) && shares) abandon("the ranks chose different transports");
  expect_usable(group);
  return victim;
}

// What a process keeps from its first group is no leak, so `is_warm` is false until there has been one. Nor are the
// spares that it keeps while a group lives. So each attempt has a parent of its own, and none is left after it.
void sweep(const char *name, Maker make, Parent parent, int culprit, bool is_warm, std::set<std::string> &victims) {
  begin_case(name);
  // The library's pool keeps one more block whenever more messages than ever before arrive early. So an attempt after
  // which more memory is held is repeated, and it is a leak if the memory grows each time.
  constexpr int growths_of_a_leak = 3;
  long chance = 0;
  for (int growths = 0;; chance += growths == 0 ? 1 : 0) {
    doing("with chance " + std::to_string(chance) + " taken on rank " + std::to_string(culprit));
    const std::array before = holdings_at_rest();
    const char *failed = attempt(make, make_parent(parent), culprit, chance);
    const std::array after = holdings_at_rest();
    for (size_t i = 1; i < after.size(); ++i) {
      if (after[i] <= before[i]) continue;
      abandon(std::string(std::array{"a communicator", "a descriptor", "a mapping"}[i - 1]) + " leaked");
    }
    growths = holds_on_all(!is_warm || after[0] <= before[0]) ? 0 : growths + 1;
    if (growths == growths_of_a_leak) abandon("memory leaked on some rank");
    if (failed != nullptr) victims.insert(failed);
    if (holds_on_all(failed == nullptr) && growths == 0) break;
  }
  if (world_rank() == 0) std::printf("%s: %ld faults on rank %d\n", name, chance, culprit);
}

void fail_in_turn() {
  // A node's first rank makes the shared files, and the others receive them.
  std::set<std::string> victims;
  sweep("the first group", from_mpi, Parent::none, 0, false, victims);
  for (const Maker make : {from_mpi, split, create}) attempt(make, make_parent(Parent::with_spares), 0, -1);
  sweep("from_mpi", from_mpi, Parent::none, 1, true, victims);
  sweep("create", create, Parent::without_spares, 0, true, victims);
  sweep("split", split, Parent::without_spares, 1, true, victims);

  for (const char *name : {"new", "open", "fstatvfs", "ftruncate", "fallocate", "mmap", "getrandom", "socket", "bind",
                           "sendmsg", "recvmsg", "PMPI_Get_processor_name"}) {
    if (holds_on_all(!victims.contains(name))) abandon(std::string(name) + " never failed");
  }

  victims.clear();
  sweep("split, from spares", split, Parent::with_spares, 1, true, victims);
  sweep("create, from spares", create, Parent::with_spares, 0, true, victims);
  for (const char *name : {"open", "fallocate", "mmap", "socket"}) {
    if (victims.contains(name)) abandon(std::string("a group that has spares calls ") + name);
  }
  const Group parent = make_parent(Parent::with_spares);
  const long made = made_communicators;
  attempt(split, parent, 0, -1);
  if (made_communicators != made) abandon("a group that has spares makes a communicator");
}

// The files are made up, in a mount namespace of this thread's own. A test of an unfinished request yields only on a
// crowded node.
void show_quota(const std::string &quota) {
  const int rank = world_rank();
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount(std::getenv("TEST_DIRECTORY"), "/sys/fs/cgroup", nullptr, MS_BIND, nullptr) != 0) {
    abandon(std::string("mount: ") + std::strerror(errno));
  }
  for (const std::string directory : {"/sys/fs/cgroup", "/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct"}) {
    if (rank != 0) break;
    std::filesystem::create_directory(directory);
    std::ofstream(directory + "/cpu.max") << quota << " 100000\n";
  }
  holds_on_all(true);
  cohort_request_t request = nullptr;
  int done = 0;
  SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, 1 - rank, 0, nullptr, world(), &request));
  const long before = yields;
  for (int i = 0; i < 1000; ++i) SUCCEEDS(cohort_test(&request, &done));
  std::puts(yields - before >= 1000 ? "shares its core" : "keeps its core");
  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
}

}  // namespace

int main(int argc, char **argv) {
  world_size();
  argc > 1 ? show_quota(argv[1]) : fail_in_turn();
  leave_job();
}
