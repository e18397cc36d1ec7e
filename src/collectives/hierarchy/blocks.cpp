// The hierarchical collectives with a block for each rank: allgather, reduce_scatter and their v forms.
#include "collectives/hierarchy/block_stages.hpp"

namespace cohort::collectives {
namespace {

class Allgather final : public BlockStages {
 public:
  Allgather(Hierarchy &hierarchy, const Call &call)
      : BlockStages(hierarchy, call, call.element_size, hierarchy.partition().smallest()) {
    const size_t bytes = longest_segment() * call.element_size;
    staged_ =
        is_staged_already() ? std::array{recv(0), recv(0)} : reserve({bytes, segmentation_.segments() > 1 ? bytes : 0});
  }

 private:
  std::byte *own_share(int segment) const {
    return staged_[turn(segment)] + share_start(segment, hierarchy_.position()) * call_.element_size;
  }
  std::byte *own_part(int segment) const { return own_share(segment) + part_start(segment) * call_.element_size; }

  progress::Task up(int segment) override {
    const std::byte *const given = send(own_first(segment));
    if (segmentation_.rails() == 1) {
      return elements_.run_blocks(hierarchy_.local(), COHORT_GATHERV, given, own_part(segment),
                                  member_counts(segment, 0));
    }
    return elements_.exchange(hierarchy_.local(), given, own_part(segment), own_counts(segment),
                              member_counts(segment, hierarchy_.position()));
  }

  progress::Task across(int segment) override {
    return elements_.run_blocks(hierarchy_.rail(), COHORT_ALLGATHERV, own_part(segment), own_share(segment),
                                part_counts(segment));
  }

  progress::Task down(int segment) override {
    std::byte *const staged = staged_[turn(segment)];
    co_await spread_from_rails(own_share(segment), staged, share_counts(segment));
    if (!is_staged_already()) unpack(segment, staged);
  }

  std::array<std::byte *, 2> staged_{};
};

// The mirror image of allgather. Partials go up and across, and elements come down.
class ReduceScatter final : public BlockStages {
 public:
  ReduceScatter(Hierarchy &hierarchy, const Call &call)
      : BlockStages(hierarchy, call, call.reduction.partial_size(), hierarchy.partition().smallest()),
        partials_(Parts::partials(call)) {
    const size_t share = share_counts(0)(hierarchy.position()) * partials_.element_size();
    const auto buffers = reserve(
        {share, segmentation_.segments() > 1 ? share : 0, packs() ? longest_segment() * partials_.element_size() : 0,
         call.reduction.is_direct() ? 0 : part_counts(0)(hierarchy.part()) * call.element_size});
    shares_ = {buffers[0], buffers[1]};
    staged_ = buffers[2];
    narrowed_ = buffers[3];
  }

 private:
  bool packs() const { return !is_staged_already() || !call_.reduction.is_direct(); }
  std::byte *own_part(int segment) const {
    return shares_[turn(segment)] + part_start(segment) * partials_.element_size();
  }

  progress::Task up(int segment) override {
    if (packs()) {
      for_each_piece(segment, [&](size_t at, Extent elements) {
        call_.reduction.widen(staged_ + at * partials_.element_size(), send(elements.first), elements.count);
      });
    }
    return reduce_to_rails(partials_, packs() ? staged_ : send(0), shares_[turn(segment)], share_counts(segment));
  }

  progress::Task across(int segment) override {
    return partials_.run_blocks(hierarchy_.rail(), COHORT_REDUCE_SCATTERV, shares_[turn(segment)], own_part(segment),
                                part_counts(segment));
  }

  progress::Task down(int segment) override {
    const std::byte *finished = own_part(segment);
    if (!call_.reduction.is_direct()) {
      call_.reduction.narrow(narrowed_, finished, part_counts(segment)(hierarchy_.part()), partition_.ranks());
      finished = narrowed_;
    }
    std::byte *const results = recv(own_first(segment));
    if (segmentation_.rails() == 1) {
      return elements_.run_blocks(hierarchy_.local(), COHORT_SCATTERV, finished, results, member_counts(segment, 0));
    }
    return elements_.exchange(hierarchy_.local(), finished, results, member_counts(segment, hierarchy_.position()),
                              own_counts(segment));
  }

  const Parts partials_;
  std::array<std::byte *, 2> shares_{};  // the share of this rank's rail, for two segments in turn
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
