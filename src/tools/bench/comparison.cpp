#include "tools/bench/comparison.hpp"

#include <cstdlib>

#include "support/text.hpp"

namespace cohort::bench {
namespace {

Result run_case(const Case &row, const Options &options, const Job &job, LineExchange &exchange,
                const std::function<void(Problem &, const Ranks &)> &add_peers) {
  try {
    if (row.cell) {
      const Ranks ranks{job.group, job.rank, job.size, row.request};
      const std::unique_ptr<Problem> problem = row.cell->make(ranks);
      if (add_peers) add_peers(*problem, ranks);
      return {row, job.size, measure(*problem, exchange, options.seconds, options.most_calls), {}};
    }
    const size_t bytes = row.total_bytes(job.size);
    const size_t calls = calls_for(bytes, options.most_calls);
    Result result{row, job.size, measure(*repeat_operation(row, calls, job), exchange, options.seconds), {}};
    if (bytes > 0 && !job.gpu) result.memcpy_time = measure_memcpy(bytes, options.most_calls);
    return result;
  } catch (const std::exception &error) {
    abort_job(job.rank, error);
  }
}

}  // namespace

Comparison compare_cases(const std::vector<Case> &cases, const Options &options, const Job &job,
                         const std::function<void(Problem &, const Ranks &)> &add_peers) {
  LineExchange exchange(job);
  if (job.rank == 0) print_heading(options, job);
  Comparison comparison;
  for (const Case &row : cases) {
    const Result &result = comparison.results.emplace_back(run_case(row, options, job, exchange, add_peers));
    if (job.rank == 0) print_result(result, options);
    comparison.all_right = report_wrong(result, job) && comparison.all_right;
  }
  if (job.rank == 0) print_summary(comparison.results, options.format);
  if (job.size == 1) {
    complain(
        "one rank has nobody to communicate with. Use a launcher, as in: mpiexec -n 2 --bind-to core cohort-bench");
  }
  return comparison;
}

void abort_job(int rank, const std::exception &error) {
  complain(concat("rank ", rank, ": ", error.what()));
  PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace cohort::bench
