/* Times conjugate gradients with exact dot products, in turns with the same on plain loops and cohort_allreduce.
 * The matrix is a five-point Laplacian in compressed rows, and each rank has a strip of the grid. */
#include <cohort_mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A solve is cut short, since a converged one would time subnormal numbers. */
enum { turns = 21, iterations = 50, stencil = 5 };

typedef struct {
  size_t rows, width; /* `width` ghosts lie before the rows of `direction`, and as many after */
  size_t *starts, *columns;
  double *entries, *solution, *residual, *direction, *image;
  cohort_pattern_t halo;
} system_t;

static void require(int holds) {
  if (holds) return;
  fprintf(stderr, "%s\n", cohort_last_error());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void *zeros(size_t count, size_t size) {
  void *memory = calloc(count, size);
  require(memory != NULL);
  return memory;
}

static system_t make_system(size_t height, size_t width) {
  const size_t grid[2] = {height, width}, ghosts[2] = {1, 0};
  int parts[2] = {0, 1};
  cohort_box_t own;
  system_t s = {0};
  require(cohort_decompose(2, grid, parts, cohort_rank(cohort_world()), cohort_world(), &own) == COHORT_SUCCESS);
  require(cohort_pattern_from_halo(2, &own, ghosts, ghosts, NULL, 0, cohort_world(), &s.halo) == COHORT_SUCCESS);
  s.rows = own.shape[0] * width;
  s.width = width;
  s.starts = zeros(s.rows + 1, sizeof(size_t));
  s.columns = zeros(stencil * s.rows, sizeof(size_t));
  s.entries = zeros(stencil * s.rows, sizeof(double));
  s.solution = zeros(s.rows, sizeof(double));
  s.residual = zeros(s.rows, sizeof(double));
  s.direction = zeros(s.rows + 2 * width, sizeof(double));
  s.image = zeros(s.rows, sizeof(double));
  for (size_t row = 0, next = 0; row < s.rows; s.starts[++row] = next) {
    const size_t self = row + width, neighbours[stencil] = {row, self - 1, self, self + 1, self + width};
    for (int i = 0; i < stencil; ++i) {
      if ((i == 1 && row % width == 0) || (i == 3 && row % width == width - 1)) continue;
      s.columns[next] = neighbours[i];
      s.entries[next++] = neighbours[i] == self ? 4 : -1;
    }
  }
  return s;
}

static void destroy(system_t *s) {
  void *arrays[] = {s->starts, s->columns, s->entries, s->solution, s->residual, s->direction, s->image};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; ++i) free(arrays[i]);
  require(cohort_pattern_destroy(&s->halo) == COHORT_SUCCESS);
}

static double dot(const double *x, const double *y, size_t count, int is_exact) {
  double sum = 0, total = 0;
  if (is_exact) {
    require(cohort_exact_dot(x, y, &total, count, COHORT_FLOAT64, cohort_world(), NULL) == COHORT_SUCCESS);
    return total;
  }
  for (size_t i = 0; i < count; ++i) sum += x[i] * y[i];
  total = sum; /* A variable whose address is taken would keep the loop's sum in memory. */
  require(cohort_allreduce(&total, &total, 1, COHORT_FLOAT64, COHORT_SUM, cohort_world(), NULL) == COHORT_SUCCESS);
  return total;
}

/* Returns the seconds of an iteration. */
static double solve(const system_t *s, int is_exact) {
  double *const direction = s->direction + s->width;
  for (size_t i = 0; i < s->rows; ++i) direction[i] = s->residual[i] = (double)(i * 7919 % 1009) / 1009 - 0.5;
  memset(s->solution, 0, s->rows * sizeof(double));
  double norm = dot(s->residual, s->residual, s->rows, is_exact);
  const double began = MPI_Wtime();
  for (int iteration = 0; iteration < iterations; ++iteration) {
    require(cohort_exchange(s->direction, s->direction, 1, COHORT_FLOAT64, s->halo, NULL) == COHORT_SUCCESS);
    for (size_t row = 0; row < s->rows; ++row) {
      double sum = 0;
      for (size_t i = s->starts[row]; i < s->starts[row + 1]; ++i) sum += s->entries[i] * s->direction[s->columns[i]];
      s->image[row] = sum;
    }
    const double step = norm / dot(direction, s->image, s->rows, is_exact), previous_norm = norm;
    for (size_t i = 0; i < s->rows; ++i) {
      s->solution[i] += step * direction[i];
      s->residual[i] -= step * s->image[i];
    }
    norm = dot(s->residual, s->residual, s->rows, is_exact);
    const double kept = norm / previous_norm;
    for (size_t i = 0; i < s->rows; ++i) direction[i] = s->residual[i] + kept * direction[i];
  }
  return (MPI_Wtime() - began) / iterations;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(size_t height, size_t width) {
  system_t s = make_system(height, width);
  double plain[turns], ratios[turns];
  for (int turn = 0; turn < turns; ++turn) {
    double seconds[2];
    for (int i = 0; i < 2; ++i) seconds[(turn + i) % 2] = solve(&s, (turn + i) % 2);
    plain[turn] = seconds[0];
    ratios[turn] = seconds[0] / seconds[1];
  }
  qsort(plain, turns, sizeof(double), ascending);
  qsort(ratios, turns, sizeof(double), ascending);
  if (cohort_rank(cohort_world()) == 0) {
    printf("%6zu rows: a plain iteration takes %.1f us, and an exact one runs at %.2f of its speed\n", height * width,
           plain[turns / 2] * 1e6, ratios[turns / 2]);
  }
  destroy(&s);
}

int main(void) {
  require(cohort_init(NULL) == COHORT_SUCCESS);
  compare(40, 25);
  compare(800, 500);
  return cohort_finalize();
}
