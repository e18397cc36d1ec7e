#include "tools/bench/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "support/text.hpp"
#include "tools/bench/timing.hpp"
#include "tools/bench/values.hpp"

namespace cohort::bench {
namespace {

using R = const Result &;
using Text = std::string;

Text fixed(std::optional<double> value, double scale, int decimals) {
  if (!value || !std::isfinite(*value)) return {};
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, *value * scale);
  return text.data();
}

Text microseconds(std::optional<double> seconds) { return fixed(seconds, 1e6, 3); }
Text nanoseconds(std::optional<double> seconds) { return fixed(seconds, 1e9, 0); }
Text with_data(R r, const Text &text) { return r.row.operation->has(no_data) ? Text() : text; }

Text bandwidth(R r, double factor) {
  if (r.row.operation->has(counts_requests)) return {};
  return with_data(r, fixed(static_cast<double>(r.row.total_bytes(r.ranks)) / r.measured.time, factor / 1e9, 3));
}

// Each format shows the columns of the one before it, and more.
enum Detail { brief, table, csv };

struct Column {
  std::string_view csv_name;
  std::string_view title;
  std::string_view unit;
  int width;  // negative aligns to the left
  Detail detail;
  Text (*cell)(R);
  cohort_memory_t memory = COHORT_MEMORY_ANY;  // for which a table shows it
};

constexpr Column columns[] = {
    {"collective", "collective", "", -15, brief, [](R r) { return Text(r.row.operation->name); }},
    {"type", "type", "", -15, table, [](R r) { return with_data(r, cohort_dtype_name(r.row.type->dtype)); }},
    {"op", "op", "", -6, table,
     [](R r) { return Text(r.row.operation->has(reduces) ? cohort_op_name(r.row.op->op) : ""); }},
    {"bytes", "size", "(B)", 10, brief, [](R r) { return with_data(r, concat(r.row.block_bytes())); }},
    {"count", "count", "", 10, table, [](R r) { return with_data(r, concat(r.row.count)); }},
    {"time_us", "time", "(us)", 10, brief, [](R r) { return microseconds(r.measured.time); }},
    {"algbw_gbps", "algbw", "(GB/s)", 7, table, [](R r) { return bandwidth(r, 1); }},
    {"busbw_gbps", "busbw", "(GB/s)", 7, table, [](R r) { return bandwidth(r, r.row.operation->bus_factor(r.ranks)); }},
    {"wrong", "#wrong", "", 6, table, [](R r) { return concat(r.measured.wrong); }},
    {"mpi_time_us", "MPI time", "(us)", 10, brief, [](R r) { return microseconds(r.measured.mpi_time); }},
    {"mpi_wrong", "", "", 0, csv, [](R r) { return r.measured.mpi_time ? concat(r.measured.mpi_wrong) : Text(); }},
    {"ratio", "ratio", "", 7, brief, [](R r) { return fixed(r.measured.ratio, 1, 2); }},
    {"nccl_time_us", "NCCL time", "(us)", 10, brief, [](R r) { return microseconds(r.measured.nccl_time); },
     COHORT_MEMORY_DEVICE},
    {"nccl_wrong", "", "", 0, csv, [](R r) { return r.measured.nccl_time ? concat(r.measured.nccl_wrong) : Text(); }},
    {"nccl_ratio", "ratio", "", 7, brief, [](R r) { return fixed(r.measured.nccl_ratio, 1, 2); }, COHORT_MEMORY_DEVICE},
    {"exchange_ns", "exchange", "(ns)", 8, brief, [](R r) { return nanoseconds(r.measured.exchange_time); }},
    {"memcpy_us", "memcpy", "(us)", 9, table, [](R r) { return microseconds(r.memcpy_time); }, COHORT_MEMORY_HOST},
    {"transport", "transport", "", -9, brief, [](R r) { return r.row.transport; }},
    {"algorithm", "algorithm", "", -9, table, [](R r) { return r.row.algorithm; }},
    {"bare_us", "", "", 0, csv, [](R r) { return microseconds(r.measured.bare_time); }},
    {"over_bare", "", "", 0, csv, [](R r) { return fixed(r.measured.over_bare, 1, 2); }},
    {"ranks", "", "", 0, csv, [](R r) { return concat(r.ranks); }},
    {"in_place", "", "", 0, csv, [](R r) { return Text(r.row.in_place ? "1" : "0"); }},
    {"request", "", "", 0, csv, [](R r) { return Text(r.row.request ? "1" : "0"); }},
    {"pairs", "", "", 0, csv, [](R r) { return concat(r.measured.pairs); }},
    {"calls", "", "", 0, csv, [](R r) { return concat(r.measured.calls); }},
};

Text csv_field(const Text &text) {
  if (text.find_first_of(",\"\r\n") == Text::npos) return text;
  Text field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

Text padded(const Text &text, int width) {
  const Text padding(std::max(std::abs(width) - static_cast<int>(text.size()), 0), ' ');
  return width < 0 ? text + padding : padding + text;
}

void print_line(const Text &line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

template <class Function>
void print_columns(const Options &options, std::string_view margin, Function text_of) {
  const Format format = options.format;
  Text line;
  for (const Column &column : columns) {
    if (format == Format::csv) {
      line += concat(&column == columns ? "" : ",", csv_field(text_of(column)));
    } else if (column.detail <= (format == Format::brief ? brief : table) &&
               (column.memory == COHORT_MEMORY_ANY || column.memory == options.memory)) {
      line += concat(&column == columns ? margin : " ", padded(text_of(column), column.width));
    }
  }
  print_line(line.substr(0, line.find_last_not_of(' ') + 1));
}

// The first clause of the MPI's description of itself, with single spaces.
Text mpi_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  Text name;
  for (const char c : std::string_view(version.data())) {
    if (c == ',' || c == '\n') break;
    if (c != ' ' && c != '\t') {
      name += c;
    } else if (!name.ends_with(' ')) {
      name += ' ';
    }
  }
  return name;
}

Text counted(size_t number, std::string_view noun) { return concat(number, " ", noun, number == 1 ? "" : "s"); }

}  // namespace

Text version_line() {
  return concat("Cohort ", COHORT_VERSION_MAJOR, ".", COHORT_VERSION_MINOR, ".", COHORT_VERSION_PATCH, " beside ",
                mpi_name());
}

Text label_of(const Case &row) {
  const Operation &operation = *row.operation;
  if (operation.has(no_data)) return Text(operation.name);
  return concat(operation.name, " of ", size_label(row.block_bytes()), " ", cohort_dtype_name(row.type->dtype),
                operation.has(reduces) ? concat(" ", cohort_op_name(row.op->op)) : "");
}

void print_heading(const Options &options, const Job &job) {
  if (options.format == Format::csv) {
    print_columns(options, "", [](const Column &column) { return Text(column.csv_name); });
    return;
  }
  print_line(concat("# ", version_line(), ": ", counted(job.size, "rank"), " on ", counted(job.nodes, "node"),
                    options.in_place ? ", in place" : "", options.request ? ", with requests" : ""));
  if (options.drop_in) print_line("# The MPI's columns show the drop-in, and Cohort's the C API.");
  if (job.gpu) print_line("# Device memory. The MPI's time includes copies to and from the host.");
  if (job.gpu && !job.nccl) print_line(concat("# Plain NCCL is left out: ", job.why_no_nccl, "."));
  if (job.crowded) {
    print_line("# Ranks outnumber cores, so the times show how well they share them.");
  } else if (!job.bound) {
    print_line("# The ranks are not bound to cores of their own, so the times may wander.");
  }
  print_line("# A ratio above 1 means that Cohort is faster. Exchange: two cores swap a cache line.");
  print_columns(options, "# ", [](const Column &column) { return Text(column.title); });
  print_columns(options, "# ", [](const Column &column) { return Text(column.unit); });
}

void print_result(const Result &result, const Options &options) {
  print_columns(options, "  ", [&](const Column &column) { return column.cell(result); });
}

void print_summary(const std::vector<Result> &results, Format format) {
  std::vector<double> exchange_times;
  const Result *worst = nullptr;
  double log_sum = 0;
  size_t cells = 0;
  for (const Result &result : results) {
    if (!result.measured.ratio) continue;
    ++cells;
    log_sum += std::log(*result.measured.ratio);
    if (worst == nullptr || result.measured.ratio < worst->measured.ratio) worst = &result;
    if (result.measured.exchange_time) exchange_times.push_back(*result.measured.exchange_time);
  }
  for (const Result &result : results) {
    if (format == Format::csv || !result.measured.over_bare) continue;
    print_line(concat("# The ", label_of(result.row), " takes ", fixed(result.measured.over_bare, 1, 2),
                      " times a bare exchange, which takes ", microseconds(result.measured.bare_time), " us"));
  }
  if (format == Format::csv || cells < 2) return;
  if (!exchange_times.empty()) {
    const auto [least, most] = std::minmax_element(exchange_times.begin(), exchange_times.end());
    print_line(concat("# Exchange: ", nanoseconds(*least), " to ", nanoseconds(*most), " ns, median ",
                      nanoseconds(median(exchange_times))));
  }
  print_line(
      concat("# Geometric mean of ", cells, " ratios: ", fixed(std::exp(log_sum / static_cast<double>(cells)), 1, 2)));
  print_line(concat("# Worst cell: ", fixed(worst->measured.ratio, 1, 2), ", ", label_of(worst->row)));
}

}  // namespace cohort::bench
