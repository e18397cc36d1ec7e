// A team as local teams, and rails that run across them.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "collectives/hierarchy/partition.hpp"
#include "collectives/team.hpp"
#include "support/scratch.hpp"

namespace cohort::collectives {

// Each part of the partition is a local team. Rail i is the team of member i of every part, so there are as many rails
// as the smallest part has members. A rail may have a hierarchy of its own. A call that needs only one rail takes the
// team of the leaders, which is rail 0 unless other members are nearer to their NICs.
//
// A call goes up through the local teams, across the rails and down again. In every collective, a leader first hears
// from its whole local team, and only then waits for other parts. So if ranks of one node make different calls, they
// still come to the same shared-memory link, which finds the mismatch, before any of them waits for something else.
class Hierarchy final : public Subteams {
 public:
  // Those that one rank is in.
  struct Teams {
    std::unique_ptr<Team> local;
    std::unique_ptr<Team> rail;     // NULL if it is on none
    std::unique_ptr<Team> leaders;  // NULL if it doesn't lead, or if they are a rail
    int leader = 0;                 // its position in the local team
  };

  // For rank `rank` of the partition.
  Hierarchy(Partition partition, int rank, bool divides_nodes, Teams teams)
      : partition_(std::move(partition)),
        rank_(rank),
        part_(partition_.part_of(rank)),
        leader_(teams.leader),
        divides_nodes_(divides_nodes),
        local_(std::move(teams.local)),
        rail_(std::move(teams.rail)),
        leaders_(std::move(teams.leaders)) {}

  const Partition &partition() const { return partition_; }
  int rank() const { return rank_; }
  int part() const { return part_; }
  int position() const { return local_->rank(); }
  int leader() const { return leader_; }
  bool leads() const { return position() == leader_; }
  bool divides_nodes() const { return divides_nodes_; }
  Team &leaders() { return leaders_ != nullptr ? *leaders_ : *rail_; }
  Team &whole() { return *whole_; }
  Team &local() { return *local_; }
  Team &rail() { return *rail_; }
  // A call that learns its sizes step by step needs several.
  static constexpr size_t scratches = 3;
  Scratch &scratch(size_t index) { return scratch_[index]; }

  // So that one short node doesn't narrow all others, there are as many *wide rails* as most nodes have members. A
  // member of a shorter node serves a run of them, from the first rail of its position to that of the next.
  int wide_rails() const { return divides_nodes_ ? partition_.smallest() : partition_.median(); }
  int first_wide_rail(int position) const;
  // Its position in that part.
  int server_of_wide_rail(int part, int index) const;
  // One that this rank serves. The first call makes it.
  Team &wide_rail(int index);

  void serve(Team &whole) override { whole_ = &whole; }
  Team *rail_across_nodes() override { return rail_ != nullptr ? rail_->rail_across_nodes() : nullptr; }
  // An operator that doesn't commute, and a scan, need a partition that is in order.
  progress::Task run(const Call &call) override;
  progress::Task start(const Call &call) override;
  progress::Task compare(const Call &call) override;
  bool is_in_order() const override { return partition_.is_in_order(); }
  // An empty gather: the leader waits for its local team, whose other members don't wait.
  progress::Task check_in(const Call &call);

 private:
  progress::Task barrier(const Call &call);
  // The steps of a short allreduce.
  enum Step { up, across, down, steps };
  progress::Task start_step(const Call &call, int step);
  progress::Task finish_steps(const Call &call, progress::Task started, int next_step);

  Partition partition_;
  int rank_;
  int part_;
  int leader_;
  bool divides_nodes_;  // a node may hold several parts
  Team *whole_ = nullptr;
  std::unique_ptr<Team> local_;
  std::unique_ptr<Team> rail_;
  std::unique_ptr<Team> leaders_;
  std::vector<std::unique_ptr<Team>> wide_rails_;
  std::array<Scratch, scratches> scratch_;
  Call step_{};  // that a short allreduce has reached
};

}  // namespace cohort::collectives
