/* Particles move through a cube of which each rank holds a block. After every step, those that have left the block
 * migrate: one call finds out how many arrive, from whichever ranks, and one moves them.
 *   cc particles.c $(pkg-config --cflags --libs cohort) -o particles && mpiexec -n 4 ./particles [PARTICLES [STEPS]] */
#define _POSIX_C_SOURCE 199309L

#include "particles.h"

#include <cohort.h>
#include <time.h>

static void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "particles: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The rank of each cell. Any rank can work out any other's block, with no messages. */
static void find_owners(cohort_group_t group, int *owners) {
  const size_t shape[3] = {SIDE, SIDE, SIDE};
  int parts[3] = {0, 0, 0};
  for (int rank = 0; rank < cohort_size(group); ++rank) {
    cohort_box_t box;
    check(cohort_decompose(3, shape, parts, rank, group, &box));
    for (int64_t x = box.start[0]; x < box.start[0] + (int64_t)box.shape[0]; ++x) {
      for (int64_t y = box.start[1]; y < box.start[1] + (int64_t)box.shape[1]; ++y) {
        for (int64_t z = box.start[2]; z < box.start[2] + (int64_t)box.shape[2]; ++z) owners[cell_at(x, y, z)] = rank;
      }
    }
  }
}

/* The arrivals go straight to the end of this rank's particles. */
static void migrate(const particles_t *leaving, const int *to, particles_t *mine, cohort_group_t group) {
  size_t arriving = 0;
  cohort_pattern_t pattern;
  check(cohort_pattern_from_ranks(to, NULL, leaving->count, group, &arriving, &pattern));
  reserve(mine, mine->count + arriving);
  check(cohort_exchange(leaving->items, mine->items + mine->count, sizeof(particle_t), COHORT_BYTE, pattern, NULL));
  check(cohort_pattern_destroy(&pattern));
  mine->count += arriving;
}

/* Returns whether the answer is right. */
static int run(cohort_group_t group, long total, long steps) {
  const int rank = cohort_rank(group);
  static int owners[CELLS];
  find_owners(group, owners);
  particles_t mine = make_particles(total, owners, rank), leaving = {NULL, 0, 0};
  int *to = NULL;
  uint64_t tallies[TALLIES] = {0};

  check(cohort_barrier(group, NULL));
  const double start = seconds();
  for (long step = 0; step < steps; ++step) {
    push_all(&mine, owners, rank, &leaving, &to);
    migrate(&leaving, to, &mine, group);
    tallies[MIGRATIONS] += leaving.count;
  }
  const double elapsed = seconds() - start;

  tally(&mine, owners, rank, steps, tallies);
  check(cohort_allreduce(tallies, tallies, TALLIES, COHORT_UINT64, COHORT_SUM, group, NULL));
  free(to);
  free(leaving.items);
  free(mine.items);
  return judge(tallies, total, steps, elapsed, rank);
}

int main(int argc, char **argv) {
  check(cohort_init(NULL));
  long total = 0, steps = 0;
  const int right =
      read_arguments(argc, argv, cohort_rank(cohort_world()), &total, &steps) && run(cohort_world(), total, steps);
  check(cohort_finalize());
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
