// The loops of a program that packs by hand, with the vector instructions that this processor has.
#pragma once

#include <array>
#include <cstddef>

namespace cohort::bench {

// Two boxes of one shape and one pair of strides. Their x axis is contiguous.
struct TwoBoxes {
  std::array<double *, 2> first;
  size_t y_stride;
  size_t z_stride;
};

// Copies both in one sweep, since opposite faces of a block share cache lines and pages. The shape is x, y, z.
void copy_boxes(const TwoBoxes &to, const TwoBoxes &from, std::array<size_t, 3> shape);

void gather(double *to, const double *from, const int *indices, size_t count);
void add_at(double *to, const double *from, const int *indices, size_t count);

struct alignas(16) Complex {
  double real, imaginary;
};

// Stores that go past the caches need no line fetched first, which pays for a result that would not stay there anyway.
enum class Stores { cached, streaming };

// to[r * to_stride + c] = from[r * from_stride + c].
void copy_rows(Complex *to, size_t to_stride, const Complex *from, size_t from_stride, size_t rows, size_t columns,
               Stores stores);
// to[c * to_stride + r] = from[r * from_stride + c], in tiles.
void transpose_rows(Complex *to, size_t to_stride, const Complex *from, size_t from_stride, size_t rows, size_t columns,
                    Stores stores);
// Orders this thread's streaming stores before its later ones.
void finish_stores();

struct Particle {
  std::array<double, 7> values;
};

void count_by_rank(int *counts, const int *to, size_t count);
// Appends particle i at ends[to[i]], which moves on.
void deal_by_rank(Particle **ends, const Particle *particles, const int *to, size_t count);

// Stores each element again, unchanged.
void store_again(double *data, size_t count);
void store_again_at(double *data, const int *indices, size_t count);

}  // namespace cohort::bench
