#include "tools/bench/problems/block.hpp"

namespace cohort::bench {
namespace {

// Where regions lie along one axis: in the upper layers, in the lower ones, between them, or all the way across.
enum class Place { upper, lower, inner, across };
using Places = std::array<Place, 3>;

Regions regions_at(const Block &block, size_t field, const Places &places) {
  const size_t first = field * block.volume();
  const size_t width = block.width;
  Regions regions{{first, first}, {first, first}, {}};
  for (size_t axis = 0; axis < 3; ++axis) {
    const Place place = places[axis];
    regions.shape[axis] = place == Place::across ? block.edge() : place == Place::inner ? block.extent : width;
    if (place == Place::across) continue;
    for (size_t side = 0; side < 2; ++side) {
      size_t to = width;
      size_t from = width;
      if (place == (side == 0 ? Place::upper : Place::lower)) {
        to += block.extent;
      } else if (place != Place::inner) {
        to = 0;
        from = block.extent;
      }
      regions.to[side] += to * block.stride(axis);
      regions.from[side] += from * block.stride(axis);
    }
  }
  return regions;
}

// Of two opposite directions, the one that leads up along the split axis, or else along the first axis that it leaves.
bool leads_its_pair(const Places &places, size_t split) {
  for (const Place place : {places[split], places[0], places[1], places[2]}) {
    if (place != Place::inner) return place == Place::upper;
  }
  return false;
}

}  // namespace

std::vector<Phase> Block::at_once() const {
  if (!corners) return by_axis();
  constexpr Place choices[] = {Place::lower, Place::inner, Place::upper};
  Phase phase;
  for (size_t field = 0; field < fields; ++field) {
    for (size_t direction = 0; direction < 27; ++direction) {
      const Places places = {choices[direction % 3], choices[direction / 3 % 3], choices[direction / 9]};
      if (!leads_its_pair(places, split)) continue;
      (places[split] == Place::inner ? phase.local : phase.remote).push_back(regions_at(*this, field, places));
    }
  }
  return {phase};
}

std::vector<Phase> Block::by_axis() const {
  std::vector<Phase> phases;
  Places places = {Place::inner, Place::inner, Place::inner};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (!fills(axis)) continue;
    Phase &phase = phases.emplace_back();
    places[axis] = Place::upper;
    for (size_t field = 0; field < fields; ++field) {
      (axis == split ? phase.remote : phase.local).push_back(regions_at(*this, field, places));
    }
    places[axis] = Place::across;
  }
  return phases;
}

}  // namespace cohort::bench
