#include "bootstrap/subset_barrier.hpp"

#include <algorithm>

#include "bootstrap/watchdog.hpp"
#include "support/hash.hpp"

namespace cohort::bootstrap {
namespace {

// A two-phase commit. The lowest rank coordinates, since that doesn't depend on the order of anybody's list. Each other
// member sends it a digest of its list, and gets back the rank of a member whose digest differs.
//
// A member may have timed out since it sent its digest, and the MPI's blocking calls that follow would wait for it for
// ever. So each then confirms that it is still there, and from that point only the coordinator may give up.
class SubsetBarrier {
 public:
  SubsetBarrier(Communicators &comms, const PeerTable &peers, progress::Engine &engine, std::span<const int> ranks,
                double time_limit)
      : control_(comms.control()),
        peers_(peers),
        engine_(engine),
        ranks_(ranks),
        coordinator_(*std::ranges::min_element(ranks)),
        coordinates_(comms.rank() == coordinator_),
        time_limit_(time_limit),
        began_(PMPI_Wtime()) {}

  void run() {
    const uint64_t digest = digest_of(ranks_);
    uint64_t dissenter = nobody;
    if (coordinates_) {
      for (const int member : ranks_) {
        if (member != coordinator_ && receive(member) != digest) dissenter = static_cast<uint64_t>(member);
      }
      collect_confirmations(dissenter);
    } else {
      control_.send_value(coordinator_, topic, digest);
      dissenter = receive(coordinator_);
      confirm();
    }
    if (dissenter != nobody) {
      fail(COHORT_ERR_MISMATCH, "ranks ", coordinator_, " and ", dissenter, " passed different lists of ranks");
    }
  }

 private:
  static constexpr ControlChannel::Topic topic = ControlChannel::subset_barrier;
  static constexpr uint64_t nobody = UINT64_MAX;
  static constexpr uint64_t commit = UINT64_MAX - 1;
  static constexpr uint64_t give_up = UINT64_MAX - 2;

  void collect_confirmations(uint64_t dissenter) {
    began_ = PMPI_Wtime() + 1;
    try {
      send_to_all(dissenter);
      for (const int member : ranks_) {
        if (member != coordinator_) receive(member);
      }
    } catch (...) {
      send_to_all(give_up);
      throw;
    }
    send_to_all(commit);
  }

  void send_to_all(uint64_t word) {
    for (const int member : ranks_) {
      if (member != coordinator_) control_.send_value(member, topic, word);
    }
    control_.flush();
  }

  void confirm() {
    control_.send_value(coordinator_, topic, commit);
    progress::wait_until([&] { return control_.has_message(coordinator_, topic); });
    control_.flush();
    // A coordinator that gives up has broken the group, and its abort message is on its way.
    if (receive(coordinator_) != commit) wait(coordinator_, [] { return false; });
  }

  uint64_t receive(int rank) {
    uint64_t word = 0;
    wait(rank, [&] { return control_.receive_value(rank, topic, word).has_value(); });
    return word;
  }

  template <class Condition>
  void wait(int rank, Condition is_done) {
    // The coordinator knows who is missing, so the others give it time to say so.
    const double grace = coordinates_ ? 0 : 1;
    progress::wait_until([&] {
      if (is_done()) return true;
      engine_.poll_links();
      if (time_limit_ > 0 && PMPI_Wtime() - began_ > time_limit_ + grace) time_out(rank);
      engine_.require_unbroken();
      return false;
    });
  }

  [[noreturn]] void time_out(int awaited) {
    std::vector<int> missing{awaited};
    if (coordinates_) {
      for (auto member = std::ranges::find(ranks_, awaited) + 1; member != ranks_.end(); ++member) {
        if (*member != coordinator_ && !control_.has_message(*member, topic)) missing.push_back(*member);
      }
      std::ranges::sort(missing);
    }
    throw Error(engine_.break_with(
        Error(COHORT_ERR_TIMEOUT,
              concat("making a group from group ", engine_.label(), " timed out after ", in_seconds(time_limit_), ": ",
                     with_hosts(peers_, missing), missing.size() == 1 ? " has" : " have", " not arrived"))));
  }

  ControlChannel &control_;
  const PeerTable &peers_;
  progress::Engine &engine_;
  std::span<const int> ranks_;
  int coordinator_;
  bool coordinates_;
  double time_limit_;
  double began_;
};

}  // namespace

void subset_barrier(Communicators &comms, const PeerTable &peers, progress::Engine &engine, std::span<const int> ranks,
                    double time_limit) {
  SubsetBarrier(comms, peers, engine, ranks, time_limit).run();
}

}  // namespace cohort::bootstrap
