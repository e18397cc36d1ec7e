#include "tools/bench/cases.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "support/text.hpp"

namespace cohort::bench {
namespace {

// Sizes are rounded up to whole elements, which can make neighbours equal.
std::vector<size_t> counts_of(const Operation &operation, const Type &type, const std::vector<size_t> &sizes) {
  if (operation.has(no_data)) return {0};
  const size_t element_size = cohort_dtype_size(type.dtype);
  std::vector<size_t> counts;
  for (const size_t bytes : sizes) {
    const size_t count = (bytes + element_size - 1) / element_size;
    if (counts.empty() || counts.back() != count) counts.push_back(count);
  }
  return counts;
}

// False if Cohort refuses the call.
bool find_route(Case &row, const Job &job) {
  if (row.operation->collective == 0) return true;
  cohort_route_t route = COHORT_ROUTE_INIT;
  if (cohort_query_route(static_cast<cohort_collective_t>(row.operation->collective), row.count, row.type->dtype,
                         row.op->op, job.gpu ? COHORT_MEMORY_DEVICE : COHORT_MEMORY_HOST, job.group,
                         &route) != COHORT_SUCCESS) {
    return false;
  }
  row.transport = route.transport;
  row.algorithm = route.algorithm;
  return true;
}

void require_requests(const Operation &operation, size_t count) {
  constexpr size_t most = 100000;
  if (count >= 1 && count <= most) return;
  throw Refusal(concat(operation.name, " starts a request for each element, from 1 to ", most, ", and a row has ",
                       count, ". Try --type byte --size 100,10000."));
}

bool passes(const std::string &label, std::span<const Words> filters) {
  const Words words = split(label, ' ');
  const auto is_there = [&](const std::string &word) { return std::ranges::find(words, word) != words.end(); };
  return filters.empty() ||
         std::ranges::any_of(filters, [&](const Words &filter) { return std::ranges::all_of(filter, is_there); });
}

void append_cells(std::vector<Case> &cases, const Operation &operation, const Options &options, const Job &job) {
  const CellFamily &family = *operation.family;
  for (const size_t unscaled : options.extents.empty() ? family.usual_extents : options.extents) {
    const size_t extent = std::max(std::llround(static_cast<double>(unscaled) * options.scale), 1LL);
    if (extent > family.largest_extent) {
      throw Refusal(concat(operation.name, " takes extents up to ", family.largest_extent, ", not ", extent, "."));
    }
    for (const Cell &cell : family.cells(extent, job.size)) {
      if (!passes(concat(operation.name, " ", cell.name), options.filters)) continue;
      cases.push_back(
          {&operation, options.types[0], options.operators[0], 0, false, options.request, {}, {}, false, cell});
    }
  }
}

void append_cases(std::vector<Case> &cases, const Operation &operation, const Options &options, const Job &job) {
  if (options.in_place && operation.has(never_in_place)) {
    throw Refusal(concat(operation.name, " has no in-place form. Leave it or --in-place out."));
  }
  if (options.request && operation.has(takes_no_request)) {
    throw Refusal(concat(operation.name, " takes no request. Leave it or --request out."));
  }
  if (options.drop_in && (options.request || operation.collective == 0 || operation.workload != nullptr)) {
    throw Refusal("--drop-in times blocking collectives only.");
  }
  if (job.size == 1 && operation.has(needs_partner)) {
    throw Refusal(concat(operation.name, " needs two ranks or more. Start cohort-bench with mpiexec or srun."));
  }
  if (job.gpu && (operation.workload != nullptr || operation.family != nullptr)) {
    throw Refusal(concat(operation.name, " times host memory only. Leave it or --memory out."));
  }
  if (operation.family != nullptr) return append_cells(cases, operation, options, job);
  const bool in_place = !operation.has(no_data) && (options.in_place || operation.has(always_in_place));
  const size_t types = operation.has(no_data) ? 1 : options.types.size();
  const size_t operators = operation.has(reduces) ? options.operators.size() : 1;

  const size_t before = cases.size();
  for (const Type *type : std::span(options.types).first(types)) {
    for (const Operator *op : std::span(options.operators).first(operators)) {
      for (const size_t count : counts_of(operation, *type, options.sizes)) {
        if (operation.has(counts_requests)) require_requests(operation, count);
        Case row{&operation, type, op, count, in_place, options.request, {}, {}, options.drop_in, {}};
        if (find_route(row, job)) cases.push_back(std::move(row));
      }
    }
  }
  if (cases.size() == before) throw Refusal(concat("no ", operation.name, " to time: ", cohort_last_error()));
}

// An MPI's own MPI_ names are aliases of its PMPI_ names.
void require_drop_in() {
  const volatile auto public_name = MPI_Barrier;
  int all_have_it = static_cast<int>(public_name != PMPI_Barrier);
  PMPI_Allreduce(MPI_IN_PLACE, &all_have_it, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (all_have_it == 0) throw Refusal("--drop-in needs LD_PRELOAD=libcohort-pmpi.so on all ranks.");
}

// Linux grants more memory than it has, and kills whoever then uses it.
void require_memory(const std::vector<Case> &cases, const Job &job) {
  constexpr size_t mebibyte = size_t{1} << 20;
  size_t largest = 0;
  for (const Case &row : cases) largest = std::max(largest, row.cell ? row.cell->bytes : row.total_bytes(job.size));
  const size_t needed = 2 * (largest / mebibyte);
  uint64_t available = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / mebibyte / job.ranks_here;
  PMPI_Allreduce(MPI_IN_PLACE, &available, 1, MPI_UINT64_T, MPI_MIN, MPI_COMM_WORLD);
  if (needed > available) {
    throw Refusal(concat("the largest row needs ", needed, " MiB a rank, and there are ", available,
                         ". Choose a smaller ", cases.front().cell ? "--extent." : "--size."));
  }
}

}  // namespace

std::vector<Case> list_cases(const Options &options, const Job &job) {
  std::vector<Case> cases;
  for (const Operation *operation : options.operations) append_cases(cases, *operation, options, job);
  if (cases.empty()) throw Refusal("no cell has the words of --only. A run without it shows the names of the cells.");
  if (options.drop_in) require_drop_in();
  require_memory(cases, job);
  return cases;
}

}  // namespace cohort::bench
