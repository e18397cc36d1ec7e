// Runs an algorithm's schedule over a link that moves bytes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/workspace.hpp"
#include "progress/link.hpp"
#include "progress/task.hpp"
#include "support/scratch.hpp"

namespace cohort::collectives {

// Runs one call at a time, and keeps its memory from each to the next.
class Executor {
 public:
  // `link` connects the whole group, of which `members` take part. It may be NULL if there is only one. With no
  // workspace, all buffers are on the host.
  Executor(progress::Link *link, std::span<const int> members, int rank, Workspace *workspace = nullptr)
      : link_(link), members_(members), rank_(rank), workspace_(workspace) {}

  progress::Task run(const Call &call, const algorithms::Algorithm &algorithm);

 private:
  // All that the schedule of a call depends on, unless it is a v form.
  struct Key {
    const algorithms::Algorithm *algorithm;
    size_t count, element_size, partial_size;
    int root;
    bool direct, commutes, in_place;
    bool operator==(const Key &) const = default;
  };
  class Running;

  void prepare(const Call &call, const algorithms::Algorithm &algorithm);
  void connect_new_peers(const Call &call);
  void issue(const Call &call, const schedule::Step &step);
  bool transfers_are_done(const Call &call);
  void finish() noexcept;

  progress::Link *link_;
  std::span<const int> members_;
  int rank_;
  Workspace *workspace_;

  std::optional<Key> key_;
  schedule::Schedule schedule_;
  Scratch scratch_;
  std::byte *scratch_base_ = nullptr;
  std::vector<cohort_transfer_t> transfers_;  // since the last wait; never grows during a call
  std::vector<bool> is_connected_;            // to and from each member, if the link connects late
};

}  // namespace cohort::collectives
