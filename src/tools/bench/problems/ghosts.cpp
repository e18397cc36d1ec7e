#include "tools/bench/problems/ghosts.hpp"

#include <algorithm>
#include <random>

#include "tools/bench/problems/loops.hpp"

namespace cohort::bench {
namespace {

// The indices at the owner of `count` ghosts of `rank`, which begin with its ghost `first`.
std::vector<int> choose(const Mesh &mesh, int rank, size_t first, size_t count) {
  std::mt19937_64 random(rank * mesh.ghosts + first);
  std::vector<int> indices;
  for (size_t i = 0; indices.size() < count; ++i) {
    if (random() % (mesh.owned() - i) < count - indices.size()) indices.push_back(static_cast<int>(i));
  }
  if (!mesh.sorted) std::shuffle(indices.begin(), indices.end(), random);
  return indices;
}

}  // namespace

Ghosts::Ghosts(const Ranks &ranks, const Mesh &mesh)
    : Problem(ranks), mesh_(mesh), data_(mesh.owned() + mesh.ghosts), buffer_(mesh.ghosts) {
  const size_t from_lower = ranks.lower() == ranks.upper() ? 0 : mesh.ghosts / 2;
  if (from_lower > 0) add_share(-1, 0, from_lower);
  add_share(1, from_lower, mesh.ghosts - from_lower);
  require(cohort_pattern_from_ids(nullptr, mesh.owned(), ghost_ids_.data(), mesh.ghosts, 0, ranks.group, &pattern_));

  add_way("cohort", Means::cohort, [this] {
    if (mesh_.sums) {
      ranks_.finish(cohort_exchange_back, ghosts(), owned(), 1, COHORT_FLOAT64, COHORT_SUM, pattern_);
    } else {
      ranks_.finish(cohort_exchange, owned(), ghosts(), 1, COHORT_FLOAT64, pattern_);
    }
  });
  add_way("hand", Means::hand, [this] {
    round_.start_receives();
    if (!mesh_.sums) gather(buffer_.data(), owned(), given_.data(), given_.size());
    round_.start_sends();
    round_.wait();
    if (mesh_.sums) add_at(owned(), buffer_.data(), given_.data(), given_.size());
  });
}

// On every rank, `count` ghosts from `first` on belong to the rank that is `step` further round the ring.
void Ghosts::add_share(int step, size_t first, size_t count) {
  const int owner = (ranks_.rank + ranks_.size + step) % ranks_.size;
  const int reader = (ranks_.rank + ranks_.size - step) % ranks_.size;
  for (const int index : choose(mesh_, ranks_.rank, first, count)) {
    ghost_ids_.push_back(static_cast<int64_t>(owner * mesh_.owned() + index));
  }
  for (const int index : choose(mesh_, reader, first, count)) given_.push_back(index);
  given_to_.resize(given_.size(), reader);

  if (mesh_.sums) {
    round_.add_receive(&buffer_[first], count, MPI_DOUBLE, reader, 0);
    round_.add_send(ghosts() + first, count, MPI_DOUBLE, owner, 0);
  } else {
    round_.add_receive(ghosts() + first, count, MPI_DOUBLE, owner, 0);
    round_.add_send(&buffer_[first], count, MPI_DOUBLE, reader, 0);
  }
}

double Ghosts::value_of(int rank, size_t index, unsigned salt) const {
  return value_at(rank * (mesh_.owned() + mesh_.ghosts) + index + 1, salt);
}

void Ghosts::fill(unsigned salt) {
  for (size_t i = 0; i < mesh_.owned() + mesh_.ghosts; ++i) data_[i] = value_of(ranks_.rank, i, salt);
}

uint64_t Ghosts::count_wrong(unsigned salt) const {
  const size_t owned = mesh_.owned();
  std::vector<double> expected(owned + mesh_.ghosts);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = value_of(ranks_.rank, i, salt);
  for (size_t i = 0; i < mesh_.ghosts; ++i) {
    if (mesh_.sums) {
      expected[given_[i]] += value_of(given_to_[i], owned + i, salt);
    } else {
      expected[owned + i] = value_of(static_cast<int>(ghost_ids_[i] / owned), ghost_ids_[i] % owned, salt);
    }
  }
  uint64_t wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) wrong += data_[i] != expected[i] ? 1 : 0;
  return wrong;
}

void Ghosts::rewrite() {
  if (mesh_.sums) return store_again(ghosts(), mesh_.ghosts);
  store_again_at(owned(), given_.data(), given_.size());
}

namespace {

std::vector<Cell> cells_of(size_t extent, int /*ranks*/) {
  std::vector<Cell> cells;
  for (const bool sums : {false, true}) {
    for (const bool sorted : {true, false}) {
      const Mesh mesh{extent, sums, sorted};
      cells.push_back({concat(sums ? "sum" : "update", " n=", extent, sorted ? " sorted" : " mixed"),
                       (mesh.owned() + 3 * extent) * sizeof(double),
                       [mesh](const Ranks &ranks) { return std::make_unique<Ghosts>(ranks, mesh); }});
    }
  }
  return cells;
}

constexpr size_t usual_extents[] = {100, 10000, 1000000};

}  // namespace

const CellFamily ghost_exchanges = {usual_extents, 100000000, cells_of};

}  // namespace cohort::bench
