// Runs an algorithm's schedule through the group's router, or over NCCL.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/selection.hpp"
#include "collectives/workspace.hpp"
#include "messages/matching/transfer.hpp"
#include "progress/link.hpp"
#include "progress/task.hpp"
#include "support/rank_span.hpp"
#include "support/scratch.hpp"

namespace cohort::collectives {

// Runs one call at a time, and keeps its memory from each to the next.
class Executor {
 public:
  // `members` are the group ranks that take part. `router` may be NULL if there is only one. With no workspace, all
  // buffers are on the host.
  Executor(messages::Router *router, RankSpan members, int rank, Workspace *workspace = nullptr)
      : router_(router), members_(members), rank_(rank), workspace_(workspace) {}
  // For a team, on the host. `is_spread` says that no two members share a node.
  Executor(const Links &links, RankSpan members, int rank, bool is_spread)
      : router_(links.router),
        members_(members),
        rank_(rank),
        largest_tag_(links.largest_tag),
        is_spread_(is_spread),
        workspace_(nullptr) {}
  // Over NCCL, whose messages have no tags and never reach the host.
  Executor(progress::Link &nccl, RankSpan members, int rank, Workspace &workspace)
      : nccl_(&nccl), members_(members), rank_(rank), workspace_(&workspace) {}

  progress::Task run(const Call &call, const algorithms::Algorithm &algorithm);
  // The same for host memory, but it takes at once all steps that needn't wait. If that was all, it makes no task.
  progress::Task start(const Call &call, const algorithms::Algorithm &algorithm);

 private:
  // All that the schedule of a call depends on, unless it is a v form.
  struct Key {
    const algorithms::Algorithm *algorithm;
    size_t count, element_size, partial_size;
    int root;
    bool direct, in_place;
    bool operator==(const Key &) const = default;
  };
  class Running;

  void prepare(const Call &call, const algorithms::Algorithm &algorithm);
  void build(const Call &call, const Key &key);
  bool advance(const Call &call);
  bool advance_at_once(const Call &call);
  progress::Task start_waiting(const Call &call, bool has_tried);
  progress::Task go_on(const Call &call, Running running);
  // `envelope` comes with its tag and context.
  bool transfer_at_once(messages::Envelope &envelope, const schedule::Step &step);
  void connect_new_peers(const Call &call);
  std::byte *at(schedule::Place place) const;
  std::byte *buffer_of(const schedule::Step &transfer) const;
  void issue(const Call &call, const schedule::Step &step);
  void compute(const Call &call, const schedule::Step &step) const;
  std::optional<int> tag_by_size(const schedule::Step &step) const;
  void start_transfer(const Call &call, const schedule::Step &step);
  bool transfers_are_done(const Call &call);
  bool poll_transfers(const Call &call);
  void require_right_size(const Call &call, const messages::Transfer &transfer) const;
  void finish() noexcept;

  messages::Router *router_ = nullptr;
  progress::Link *nccl_ = nullptr;
  RankSpan members_;
  int rank_;
  int largest_tag_ = COHORT_MAX_TAG;
  bool is_spread_ = false;
  Workspace *workspace_;

  Key key_{};  // has no algorithm unless the schedule can serve again
  schedule::Schedule schedule_;
  size_t next_step_ = 0;
  Scratch scratch_;
  std::array<std::byte *, 3> spaces_{};  // by schedule::Space
  // Since the last wait. They never grow during a call.
  std::vector<messages::Transfer> transfers_;
  std::vector<cohort_transfer_t> nccl_transfers_;
  std::vector<bool> is_connected_;  // to and from each member, over NCCL
};

}  // namespace cohort::collectives
