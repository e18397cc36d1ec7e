#include "tools/bench/method.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "tools/bench/timing.hpp"

namespace cohort::bench {
namespace {

constexpr size_t fewest_warm_up_pairs = 2;
constexpr double warm_up_share = 0.1;
constexpr size_t fewest_pairs = 8;
constexpr size_t fewest_rounds = 5;
constexpr size_t most_pairs = size_t{1} << 20;

struct Pair {
  double cohort = 0;
  double mpi = 0;
  double nccl = 0;
  double bare = 0;
  double exchange = 0;
  double elapsed = 0;  // since the row began; the same on all ranks, so that they stop together
};

class Contest {
 public:
  Contest(Workload &workload, LineExchange &exchange) : workload_(workload), exchange_(exchange) {}

  // Each time is the slowest rank's.
  Pair next_pair() {
    // The parity of the bit count has no period, so who goes first is tied to no root.
    const bool mpi_first = std::popcount(pairs_) % 2 == 1;
    const bool with_mpi = workload_.mpi_has_equivalent();
    const bool with_nccl = workload_.nccl_has_equivalent();
    Pair pair;
    if (with_nccl && !mpi_first) pair.nccl = time(Side::nccl);
    if (with_mpi && mpi_first) pair.mpi = time(Side::mpi);
    pair.cohort = time(Side::cohort);
    if (with_mpi && !mpi_first) pair.mpi = time(Side::mpi);
    if (with_nccl && mpi_first) pair.nccl = time(Side::nccl);
    if (workload_.has_bare_form()) pair.bare = time(Side::bare);
    pair.exchange = exchange_.measure();
    pair.elapsed = since_start_.seconds();
    PMPI_Allreduce(MPI_IN_PLACE, &pair, sizeof pair / sizeof(double), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    ++pairs_;
    return pair;
  }

  uint64_t total_wrong(Side side) const {
    uint64_t total = 0;
    PMPI_Allreduce(&wrong_[static_cast<size_t>(side)], &total, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return total;
  }

 private:
  double time(Side side) {
    workload_.prepare(side, pairs_ * workload_.calls());
    PMPI_Barrier(MPI_COMM_WORLD);
    const Stopwatch watch;
    workload_.run(side);
    const double seconds = watch.seconds();
    // A rank that is done must not take memory bandwidth from one that isn't, nor leave the MPI's messages lying.
    PMPI_Barrier(MPI_COMM_WORLD);
    wrong_[static_cast<size_t>(side)] += workload_.count_wrong(side);
    return seconds / static_cast<double>(workload_.calls());
  }

  Workload &workload_;
  LineExchange &exchange_;
  Stopwatch since_start_;
  size_t pairs_ = 0;
  std::array<uint64_t, 4> wrong_{};
};

double slowest(double seconds) {
  PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// A contest among the ways of a problem. Its calls share their arrays, so each is timed alone, after a rewrite.
class Race {
 public:
  struct Entrant {
    const Way *way = nullptr;
    uint64_t wrong = 0;
    size_t calls = 1;  // in a run
    bool warms_up = false;
    std::vector<double> times;  // of each round
  };

  Race(Problem &problem, LineExchange &exchange) : problem_(problem), exchange_(exchange) {
    for (const Way &way : problem.ways()) entrants_.emplace_back().way = &way;
  }

  std::span<const Entrant> entrants() const { return entrants_; }

  void check() {
    for (Entrant &entrant : entrants_) {
      salt_ = (salt_ + 1) % Problem::salts;
      problem_.fill(salt_);
      time(*entrant.way, 1);
      uint64_t wrong = problem_.count_wrong(salt_);
      PMPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
      entrant.wrong += wrong;
    }
  }

  // Runs are short, so that all ways see the same changes in the machine's speed.
  void size_runs(size_t most_calls) {
    constexpr double run_seconds = 0.003;
    constexpr double outlasts_caches = 0.01;
    for (Entrant &entrant : entrants_) {
      const Stopwatch watch;
      time(*entrant.way, 1);
      const double seconds = slowest(watch.seconds());
      entrant.calls = static_cast<size_t>(std::clamp(run_seconds / seconds, 1.0, static_cast<double>(most_calls)));
      entrant.warms_up = seconds < outlasts_caches;
    }
  }

  void run_round() {
    for (size_t i = 0; i < entrants_.size(); ++i) {
      Entrant &entrant = entrants_[(rounds_ + i) % entrants_.size()];
      if (entrant.warms_up) time(*entrant.way, entrant.calls / 8 + 1);
      entrant.times.push_back(time(*entrant.way, entrant.calls));
    }
    ++rounds_;
  }

 private:
  double time(const Way &way, size_t calls) {
    double seconds = 0;
    for (size_t call = 0; call < calls; ++call) {
      problem_.rewrite();
      exchange_.meet();
      const Stopwatch watch;
      way.call();
      seconds += watch.seconds();
      PMPI_Barrier(MPI_COMM_WORLD);  // as after a contest's run
    }
    return slowest(seconds) / static_cast<double>(calls);
  }

  Problem &problem_;
  LineExchange &exchange_;
  std::vector<Entrant> entrants_;
  unsigned salt_ = 0;
  size_t rounds_ = 0;
};

Peer as_peer(const Race::Entrant &peer, const Race::Entrant &cohort) {
  std::vector<double> ratios;
  for (size_t round = 0; round < peer.times.size(); ++round) ratios.push_back(peer.times[round] / cohort.times[round]);
  return {peer.way->name, peer.way->means, median(peer.times).value_or(0), median(ratios).value_or(0), peer.wrong};
}

}  // namespace

Measurement measure(Workload &workload, LineExchange &exchange, double seconds) {
  Contest contest(workload, exchange);
  Pair pair;
  for (size_t done = 0; done < fewest_warm_up_pairs || pair.elapsed < warm_up_share * seconds; ++done) {
    pair = contest.next_pair();
  }

  std::vector<double> times, mpi_times, ratios, nccl_times, nccl_ratios, exchange_times, bare_times, over_bare;
  while (times.size() < fewest_pairs || (pair.elapsed < seconds && times.size() < most_pairs)) {
    pair = contest.next_pair();
    times.push_back(pair.cohort);
    if (workload.mpi_has_equivalent()) {
      mpi_times.push_back(pair.mpi);
      if (pair.cohort > 0) ratios.push_back(pair.mpi / pair.cohort);
    }
    if (pair.nccl > 0) {
      nccl_times.push_back(pair.nccl);
      if (pair.cohort > 0) nccl_ratios.push_back(pair.nccl / pair.cohort);
    }
    if (pair.bare > 0) {
      bare_times.push_back(pair.bare);
      over_bare.push_back(pair.cohort / pair.bare);
    }
    if (pair.exchange > 0) exchange_times.push_back(pair.exchange);
  }
  if (contest.total_wrong(Side::bare) != 0) throw std::runtime_error("the bare exchange delivered wrong data");
  return {.time = median(times).value_or(0),
          .wrong = contest.total_wrong(Side::cohort),
          .mpi_time = median(mpi_times),
          .mpi_wrong = contest.total_wrong(Side::mpi),
          .ratio = median(ratios),
          .nccl_time = median(nccl_times),
          .nccl_wrong = contest.total_wrong(Side::nccl),
          .nccl_ratio = median(nccl_ratios),
          .exchange_time = median(exchange_times),
          .bare_time = median(bare_times),
          .over_bare = median(over_bare),
          .pairs = times.size(),
          .calls = workload.calls(),
          .peers = {}};
}

Measurement measure(Problem &problem, LineExchange &exchange, double seconds, size_t most_calls) {
  Race race(problem, exchange);
  race.check();
  race.size_runs(most_calls);
  const Race::Entrant &cohort = race.entrants().front();
  const double allowed = seconds / 2 * static_cast<double>(race.entrants().size());
  const Stopwatch watch;
  std::vector<double> exchange_times;
  while (cohort.times.size() < fewest_rounds || slowest(watch.seconds()) < allowed) {
    race.run_round();
    if (const double time = slowest(exchange.measure()); time > 0) exchange_times.push_back(time);
  }
  race.check();  // A way may take another path once it is warm.

  Measurement measured;
  measured.time = median(cohort.times).value_or(0);
  measured.wrong = cohort.wrong;
  measured.exchange_time = median(exchange_times);
  measured.pairs = cohort.times.size();
  measured.calls = cohort.calls;
  for (const Race::Entrant &peer : race.entrants().subspan(1)) {
    measured.peers.push_back(as_peer(peer, cohort));
    measured.mpi_wrong += peer.wrong;
  }
  std::ranges::sort(measured.peers, {}, &Peer::time);
  measured.mpi_time = measured.peers.front().time;
  measured.ratio = measured.peers.front().ratio;
  return measured;
}

}  // namespace cohort::bench
