// All that cohort-info has to say, whether it was found in a job or planned for a file, and the two ways to print it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topology/machine.hpp"

namespace cohort::info {

struct Rank {
  int number = 0;
  topology::CpuSet cpus;
  int device = -1;  // its own ordinal of `gpu`
  std::string gpu;  // a bus id, or empty
};

struct Node {
  std::string name;
  topology::Machine machine;
  std::vector<Rank> ranks;
  std::optional<uint64_t> shm_bytes;  // free in /dev/shm; absent in a plan or where there is no limit

  std::vector<int> users_of(const topology::Gpu &gpu) const;
};

struct Transport {
  std::string name;
  std::array<int, 3> version{};
  std::string reason;        // why it is unavailable, or empty
  std::vector<int> lacking;  // the ranks where it is unavailable, unless that is all of them

  std::string version_text() const;

  static auto fields(auto &self) { return std::tie(self.name, self.version, self.reason); }
};

// A route holds from its `from_bytes` up to those of the collective's next route.
struct Route {
  std::string collective;
  std::string memory;
  size_t from_bytes = 0;
  std::string transport;
  std::string algorithm;
  std::string reason;
};

struct Warning {
  std::string kind;
  std::vector<int> ranks;
  std::string message;
};

struct Report {
  std::string file;  // that it was planned for, or empty
  std::vector<Node> nodes;
  std::vector<Transport> transports;
  std::vector<Route> routes;
  std::vector<Warning> warnings;

  size_t ranks() const;
};

// Collective over the world. Only rank 0 gets the whole report.
Report survey();
// For one node like that in the file. Zero ranks means one for each GPU, or without GPUs for each core.
Report plan(const std::string &file, const topology::Machine &machine, int ranks);
void add_warnings(Report &report);

std::string as_tables(const Report &report);
std::string as_json(const Report &report);

// The transports that this process has, or lacks.
std::vector<Transport> local_transports();
std::string cohort_version_text();
// "Ethernet", "Slingshot" or "fabric".
std::string kind_of(const topology::Nic &nic);
// "0-3,8".
std::string ranges(std::span<const int> numbers);

}  // namespace cohort::info
