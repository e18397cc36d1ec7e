// The report of a stall, which travels along the ranks that wait for each other.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace cohort::bootstrap {

// It has one size however long the chain is, and keeps the lines of the first few ranks and of the last.
struct StallReport {
  // The world rank that began it, and that rank's number for it.
  int origin = 0;
  uint32_t serial = 0;

  int hops = 0;
  int last_uncertain_hop = -1;        // whose wait may end though the next one's doesn't
  std::array<int, 8> latest_ranks{};  // in the world, by their hops
  std::array<std::array<char, 480>, 4> lines{};

  void add(int world_rank, const std::string &line, bool is_certain);
  // `first_of_circle` is the hop that the report has come back to, if any.
  void print(int first_of_circle = -1) const noexcept;
};

}  // namespace cohort::bootstrap
