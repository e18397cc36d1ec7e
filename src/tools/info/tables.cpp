// The report for people.
#include <algorithm>

#include "support/text.hpp"
#include "tools/info/report.hpp"

namespace cohort::info {
namespace {

using topology::Cpu;
using Row = std::vector<std::string>;

// Names come from files, and must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char character) { return character < ' ' || character == 0x7f; }, '?');
  return text;
}

// The first row holds the titles. A table with no other row is left out.
std::string table(const std::vector<Row> &rows) {
  if (rows.size() < 2) return {};
  std::vector<size_t> widths(rows[0].size(), 1);
  for (const Row &row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text = "\n";
  for (const Row &row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      std::string field = row[column].empty() ? "-" : printable(row[column]);
      if (column + 1 < row.size()) field.resize(widths[column], ' ');
      text += "  " + field;
    }
    text += '\n';
  }
  return text;
}

std::string counted(size_t number, std::string_view noun) { return concat(number, " ", noun, number == 1 ? "" : "s"); }

std::string size_text(uint64_t bytes) {
  constexpr std::array units{" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  size_t unit = 0;
  for (; bytes >= 10240 || (bytes != 0 && bytes % 1024 == 0); ++unit) bytes /= 1024;
  return concat(bytes, units[unit]);
}

// "1-3 (150 GB/s)": the GPUs at the other ends, and the slowest link.
std::string links_of(const topology::Gpu &gpu) {
  std::vector<int> peers;
  int slowest = INT32_MAX;
  for (size_t peer = 0; peer < gpu.nvlink.size(); ++peer) {
    if (gpu.nvlink[peer] == 0) continue;
    peers.push_back(static_cast<int>(peer));
    slowest = std::min(slowest, gpu.nvlink[peer]);
  }
  if (peers.empty()) return gpu.nvlink.empty() ? "unknown" : "none";
  return concat(ranges(peers), " (", slowest / 1000, " GB/s)");
}

std::string gpus_of(const topology::Machine &machine) {
  std::string own = counted(machine.gpus.size(), "GPU");
  if (machine.other_gpus.empty()) return own;
  return concat(machine.gpus.empty() ? "" : own + " and ", counted(machine.other_gpus.size(), "GPU"),
                " that Cohort can't drive");
}

std::string describe(const Node &node) {
  const topology::Machine &machine = node.machine;
  const auto parts = [&](topology::Part part, const topology::CpuSet &cpus) {
    return ranges(machine.touched(part, cpus));
  };
  const auto total = [&](topology::Part part) { return machine.touched(part, machine.all_cpus()).size(); };

  std::vector<Row> ranks{{"rank", "cores", "L3", "NUMA", "package", "GPU", "nearest NICs"}};
  for (const Rank &rank : node.ranks) {
    std::string nics;
    for (const topology::Nic *nic : machine.nearest_nics(rank.cpus)) {
      nics += concat(nics.empty() ? "" : ",", nic->name.empty() ? nic->bus_id : nic->name);
    }
    ranks.push_back({concat(rank.number), parts(&Cpu::core, rank.cpus), parts(&Cpu::l3, rank.cpus),
                     parts(&Cpu::numa, rank.cpus), parts(&Cpu::package, rank.cpus),
                     rank.gpu.empty() ? "" : concat(rank.gpu, " (device ", rank.device, ")"), nics});
  }
  std::vector<Row> gpus{{"GPU", "bus id", "NUMA", "package", "ranks", "NVLink to", "name"}};
  for (const topology::Gpu &gpu : machine.gpus) {
    gpus.push_back({concat(gpus.size() - 1), gpu.bus_id, parts(&Cpu::numa, gpu.near), parts(&Cpu::package, gpu.near),
                    ranges(node.users_of(gpu)), links_of(gpu), gpu.name});
  }
  std::vector<Row> other_gpus{{"other GPU", "bus id", "NUMA", "package", "name"}};
  for (const topology::OtherGpu &gpu : machine.other_gpus) {
    other_gpus.push_back(
        {gpu.vendor, gpu.bus_id, parts(&Cpu::numa, gpu.near), parts(&Cpu::package, gpu.near), gpu.name});
  }
  std::vector<Row> nics{{"NIC", "bus id", "NUMA", "package", "kind"}};
  for (const topology::Nic &nic : machine.nics) {
    nics.push_back({nic.name, nic.bus_id, parts(&Cpu::numa, nic.near), parts(&Cpu::package, nic.near), kind_of(nic)});
  }
  return concat("\nNode ", printable(node.name), ": ", counted(total(&Cpu::package), "package"), ", ",
                counted(total(&Cpu::numa), "NUMA node"), ", ", counted(total(&Cpu::core), "core"), ", ",
                gpus_of(machine), ", ", counted(machine.nics.size(), "NIC"),
                node.shm_bytes ? concat(", ", size_text(*node.shm_bytes), " free in /dev/shm") : "", "\n", table(ranks),
                table(gpus), table(other_gpus), table(nics));
}

std::string describe(const std::vector<Transport> &transports) {
  std::vector<Row> rows{{"transport", "version", "state"}};
  for (const Transport &transport : transports) {
    const std::string where = transport.lacking.empty() ? "" : " on " + rank_list(transport.lacking);
    rows.push_back({transport.name, transport.version_text(),
                    transport.reason.empty() ? "available" : concat("unavailable", where, ": ", transport.reason)});
  }
  return table(rows);
}

// Calls that go the same ways share a table.
std::string describe(std::span<const Route> routes) {
  struct Section {
    std::string memory, table, heading;
  };
  std::vector<Section> sections;
  for (auto next = routes.begin(); next != routes.end();) {
    const Route &first = *next;
    std::vector<Row> rows{{"from", "transport", "algorithm", "why"}};
    do {
      rows.push_back({size_text(next->from_bytes), next->transport, next->algorithm, next->reason});
    } while (++next != routes.end() && next->from_bytes != 0);
    const std::string text = table(rows);
    const auto same = std::ranges::find_if(
        sections, [&](const Section &section) { return section.memory == first.memory && section.table == text; });
    if (same == sections.end()) {
      sections.push_back({first.memory, text, concat("\nRoute on ", first.memory, " memory: ", first.collective)});
    } else {
      same->heading += ", " + first.collective;
    }
  }
  std::string text;
  for (const Section &section : sections) text += concat(section.heading, "\n", section.table);
  return text;
}

}  // namespace

std::string as_tables(const Report &report) {
  const bool is_plan = !report.file.empty();
  std::string text = concat("Cohort ", cohort_version_text(), is_plan ? ": a plan for " : ": ",
                            counted(report.ranks(), "rank"), " on ", counted(report.nodes.size(), "node"), "\n");
  const std::string routes =
      is_plan || report.ranks() > 1
          ? describe(report.routes)
          : "\nOne rank has no routes to show. To see a job's, use a launcher: mpiexec -n 2 cohort-info\n";
  for (const Node &node : report.nodes) text += describe(node);
  text += concat("\nTransports", is_plan ? ", as they are here and not on that machine" : "", "\n",
                 describe(report.transports), routes, report.warnings.empty() ? "\nNo warnings.\n" : "\nWarnings\n\n");
  for (const Warning &warning : report.warnings) text += concat("  ", warning.message, "\n");
  return text;
}

}  // namespace cohort::info
