/* What poisson.c and poisson_cuda.cu share: the problem, its division among the ranks, and the check of an answer. */
#ifndef POISSON_H
#define POISSON_H

#include <cohort.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_POINTS = 200, MOST_POINTS = 4096, TAG_UP = 0, TAG_DOWN = 1 };

/* This rank's part of the grid. A field on it has a border one point wide, for the halo and the square's edge. */
typedef struct {
  cohort_group_t group;
  int points; /* unknowns along each side of the square */
  double spacing;
  int rows_before, rows;
  int below, above; /* the neighbouring ranks */
} strip_t;

static void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "poisson: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

/* The problem is made from its answer, u = bump(x) bump(y). */
static double bump(double x) { return x * (1 - x) * exp(x); }
static double bump_curvature(double x) { return -x * (x + 3) * exp(x); }
static double exact(double x, double y) { return bump(x) * bump(y); }
static double source(double x, double y) { return -bump_curvature(x) * bump(y) - bump(x) * bump_curvature(y); }

/* Where ranks outnumber rows, the last ones get none. They have no neighbours, but still join the reductions. */
static strip_t make_strip(cohort_group_t group, int points) {
  const int rank = cohort_rank(group);
  const int each = points / cohort_size(group);
  const int spare = points % cohort_size(group);
  strip_t strip = {group, points, 1.0 / (points + 1), 0, 0, 0, 0};
  strip.rows = each + (rank < spare);
  strip.rows_before = rank * each + (rank < spare ? rank : spare);
  strip.below = strip.rows > 0 && rank > 0 ? rank - 1 : COHORT_NO_RANK;
  strip.above = strip.rows_before + strip.rows < points ? rank + 1 : COHORT_NO_RANK;
  return strip;
}

/* Rows and columns count from 1. */
static size_t at(const strip_t *strip, int row, int column) { return (size_t)row * (strip->points + 2) + column; }
static double x_of(const strip_t *strip, int column) { return column * strip->spacing; }
static double y_of(const strip_t *strip, int row) { return (strip->rows_before + row) * strip->spacing; }

static double *new_field(const strip_t *strip) {
  double *field = (double *)calloc(at(strip, strip->rows + 2, 0), sizeof *field);
  if (field != NULL) return field;
  fprintf(stderr, "poisson: out of memory\n");
  exit(EXIT_FAILURE);
}

static double *new_right_hand_side(const strip_t *strip) {
  double *field = new_field(strip);
  for (int row = 1; row <= strip->rows; ++row) {
    for (int column = 1; column <= strip->points; ++column) {
      field[at(strip, row, column)] = strip->spacing * strip->spacing * source(x_of(strip, column), y_of(strip, row));
    }
  }
  return field;
}

static double largest_error(const strip_t *strip, const double *u) {
  double largest = 0;
  for (int row = 1; row <= strip->rows; ++row) {
    for (int column = 1; column <= strip->points; ++column) {
      const double error = fabs(u[at(strip, row, column)] - exact(x_of(strip, column), y_of(strip, row)));
      if (error > largest || isnan(error)) largest = error;
    }
  }
  check(cohort_allreduce(&largest, &largest, 1, COHORT_FLOAT64, COHORT_MAX, strip->group, NULL)); /* NaN wins */
  return largest;
}

/* Prints and returns whether the answer is right. */
static int judge(const strip_t *strip, const double *u, int iterations) {
  const double error = largest_error(strip, u);
  /* The stencil's error is at most spacing^2 (|u_xxxx| + |u_yyyy|) / 96, and neither derivative exceeds 19.2. */
  const double bound = 0.4 * strip->spacing * strip->spacing;
  const int right = error <= bound;
  if (cohort_rank(strip->group) == 0) {
    printf("Poisson problem: %d x %d points, ranks: %d, iterations: %d\n", strip->points, strip->points,
           cohort_size(strip->group), iterations);
    printf("Largest error: %.2e, allowed: %.2e: %s\n", error, bound, right ? "correct" : "WRONG");
  }
  return right;
}

static void print_route(cohort_group_t group, cohort_memory_t memory) {
  cohort_route_t route = COHORT_ROUTE_INIT;
  check(cohort_query_route(COHORT_ALLREDUCE, 1, COHORT_FLOAT64, COHORT_SUM, memory, group, &route));
  if (cohort_rank(group) == 0) printf("Dot products: transport %s, algorithm %s\n", route.transport, route.algorithm);
}

#endif
