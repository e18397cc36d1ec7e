// The hierarchical collectives on one vector: broadcast, reduce, allreduce and the scans.
#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {
namespace {

class VectorStages : public Stages {
 protected:
  VectorStages(Hierarchy &hierarchy, const Call &call, size_t unit, int most_rails, bool needs_first_members = false)
      : Stages(hierarchy, call, Segmentation(hierarchy, call.count * unit, call.count, most_rails),
               needs_first_members) {}
  ~VectorStages() = default;

  // Takes one piece of a segment across its rail.
  virtual progress::Task cross(Team &rail, int segment, Extent piece) = 0;

  Extent whole(int segment) const { return segmentation_.segment(call_.count, segment); }
  // The pieces of the rails that a member of the local team serves.
  Extent served(int segment, int position) const {
    return segmentation_.pieces(call_.count, segment, first_rail(position), first_rail(position + 1));
  }
  Extent own(int segment) const { return served(segment, hierarchy_.position()); }
  auto piece_counts(int segment) const {
    return [this, segment](int position) { return served(segment, position).count; };
  }

 private:
  progress::Task across(int segment, int rail, Team &team) final {
    return cross(team, segment, segmentation_.piece(call_.count, segment, rail));
  }
};

// The root's local team gets each segment first, so any rank can be the root.
class Broadcast final : public VectorStages {
 public:
  Broadcast(Hierarchy &hierarchy, const Call &call)
      : VectorStages(hierarchy, call, call.element_size, hierarchy.wide_rails()) {}

 private:
  progress::Task up(int segment) override {
    // A broadcast alone would let a leader wait on its rail before it has heard from its local team, and so miss a
    // mismatch there.
    if (segment == 0 && hierarchy_.local().compares()) co_await hierarchy_.check_in(call_);
    if (!is_with_root()) co_return;
    const Extent part = whole(segment);
    const std::byte *source = call_.send != nullptr ? send(part.first) : nullptr;
    co_await elements_.run(hierarchy_.local(), COHORT_BROADCAST, source, recv(part.first), part.count, root_position());
  }

  progress::Task cross(Team &rail, int /*segment*/, Extent piece) override {
    std::byte *const place = recv(piece.first);
    return elements_.run(rail, COHORT_BROADCAST, place, place, piece.count, root_part());
  }

  progress::Task down(int segment) override {
    if (is_with_root()) return {};
    return spread_from_rails(recv(own(segment).first), recv(whole(segment).first), piece_counts(segment));
  }
};

// Reduce and allreduce. Partials go up and across, and elements come down. One rail finishes each piece, so all ranks
// get the same bits.
class Reduce final : public VectorStages {
 public:
  Reduce(Hierarchy &hierarchy, const Call &call)
      : VectorStages(hierarchy, call, call.reduction.partial_size(), hierarchy.wide_rails()),
        partials_(Parts::partials(call)) {
    const size_t piece = own(0).count;
    const size_t running = works_in_recv() ? 0 : piece * partials_.element_size();
    const auto buffers = reserve({running, running, is_direct() ? 0 : whole(0).count * partials_.element_size(),
                                  is_direct() || call.recv != nullptr ? 0 : piece * call.element_size});
    running_ = {buffers[0], buffers[1]};
    widened_ = buffers[2];
    narrowed_ = buffers[3];
  }

 private:
  bool is_direct() const { return call_.reduction.is_direct(); }
  bool works_in_recv() const { return is_direct() && call_.recv != nullptr; }
  std::byte *running(int segment) const { return works_in_recv() ? recv(own(segment).first) : running_[turn(segment)]; }

  progress::Task up(int segment) override {
    const Extent part = whole(segment);
    if (!is_direct()) call_.reduction.widen(widened_, send(part.first), part.count);
    return reduce_to_rails(partials_, is_direct() ? send(part.first) : widened_, running(segment),
                           piece_counts(segment));
  }

  progress::Task cross(Team &rail, int segment, Extent piece) override {
    std::byte *const place = running(segment) + (piece.first - own(segment).first) * partials_.element_size();
    return partials_.run(rail, call_.collective, place, place, piece.count,
                         call_.collective == COHORT_REDUCE ? root_part() : 0);
  }

  progress::Task down(int segment) override {
    const bool to_all = call_.collective == COHORT_ALLREDUCE;
    if (!to_all && !is_with_root()) return {};
    const Extent piece = own(segment);
    std::byte *finished = running(segment);
    if (!is_direct()) {
      finished = call_.recv != nullptr ? recv(piece.first) : narrowed_;
      call_.reduction.narrow(finished, running(segment), piece.count, hierarchy_.partition().ranks());
    }
    std::byte *const results = recv(whole(segment).first);
    if (to_all) return spread_from_rails(finished, results, piece_counts(segment));
    if (segmentation_.rails() == 1 && root_position() == hierarchy_.leader()) return {};
    return elements_.run_blocks(hierarchy_.local(), COHORT_GATHERV, finished, results, piece_counts(segment),
                                root_position());
  }

  const Parts partials_;
  std::array<std::byte *, 2> running_{};  // this rank's piece, on its way across
  std::byte *widened_ = nullptr;
  std::byte *narrowed_ = nullptr;
};

// Each part's first member learns what lies before the part, and puts that in front of its own value in a local scan.
class Scan final : public VectorStages {
 public:
  Scan(Hierarchy &hierarchy, const Call &call)
      : VectorStages(hierarchy, call, call.reduction.partial_size(), 1, true), partials_(Parts::partials(call)) {
    const size_t bytes = whole(0).count * partials_.element_size();
    const size_t led = is_on_rail() ? bytes : 0;
    const auto buffers = reserve({bytes, bytes, led, led});
    values_ = {buffers[0], buffers[1]};
    prefixes_ = {buffers[2], buffers[3]};
  }

 private:
  progress::Task up(int segment) override {
    const Extent part = whole(segment);
    call_.reduction.widen(values_[turn(segment)], send(part.first), part.count);
    return partials_.run(hierarchy_.local(), COHORT_REDUCE, values_[turn(segment)], prefixes_[turn(segment)],
                         part.count);
  }

  progress::Task cross(Team &rail, int segment, Extent piece) override {
    std::byte *const prefix = prefixes_[turn(segment)];
    return partials_.run(rail, COHORT_EXSCAN, prefix, prefix, piece.count);
  }

  progress::Task down(int segment) override {
    const Extent part = whole(segment);
    std::byte *const value = values_[turn(segment)];
    const std::byte *const prefix = prefixes_[turn(segment)];
    const int rank = hierarchy_.rank();
    if (is_on_rail() && rank != 0) call_.reduction.combine(value, prefix, value, part.count);
    co_await partials_.run(hierarchy_.local(), call_.collective, value, value, part.count);
    if (call_.collective == COHORT_SCAN) {
      call_.reduction.narrow(recv(part.first), value, part.count, rank + 1);
    } else if (rank != 0) {
      call_.reduction.narrow(recv(part.first), is_on_rail() ? prefix : value, part.count, rank);
    } else if (call_.recv != nullptr) {
      call_.reduction.fill_identity(recv(part.first), part.count);
    }
  }

  const Parts partials_;
  std::array<std::byte *, 2> values_{};
  std::array<std::byte *, 2> prefixes_{};  // a part's total, and then that of the parts before it
};

}  // namespace

progress::Task broadcast_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<Broadcast>(hierarchy, call);
}
progress::Task reduce_in_stages(Hierarchy &hierarchy, const Call &call) { return run_stages<Reduce>(hierarchy, call); }
progress::Task scan_in_stages(Hierarchy &hierarchy, const Call &call) { return run_stages<Scan>(hierarchy, call); }

}  // namespace cohort::collectives
