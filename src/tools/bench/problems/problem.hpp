// A problem is work that a pattern does, with all the ways in which a program might do it instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cohort.h"
#include "tools/common/require.hpp"

namespace cohort::bench {

// The ranks of MPI_COMM_WORLD, which stand in a ring.
struct Ranks {
  cohort_group_t group;
  int rank;
  int size;
  bool request;  // Cohort's calls are started with a request, and then waited for

  int lower() const { return (rank + size - 1) % size; }
  int upper() const { return (rank + 1) % size; }

  // Makes a call of Cohort's to its end, given all arguments but the request.
  template <class Function, class... Leading>
  void finish(Function function, Leading... leading) const {
    cohort_request_t pending = nullptr;
    require(function(leading..., request ? &pending : nullptr));
    if (request) require(cohort_wait(&pending));
  }
};

enum class Means { cohort, datatypes, hand, library };

struct Way {
  std::string_view name;
  Means means;
  std::function<void()> call;  // collective
};

class Problem {
 public:
  static constexpr unsigned salts = 256;

  explicit Problem(const Ranks &ranks) : ranks_(ranks) {}
  virtual ~Problem() { cohort_pattern_destroy(&pattern_); }
  Problem(const Problem &) = delete;
  Problem &operator=(const Problem &) = delete;

  // Cohort's comes first. All work on the same arrays.
  std::span<const Way> ways() const { return ways_; }
  void add_way(std::string_view name, Means means, std::function<void()> call) {
    ways_.push_back({name, means, std::move(call)});
  }

  // Writes inputs, whose result no other salt would give.
  virtual void fill(unsigned salt) = 0;
  // The elements that are wrong on this rank, after fill(salt) and one call.
  virtual uint64_t count_wrong(unsigned salt) const = 0;
  // Stores to the outgoing data, as a time step would, so that no other core still holds its lines.
  virtual void rewrite() = 0;

 protected:
  // Exact for any place that fits in memory.
  static double value_at(size_t place, unsigned salt) { return static_cast<double>(place * salts + salt); }

  const Ranks ranks_;
  cohort_pattern_t pattern_ = nullptr;

 private:
  std::vector<Way> ways_;
};

// A problem that is not yet in memory.
struct Cell {
  std::string name;  // words that tell it from the rest of its family
  size_t bytes;      // of a rank's arrays, roughly
  std::function<std::unique_ptr<Problem>(const Ranks &)> make;
};

// A family's extent is the edge of its cube, or the number of its ghosts or particles.
struct CellFamily {
  std::span<const size_t> usual_extents;
  size_t largest_extent;  // beyond which the MPI's counts would overflow
  std::vector<Cell> (*cells)(size_t extent, int ranks);
};

extern const CellFamily halos_with_corners, halos_of_two_faces, ghost_exchanges, transposes, migrations;

}  // namespace cohort::bench
