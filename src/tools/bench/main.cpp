// cohort-bench: times Cohort beside the MPI. See cohort-bench(1).
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "tools/bench/comparison.hpp"
#include "tools/bench/exact.hpp"
#include "tools/bench/report.hpp"
#include "tools/bench/tuning.hpp"

namespace cohort::bench {
namespace {

constexpr int status_refused = 2;

int status_after(bool all_right) {
  if (std::ferror(stdout) != 0) {
    complain("the results could not be written.");
    return EXIT_FAILURE;
  }
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}

int compare(const Options &options) {
  if (options.exact) return status_after(compare_exact_sums(options));
  if (!options.tuning_file.empty()) return status_after(tune(options));
  const Job job(options.memory);
  return status_after(compare_cases(list_cases(options, job), options, job).all_right);
}

int run(std::span<char *> command, int rank) {
  try {
    const std::vector<std::string_view> words(command.begin() + 1, command.end());
    const Options options = parse_options(words);
    if (!options.help && !options.version) return compare(options);
    if (rank == 0) std::fputs((options.help ? usage() : version_line() + "\n").c_str(), stdout);
    return EXIT_SUCCESS;
  } catch (const Refusal &refusal) {
    if (rank == 0) complain(refusal.what());
    return status_refused;
  } catch (const std::exception &error) {
    abort_job(rank, error);
  }
}

}  // namespace
}  // namespace cohort::bench

int main(int argc, char **argv) {
  setenv("COHORT_ERRORS", "return", 1);  // It checks every result, and expects some calls to fail.
  MPI_Init(&argc, &argv);                // The drop-in starts here.
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = cohort::bench::run({argv, static_cast<size_t>(argc)}, rank);
  // A launcher ends the job at the first failing exit, which must not come before rank 0 has spoken.
  std::fflush(stdout);
  PMPI_Barrier(MPI_COMM_WORLD);
  PMPI_Finalize();
  return status;
}
