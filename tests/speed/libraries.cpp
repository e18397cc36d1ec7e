// cohort-bench's patterns with PETSc's star forests and FFTW's transposes as further peers, and the time to make a
// pattern beside a star forest's set-up. libraries.sh builds and runs it.
#include <fftw3-mpi.h>
#include <petscsf.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "tools/bench/comparison.hpp"
#include "tools/bench/problems/ghosts.hpp"
#include "tools/bench/problems/halos.hpp"
#include "tools/bench/problems/transposes.hpp"

namespace cohort::bench {
namespace {

void petsc(PetscErrorCode code) {
  if (code != 0) throw std::runtime_error(concat("PETSc failed with code ", static_cast<int>(code)));
}

using Forest = std::shared_ptr<std::remove_pointer_t<PetscSF>>;

Forest adopt(PetscSF forest) {
  return {forest, [](PetscSF old) { PetscSFDestroy(&old); }};
}

Forest empty_forest() {
  PetscSF forest = nullptr;
  petsc(PetscSFCreate(MPI_COMM_WORLD, &forest));
  return adopt(forest);
}

// Without `leaves`, leaf i is place i.
Forest forest_of(size_t roots, PetscInt *leaves, std::vector<PetscSFNode> &owners) {
  const Forest forest = empty_forest();
  petsc(PetscSFSetGraph(forest.get(), static_cast<PetscInt>(roots), static_cast<PetscInt>(owners.size()), leaves,
                        PETSC_COPY_VALUES, owners.data(), PETSC_COPY_VALUES));
  petsc(PetscSFSetUp(forest.get()));
  return forest;
}

void broadcast(const Forest &forest, const double *roots, double *leaves) {
  petsc(PetscSFBcastBegin(forest.get(), MPI_DOUBLE, roots, leaves, MPI_REPLACE));
  petsc(PetscSFBcastEnd(forest.get(), MPI_DOUBLE, roots, leaves, MPI_REPLACE));
}

// One forest has the layers of all fields. A DMDA would copy the interior too.
void add_forest(Halos &halos, const Ranks &ranks) {
  const Block &block = halos.block();
  std::vector<PetscInt> leaves;
  std::vector<PetscSFNode> owners;
  const auto add = [&](const Regions &regions, size_t side, int owner) {
    for (size_t z = 0; z < regions.shape[2]; ++z) {
      for (size_t y = 0; y < regions.shape[1]; ++y) {
        for (size_t x = 0; x < regions.shape[0]; ++x) {
          const size_t cell = z * block.stride(2) + y * block.stride(1) + x;
          leaves.push_back(static_cast<PetscInt>(regions.to[side] + cell));
          owners.push_back({owner, static_cast<PetscInt>(regions.from[side] + cell)});
        }
      }
    }
  };
  for (const Phase &phase : block.at_once()) {
    for (const Regions &regions : phase.local) {
      for (const size_t side : {0, 1}) add(regions, side, ranks.rank);
    }
    for (const Regions &regions : phase.remote) {
      add(regions, 0, ranks.upper());
      add(regions, 1, ranks.lower());
    }
  }
  const Forest forest = forest_of(block.fields * block.volume(), leaves.data(), owners);
  halos.add_way("petsc-sf", Means::library, [forest, data = halos.data()] { broadcast(forest, data, data); });
}

void add_forest(Ghosts &ghosts) {
  const auto owned = static_cast<int64_t>(ghosts.mesh().owned());
  std::vector<PetscSFNode> owners;
  for (const int64_t id : ghosts.ghost_ids()) {
    owners.push_back({static_cast<PetscInt>(id / owned), static_cast<PetscInt>(id % owned)});
  }
  ghosts.add_way("petsc-sf", Means::library, [&ghosts, forest = forest_of(owned, nullptr, owners)] {
    if (!ghosts.mesh().sums) return broadcast(forest, ghosts.owned(), ghosts.ghosts());
    petsc(PetscSFReduceBegin(forest.get(), MPI_DOUBLE, ghosts.ghosts(), ghosts.owned(), MPI_SUM));
    petsc(PetscSFReduceEnd(forest.get(), MPI_DOUBLE, ghosts.ghosts(), ghosts.owned(), MPI_SUM));
  });
}

// To FFTW the cube is a matrix with x for its rows, whose entries are lines of z or single elements.
void add_fftw(Transposes &cube, const Ranks &ranks) {
  const auto n = static_cast<ptrdiff_t>(cube.extent());
  if (n % ranks.size != 0) return;  // FFTW would cut other slabs.
  const ptrdiff_t entry = cube.order() == Order::yzx ? 1 : n;
  for (const bool destroys : {false, true}) {
    const unsigned flags = FFTW_MEASURE | (destroys ? FFTW_DESTROY_INPUT : FFTW_PRESERVE_INPUT) |
                           (cube.order() == Order::xyz ? FFTW_MPI_TRANSPOSED_OUT : 0);
    fftw_plan made =
        fftw_mpi_plan_many_transpose(n, n * n / entry, 2 * entry, FFTW_MPI_DEFAULT_BLOCK, FFTW_MPI_DEFAULT_BLOCK,
                                     &cube.input()->real, &cube.result()->real, MPI_COMM_WORLD, flags);
    if (made == nullptr) throw std::runtime_error("FFTW made no plan");
    const std::shared_ptr<fftw_plan_s> plan(made, fftw_destroy_plan);
    cube.add_way(destroys ? "fftw-destroying" : "fftw", Means::library, [plan] { fftw_execute(plan.get()); });
  }
}

void add_libraries(Problem &problem, const Ranks &ranks) {
  if (auto *halos = dynamic_cast<Halos *>(&problem)) add_forest(*halos, ranks);
  if (auto *ghosts = dynamic_cast<Ghosts *>(&problem)) add_forest(*ghosts);
  if (auto *cube = dynamic_cast<Transposes *>(&problem)) add_fftw(*cube, ranks);
}

// Each rank has `count` items, and wants as many of anyone's, at random. Items are numbered in rank order, or else
// named by a permutation of those numbers, since PETSc needs dense ids. Only the making is timed, and an exchange
// checks it.
class Making final : public Problem {
 public:
  Making(const Ranks &ranks, size_t count, bool named, bool sorted)
      : Problem(ranks), count_(count), named_(named), owned_(count), wanted_(count) {
    constexpr size_t prime_above_any_total = 2654435761;
    const size_t total = count * ranks.size;
    std::mt19937_64 random(ranks.rank);
    for (size_t number = count * ranks.rank; has_.size() < count; ++number) {
      has_.push_back(static_cast<int64_t>(named ? number * prime_above_any_total % total : number));
      wants_.push_back(static_cast<int64_t>(random() % total));
    }
    if (sorted) std::ranges::sort(wants_);
    roots_.assign(has_.begin(), has_.end());
    leaves_.assign(wants_.begin(), wants_.end());
    add_way("cohort", Means::cohort, [this] {
      require(cohort_pattern_from_ids(named_ ? has_.data() : nullptr, count_, wants_.data(), count_, 0, ranks_.group,
                                      &pattern_));
    });
    add_way("petsc-sf", Means::library, [this] { set_forest_up(); });
  }

  void fill(unsigned salt) override {
    for (size_t i = 0; i < count_; ++i) owned_[i] = value_at(has_[i], salt);
  }

  uint64_t count_wrong(unsigned salt) const override {
    if (forest_) {
      broadcast(forest_, owned_.data(), wanted_.data());
    } else {
      require(cohort_exchange(owned_.data(), wanted_.data(), 1, COHORT_FLOAT64, pattern_, nullptr));
    }
    uint64_t wrong = 0;
    for (size_t i = 0; i < count_; ++i) wrong += wanted_[i] != value_at(wants_[i], salt) ? 1 : 0;
    return wrong;
  }

  void rewrite() override {
    forest_.reset();
    require(cohort_pattern_destroy(&pattern_));
  }

 private:
  void set_forest_up() {
    const auto count = static_cast<PetscInt>(count_);
    PetscLayout layout = nullptr;
    petsc(PetscLayoutCreateFromSizes(MPI_COMM_WORLD, count, PETSC_DECIDE, 1, &layout));
    if (named_) {
      PetscSF made = nullptr;
      petsc(PetscSFCreateByMatchingIndices(layout, count, roots_.data(), nullptr, 0, count, leaves_.data(), nullptr, 0,
                                           nullptr, &made));
      forest_ = adopt(made);
    } else {
      forest_ = empty_forest();
      petsc(PetscSFSetGraphLayout(forest_.get(), layout, count, nullptr, PETSC_COPY_VALUES, leaves_.data()));
    }
    petsc(PetscSFSetUp(forest_.get()));
    petsc(PetscLayoutDestroy(&layout));
  }

  const size_t count_;
  const bool named_;
  std::vector<int64_t> has_, wants_;
  std::vector<PetscInt> roots_, leaves_;
  Array<double> owned_, wanted_;
  Forest forest_;
};

std::vector<Cell> making_cells(size_t extent, int /*ranks*/) {
  std::vector<Cell> cells;
  for (const bool named : {false, true}) {
    for (const bool sorted : {true, false}) {
      cells.push_back({concat(named ? "named" : "numbered", " n=", extent, sorted ? " sorted" : " mixed"), 128 * extent,
                       [=](const Ranks &ranks) { return std::make_unique<Making>(ranks, extent, named, sorted); }});
    }
  }
  return cells;
}

constexpr size_t making_extents[] = {100000, 1000000};
constexpr CellFamily makings = {making_extents, 10000000, making_cells};
constexpr Operation making = {"making", 0, 0, nullptr, nullptr, nullptr, nullptr, nullptr, &makings};

// Each cell beside its like at the extent before.
void print_growth(const std::vector<Result> &results) {
  const size_t kinds = making_cells(1, 1).size();
  for (size_t i = kinds; i < results.size(); ++i) {
    const Result &small = results[i - kinds];
    const Result &large = results[i];
    std::printf("# From %s to %s: Cohort takes %.1f times as long, and PETSc %.1f times\n",
                small.row.cell->name.c_str(), large.row.cell->name.c_str(), large.measured.time / small.measured.time,
                *large.measured.mpi_time / *small.measured.mpi_time);
  }
}

bool compare(std::vector<std::string_view> words) {
  const bool times_making = !words.empty() && words.front() == making.name;
  if (times_making) words.erase(words.begin());
  words.insert(words.begin(), {"-c", "halo3d,faces,ghosts,transpose"});
  Options options = parse_options(words);
  if (!options.times_patterns()) throw Refusal("this times patterns only.");
  if (times_making) options.operations = {&making};

  const Job job;
  const std::vector<Case> cases = list_cases(options, job);
  const auto [results, all_right] = compare_cases(cases, options, job, add_libraries);
  if (job.rank == 0 && times_making && options.filters.empty() && options.format != Format::csv) print_growth(results);
  return all_right;
}

}  // namespace
}  // namespace cohort::bench

int main(int argc, char **argv) {
  PMPI_Init(&argc, &argv);
  bool all_right = false;
  try {
    cohort::bench::petsc(PetscInitializeNoArguments());
    fftw_mpi_init();
    fftw_set_timelimit(1);
    all_right = cohort::bench::compare({argv + 1, argv + argc});
    cohort::bench::petsc(PetscFinalize());
  } catch (const std::exception &error) {
    std::fprintf(stderr, "libraries: %s\n", error.what());
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  PMPI_Finalize();
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
