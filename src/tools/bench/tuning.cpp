#include "tools/bench/tuning.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "cohort_mpi.h"
#include "support/collective_traits.hpp"
#include "support/text.hpp"
#include "tools/bench/method.hpp"
#include "tools/bench/report.hpp"

namespace cohort::bench {
namespace {

// What another candidate, or the MPI, must gain to displace the default. Less is within the noise.
constexpr double margin = 1.05;
// Rows with a block for each of many ranks would otherwise need more memory than a rank has.
constexpr size_t largest_buffer = size_t{256} << 20;
// It gives up that a sum has the same bits in every run, which is the user's to decide.
constexpr std::string_view inexact_candidate = "offload_floats";

// A group in which one algorithm is forced.
class Candidate {
 public:
  Candidate(const Operation &operation, const char *name) : name(name) {
    setenv("COHORT_ALGORITHM", concat(operation.name, ":", name).c_str(), 1);
    cohort_options_t options = COHORT_OPTIONS_INIT;
    options.memory = COHORT_MEMORY_HOST;
    require(cohort_group_from_mpi(MPI_COMM_WORLD, &options, &group));
  }
  Candidate(const Candidate &) = delete;
  ~Candidate() { cohort_group_destroy(&group); }

  bool serves(const Case &row) const {
    cohort_route_t route = COHORT_ROUTE_INIT;
    require(cohort_query_route(static_cast<cohort_collective_t>(row.operation->collective), row.count, row.type->dtype,
                               row.op->op, COHORT_MEMORY_HOST, group, &route));
    return route.algorithm == name || route.transport == name;
  }

  std::string name;
  cohort_group_t group = nullptr;
};

struct Winner {
  size_t bytes = 0;
  std::string name;
  // The MPI's time over Cohort's. Each candidate is timed in turns with the MPI, so a machine that drifts favours none.
  double ratio = 0;
  double score = 0;  // the ratio, with the default's head start

  bool mpi_is_faster() const { return ratio * margin < 1; }
};

// At each size.
struct Winners {
  std::vector<Winner> exact;
  std::vector<Winner> of_all;
};

std::string size_text(size_t bytes) {
  if (bytes != 0 && bytes % (1 << 20) == 0) return concat(bytes >> 20, "M");
  return bytes != 0 && bytes % 1024 == 0 ? concat(bytes >> 10, "K") : concat(bytes);
}

// From the winners at ascending sizes. A rule reaches halfway to the next size, on a logarithmic scale.
std::vector<std::string> rules_of(const Operation &operation, std::span<const Winner> winners, const Job &job) {
  std::vector<std::string> rules;
  size_t least = 0;
  for (size_t i = 0; i < winners.size(); ++i) {
    const Winner &winner = winners[i];
    const Winner *next = i + 1 < winners.size() ? &winners[i + 1] : nullptr;
    if (next != nullptr && next->name == winner.name && next->mpi_is_faster() == winner.mpi_is_faster()) continue;
    const double middle =
        next == nullptr ? 0 : std::sqrt(static_cast<double>(winner.bytes) * static_cast<double>(next->bytes));
    const size_t most = std::max(winner.bytes, std::bit_floor(static_cast<size_t>(middle)));
    const std::string range = next != nullptr ? concat(size_text(least), "-", size_text(most))
                              : least == 0    ? "any"
                                              : size_text(least) + "-";
    std::array<char, 160> line{};
    std::snprintf(line.data(), line.size(), "%-16s %5d %6d  %-11s %s%s\n", std::string(operation.name).c_str(),
                  job.nodes, job.size, range.c_str(), winner.name.c_str(),
                  winner.mpi_is_faster() ? "  mpi-is-faster" : "");
    rules.emplace_back(line.data());
    least = most;
  }
  return rules;
}

std::string rules_text(const Operation &operation, const Winners &winners, const Job &job) {
  std::string text;
  for (const std::string &rule : rules_of(operation, winners.of_all, job)) {
    if (rule.find(inexact_candidate) != std::string::npos) text += "# " + rule;
  }
  if (!text.empty()) text.insert(0, "# Faster, if the MPI may sum floats in an order of its own:\n");
  for (const std::string &rule : rules_of(operation, winners.exact, job)) text += rule;
  return text;
}

class Tuner {
 public:
  explicit Tuner(const Options &options) : options_(options), world_(job_.group), exchange_(job_) {
    if (job_.size == 1) throw Refusal("--tune needs two ranks or more. Start cohort-bench with mpiexec or srun.");
    for (const Operation *operation : options.operations) rows_.push_back(rows_of(*operation));
  }

  int rank() const { return job_.rank; }
  bool all_are_right() const { return all_right_; }

  std::string run() {
    std::string text = concat("# Written by cohort-bench --tune, with ", version_line(), ".\n",
                              "# The first rule that fits a call decides. See cohort-tuning(7).\nformat 1\n\n",
                              "# collective     nodes  ranks  bytes       algorithm\n");
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Operation &operation = *options_.operations[i];
      if (rank() == 0) std::printf("[%zu of %zu] %s\n", i + 1, rows_.size(), std::string(operation.name).c_str());
      text += rules_text(operation, contest(operation, rows_[i]), job_);
    }
    return text;
  }

 private:
  std::vector<Case> rows_of(const Operation &operation) const {
    if (operation.collective == 0 || !traits_of(operation.collective).sizes_are_shared()) {
      throw Refusal(concat(operation.name, " can't be tuned. Leave it out of --collective."));
    }
    Options one = options_;
    one.operations = {&operation};
    std::ranges::sort(one.sizes);
    const size_t blocks = operation.has(sends_blocks | receives_blocks) ? static_cast<size_t>(job_.size) : 1;
    while (one.sizes.size() > 1 && one.sizes.back() > largest_buffer / blocks) one.sizes.pop_back();
    std::vector<Case> rows = list_cases(one, job_);
    if (!repeat_operation(rows[0], 1, job_)->mpi_has_equivalent()) {
      throw Refusal("--tune compares with the MPI, which lacks this type or operator.");
    }
    return rows;
  }

  Winners contest(const Operation &operation, std::span<const Case> rows) {
    Winners winners{std::vector<Winner>(rows.size()), std::vector<Winner>(rows.size())};
    const auto collective = static_cast<cohort_collective_t>(operation.collective);
    for (int index = 0; const char *name = cohort_algorithm_name(collective, index); ++index) {
      const Candidate candidate(operation, name);
      std::string line;
      for (size_t i = 0; i < rows.size(); ++i) {
        const Case &row = rows[i];
        if (!candidate.serves(row)) continue;
        const double ratio = time(row, candidate);
        const bool is_default = row.algorithm == name || row.transport == name;
        const Winner entrant{row.block_bytes(), name, ratio, is_default ? ratio * margin : ratio};
        if (entrant.score > winners.of_all[i].score) winners.of_all[i] = entrant;
        if (entrant.score > winners.exact[i].score && name != inexact_candidate) winners.exact[i] = entrant;
        std::array<char, 32> cell{};
        std::snprintf(cell.data(), cell.size(), "  %s: %.2f", size_text(row.block_bytes()).c_str(), ratio);
        line += cell.data();
      }
      if (rank() == 0 && !line.empty()) std::printf("  %-19s%s\n", name, line.c_str());
      std::fflush(stdout);
    }
    for (std::vector<Winner> *list : {&winners.exact, &winners.of_all})
      std::erase_if(*list, [](const Winner &winner) { return winner.name.empty(); });
    return winners;
  }

  double time(const Case &row, const Candidate &candidate) {
    job_.group = candidate.group;
    const size_t calls = calls_for(row.total_bytes(job_.size), options_.most_calls);
    const Measurement measured = measure(*repeat_operation(row, calls, job_), exchange_, options_.seconds);
    job_.group = world_;
    if (measured.wrong == 0) return measured.ratio.value_or(0);
    if (rank() == 0)
      std::fprintf(stderr, "cohort-bench: %s got %s wrong\n", candidate.name.c_str(), label_of(row).c_str());
    all_right_ = false;
    return 0;
  }

  const Options &options_;
  Job job_;
  cohort_group_t world_;
  LineExchange exchange_;
  std::vector<std::vector<Case>> rows_;  // for each operation
  bool all_right_ = true;
};

// So that an hour's timing isn't lost to a mistyped path, nor a file that somebody has edited to a new one.
void require_new_file(const std::string &path) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int code = 0;
  if (rank == 0) {
    const std::filesystem::path directory = std::filesystem::path(path).parent_path();
    struct stat status {};
    code = lstat(path.c_str(), &status) == 0 ? EEXIST : errno;
    if (code == ENOENT) code = access(directory.empty() ? "." : directory.c_str(), W_OK) == 0 ? 0 : errno;
  }
  PMPI_Bcast(&code, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (code != 0) throw Refusal(concat("--tune can't make ", in_quotes(path), ": ", std::strerror(code), "."));
}

bool write_file(const std::string &path, const std::string &text) {
  std::FILE *file = std::fopen(path.c_str(), "wx");
  bool is_written = file != nullptr && std::fputs(text.c_str(), file) >= 0;
  is_written = file != nullptr && std::fclose(file) == 0 && is_written;
  if (!is_written)
    std::fprintf(stderr, "cohort-bench: can't write %s: %s\n", in_quotes(path).c_str(), std::strerror(errno));
  return is_written;
}

}  // namespace

bool tune(const Options &options) {
  require_new_file(options.tuning_file);
  // The defaults are what the candidates must beat.
  unsetenv("COHORT_ALGORITHM");
  unsetenv("COHORT_TUNING_FILE");
  Tuner tuner(options);
  if (tuner.rank() == 0) std::puts("Each figure is the MPI's time over Cohort's, for blocks of that many bytes.");
  const std::string text = tuner.run();
  if (tuner.rank() != 0) return tuner.all_are_right();
  std::printf("\n%s\n", text.c_str());
  if (!write_file(options.tuning_file, text)) return false;
  std::printf("To use these rules, set COHORT_TUNING_FILE to %s.\n", in_quotes(options.tuning_file).c_str());
  return tuner.all_are_right();
}

}  // namespace cohort::bench
