/* What poisson.c and poisson_cuda.cu share: the problem, its division among the ranks, and the check of an answer. */
#ifndef POISSON_H
#define POISSON_H

#include <cohort.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_POINTS = 200, MOST_POINTS = 4096 };

/* This rank's part of the grid. A field on it has a border one point wide, for the halo and the square's edge. */
typedef struct {
  cohort_group_t group;
  int points; /* unknowns along each side of the square */
  double spacing;
  int rows_before, columns_before;
  int rows, columns;
} block_t;

static inline void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "poisson: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

/* The problem is made from its answer, u = bump(x) bump(y). */
static inline double bump(double x) { return x * (1 - x) * exp(x); }
static inline double bump_curvature(double x) { return -x * (x + 3) * exp(x); }
static inline double exact(double x, double y) { return bump(x) * bump(y); }
static inline double source(double x, double y) { return -bump_curvature(x) * bump(y) - bump(x) * bump_curvature(y); }

/* Where ranks outnumber points, some get none. They have no neighbours, but still join the reductions. */
static inline block_t make_block(cohort_group_t group, int points) {
  const size_t shape[2] = {(size_t)points, (size_t)points};
  int parts[2] = {0, 0};
  cohort_box_t own;
  check(cohort_decompose(2, shape, parts, cohort_rank(group), group, &own));
  const block_t block = {
      group, points, 1.0 / (points + 1), (int)own.start[0], (int)own.start[1], (int)own.shape[0], (int)own.shape[1]};
  return block;
}

/* Fills the border of any field from the neighbouring blocks. Nobody has the square's edge, so that stays 0. */
static inline cohort_pattern_t make_halo(const block_t *block) {
  const cohort_box_t own = {
      {block->rows_before, block->columns_before}, {(size_t)block->rows, (size_t)block->columns}, {0}, 0};
  const size_t width[2] = {1, 1};
  cohort_pattern_t halo;
  check(cohort_pattern_from_halo(2, &own, width, width, NULL, COHORT_PATTERN_FACES, block->group, &halo));
  return halo;
}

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

static inline double largest_error(const block_t *block, const double *u) {
  double largest = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (int column = 1; column <= block->columns; ++column) {
      const double error = fabs(u[at(block, row, column)] - exact(x_of(block, column), y_of(block, row)));
      if (error > largest || isnan(error)) largest = error;
    }
  }
  check(cohort_allreduce(&largest, &largest, 1, COHORT_FLOAT64, COHORT_MAX, block->group, NULL)); /* NaN wins */
  return largest;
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

/* Prints and returns whether the answer is right. */
static inline int judge(const block_t *block, const double *u, int iterations) {
  const double error = largest_error(block, u);
  /* The stencil's error is at most spacing^2 (|u_xxxx| + |u_yyyy|) / 96, and neither derivative exceeds 19.2. */
  const double bound = 0.4 * block->spacing * block->spacing;
  const int right = error <= bound;
  if (cohort_rank(block->group) == 0) {
    printf("Poisson problem: %d x %d points, ranks: %d, iterations: %d\n", block->points, block->points,
           cohort_size(block->group), iterations);
    printf("Largest error: %.2e, allowed: %.2e: %s\n", error, bound, right ? "correct" : "WRONG");
  }
  return right;
}

static inline void print_route(cohort_group_t group, cohort_memory_t memory) {
  cohort_route_t route = COHORT_ROUTE_INIT;
  check(cohort_query_route(COHORT_ALLREDUCE, 1, COHORT_FLOAT64, COHORT_SUM, memory, group, &route));
  if (cohort_rank(group) == 0) printf("Dot products: transport %s, algorithm %s\n", route.transport, route.algorithm);
}

#endif
