/* The Poisson problem, and the fields on one rank's block of its grid. It needs neither Cohort nor MPI. */
#ifndef POISSON_GRID_H
#define POISSON_GRID_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_POINTS = 200, MOST_POINTS = 4096 };

/* This rank's part of the grid. A field on it has a border one point wide, for the halo and the square's edge. */
typedef struct {
  struct cohort_group *group; /* unused in plain MPI */
  int points;                 /* unknowns along each side of the square */
  double spacing;
  int rows_before, columns_before;
  int rows, columns;
} block_t;

/* The problem is made from its answer, u = bump(x) bump(y). */
static inline double bump(double x) { return x * (1 - x) * exp(x); }
static inline double bump_curvature(double x) { return -x * (x + 3) * exp(x); }
static inline double exact(double x, double y) { return bump(x) * bump(y); }
static inline double source(double x, double y) { return -bump_curvature(x) * bump(y) - bump(x) * bump_curvature(y); }

/* Rows and columns count from 1. */
static inline size_t at(const block_t *block, int row, int column) {
  return (size_t)row * (block->columns + 2) + column;
}
static inline double x_of(const block_t *block, int column) {
  return (block->columns_before + column) * block->spacing;
}
static inline double y_of(const block_t *block, int row) { return (block->rows_before + row) * block->spacing; }

static inline double *new_field(const block_t *block) {
  double *field = (double *)calloc(at(block, block->rows + 2, 0), sizeof *field);
  if (field != NULL) return field;
  fprintf(stderr, "poisson: out of memory\n");
  exit(EXIT_FAILURE);
}

static inline double *new_right_hand_side(const block_t *block) {
  double *field = new_field(block);
  for (int row = 1; row <= block->rows; ++row) {
    for (int column = 1; column <= block->columns; ++column) {
      field[at(block, row, column)] = block->spacing * block->spacing * source(x_of(block, column), y_of(block, row));
    }
  }
  return field;
}

static inline double local_dot(const block_t *block, const double *a, const double *b) {
  double sum = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) sum += a[i] * b[i];
  }
  return sum;
}

/* This rank's term of a sum that shows a change in the last bit of any point. */
static inline uint64_t checksum_of(const block_t *block, const double *u) {
  uint64_t sum = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (int column = 1; column <= block->columns; ++column) {
      const uint64_t number = (uint64_t)(block->rows_before + row) * block->points + block->columns_before + column;
      uint64_t bits = 0;
      memcpy(&bits, &u[at(block, row, column)], sizeof bits);
      sum += bits * (2 * number + 1);
    }
  }
  return sum;
}

/* All the communication of poisson_solver.h. The first fills the border of a field from the neighbouring blocks. The
 * second sets dots = {a . a, a . b}, over all ranks. */
void exchange_halo(const block_t *block, double *field);
void dot_twice(const block_t *block, const double *a, const double *b, double dots[2]);

#endif
