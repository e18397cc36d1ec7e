/* Solves -(u_xx + u_yy) = f on the unit square, with u = 0 on its edge, by conjugate gradients on a five-point stencil.
 * Each rank holds a block of the grid. An iteration needs a halo exchange and two global dot products,
 * which Chronopoulos and Gear's form of the method lets one allreduce compute together.
 * With --exact the dot products are correctly rounded, so the answer has the same bits on any number of ranks.
 *   cc poisson.c $(pkg-config --cflags --libs cohort) -lm -o poisson && mpiexec -n 4 ./poisson [--exact] [POINTS] */
#define _POSIX_C_SOURCE 199309L

#include "poisson.h"

#include <inttypes.h>
#include <time.h>

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double local_dot(const block_t *block, const double *a, const double *b) {
  double sum = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) sum += a[i] * b[i];
  }
  return sum;
}

/* dots = {a . a, a . b}, over all ranks */
static void dot_twice(const block_t *block, int has_exact_sums, const double *a, const double *b, double dots[2]) {
  if (!has_exact_sums) {
    dots[0] = local_dot(block, a, a);
    dots[1] = local_dot(block, a, b);
    check(cohort_allreduce(dots, dots, 2, COHORT_FLOAT64, COHORT_SUM, block->group, NULL));
    return;
  }
  cohort_accumulator_t sums[2] = {COHORT_ACCUMULATOR_INIT, COHORT_ACCUMULATOR_INIT};
  for (int row = 1; row <= block->rows; ++row) {
    const size_t i = at(block, row, 1);
    check(cohort_accumulator_add_dot(&a[i], &a[i], block->columns, COHORT_FLOAT64, COHORT_MEMORY_HOST, &sums[0]));
    check(cohort_accumulator_add_dot(&a[i], &b[i], block->columns, COHORT_FLOAT64, COHORT_MEMORY_HOST, &sums[1]));
  }
  check(cohort_accumulator_allreduce(sums, dots, 2, COHORT_FLOAT64, block->group, NULL));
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
static int solve(const block_t *block, int has_exact_sums, double *u, double *seconds_each) {
  double *residual = new_right_hand_side(block);
  double *direction = new_field(block);
  double *residual_image = new_field(block); /* the stencil applied to each of those */
  double *direction_image = new_field(block);

  cohort_pattern_t halo = make_halo(block);
  double norm = 0, goal = 0, step = 1;
  int iterations = 0;
  const double start = seconds();
  for (;; ++iterations) {
    double dots[2];
    check(cohort_exchange(residual, residual, 1, COHORT_FLOAT64, halo, NULL));
    apply_stencil(block, residual, residual_image);
    dot_twice(block, has_exact_sums, residual, residual_image, dots);
    const double previous_norm = norm, energy = dots[1];
    norm = dots[0];
    if (iterations == 0) goal = 1e-20 * norm;
    if (!(norm > goal) || iterations == 10 * block->points) break;

    const double kept = iterations == 0 ? 0 : norm / previous_norm; /* of the last direction */
    step = norm / (energy - kept * norm / step);
    add_scaled(block, residual, kept, direction, direction);
    add_scaled(block, residual_image, kept, direction_image, direction_image);
    add_scaled(block, u, step, direction, u);
    add_scaled(block, residual, -step, direction_image, residual);
  }
  *seconds_each = (seconds() - start) / (iterations + 1);
  check(cohort_pattern_destroy(&halo));
  free(direction_image);
  free(residual_image);
  free(direction);
  free(residual);
  return iterations;
}

/* Returns whether the answer is right. */
static int run(cohort_group_t group, int points, int has_exact_sums) {
  const block_t block = make_block(group, points);
  double *u = new_field(&block);
  double seconds_each = 0;
  const int iterations = solve(&block, has_exact_sums, u, &seconds_each);
  const int right = judge(&block, u, iterations);
  uint64_t bits = checksum_of(&block, u);
  check(cohort_allreduce(&bits, &bits, 1, COHORT_UINT64, COHORT_SUM, group, NULL));
  free(u);

  if (cohort_rank(group) == 0) {
    printf("Checksum of the answer's bits: %016" PRIx64 "\n", bits);
    printf("Time for a step: %.2f us\n", 1e6 * seconds_each);
  }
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
