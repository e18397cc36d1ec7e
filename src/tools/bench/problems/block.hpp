// A rank's part of a periodic 3-D grid, and the regions in which its layers are filled.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace cohort::bench {

// The layers in one direction and in the opposite one, and the cells that they are copies of. Between ranks, side 0
// comes from the upper neighbour.
struct Regions {
  std::array<size_t, 2> to, from;  // the first cell of each, in the array of all fields
  std::array<size_t, 3> shape;

  size_t cells() const { return shape[0] * shape[1] * shape[2]; }  // of one side
};

// Copies that don't depend on each other.
struct Phase {
  std::vector<Regions> remote, local;
};

// Fields lie one after another. Axis 0 is x, the fastest.
struct Block {
  size_t extent;  // without the layers
  size_t width;
  size_t fields;
  size_t split;  // the axis along which the ranks stand
  bool corners;  // all 26 regions are filled, and not just the two faces across `split`

  size_t edge() const { return extent + 2 * width; }
  size_t stride(size_t axis) const { return axis == 0 ? 1 : axis == 1 ? edge() : edge() * edge(); }
  size_t volume() const { return edge() * edge() * edge(); }
  bool fills(size_t axis) const { return corners || axis == split; }

  // One phase, in which edges and corners are regions of their own.
  std::vector<Phase> at_once() const;
  // A phase for each axis, whose faces take along the layers of the axes before it.
  std::vector<Phase> by_axis() const;
};

}  // namespace cohort::bench
