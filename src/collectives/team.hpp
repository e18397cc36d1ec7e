// Some of a group's ranks, or all, and their means to run a collective together.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "collectives/executor.hpp"
#include "collectives/runner.hpp"

namespace cohort::collectives {

// Finishes the collective that a link has started.
progress::Task finish_on(progress::Link &link);

class Team;

// A team's division into smaller teams. collectives/hierarchy implements it, and is itself built of teams.
class Subteams {
 public:
  Subteams() = default;
  Subteams(const Subteams &) = delete;
  virtual ~Subteams() = default;

  // Called once, by the team that owns them.
  virtual void serve(Team &whole) = 0;
  // Whether each subteam is a run of consecutive ranks.
  virtual bool is_in_order() const = 0;
  // As the team's.
  virtual Team *rail_across_nodes() = 0;
  virtual progress::Task run(const Call &call) = 0;
  virtual progress::Task start(const Call &call) = 0;
  virtual progress::Task compare(const Call &call) = 0;
};

// A team borrows its links and its preferences.
class Team final : public Runner {
 public:
  // Who is in a team, and where.
  struct Membership {
    std::vector<int> members;  // group ranks
    int rank = 0;              // this one's number among them
    int nodes = 1;
    bool is_whole_group = true;
  };

  Team(Membership membership, Links links, const Preferences &preferences, std::unique_ptr<Subteams> hierarchy);

  int rank() const { return rank_; }
  int size() const { return facts_.ranks; }
  int group_rank(int member) const { return members_[static_cast<size_t>(member)]; }

  // A team of some members, each on a node of its own. This one is number `rank` among them.
  std::unique_ptr<Team> across_nodes(std::vector<int> members, int rank) const;

  // The team at the top of the hierarchy, if it has a rank on each of several nodes and this rank is in it.
  Team *rail_across_nodes();
  // All members call this before the first collective. `native` connects that rail, and is NULL where there is none.
  void offload_through(progress::Link *native);

  Route select(const Call &call) const override { return collectives::select(call, facts_, preferences_); }
  progress::Task run(const Call &call) override;
  // The same for a caller that would advance the task straight away. It starts the call, and a short one may end there,
  // with no task.
  progress::Task start(const Call &call) {
    progress::Link *const link = fast_path(call);
    if (link == nullptr) return start_by_route(call);
    return link->start(call) ? progress::Task() : finish_on(*link);
  }
  // Runs it by this algorithm, whatever the rules say.
  progress::Task run_schedule(const Call &call, const algorithms::Algorithm &algorithm) {
    return executor_.run(call, algorithm);
  }

  bool has_route(const Call &call) const {
    return facts_.links.bytes != nullptr || (facts_.links.whole != nullptr && facts_.links.whole->offers(call));
  }
  // Throws what select would, before anything has started.
  void require_route(const Call &call) const {
    if (facts_.links.bytes == nullptr) select(call);
  }

  // The link that would run the whole call, if that is known without looking at the rules; otherwise NULL.
  progress::Link *fast_path(const Call &call) const {
    progress::Link *link = facts_.links.whole;
    return call.count * call.element_size < fast_path_below_[call.collective] && link->offers(call) ? link : nullptr;
  }

  // A barrier among the members on this node, if they share memory. It carries the call's signature, and so finds a
  // mismatch among them.
  progress::Task compare(const Call &call);
  // Whether all members share a link that compares their calls.
  bool compares() const { return facts_.links.whole != nullptr && facts_.links.whole->offers(COHORT_BARRIER); }

 private:
  // All of a call that selection reads, unless it is a v form.
  struct Question {
    size_t count = 0;
    size_t element_size = SIZE_MAX;  // which no call has
    const algorithms::Algorithm *imposed = nullptr;
    uint64_t dtype_and_op = 0;
    bool commutes = false;
    bool operator==(const Question &) const = default;
  };
  struct Decision {
    Question question;
    Route route;
    enum : uint8_t { by_link, by_schedule, by_levels, after_comparing } way = by_link;
  };

  Question question_of(const Call &call) const;
  const Decision &decide(const Call &call);
  void decide_afresh(const Call &call, Decision &decision) const;
  void impose(const Route &route);
  progress::Task start_by_route(const Call &call);
  progress::Task follow(const Call &call, const Route &route);
  progress::Task follow_after_comparing(const Call &call, Route route);

  TeamFacts facts_;
  std::array<size_t, last_collective + 1> fast_path_below_{};  // bytes
  std::vector<Decision> decisions_;                            // the latest for each collective
  std::vector<int> listed_members_;                            // empty if they are evenly spaced
  RankSpan members_;
  int rank_;
  const Preferences &preferences_;
  Executor executor_;
  std::unique_ptr<Subteams> hierarchy_;
  Team *offloading_rail_ = nullptr;
};

}  // namespace cohort::collectives
