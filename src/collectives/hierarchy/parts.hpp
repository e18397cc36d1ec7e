// The smaller collectives into which a hierarchy cuts a call.
#pragma once

#include "collectives/team.hpp"

namespace cohort::collectives {

// Runs sub-collectives of one call, all on one kind of element. They keep the program's signature. Blocks lie back to
// back, and whether one is in place follows from its pointers. A buffer that a rank doesn't use is ignored.
class Parts {
 public:
  // For sub-collectives that move the call's elements, that reduce its partials, and that carry no data.
  static Parts elements(const Call &call);
  static Parts partials(const Call &call);
  static Parts signals(const Call &call);

  size_t element_size() const { return model_.element_size; }

  progress::Task run(Team &team, cohort_collective_t collective, const void *send = nullptr, void *recv = nullptr,
                     size_t count = 0, int root = 0) const;

  // A v form with one block for each rank on one side. All ranks know count_of(rank), so where the counts are equal,
  // all take the plain form.
  template <class CountOf>
  progress::Task run_blocks(Team &team, cohort_collective_t collective, const void *send, void *recv, CountOf count_of,
                            int root = 0) const {
    BlockArrays layout(2 * static_cast<size_t>(team.size()));
    list(team, layout.data(), count_of);
    if (are_equal({layout.data(), layout.size() / 2}))
      return run(team, traits_of(collective).plain_form, send, recv, layout[0], root);
    const size_t own_count = layout[static_cast<size_t>(team.rank())];
    return run_listed(team, collective, send, recv, own_count, std::move(layout), root);
  }

  // A gatherv or scatterv in which only the root knows count_of(rank).
  template <class CountOf>
  progress::Task run_private_blocks(Team &team, cohort_collective_t collective, const void *send, void *recv,
                                    size_t own_count, CountOf count_of, int root) const {
    BlockArrays layout(team.rank() == root ? 2 * static_cast<size_t>(team.size()) : 0);
    if (team.rank() == root) list(team, layout.data(), count_of);
    return run_listed(team, collective, send, recv, own_count, std::move(layout), root);
  }

  template <class SentTo, class ReceivedFrom>
  progress::Task exchange(Team &team, const void *send, void *recv, SentTo sent_to, ReceivedFrom received_from) const {
    BlockArrays layout(4 * static_cast<size_t>(team.size()));
    list(team, layout.data(), sent_to);
    list(team, layout.data() + layout.size() / 2, received_from);
    return run_listed(team, COHORT_ALLTOALLV, send, recv, 0, std::move(layout), 0);
  }

 private:
  explicit Parts(const Call &call);

  // Writes each rank's count, and then each rank's offset.
  template <class CountOf>
  static void list(const Team &team, size_t *numbers, CountOf count_of) {
    size_t total = 0;
    for (int rank = 0; rank < team.size(); ++rank) {
      numbers[team.size() + rank] = total;
      total += numbers[rank] = count_of(rank);
    }
  }

  static bool are_equal(std::span<const size_t> counts);
  progress::Task run_listed(Team &team, cohort_collective_t collective, const void *send, void *recv, size_t own_count,
                            BlockArrays layout, int root) const;
  Call describe(const Team &team, cohort_collective_t collective, const void *send, void *recv, size_t count,
                int root) const;

  Call model_;
};

}  // namespace cohort::collectives
