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
Text with_data(R r, const Text &text) { return r.row.operation->has(no_data) || r.row.cell ? Text() : text; }

Text bandwidth(R r, double factor) {
  if (r.row.operation->has(counts_requests)) return {};
  return with_data(r, fixed(static_cast<double>(r.row.total_bytes(r.ranks)) / r.measured.time, factor / 1e9, 3));
}

const Peer *fastest_by(Means means, R r) {
  const auto found = std::ranges::find(r.measured.peers, means, &Peer::means);
  return found == r.measured.peers.end() ? nullptr : &*found;
}

Text hand_ratio(R r) {
  const Peer *peer = fastest_by(Means::hand, r);
  return peer != nullptr ? fixed(peer->ratio, 1, 2) : "";
}

Text fastest_peer(R r) { return Text(r.measured.peers.empty() ? "" : r.measured.peers.front().name); }

Text peer_times(R r) {
  Text text;
  for (const Peer &peer : r.measured.peers)
    text += concat(text.empty() ? "" : " ", peer.name, "=", microseconds(peer.time));
  return text;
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
    {"cell", "", "", 0, csv, [](R r) { return r.row.cell ? r.row.cell->name : Text(); }},
    {"peer", "", "", 0, csv, fastest_peer},
    {"hand_ratio", "", "", 0, csv, hand_ratio},
    {"peers_us", "", "", 0, csv, peer_times},
};

// In a table of patterns, these take the place of those above.
constexpr Column pattern_columns[] = {
    {"", "pattern", "", -30, brief, [](R r) { return label_of(r.row); }},
    {"", "time", "(us)", 10, brief, [](R r) { return microseconds(r.measured.time); }},
    {"", "#wrong", "", 6, table, [](R r) { return concat(r.measured.wrong); }},
    {"", "peer time", "(us)", 10, brief, [](R r) { return microseconds(r.measured.mpi_time); }},
    {"", "ratio", "", 7, brief, [](R r) { return fixed(r.measured.ratio, 1, 2); }},
    {"", "to hand", "", 7, table, hand_ratio},
    {"", "exchange", "(ns)", 8, brief, [](R r) { return nanoseconds(r.measured.exchange_time); }},
    {"", "fastest peer", "", -12, brief, fastest_peer},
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
  std::span<const Column> shown = columns;
  if (format != Format::csv && options.times_patterns()) shown = pattern_columns;
  Text line;
  for (const Column &column : shown) {
    if (format == Format::csv) {
      line += concat(&column == shown.data() ? "" : ",", csv_field(text_of(column)));
    } else if (column.detail <= (format == Format::brief ? brief : table) &&
               (column.memory == COHORT_MEMORY_ANY || column.memory == options.memory)) {
      line += concat(&column == shown.data() ? margin : " ", padded(text_of(column), column.width));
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

// The ratios of several rows.
class Ratios {
 public:
  void add(double ratio, const Case &row) {
    if (count_++ == 0 || ratio < least_) {
      least_ = ratio;
      worst_ = &row;
    }
    log_sum_ += std::log(ratio);
  }

  size_t count() const { return count_; }
  Text mean() const { return fixed(std::exp(log_sum_ / static_cast<double>(count_)), 1, 2); }
  Text worst() const { return concat(fixed(least_, 1, 2), ", ", label_of(*worst_)); }

 private:
  size_t count_ = 0;
  double log_sum_ = 0;
  double least_ = 0;
  const Case *worst_ = nullptr;
};

void print_family(const Operation &operation, const std::vector<Result> &results) {
  Ratios fastest, hand, library;
  for (const Result &result : results) {
    if (result.row.operation != &operation) continue;
    fastest.add(result.measured.peers.front().ratio, result.row);
    if (const Peer *peer = fastest_by(Means::hand, result)) hand.add(peer->ratio, result.row);
    if (const Peer *peer = fastest_by(Means::library, result)) library.add(peer->ratio, result.row);
  }
  for (const auto &[ratios, whom] :
       {std::pair{fastest, "the fastest peer"}, {hand, "hand packing"}, {library, "other libraries"}}) {
    if (ratios.count() < 2) continue;
    print_line(concat("# ", operation.name, ", ", ratios.count(), " cells, to ", whom, ": geometric mean ",
                      ratios.mean(), "; worst ", ratios.worst()));
  }
}

}  // namespace

Text version_line() {
  return concat("Cohort ", COHORT_VERSION_MAJOR, ".", COHORT_VERSION_MINOR, ".", COHORT_VERSION_PATCH, " beside ",
                mpi_name());
}

Text label_of(const Case &row) {
  const Operation &operation = *row.operation;
  if (row.cell) return concat(operation.name, " ", row.cell->name);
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
  // A ratio on one rank says nothing of communication, and would be taken for one that does.
  const bool has_ratios = result.ranks > 1 || options.format == Format::csv;
  print_columns(options, "  ", [&](const Column &column) {
    return has_ratios || (column.title != "ratio" && column.title != "to hand") ? column.cell(result) : Text();
  });
  if (result.row.cell && options.format == Format::table) print_line(concat("#     ", peer_times(result)));
}

void complain(const Text &text) { std::fprintf(stderr, "cohort-bench: %s\n", text.c_str()); }

bool report_wrong(const Result &result, const Job &job) {
  const Measurement &measured = result.measured;
  const auto blame = [&](std::string_view who, uint64_t wrong) {
    if (job.rank == 0 && wrong > 0) complain(concat(who, " got ", wrong, " elements wrong in ", label_of(result.row)));
  };
  blame("Cohort", measured.wrong);
  if (measured.peers.empty()) blame("the MPI", measured.mpi_wrong);
  for (const Peer &peer : measured.peers) blame(peer.name, peer.wrong);
  blame("NCCL", measured.nccl_wrong);
  return measured.wrong == 0 && measured.mpi_wrong == 0 && measured.nccl_wrong == 0;
}

void print_summary(const std::vector<Result> &results, Format format) {
  std::vector<double> exchange_times;
  Ratios ratios;
  for (const Result &result : results) {
    if (!result.measured.ratio || result.ranks == 1) continue;
    ratios.add(*result.measured.ratio, result.row);
    if (result.measured.exchange_time) exchange_times.push_back(*result.measured.exchange_time);
  }
  for (const Result &result : results) {
    if (format == Format::csv || !result.measured.over_bare) continue;
    print_line(concat("# The ", label_of(result.row), " takes ", fixed(result.measured.over_bare, 1, 2),
                      " times a bare exchange, which takes ", microseconds(result.measured.bare_time), " us"));
  }
  if (format == Format::csv || ratios.count() < 2) return;
  if (!exchange_times.empty()) {
    const auto [least, most] = std::minmax_element(exchange_times.begin(), exchange_times.end());
    print_line(concat("# Exchange: ", nanoseconds(*least), " to ", nanoseconds(*most), " ns, median ",
                      nanoseconds(median(exchange_times))));
  }
  if (results.front().row.cell) {
    const Operation *last = nullptr;
    for (const Result &result : results) {
      if (result.row.operation != last) print_family(*result.row.operation, results);
      last = result.row.operation;
    }
    return;
  }
  print_line(concat("# Geometric mean of ", ratios.count(), " ratios: ", ratios.mean()));
  print_line(concat("# Worst cell: ", ratios.worst()));
}

}  // namespace cohort::bench
