/* Solves -(u_xx + u_yy) = f on the unit square, with u = 0 on its edge. Each rank holds a block of the grid.
 * poisson_solver.h has the arithmetic, and this file its communication: a halo exchange and two global dot products.
 * With --exact the dot products are correctly rounded, so the answer has the same bits on any number of ranks.
 *   cc poisson.c $(pkg-config --cflags --libs cohort) -lm -o poisson && mpiexec -n 4 ./poisson [--exact] [POINTS] */
#define _POSIX_C_SOURCE 199309L

#include "poisson.h"

#include "poisson_solver.h"

static cohort_pattern_t halo;
static int has_exact_sums;

void exchange_halo(const block_t *block, double *field) {
  (void)block;
  check(cohort_exchange(field, field, 1, COHORT_FLOAT64, halo, NULL));
}

void dot_twice(const block_t *block, const double *a, const double *b, double dots[2]) {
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

/* Returns whether the answer is right. */
static int run(cohort_group_t group, int points) {
  const block_t block = make_block(group, points);
  double *u = new_field(&block);
  double seconds_each = 0;
  halo = make_halo(&block);
  const int iterations = solve(&block, u, &seconds_each);
  check(cohort_pattern_destroy(&halo));
  const int right = judge(&block, u, iterations);
  uint64_t bits = checksum_of(&block, u);
  check(cohort_allreduce(&bits, &bits, 1, COHORT_UINT64, COHORT_SUM, group, NULL));
  free(u);

  if (cohort_rank(group) == 0) print_outcome(bits, seconds_each);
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
  } else if (run(cohort_world(), (int)points)) {
    status = EXIT_SUCCESS;
  }
  check(cohort_finalize());
  return status;
}
