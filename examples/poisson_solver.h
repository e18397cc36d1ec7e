/* Conjugate gradients on a five-point stencil, for poisson.c and the tutorial. An iteration needs a halo exchange and
 * two global dot products, which Chronopoulos and Gear's form of the method lets one allreduce compute together.
 * The program defines _POSIX_C_SOURCE, and the two functions that poisson_grid.h declares. */
#ifndef POISSON_SOLVER_H
#define POISSON_SOLVER_H

#include <inttypes.h>
#include <time.h>

#include "poisson_grid.h"

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* out = a + factor b */
static void add_scaled(const block_t *block, const double *a, double factor, const double *b, double *out) {
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) out[i] = a[i] + factor * b[i];
  }
}

static void apply_stencil(const block_t *block, const double *field, double *out) {
  const size_t width = at(block, 1, 0);
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) {
      out[i] = 4 * field[i] - field[i - 1] - field[i + 1] - field[i - width] - field[i + width];
    }
  }
}

/* Returns the number of iterations. Every rank gets the same bits from an allreduce, so all stop together. */
static int solve(const block_t *block, double *u, double *seconds_each) {
  double *residual = new_right_hand_side(block);
  double *direction = new_field(block);
  double *residual_image = new_field(block); /* the stencil applied to each of those */
  double *direction_image = new_field(block);

  double norm = 0, goal = 0, step = 1, start = 0;
  int iterations = 0;
  for (;; ++iterations) {
    double dots[2];
    exchange_halo(block, residual);
    apply_stencil(block, residual, residual_image);
    dot_twice(block, residual, residual_image, dots);
    const double previous_norm = norm, energy = dots[1];
    norm = dots[0];
    if (iterations == 0) {
      goal = 1e-20 * norm;
      start = seconds(); /* the ranks have now met, and have made their connections */
    }
    if (!(norm > goal) || iterations == 10 * block->points) break;

    const double kept = iterations == 0 ? 0 : norm / previous_norm; /* of the last direction */
    step = norm / (energy - kept * norm / step);
    add_scaled(block, residual, kept, direction, direction);
    add_scaled(block, residual_image, kept, direction_image, direction_image);
    add_scaled(block, u, step, direction, u);
    add_scaled(block, residual, -step, direction_image, residual);
  }
  *seconds_each = iterations == 0 ? 0 : (seconds() - start) / iterations;
  free(direction_image);
  free(residual_image);
  free(direction);
  free(residual);
  return iterations;
}

static void print_outcome(uint64_t checksum, double seconds_each) {
  printf("Checksum of the answer's bits: %016" PRIx64 "\n", checksum);
  printf("Time for a step: %.2f us\n", 1e6 * seconds_each);
}

#endif
