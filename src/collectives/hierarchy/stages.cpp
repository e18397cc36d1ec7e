#include "collectives/hierarchy/stages.hpp"

#include <algorithm>

namespace cohort::collectives {
namespace {

constexpr size_t KiB = 1024;

// A rail's collective cuts its piece up again, so a piece grows with the rail's length.
constexpr size_t piece_for_each_part = 16 * KiB;
constexpr size_t short_rail_piece = 512 * KiB;
constexpr size_t longest_segment = 6144 * KiB;
constexpr size_t kept_scratch = 16384 * KiB;

}  // namespace

Segmentation::Segmentation(const Hierarchy &hierarchy, size_t bytes, size_t most_pieces, int most_rails)
    : segments_(1), rails_(1) {
  const size_t least = hierarchy.divides_nodes() ? least_piece : least_piece_between_nodes;
  if (bytes < 2 * least || most_pieces < 2) return;
  const Partition &partition = hierarchy.partition();
  const size_t rails = std::min(bytes / least, static_cast<size_t>(most_rails));
  const size_t piece = std::max(short_rail_piece, piece_for_each_part * static_cast<size_t>(partition.parts()));
  const size_t segments = std::min((bytes - 1) / std::min(rails * piece, longest_segment) + 1, most_pieces);
  segments_ = static_cast<int>(segments);
  rails_ = static_cast<int>(std::min(rails, most_pieces / segments));
}

ScratchLease::~ScratchLease() {
  for (size_t index = 0; index < Hierarchy::scratches; ++index) {
    Scratch &scratch = hierarchy_.scratch(index);
    if (is_under_way_ && scratch.capacity() != 0) scratch.quarantine();
    if (scratch.capacity() > kept_scratch) scratch.clear();
  }
}

progress::Task Stages::run() {
  lease_.begin();
  co_await up(0);
  for (int segment = 0; segment < segmentation_.segments(); ++segment) {
    progress::Task on_rail = across_own_rails(segment);
    progress::Task in_local_team = segmentation_.segments() > 1 ? beside(segment) : progress::Task();
    co_await progress::until([&] {
      const bool has_crossed = on_rail.advance();
      return in_local_team.advance() && has_crossed;
    });
  }
  co_await down(segmentation_.segments() - 1);
  lease_.end();
}

int Stages::server_of(int rail) const {
  if (takes_leaders_) return hierarchy_.leader();
  return is_wide() ? hierarchy_.server_of_wide_rail(hierarchy_.part(), rail) : rail;
}

progress::Task Stages::across_own_rails(int segment) {
  if (!is_on_rail()) return {};
  if (is_wide()) return across_wide_rails(segment);
  return across(segment, first_own_rail(), takes_leaders_ ? hierarchy_.leaders() : hierarchy_.rail());
}

// One after the other, since two short nodes may meet on several rails, whose messages would get mixed up.
progress::Task Stages::across_wide_rails(int segment) {
  for (int rail = first_own_rail(); rail < end_of_own_rails(); ++rail)
    co_await across(segment, rail, hierarchy_.wide_rail(rail));
}

progress::Task Stages::beside(int segment) {
  if (segment > 0) co_await down(segment - 1);
  if (segment + 1 < segmentation_.segments()) co_await up(segment + 1);
}

}  // namespace cohort::collectives
