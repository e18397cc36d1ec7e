// Runs all ranks' teams, routers and hierarchies in one thread, over a transport with unbuffered sends.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "collectives/selection.hpp"
#include "simulated_call.hpp"
#include "topology/placement.hpp"

namespace cohort::simulation {

// What a rank has sent in a call.
struct Traffic {
  size_t messages = 0;
  size_t messages_between_nodes = 0;
  size_t bytes_between_nodes = 0;
  size_t wildcard_receives = 0;  // that it has posted
};

// The teams within a node have no shared memory here, so their steps are schedules too.
class Job {
 public:
  // The ranks must have a hierarchy. `forced` is as COHORT_ALGORITHM.
  explicit Job(const std::vector<topology::Placement> &placements, std::string_view forced = "");
  ~Job();

  int size() const { return static_cast<int>(ranks_.size()); }

  // Gives each rank's traffic. Throws std::runtime_error at a deadlock, a wrong result or a write outside it. Of the
  // call's algorithm, only the collective and whether the operator commutes count. All calls have one tag, so a message
  // that is left over spoils the next.
  std::vector<Traffic> run(const Call &call);
  // The same, with layouts that the caller may have changed.
  std::vector<Traffic> run(std::span<const Layout> layouts);

 private:
  friend size_t bytes_kept_by_first_rank(const std::vector<topology::Placement> &placements);
  struct Wire;
  struct Rank;

  collectives::Preferences preferences_;
  std::unique_ptr<Wire> wire_;
  std::vector<std::unique_ptr<Rank>> ranks_;
};

// What its link, router and teams hold on the heap.
size_t bytes_kept_by_first_rank(const std::vector<topology::Placement> &placements);

}  // namespace cohort::simulation
