// Which way a call goes. The answer depends only on facts that all ranks share.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "collectives/algorithms/rules.hpp"
#include "collectives/call.hpp"

namespace cohort::messages {
class Router;
}  // namespace cohort::messages

namespace cohort::collectives {

struct Route {
  progress::Link *link = nullptr;  // NULL on one rank; for a hierarchy, the link that reaches farthest
  const algorithms::Algorithm *algorithm = nullptr;  // NULL if the link runs the whole collective
  const char *reason = nullptr;
  const char *transport = nullptr;  // for the user, where that is not the link's name
  bool mpi_is_faster = false;       // the MPI's blocking collective would beat this route
};

// What the user has asked of selection.
class Preferences {
 public:
  Preferences() = default;
  // `forced` is the text of COHORT_ALGORITHM. `rules` come before the default rules, and their reasons must outlive
  // this object. Throws COHORT_ERR_ARGUMENT, and lists the good names.
  explicit Preferences(std::string_view forced, std::vector<algorithms::Rule> rules = {});

  const algorithms::Algorithm *forced(cohort_collective_t collective) const { return forced_[collective]; }
  std::span<const algorithms::Rule> rules() const { return rules_; }
  // Whether they may give a hierarchy's step between nodes to the MPI.
  bool may_offload() const;

 private:
  std::array<const algorithms::Algorithm *, last_collective + 1> forced_{};
  std::vector<algorithms::Rule> rules_;
};

// The links among which a set of ranks can choose. Any may be NULL.
struct Links {
  progress::Link *whole = nullptr;     // runs whole collectives, in shared memory
  progress::Link *bytes = nullptr;     // moves the messages of schedules
  progress::Link *native = nullptr;    // runs the MPI's own collectives, which can't be called off
  messages::Router *router = nullptr;  // carries a schedule's messages, over `bytes` where ranks share no memory
  int largest_tag = COHORT_MAX_TAG;    // of `bytes`
};

// What selection knows of a team.
struct TeamFacts {
  int ranks = 1;
  int nodes = 1;
  bool is_whole_group = true;  // COHORT_ALGORITHM speaks of the program's calls, not of their parts
  Links links;
  bool has_hierarchy = false;
  bool hierarchy_is_in_order = false;  // its local teams are runs of consecutive ranks
  bool hierarchy_offloads = false;     // its rails across nodes have `native` links
  // For such a rail: what was chosen for the program's call, if that offloads.
  const algorithms::Algorithm *imposed = nullptr;
};

// Throws COHORT_ERR_UNSUPPORTED if there is no way.
Route select(const Call &call, const TeamFacts &facts, const Preferences &preferences);

// The bound of the fast path: a call whose own block has fewer bytes goes to the link `whole` without selection, if
// that link offers the call.
size_t fast_path_limit(cohort_collective_t collective, const TeamFacts &facts, const Preferences &preferences);

}  // namespace cohort::collectives
