/* Solves -(u_xx + u_yy) = f on the unit square, with u = 0 on its edge, by conjugate gradients on a five-point stencil.
 * Each rank holds a strip of rows. An iteration needs a halo exchange, which is a plan, and two global dot
 * products, which Chronopoulos and Gear's form of the method lets one batch compute together.
 * With --exact the dot products are correctly rounded, so the answer has the same bits on any number of ranks.
 *   cc poisson.c $(pkg-config --cflags --libs cohort) -lm -o poisson && mpiexec -n 4 ./poisson [--exact] [POINTS] */
#include "poisson.h"

#include <inttypes.h>
#include <string.h>

/* The plan reads the field's first and last rows afresh at each start. */
static cohort_plan_t plan_halo(const strip_t *strip, double *field) {
  const size_t count = strip->points;
  cohort_plan_t plan = NULL;
  check(cohort_batch_begin(strip->group));
  check(cohort_sendrecv(&field[at(strip, strip->rows, 1)], count, strip->above, &field[at(strip, 0, 1)], count,
                        strip->below, COHORT_FLOAT64, TAG_UP, NULL, strip->group, NULL));
  check(cohort_sendrecv(&field[at(strip, 1, 1)], count, strip->below, &field[at(strip, strip->rows + 1, 1)], count,
                        strip->above, COHORT_FLOAT64, TAG_DOWN, NULL, strip->group, NULL));
  check(cohort_batch_end_plan(strip->group, &plan));
  return plan;
}

/* Within a batch. The dot product over all ranks is there once that has ended. */
static void record_dot(const strip_t *strip, int has_exact_sums, const double *a, const double *b, double *dot) {
  const size_t first = at(strip, 1, 0);
  const size_t end = at(strip, strip->rows + 1, 0);
  if (has_exact_sums) {
    check(cohort_exact_dot(&a[first], &b[first], dot, end - first, COHORT_FLOAT64, strip->group, NULL));
    return;
  }
  double sum = 0;
  for (size_t i = first; i < end; ++i) sum += a[i] * b[i];
  *dot = sum;
  check(cohort_allreduce(dot, dot, 1, COHORT_FLOAT64, COHORT_SUM, strip->group, NULL));
}

/* out = a + factor b */
static void add_scaled(const strip_t *strip, const double *a, double factor, const double *b, double *out) {
  for (size_t i = at(strip, 1, 0); i < at(strip, strip->rows + 1, 0); ++i) out[i] = a[i] + factor * b[i];
}

static void apply_stencil(const strip_t *strip, const double *field, double *out) {
  const size_t width = at(strip, 1, 0);
  for (int row = 1; row <= strip->rows; ++row) {
    for (size_t i = at(strip, row, 1); i <= at(strip, row, strip->points); ++i) {
      out[i] = 4 * field[i] - field[i - 1] - field[i + 1] - field[i - width] - field[i + width];
    }
  }
}

/* Returns the number of iterations. Every rank gets the same bits from an allreduce, so all stop together. */
static int solve(const strip_t *strip, int has_exact_sums, double *u) {
  double *residual = new_right_hand_side(strip);
  double *direction = new_field(strip);
  double *residual_image = new_field(strip); /* the stencil applied to each of those */
  double *direction_image = new_field(strip);

  cohort_plan_t halo = plan_halo(strip, residual);
  double norm = 0, goal = 0, step = 1;
  int iterations = 0;
  for (;; ++iterations) {
    const double previous_norm = norm;
    double energy = 0;
    check(cohort_plan_start(halo, NULL));
    apply_stencil(strip, residual, residual_image);
    check(cohort_batch_begin(strip->group));
    record_dot(strip, has_exact_sums, residual, residual, &norm);
    record_dot(strip, has_exact_sums, residual, residual_image, &energy);
    check(cohort_batch_end(strip->group, NULL));
    if (iterations == 0) goal = 1e-20 * norm;
    if (!(norm > goal) || iterations == 10 * strip->points) break;

    const double kept = iterations == 0 ? 0 : norm / previous_norm; /* of the last direction */
    step = norm / (energy - kept * norm / step);
    add_scaled(strip, residual, kept, direction, direction);
    add_scaled(strip, residual_image, kept, direction_image, direction_image);
    add_scaled(strip, u, step, direction, u);
    add_scaled(strip, residual, -step, direction_image, residual);
  }
  check(cohort_plan_destroy(&halo));
  free(direction_image);
  free(residual_image);
  free(direction);
  free(residual);
  return iterations;
}

/* Shows a change in the last bit of any point. */
static uint64_t checksum(const strip_t *strip, const double *u) {
  uint64_t sum = 0;
  for (size_t i = at(strip, 1, 0); i < at(strip, strip->rows + 1, 0); ++i) {
    uint64_t bits = 0;
    memcpy(&bits, &u[i], sizeof bits);
    sum += bits * (2 * (at(strip, strip->rows_before, 0) + i) + 1);
  }
  check(cohort_allreduce(&sum, &sum, 1, COHORT_UINT64, COHORT_SUM, strip->group, NULL));
  return sum;
}

/* Returns whether the answer is right. */
static int run(cohort_group_t group, int points, int has_exact_sums) {
  const strip_t strip = make_strip(group, points);
  double *u = new_field(&strip);
  const int iterations = solve(&strip, has_exact_sums, u);
  const int right = judge(&strip, u, iterations);
  const uint64_t bits = checksum(&strip, u);
  free(u);

  if (cohort_rank(group) == 0) printf("Checksum of the answer's bits: %016" PRIx64 "\n", bits);
  if (!has_exact_sums) {
    print_route(group, COHORT_MEMORY_HOST);
  } else if (cohort_rank(group) == 0) {
    printf("Dot products: exact\n");
  }
  return right;
}

int main(int argc, char **argv) {
  check(cohort_init(NULL));
  char *rest = "";
  long points = DEFAULT_POINTS;
  int has_exact_sums = 0;
  int numbers = 0;
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "--exact") == 0) {
      has_exact_sums = 1;
    } else {
      points = strtol(argv[i], &rest, 10);
      ++numbers;
    }
  }
  int status = EXIT_FAILURE;
  if (numbers > 1 || *rest != '\0' || points < 1 || points > MOST_POINTS) {
    if (cohort_rank(cohort_world()) == 0) {
      fprintf(stderr, "Usage: poisson [--exact] [POINTS], from 1 to %d\n", MOST_POINTS);
    }
  } else if (run(cohort_world(), (int)points, has_exact_sums)) {
    status = EXIT_SUCCESS;
  }
  check(cohort_finalize());
  return status;
}
