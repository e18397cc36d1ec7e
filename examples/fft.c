/* A 3-D Fourier transform of 4N x 2N x N points. Each rank transforms the lines of a pencil, which spans one axis, and
 * a transpose then gives it a pencil along the next. The inverse takes the same two patterns backwards.
 *   cc fft.c $(pkg-config --cflags --libs cohort) -lm -o fft && mpiexec -n 4 ./fft [N] */
#include <cohort.h>
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_N = 16, LARGEST_N = 256 };

static const double two_pi = 6.283185307179586477;

/* A rank's lines along one axis. Each line is contiguous. */
typedef struct {
  cohort_box_t box;
  size_t length, points;
  double complex *values;
} pencil_t;

static void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "fft: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

static pencil_t make_pencil(const size_t *shape, int axis, cohort_group_t group) {
  int parts[3] = {0, 0, 0};
  parts[axis] = 1;
  pencil_t pencil = {.length = shape[axis], .points = 1};
  check(cohort_decompose(3, shape, parts, cohort_rank(group), group, &pencil.box));
  for (int i = 0; i < 3; ++i) {
    pencil.box.strides[(axis + i) % 3] = (ptrdiff_t)pencil.points;
    pencil.points *= pencil.box.shape[(axis + i) % 3];
  }
  pencil.values = calloc(pencil.points + 1, sizeof *pencil.values);
  if (pencil.values != NULL) return pencil;
  fprintf(stderr, "fft: out of memory\n");
  exit(EXIT_FAILURE);
}

static size_t coordinate(const pencil_t *pencil, size_t point, int axis) {
  return (size_t)pencil->box.start[axis] + point / (size_t)pencil->box.strides[axis] % pencil->box.shape[axis];
}

/* Radix 2, in place. */
static void transform_line(double complex *line, size_t length, int sign) {
  for (size_t i = 1, reversed = 0; i < length; ++i) {
    size_t bit = length / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i >= reversed) continue;
    const double complex held = line[i];
    line[i] = line[reversed];
    line[reversed] = held;
  }
  for (size_t half = 1; half < length; half *= 2) {
    for (size_t k = 0; k < half; ++k) {
      const double complex twiddle = cexp(I * (sign * two_pi * (double)k / (double)(2 * half)));
      for (size_t i = k; i < length; i += 2 * half) {
        const double complex odd = twiddle * line[i + half];
        line[i + half] = line[i] - odd;
        line[i] += odd;
      }
    }
  }
}

static void transform_lines(const pencil_t *pencil, int sign) {
  for (size_t i = 0; i < pencil->points; i += pencil->length) transform_line(&pencil->values[i], pencil->length, sign);
}

/* The signal is a product of a geometric sequence along each axis. So its spectrum is known, and differs everywhere. */
static const double decay[3] = {0.9, -0.7, 0.5};

static double complex signal_at(const pencil_t *pencil, size_t point) {
  double value = 1;
  for (int axis = 0; axis < 3; ++axis) value *= pow(decay[axis], (double)coordinate(pencil, point, axis));
  return value;
}

static double complex spectrum_at(const pencil_t *pencil, size_t point, const size_t *shape) {
  double complex value = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double length = (double)shape[axis];
    const double angle = two_pi * (double)coordinate(pencil, point, axis) / length;
    value *= (1 - pow(decay[axis], length)) / (1 - decay[axis] * cexp(-I * angle));
  }
  return value;
}

static void keep_larger(double *largest, double error) {
  if (error > *largest || isnan(error)) *largest = error;
}

/* Returns whether the answer is right. */
static int run(cohort_group_t group, size_t n) {
  const size_t shape[3] = {4 * n, 2 * n, n};
  pencil_t pencils[3];
  cohort_pattern_t transposes[2]; /* from each pencil to the next */
  for (int axis = 0; axis < 3; ++axis) pencils[axis] = make_pencil(shape, axis, group);
  for (int axis = 0; axis < 2; ++axis) {
    check(cohort_pattern_from_boxes(3, &pencils[axis].box, 1, &pencils[axis + 1].box, 1, NULL, 0, group,
                                    &transposes[axis]));
  }
  const pencil_t *first = &pencils[0], *last = &pencils[2];
  double errors[2] = {0, 0};

  for (size_t i = 0; i < first->points; ++i) first->values[i] = signal_at(first, i);
  transform_lines(first, -1);
  for (int axis = 0; axis < 2; ++axis) {
    check(cohort_exchange(pencils[axis].values, pencils[axis + 1].values, 1, COHORT_COMPLEX_FLOAT64, transposes[axis],
                          NULL));
    transform_lines(&pencils[axis + 1], -1);
  }
  for (size_t i = 0; i < last->points; ++i)
    keep_larger(&errors[0], cabs(last->values[i] - spectrum_at(last, i, shape)));

  transform_lines(last, 1);
  for (int axis = 1; axis >= 0; --axis) {
    check(cohort_exchange_back(pencils[axis + 1].values, pencils[axis].values, 1, COHORT_COMPLEX_FLOAT64,
                               COHORT_REPLACE, transposes[axis], NULL));
    transform_lines(&pencils[axis], 1);
  }
  const double points = (double)(shape[0] * shape[1] * shape[2]);
  for (size_t i = 0; i < first->points; ++i)
    keep_larger(&errors[1], cabs(first->values[i] / points - signal_at(first, i)));

  for (int axis = 0; axis < 2; ++axis) check(cohort_pattern_destroy(&transposes[axis]));
  for (int axis = 0; axis < 3; ++axis) free(pencils[axis].values);
  check(cohort_allreduce(errors, errors, 2, COHORT_FLOAT64, COHORT_MAX, group, NULL)); /* NaN wins */
  const int right = errors[0] < 1e-11 && errors[1] < 1e-13;
  if (cohort_rank(group) == 0) {
    printf("Fourier transform: %zu x %zu x %zu points, ranks: %d\n", shape[0], shape[1], shape[2], cohort_size(group));
    printf("Largest error in the spectrum: %.1e, after the inverse: %.1e: %s\n", errors[0], errors[1],
           right ? "correct" : "WRONG");
  }
  return right;
}

int main(int argc, char **argv) {
  check(cohort_init(NULL));
  char *rest = "";
  const long n = argc > 1 ? strtol(argv[1], &rest, 10) : DEFAULT_N;
  int status = EXIT_FAILURE;
  if (argc > 2 || *rest != '\0' || n < 1 || n > LARGEST_N || (n & (n - 1)) != 0) {
    if (cohort_rank(cohort_world()) == 0) fprintf(stderr, "Usage: fft [N], a power of 2 up to %d\n", LARGEST_N);
  } else if (run(cohort_world(), (size_t)n)) {
    status = EXIT_SUCCESS;
  }
  check(cohort_finalize());
  return status;
}
