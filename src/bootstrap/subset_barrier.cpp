#include "bootstrap/subset_barrier.hpp"

#include <algorithm>

#include "support/hash.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

// The lowest rank is the host, since that doesn't depend on the order of anybody's list. Each guest sends it a digest
// of its list, and gets back the rank of a guest whose digest differs.
//
// A guest may have given up since it sent its digest, and MPI's calls that follow would wait for it for ever. So each
// then confirms that it is still there, and from that point only the host may call the meeting off.
class Meeting {
 public:
  Meeting(group::Group &parent, std::span<const int> ranks, double time_limit)
      : parent_(parent),
        comm_(parent.communicators().own()),
        ranks_(ranks),
        host_(*std::ranges::min_element(ranks)),
        time_limit_(time_limit),
        began_(PMPI_Wtime()) {}

  void attend() {
    const uint64_t digest = digest_of(ranks_);
    uint64_t dissenter = nobody;
    if (parent_.rank() == host_) {
      for (const int guest : ranks_) {
        if (guest != host_ && hear(guest) != digest) dissenter = static_cast<uint64_t>(guest);
      }
      collect_confirmations(dissenter);
    } else {
      tell(host_, digest);
      dissenter = hear(host_);
      confirm();
    }
    if (dissenter != nobody) {
      fail(COHORT_ERR_MISMATCH, "ranks ", host_, " and ", dissenter, " passed different lists of ranks");
    }
  }

 private:
  static constexpr uint64_t nobody = UINT64_MAX;
  static constexpr uint64_t on = UINT64_MAX - 1;
  static constexpr uint64_t off = UINT64_MAX - 2;

  void collect_confirmations(uint64_t dissenter) {
    began_ = PMPI_Wtime() + 1;
    try {
      for (const int guest : ranks_) {
        if (guest != host_) tell(guest, dissenter);
      }
      for (const int guest : ranks_) {
        if (guest != host_) hear(guest);
      }
    } catch (...) {
      announce(off);
      throw;
    }
    announce(on);
  }

  // `verdict` must outlast its messages, for which nobody waits.
  void announce(const uint64_t &verdict) {
    for (const int guest : ranks_) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (guest == host_) continue;
      mpi::check(PMPI_Isend(&verdict, 1, MPI_UINT64_T, guest, progress::meeting_tag, comm_, &request), "MPI_Isend");
      PMPI_Request_free(&request);
    }
  }

  void confirm() {
    tell(host_, on);
    progress::wait_until([&] { return has_spoken(host_); });
    // If it is off, the reason is on its way.
    if (hear(host_) != on) wait(host_, [] { return false; });
  }

  void tell(int rank, uint64_t word) {
    // A send that is given up may still read this.
    thread_local uint64_t outgoing;
    outgoing = word;
    MPI_Request request = MPI_REQUEST_NULL;
    mpi::check(PMPI_Isend(&outgoing, 1, MPI_UINT64_T, rank, progress::meeting_tag, comm_, &request), "MPI_Isend");
    wait(rank, [&] { return is_complete(request); });
  }

  uint64_t hear(int rank) {
    wait(rank, [&] { return has_spoken(rank); });
    uint64_t word = 0;
    mpi::check(PMPI_Recv(&word, 1, MPI_UINT64_T, rank, progress::meeting_tag, comm_, MPI_STATUS_IGNORE), "MPI_Recv");
    return word;
  }

  bool has_spoken(int rank) const {
    int found = 0;
    mpi::check(PMPI_Iprobe(rank, progress::meeting_tag, comm_, &found, MPI_STATUS_IGNORE), "MPI_Iprobe");
    return found != 0;
  }

  template <class Condition>
  void wait(int rank, Condition is_done) {
    // The host knows more, so the guests give it time to say so.
    const double grace = parent_.rank() == host_ ? 0 : 1;
    progress::wait_until([&] {
      if (is_done()) return true;
      parent_.engine().poll_links();
      if (time_limit_ > 0 && PMPI_Wtime() - began_ > time_limit_ + grace) give_up_on(rank);
      parent_.engine().require_unbroken();
      return false;
    });
  }

  void give_up_on(int awaited) {
    std::vector<int> missing{awaited};
    if (parent_.rank() == host_) {
      for (auto guest = std::ranges::find(ranks_, awaited) + 1; guest != ranks_.end(); ++guest) {
        if (*guest != host_ && !has_spoken(*guest)) missing.push_back(*guest);
      }
      std::ranges::sort(missing);
    }
    progress::Engine &engine = parent_.engine();
    throw Error(engine.break_with(Error(
        COHORT_ERR_TIMEOUT,
        concat("making a group from group ", engine.label(), " timed out after ", in_seconds(time_limit_), ": ",
               with_hosts(parent_.peer_table(), missing), missing.size() == 1 ? " has" : " have", " not arrived"))));
  }

  group::Group &parent_;
  MPI_Comm comm_;
  std::span<const int> ranks_;
  int host_;
  double time_limit_;
  double began_;
};

}  // namespace

void meet(group::Group &parent, std::span<const int> ranks, double time_limit) {
  Meeting(parent, ranks, time_limit).attend();
}

}  // namespace cohort::bootstrap
