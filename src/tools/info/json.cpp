// The report for programs. cohort-info(1) lists the fields.
#include "support/json.hpp"

#include "support/text.hpp"
#include "tools/info/report.hpp"

namespace cohort::info {
namespace {

using topology::Cpu;

// Any value, as its text. An empty string is null.
struct Json {
  Json() = default;
  Json(const std::string &value) : text(value.empty() ? "null" : json_string(value)) {}
  Json(bool value) : text(value ? "true" : "false") {}
  Json(std::integral auto value) : text(concat(value)) {}
  template <class Item>
  Json(const std::vector<Item> &items) : text("[") {
    for (const Item &item : items) text += concat(text.size() > 1 ? ", " : "", Json(item).text);
    text += ']';
  }

  std::string text = "null";
};

Json object(std::initializer_list<std::pair<const char *, Json>> members, const char *separator = ", ") {
  Json json;
  json.text = "{";
  for (const auto &[name, value] : members) {
    json.text += concat(json.text.size() > 1 ? separator : "", json_string(name), ": ", value.text);
  }
  json.text += '}';
  return json;
}

// A list of objects, each on a line of its own.
class Lines {
 public:
  void add(std::initializer_list<std::pair<const char *, Json>> members) {
    text_ += concat(text_.empty() ? "\n  " : ",\n  ", object(members).text);
  }
  Json json() const {
    Json list;
    list.text = concat("[", text_, "]");
    return list;
  }

 private:
  std::string text_;
};

void add_ranks(Lines &lines, const Node &node, size_t index) {
  const topology::Machine &machine = node.machine;
  for (const Rank &rank : node.ranks) {
    std::vector<std::string> nics;
    for (const topology::Nic *nic : machine.nearest_nics(rank.cpus)) nics.push_back(nic->bus_id);
    lines.add({{"rank", rank.number},
               {"node", index},
               {"cpus", rank.cpus},
               {"cores", machine.touched(&Cpu::core, rank.cpus)},
               {"l3", machine.touched(&Cpu::l3, rank.cpus)},
               {"numa", machine.touched(&Cpu::numa, rank.cpus)},
               {"packages", machine.touched(&Cpu::package, rank.cpus)},
               {"gpu", rank.gpu},
               {"device", rank.device < 0 ? Json() : Json(rank.device)},
               {"nics", nics}});
  }
}

void add_gpus(Lines &lines, const Node &node, size_t index) {
  const topology::Machine &machine = node.machine;
  for (const topology::Gpu &gpu : machine.gpus) {
    std::vector<Json> links;
    for (size_t peer = 0; peer < gpu.nvlink.size(); ++peer) {
      if (gpu.nvlink[peer] == 0) continue;
      links.push_back(object({{"bus_id", machine.gpus[peer].bus_id}, {"mb_per_s", gpu.nvlink[peer]}}));
    }
    lines.add({{"node", index},
               {"bus_id", gpu.bus_id},
               {"name", gpu.name},
               {"numa", machine.touched(&Cpu::numa, gpu.near)},
               {"packages", machine.touched(&Cpu::package, gpu.near)},
               {"ranks", node.users_of(gpu)},
               {"nvlink", gpu.nvlink.empty() ? Json() : Json(links)}});
  }
}

}  // namespace

std::string as_json(const Report &report) {
  Lines nodes, ranks, gpus, other_gpus, nics, transports, routes, warnings;
  for (size_t index = 0; const Node &node : report.nodes) {
    const topology::Machine &machine = node.machine;
    const auto total = [&](topology::Part part) { return machine.touched(part, machine.all_cpus()).size(); };
    nodes.add({{"name", node.name},
               {"packages", total(&Cpu::package)},
               {"numa_nodes", total(&Cpu::numa)},
               {"cores", total(&Cpu::core)},
               {"shm_free_bytes", node.shm_bytes ? Json(*node.shm_bytes) : Json()}});
    add_ranks(ranks, node, index);
    add_gpus(gpus, node, index);
    for (const topology::OtherGpu &gpu : machine.other_gpus) {
      other_gpus.add({{"node", index},
                      {"bus_id", gpu.bus_id},
                      {"vendor", gpu.vendor},
                      {"name", gpu.name},
                      {"numa", machine.touched(&Cpu::numa, gpu.near)},
                      {"packages", machine.touched(&Cpu::package, gpu.near)}});
    }
    for (const topology::Nic &nic : machine.nics) {
      nics.add({{"node", index},
                {"bus_id", nic.bus_id},
                {"name", nic.name},
                {"fabric", nic.is_fabric},
                {"kind", kind_of(nic)},
                {"numa", machine.touched(&Cpu::numa, nic.near)},
                {"packages", machine.touched(&Cpu::package, nic.near)}});
    }
    ++index;
  }
  for (const Transport &transport : report.transports) {
    transports.add({{"name", transport.name},
                    {"version", transport.version_text()},
                    {"available", transport.reason.empty()},
                    {"reason", transport.reason},
                    {"lacking_ranks", transport.lacking.empty() ? Json() : Json(transport.lacking)}});
  }
  for (const Route &route : report.routes) {
    routes.add({{"memory", route.memory},
                {"collective", route.collective},
                {"from_bytes", route.from_bytes},
                {"transport", route.transport},
                {"algorithm", route.algorithm},
                {"reason", route.reason}});
  }
  for (const Warning &warning : report.warnings) {
    warnings.add({{"kind", warning.kind}, {"ranks", warning.ranks}, {"message", warning.message}});
  }
  return object({{"version", cohort_version_text()},
                 {"topology", report.file},
                 {"nodes", nodes.json()},
                 {"ranks", ranks.json()},
                 {"gpus", gpus.json()},
                 {"other_gpus", other_gpus.json()},
                 {"nics", nics.json()},
                 {"transports", transports.json()},
                 {"routes", routes.json()},
                 {"warnings", warnings.json()}},
                ",\n ")
             .text +
         "\n";
}

}  // namespace cohort::info
