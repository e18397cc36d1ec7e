// Particles go to the ranks that each names. Every call has other destinations, so no way can keep what it learnt, and
// no branch predictor can. The result has those that stay too, by sender and then in the sender's order.
#include <algorithm>
#include <numeric>

#include "tools/bench/problems/loops.hpp"
#include "tools/bench/problems/problem.hpp"
#include "tools/bench/problems/resources.hpp"

namespace cohort::bench {
namespace {

constexpr size_t particle_doubles = sizeof(Particle) / sizeof(double);

// SplitMix64's output function, by which any rank can work out another's destinations.
uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// A buffer's part for each rank.
struct Parts {
  explicit Parts(int ranks) : counts(ranks), starts(ranks) {}

  void clear() { std::fill(counts.begin(), counts.end(), 0); }
  // Puts them back to back, and gives their sum.
  size_t line_up() {
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    return starts.back() + counts.back();
  }

  std::vector<int> counts, starts;
};

class Migrations final : public Problem {
 public:
  Migrations(const Ranks &ranks, size_t count, bool anywhere)
      : Problem(ranks),
        count_(count),
        room_(2 * count + 1024),
        anywhere_(anywhere),
        to_(count),
        particles_(count),
        outgoing_(count),
        incoming_(room_),
        result_(room_),
        type_(types_.make(PMPI_Type_contiguous, static_cast<int>(particle_doubles), MPI_DOUBLE)),
        sent_(ranks.size),
        received_(ranks.size),
        ends_(ranks.size),
        landed_(ranks.size),
        statuses_(ranks.size) {
    add_way("cohort", Means::cohort, [this] { by_pattern(); });
    add_way("alltoallv", Means::hand, [this] { by_alltoallv(false); });
    add_way("alltoallv-own-apart", Means::hand, [this] { by_alltoallv(true); });
    add_way("nbx", Means::hand, [this] { by_consensus(); });
  }

  void fill(unsigned salt) override {
    for (size_t i = 0; i < count_; ++i) particles_[i] = particle(ranks_.rank, i, salt);
    arrived_ = 0;
  }

  uint64_t count_wrong(unsigned salt) const override {
    uint64_t wrong = 0;
    size_t next = 0;
    for (int sender = 0; sender < ranks_.size; ++sender) {
      for (size_t i = 0; i < count_; ++i) {
        if (destination(sender, i) != ranks_.rank) continue;
        wrong += next >= arrived_ || result_[next].values != particle(sender, i, salt).values ? 1 : 0;
        ++next;
      }
    }
    return wrong + (arrived_ > next ? arrived_ - next : 0);
  }

  void rewrite() override {
    ++step_;
    store_again(reinterpret_cast<double *>(particles_.data()), count_ * particle_doubles);
    for (size_t i = 0; i < count_; ++i) to_[i] = destination(ranks_.rank, i);
  }

 private:
  Particle particle(int rank, size_t index, unsigned salt) const {
    Particle made{};
    size_t place = (rank * count_ + index) * particle_doubles;
    for (double &value : made.values) value = value_at(++place, salt);
    return made;
  }

  int destination(int rank, size_t index) const {
    const auto draw = static_cast<uint32_t>(scrambled((step_ * ranks_.size + rank) * count_ + index));
    if (anywhere_) return static_cast<int>(draw % ranks_.size);
    const uint32_t twentieth = draw % 20;
    return twentieth > 1 ? rank : (rank + (twentieth == 0 ? 1 : ranks_.size - 1)) % ranks_.size;
  }

  // Chance can't bring so many, but a wrong count could.
  void require_room(size_t count) const {
    if (count > room_) throw std::runtime_error(concat(count, " particles arrive, where about ", count_, " should."));
  }

  void by_pattern() {
    require(cohort_pattern_from_ranks(to_.data(), nullptr, count_, ranks_.group, &arrived_, &pattern_));
    require_room(arrived_);
    ranks_.finish(cohort_exchange, particles_.data(), result_.data(), particle_doubles, COHORT_FLOAT64, pattern_);
    require(cohort_pattern_destroy(&pattern_));
  }

  void count_outgoing() {
    sent_.clear();
    count_by_rank(sent_.counts.data(), to_.data(), count_);
    sent_.line_up();
    for (int rank = 0; rank < ranks_.size; ++rank) ends_[rank] = &outgoing_[sent_.starts[rank]];
  }

  void pack() { deal_by_rank(ends_.data(), particles_.data(), to_.data(), count_); }

  // With `own_apart`, the particles that stay are packed straight into the result.
  void by_alltoallv(bool own_apart) {
    count_outgoing();
    PMPI_Alltoall(sent_.counts.data(), 1, MPI_INT, received_.counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    arrived_ = received_.line_up();
    require_room(arrived_);
    if (own_apart) {
      ends_[ranks_.rank] = &result_[received_.starts[ranks_.rank]];
      sent_.counts[ranks_.rank] = received_.counts[ranks_.rank] = 0;
    }
    pack();
    PMPI_Alltoallv(outgoing_.data(), sent_.counts.data(), sent_.starts.data(), type_, result_.data(),
                   received_.counts.data(), received_.starts.data(), type_, MPI_COMM_WORLD);
  }

  // The nonblocking consensus known as NBX. A message's place in the result is known only once all have come.
  void by_consensus() {
    const int tag = static_cast<int>(step_ % 2);  // A rank can be one round ahead.
    count_outgoing();
    pack();
    sends_.clear();
    for (int rank = 0; rank < ranks_.size; ++rank) {
      if (rank == ranks_.rank || sent_.counts[rank] == 0) continue;
      PMPI_Issend(&outgoing_[sent_.starts[rank]], sent_.counts[rank], type_, rank, tag, MPI_COMM_WORLD,
                  &sends_.emplace_back());
    }
    received_.clear();
    received_.counts[ranks_.rank] = sent_.counts[ranks_.rank];
    landed_[ranks_.rank] = &outgoing_[sent_.starts[ranks_.rank]];
    receive_until_all_are_done(tag);

    arrived_ = received_.line_up();
    require_room(arrived_);
    for (int rank = 0; rank < ranks_.size; ++rank) {
      std::copy_n(landed_[rank], received_.counts[rank], &result_[received_.starts[rank]]);
    }
  }

  void receive_until_all_are_done(int tag) {
    MPI_Request barrier = MPI_REQUEST_NULL;
    size_t used = 0;
    for (int done = 0; done == 0;) {
      int found = 0;
      MPI_Status status;
      PMPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, &status);
      if (found != 0) {
        const int sender = status.MPI_SOURCE;
        int &count = received_.counts[sender];
        PMPI_Get_count(&status, type_, &count);
        require_room(used + count);
        landed_[sender] = &incoming_[used];
        used += count;
        PMPI_Recv(landed_[sender], count, type_, sender, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
      if (barrier != MPI_REQUEST_NULL) {
        PMPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
        continue;
      }
      int all_taken = 0;
      PMPI_Testall(static_cast<int>(sends_.size()), sends_.data(), &all_taken, statuses_.data());
      if (all_taken != 0) PMPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    }
  }

  const size_t count_;
  const size_t room_;
  const bool anywhere_;  // or else a tenth go to the neighbours
  uint64_t step_ = 0;
  Array<int> to_;
  Array<Particle> particles_, outgoing_, incoming_, result_;
  size_t arrived_ = 0;

  Datatypes types_;
  MPI_Datatype type_;
  Parts sent_, received_;
  std::vector<Particle *> ends_, landed_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Status> statuses_;
};

std::vector<Cell> cells_of(size_t extent, int /*ranks*/) {
  std::vector<Cell> cells;
  for (const bool anywhere : {false, true}) {
    cells.push_back({concat(anywhere ? "random" : "tenth", " n=", extent), 6 * extent * sizeof(Particle),
                     [=](const Ranks &ranks) { return std::make_unique<Migrations>(ranks, extent, anywhere); }});
  }
  return cells;
}

constexpr size_t usual_extents[] = {100, 1000, 10000, 100000};

}  // namespace

const CellFamily migrations = {usual_extents, 100000000, cells_of};

}  // namespace cohort::bench
