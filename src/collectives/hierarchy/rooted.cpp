// The hierarchical gather and scatter: each part's blocks travel as one message between its leader and the root's.
#include "collectives/hierarchy/block_stages.hpp"

namespace cohort::collectives {
namespace {

// The root and its leader stage whole segments, and the other leaders only their own parts.
class RootedStages : public BlockStages {
 protected:
  // `all_blocks` is the root's buffer.
  RootedStages(Hierarchy &hierarchy, const Call &call, const void *all_blocks, bool needs_spare = false)
      : BlockStages(hierarchy, call, call.element_size, 1) {
    const bool stages_all = is_root() || (is_with_root() && hierarchy.leads());
    const size_t count = stages_all ? longest_segment() : hierarchy.leads() ? part_counts(0, 0)(hierarchy.part()) : 0;
    const bool stages_in_buffer = is_root() && is_staged_already();
    const size_t bytes = stages_in_buffer ? 0 : count * call.element_size;
    const auto buffers =
        reserve({bytes, segmentation_.segments() > 1 ? bytes : 0, needs_spare ? own_count(0) * call.element_size : 0});
    staged_ = {buffers[0], buffers[1]};
    if (stages_in_buffer) staged_.fill(static_cast<std::byte *>(const_cast<void *>(all_blocks)));
    spare_ = buffers[2];
  }
  ~RootedStages() = default;

  bool is_root() const { return hierarchy_.rank() == call_.root; }
  std::byte *staged(int segment) const { return staged_[turn(segment)]; }
  // Room for this rank's piece of a segment, if the constructor was asked for it.
  std::byte *spare() const { return spare_; }
  std::byte *own_part(int segment) const {
    if (!hierarchy_.leads()) return nullptr;
    return staged(segment) + (is_with_root() ? part_start(segment, 0) * call_.element_size : 0);
  }
  size_t own_count(int segment) const { return piece(hierarchy_.rank(), segment, 0).count; }

  // A gatherv or scatterv among the leaders, in which only the root's looks at all parts.
  progress::Task cross(Team &leaders, int segment, cohort_collective_t collective, const void *from, void *to) {
    const auto count_of = part_counts(segment, 0);
    const size_t count = count_of(hierarchy_.part());
    if (partition_.smallest() == partition_.largest())
      return elements_.run(leaders, traits_of(collective).plain_form, from, to, count, root_part());
    return elements_.run_private_blocks(leaders, collective, from, to, count, count_of, root_part());
  }

  // Takes a segment from the root to its leader with a gatherv, or the other way with a scatterv.
  progress::Task hand_over(int segment, cohort_collective_t collective) {
    if (!is_with_root() || root_position() == hierarchy_.leader()) return {};
    const auto count_of = [&](int position) { return position == root_position() ? shares(segment, 0, 1) : 0; };
    return elements_.run_blocks(hierarchy_.local(), collective, staged(segment), staged(segment), count_of,
                                hierarchy_.leader());
  }

 private:
  std::array<std::byte *, 2> staged_{};
  std::byte *spare_ = nullptr;
};

class Gather final : public RootedStages {
 public:
  Gather(Hierarchy &hierarchy, const Call &call) : RootedStages(hierarchy, call, call.recv) {}

 private:
  progress::Task up(int segment) override {
    return elements_.run(hierarchy_.local(), COHORT_GATHER, send(own_first(segment)), own_part(segment),
                         own_count(segment), hierarchy_.leader());
  }

  progress::Task across(int segment, int /*rail*/, Team &team) override {
    return cross(team, segment, COHORT_GATHERV, own_part(segment), staged(segment));
  }

  progress::Task down(int segment) override {
    co_await hand_over(segment, COHORT_SCATTERV);
    if (is_root() && !is_staged_already()) unpack(segment, staged(segment));
  }
};

class Scatter final : public RootedStages {
 public:
  Scatter(Hierarchy &hierarchy, const Call &call) : RootedStages(hierarchy, call, call.send, call.in_place != 0) {}

 private:
  progress::Task up(int segment) override {
    // As in a broadcast.
    if (segment == 0 && hierarchy_.local().compares()) co_await hierarchy_.check_in(call_);
    if (is_root() && !is_staged_already()) {
      for_each_piece(segment, [&](size_t at, Extent elements) {
        std::memcpy(staged(segment) + at * call_.element_size, send(elements.first),
                    elements.count * call_.element_size);
      });
    }
    co_await hand_over(segment, COHORT_GATHERV);
  }

  progress::Task across(int segment, int /*rail*/, Team &team) override {
    return cross(team, segment, COHORT_SCATTERV, staged(segment), own_part(segment));
  }

  // In place, the root's block must not be written back: MPI_Scatter's buffer may lie in memory that is read-only.
  progress::Task down(int segment) override {
    std::byte *const own = call_.in_place != 0 ? spare() : recv(own_first(segment));
    return elements_.run(hierarchy_.local(), COHORT_SCATTER, own_part(segment), own, own_count(segment),
                         hierarchy_.leader());
  }
};

}  // namespace

progress::Task gather_in_stages(Hierarchy &hierarchy, const Call &call) { return run_stages<Gather>(hierarchy, call); }
progress::Task scatter_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<Scatter>(hierarchy, call);
}

}  // namespace cohort::collectives
