/* What poisson.c and poisson_cuda.cu share: the grid's division among the ranks, and the check of an answer. */
#ifndef POISSON_H
#define POISSON_H

#include <cohort.h>

#include "poisson_grid.h"

static inline void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "poisson: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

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
