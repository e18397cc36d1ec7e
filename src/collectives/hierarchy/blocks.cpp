// The hierarchical collectives with a block for each rank: allgather, reduce_scatter and their v forms.
#include "collectives/hierarchy/block_stages.hpp"

namespace cohort::collectives {
namespace {

class Allgather final : public BlockStages {
 public:
  Allgather(Hierarchy &hierarchy, const Call &call)
      : BlockStages(hierarchy, call, call.element_size, hierarchy.wide_rails()) {
    const size_t bytes = longest_segment() * call.element_size;
    staged_ =
        is_staged_already() ? std::array{recv(0), recv(0)} : reserve({bytes, segmentation_.segments() > 1 ? bytes : 0});
  }

 private:
  std::byte *share(int segment, int rail) const {
    return staged_[turn(segment)] + shares(segment, 0, rail) * call_.element_size;
  }
  // NULL unless this rank serves the rail.
  std::byte *own_part(int segment, int rail) const {
    return serves(rail) ? share(segment, rail) + part_start(segment, rail) * call_.element_size : nullptr;
  }

  progress::Task up(int segment) override {
    if (!has_a_member_for_each_rail()) return up_rail_by_rail(segment);
    const int rail = hierarchy_.position();
    return elements_.exchange(hierarchy_.local(), send(own_first(segment)), own_part(segment, rail),
                              own_counts(segment), member_counts(segment, rail));
  }

  progress::Task up_rail_by_rail(int segment) {
    for (int rail = 0; rail < segmentation_.rails(); ++rail) {
      co_await elements_.run_blocks(hierarchy_.local(), COHORT_GATHERV, send(own_first(segment, rail)),
                                    own_part(segment, rail), member_counts(segment, rail), server_of(rail));
    }
  }

  progress::Task across(int segment, int rail, Team &team) override {
    return elements_.run_blocks(team, COHORT_ALLGATHERV, own_part(segment, rail), share(segment, rail),
                                part_counts(segment, rail));
  }

  progress::Task down(int segment) override {
    std::byte *const staged = staged_[turn(segment)];
    co_await spread_from_rails(share(segment, first_own_rail()), staged, served_counts(segment));
    if (!is_staged_already()) unpack(segment, staged);
  }

  std::array<std::byte *, 2> staged_{};
};

// The mirror image of allgather. Partials go up and across, and elements come down.
class ReduceScatter final : public BlockStages {
 public:
  ReduceScatter(Hierarchy &hierarchy, const Call &call)
      : BlockStages(hierarchy, call, call.reduction.partial_size(), hierarchy.wide_rails()),
        partials_(Parts::partials(call)) {
    const size_t served = served_counts(0)(hierarchy.position()) * partials_.element_size();
    const size_t narrowed =
        is_on_rail() && !call.reduction.is_direct() ? part_counts(0, first_own_rail())(hierarchy.part()) : 0;
    const auto buffers =
        reserve({served, segmentation_.segments() > 1 ? served : 0,
                 packs() ? longest_segment() * partials_.element_size() : 0, narrowed * call.element_size});
    served_ = {buffers[0], buffers[1]};
    staged_ = buffers[2];
    narrowed_ = buffers[3];
  }

 private:
  bool packs() const { return !is_staged_already() || !call_.reduction.is_direct(); }
  // These two are for a rail that this rank serves.
  std::byte *share(int segment, int rail) const {
    return served_[turn(segment)] + shares(segment, first_own_rail(), rail) * partials_.element_size();
  }
  std::byte *own_part(int segment, int rail) const {
    return share(segment, rail) + part_start(segment, rail) * partials_.element_size();
  }

  progress::Task up(int segment) override {
    if (packs()) {
      for_each_piece(segment, [&](size_t at, Extent elements) {
        call_.reduction.widen(staged_ + at * partials_.element_size(), send(elements.first), elements.count);
      });
    }
    return reduce_to_rails(partials_, packs() ? staged_ : send(0), served_[turn(segment)], served_counts(segment));
  }

  progress::Task across(int segment, int rail, Team &team) override {
    return partials_.run_blocks(team, COHORT_REDUCE_SCATTERV, share(segment, rail), own_part(segment, rail),
                                part_counts(segment, rail));
  }

  // This part's elements on a rail, or NULL unless this rank serves it.
  const std::byte *finish(int segment, int rail) const {
    if (!serves(rail)) return nullptr;
    if (call_.reduction.is_direct()) return own_part(segment, rail);
    call_.reduction.narrow(narrowed_, own_part(segment, rail), part_counts(segment, rail)(hierarchy_.part()),
                           partition_.ranks());
    return narrowed_;
  }

  progress::Task down(int segment) override {
    if (!has_a_member_for_each_rail()) return down_rail_by_rail(segment);
    const int rail = hierarchy_.position();
    return elements_.exchange(hierarchy_.local(), finish(segment, rail), recv(own_first(segment)),
                              member_counts(segment, rail), own_counts(segment));
  }

  progress::Task down_rail_by_rail(int segment) {
    for (int rail = 0; rail < segmentation_.rails(); ++rail) {
      co_await elements_.run_blocks(hierarchy_.local(), COHORT_SCATTERV, finish(segment, rail),
                                    recv(own_first(segment, rail)), member_counts(segment, rail), server_of(rail));
    }
  }

  const Parts partials_;
  std::array<std::byte *, 2> served_{};  // the shares of this rank's rails, for two segments in turn
  std::byte *staged_ = nullptr;
  std::byte *narrowed_ = nullptr;
};

}  // namespace

progress::Task allgather_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<Allgather>(hierarchy, call);
}
progress::Task reduce_scatter_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<ReduceScatter>(hierarchy, call);
}

}  // namespace cohort::collectives
