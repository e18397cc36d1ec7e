// A rank without the drop-in is already running the program, and any collective here would pair with its first one.
// So the ranks pass empty messages up a binomial tree and down again, with the largest tag. A rank writes only to its
// parent, once its whole subtree has answered, and to a child that has written first.
#include "pmpi/greeting.hpp"

#include <mpi.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <thread>

#include "pmpi/failure.hpp"

namespace cohort::pmpi {
namespace {

class Greeting {
 public:
  explicit Greeting(double timeout_seconds) {
    check_mpi(PMPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    check_mpi(PMPI_Comm_size(MPI_COMM_WORLD, &size_));
    const int *largest_tag = nullptr;
    int is_found = 0;
    check_mpi(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&largest_tag), &is_found));
    if (is_found != 0) tag_ = *largest_tag;
    // The ranks have just left the MPI's own start, which they do at nearly the same time.
    limit_ = timeout_seconds > 0 ? std::max(timeout_seconds, 3.0) : 20 + size_ / 1000.0;
  }

  // The limits differ a little, so that the rank next to the culprit is the first to give up.
  void run() {
    const auto rank = static_cast<unsigned>(rank_);
    int children = 0;
    while (children < std::countr_zero(rank) && (int64_t{1} << children) < size_ - rank_) ++children;
    for (int child = 0; child < children; ++child) hear(rank_ + (1 << child), 0.05 * child);
    if (rank_ != 0) {
      const int parent = rank_ & (rank_ - 1);
      const double grace = 2 + 0.05 * std::popcount(rank);
      tell(parent, grace);
      hear(parent, grace);
    }
    for (int child = children; child-- > 0;) tell(rank_ + (1 << child), limit_);
  }

 private:
  void tell(int peer, double grace) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(PMPI_Isend(nullptr, 0, MPI_BYTE, peer, tag_, MPI_COMM_WORLD, &request));
    wait(request, peer, grace);
  }

  void hear(int peer, double grace) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(PMPI_Irecv(nullptr, 0, MPI_BYTE, peer, tag_, MPI_COMM_WORLD, &request));
    wait(request, peer, grace);
  }

  void wait(MPI_Request &request, int peer, double grace) {
    constexpr double longest_poll = 0.1;  // In a longer one the job was suspended, which doesn't count.
    for (double before = PMPI_Wtime();;) {
      int is_done = 0;
      check_mpi(PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
      if (is_done != 0) return;
      if (waited_ > limit_ + grace) give_up(peer);
      waited_ < 1 ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const double now = PMPI_Wtime();
      waited_ += std::min(now - before, longest_poll);
      before = now;
    }
  }

  [[noreturn]] void give_up(int peer) const {
    std::fprintf(stderr,
                 "cohort: rank %d seems to lack the drop-in: rank %d has waited for it in MPI_Init for %.0f s. Load "
                 "libcohort-pmpi.so on all ranks, as \"mpirun -x LD_PRELOAD\" does, or on none\n",
                 peer, rank_, waited_);
    end_job();
  }

  int rank_ = 0;
  int size_ = 0;
  int tag_ = COHORT_MAX_TAG;
  double limit_ = 0;
  double waited_ = 0;
};

}  // namespace

void greet_all_ranks(double timeout_seconds) { Greeting(timeout_seconds).run(); }

}  // namespace cohort::pmpi
