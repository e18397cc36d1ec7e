/* Rank 0 holds a simulation's parameters and 3-D fields as one value. One call hands each rank a slab of every field
 * and all the parameters, and one call collects the results. The other ranks know nothing of the sizes beforehand. */
#include <cohort_value.h>
#include <stdio.h>
#include <stdlib.h>

enum { NX = 10, NY = 6, NZ = 8, GHOSTS = 1 };

#define ITEMS(...) ((cohort_value_t *const[]){__VA_ARGS__})
#define NAMES(...) ((const char *const[]){__VA_ARGS__})

static void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "%s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

static cohort_value_t record(size_t count, const char *const *names, cohort_value_t *const *items) {
  return (cohort_value_t){.kind = COHORT_VALUE_RECORD, .count = count, .names = names, .items = items};
}

static cohort_value_t field(void *data, const size_t *shape, const ptrdiff_t *strides) {
  return (cohort_value_t){.kind = COHORT_VALUE_ARRAY,
                          .dtype = COHORT_FLOAT64,
                          .count = 3,
                          .data = data,
                          .shape = shape,
                          .strides = strides};
}

/* An ideal gas. */
static double pressure_of(double gamma, double density, double energy) { return (gamma - 1) * density * energy; }

/* Only rank 0 uses these. The density has ghost cells along z, which its strides leave out. */
static double density[NX][NY][NZ + 2 * GHOSTS], energy[NX][NY][NZ];
static const double heat_ratio = 1.5;

static cohort_result_t scatter_from_here(cohort_group_t world, cohort_value_t **slab) {
  for (int x = 0; x < NX; x++) {
    for (int y = 0; y < NY; y++) {
      for (int z = 0; z < NZ; z++) {
        density[x][y][GHOSTS + z] = 1 + x + 0.25 * z;
        energy[x][y][z] = 2 + y;
      }
    }
  }
  const size_t shape[] = {NX, NY, NZ};
  const ptrdiff_t interior[] = {(ptrdiff_t)NY * (NZ + 2 * GHOSTS), NZ + 2 * GHOSTS, 1};
  cohort_value_t gamma = {.kind = COHORT_VALUE_REAL, .real = heat_ratio};
  cohort_value_t rho = field(&density[0][0][GHOSTS], shape, interior);
  cohort_value_t e = field(energy, shape, NULL);
  cohort_value_t fields = record(2, NAMES("density", "energy"), ITEMS(&rho, &e));
  const cohort_value_t state = record(2, NAMES("gamma", "fields"), ITEMS(&gamma, &fields));

  cohort_value_options_t options = COHORT_VALUE_OPTIONS_INIT;
  options.cut = COHORT_CUT_BALANCED;
  return cohort_scatter_value(&state, &options, 0, world, slab, NULL);
}

static int report(const cohort_value_t *results) {
  double(*pressure)[NY][NZ] = cohort_value_find(results, "pressure")->data;
  const cohort_value_t *cells = cohort_value_find(results, "cells");
  int wrong = 0;
  for (int x = 0; x < NX; x++) {
    for (int y = 0; y < NY; y++) {
      for (int z = 0; z < NZ; z++) {
        wrong += pressure[x][y][z] != pressure_of(heat_ratio, density[x][y][GHOSTS + z], energy[x][y][z]);
      }
    }
  }
  printf("Cells on each rank:");
  for (size_t rank = 0; rank < cells->shape[0]; rank++) printf(" %d", ((const int32_t *)cells->data)[rank]);
  printf("\nThe pressure is %s\n", wrong == 0 ? "correct" : "WRONG");
  return wrong;
}

int main(void) {
  check(cohort_init(NULL));
  cohort_group_t world = cohort_world();
  cohort_value_t *slab;
  check(cohort_rank(world) == 0 ? scatter_from_here(world, &slab)
                                : cohort_scatter_value(NULL, NULL, 0, world, &slab, NULL));

  /* A slab's arrays are dense, and may be written: the pressure takes the energy's place. */
  const cohort_value_t *fields = cohort_value_find(slab, "fields");
  cohort_value_t *pressure = cohort_value_find(fields, "energy");
  const double *rho = cohort_value_find(fields, "density")->data;
  const double gamma = cohort_value_find(slab, "gamma")->real;
  double *p = pressure->data;
  int32_t cells = (int32_t)(pressure->shape[0] * pressure->shape[1] * pressure->shape[2]);
  for (int32_t i = 0; i < cells; i++) p[i] = pressure_of(gamma, rho[i], p[i]);

  /* An array with no axes becomes a vector with an element from each rank. */
  cohort_value_t tally = {.kind = COHORT_VALUE_ARRAY, .dtype = COHORT_INT32, .data = &cells};
  const cohort_value_t own = record(2, NAMES("pressure", "cells"), ITEMS(pressure, &tally));
  cohort_value_t *results;
  check(cohort_gather_value(&own, NULL, 0, world, &results));
  const int wrong = results != NULL ? report(results) : 0;

  check(cohort_value_free(&results));
  check(cohort_value_free(&slab));
  check(cohort_finalize());
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
