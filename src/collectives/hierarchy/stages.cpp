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

Segmentation::Segmentation(const Partition &partition, size_t bytes, size_t most_pieces, int most_rails)
    : segments_(1), rails_(1) {
  if (bytes < least_cut || most_pieces < 2) return;
  const size_t rails = std::min(bytes / least_piece, static_cast<size_t>(most_rails));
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
    progress::Task on_rail = is_on_rail() ? across(segment) : progress::Task();
    progress::Task in_local_team = segmentation_.segments() > 1 ? beside(segment) : progress::Task();
    co_await progress::until([&] {
      const bool has_crossed = on_rail.advance();
      return in_local_team.advance() && has_crossed;
    });
  }
  co_await down(segmentation_.segments() - 1);
  lease_.end();
}

progress::Task Stages::beside(int segment) {
  if (segment > 0) co_await down(segment - 1);
  if (segment + 1 < segmentation_.segments()) co_await up(segment + 1);
}

}  // namespace cohort::collectives
