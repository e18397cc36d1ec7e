#include "tests/parallel/reach.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include "tests/parallel/job.hpp"
#include "tests/parallel/process.hpp"

namespace cohort::test {
namespace {

struct Place {
  pid_t process;
  pid_t *address;  // of the number of that process
};

bool holds_on_all(bool here) {
  int all = static_cast<int>(here);
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return all != 0;
}

bool reaches(const Place &place) {
  pid_t seen = 0;
  const iovec local{&seen, sizeof seen};
  const iovec remote{place.address, sizeof seen};
  return process_vm_readv(place.process, &local, 1, &remote, 1, 0) > 0 && seen == place.process &&
         process_vm_writev(place.process, &local, 1, &remote, 1, 0) > 0;
}

bool install_filter() {
  std::array<sock_filter, 5> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  expect_zero(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) return false;
  pid_t self = getpid();
  if (reaches({self, &self})) abandon("the filter has no effect");
  return true;
}

}  // namespace

bool ranks_reach_each_other() {
  const int rank = world_rank();
  const int size = world_size();
  pid_t self = getpid();
  Place place{self, &self};
  MPI_Sendrecv_replace(&place, sizeof place, MPI_BYTE, (rank + size - 1) % size, 0, (rank + 1) % size, 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return holds_on_all(reaches(place));
}

bool forbid_reaching_on(bool here) {
  world_size();
  const bool forbidden = holds_on_all(!here || install_filter());
  if (!forbidden) std::puts("SKIP: the kernel takes no seccomp filter, so process_vm_readv stays allowed");
  return forbidden;
}

}  // namespace cohort::test
