/* The physics of particles.c, which sends nothing: charges that spiral in a magnetic field, in a periodic cube. */
#ifndef PARTICLES_H
#define PARTICLES_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 16, CELLS = SIDE * SIDE * SIDE }; /* a cell is one unit wide */

typedef struct {
  double position[3], velocity[3];
  int64_t number;
} particle_t;

typedef struct {
  particle_t *items;
  size_t count, capacity;
} particles_t;

/* What a rank adds to the check of the answer. All are summed, so they lie in an array. */
enum { FOUND, NUMBERS, ASTRAY, CHECKSUM, MIGRATIONS, TALLIES };

static inline void *resized(void *memory, size_t bytes) {
  void *moved = realloc(memory, bytes);
  if (moved != NULL) return moved;
  fprintf(stderr, "particles: out of memory\n");
  exit(EXIT_FAILURE);
}

static inline void reserve(particles_t *particles, size_t count) {
  if (count <= particles->capacity) return;
  particles->capacity = count + count / 4;
  particles->items = resized(particles->items, particles->capacity * sizeof(particle_t));
}

/* In [0, 1), by SplitMix64. */
static inline double uniform(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static inline particle_t make_particle(int64_t number) {
  uint64_t state = (uint64_t)number;
  particle_t particle = {.number = number};
  for (int axis = 0; axis < 3; ++axis) {
    particle.position[axis] = SIDE * uniform(&state);
    particle.velocity[axis] = uniform(&state) - 0.5;
  }
  return particle;
}

/* One step, which turns the velocity about the last axis. */
static inline void push(particle_t *particle) {
  const double cosine = 399.0 / 401, sine = 40.0 / 401;
  const double x = particle->velocity[0], y = particle->velocity[1];
  particle->velocity[0] = cosine * x + sine * y;
  particle->velocity[1] = cosine * y - sine * x;
  for (int axis = 0; axis < 3; ++axis) {
    double place = particle->position[axis] + particle->velocity[axis];
    if (place < 0) place += SIDE; /* which may round to SIDE */
    particle->position[axis] = place >= SIDE ? place - SIDE : place;
  }
}

static inline int cell_at(int64_t x, int64_t y, int64_t z) { return (int)((x * SIDE + y) * SIDE + z); }
static inline int cell_of(const particle_t *particle) {
  return cell_at((int)particle->position[0], (int)particle->position[1], (int)particle->position[2]);
}

/* Those of all `total` particles that begin in this rank's cells. */
static inline particles_t make_particles(long total, const int *owners, int rank) {
  particles_t mine = {NULL, 0, 0};
  reserve(&mine, 1);
  for (long number = 0; number < total; ++number) {
    const particle_t particle = make_particle(number);
    if (owners[cell_of(&particle)] != rank) continue;
    reserve(&mine, mine.count + 1);
    mine.items[mine.count++] = particle;
  }
  return mine;
}

/* Pushes all particles. Those that end in another rank's cell move to `leaving`, and to[i] is the rank of the i-th. */
static void push_all(particles_t *mine, const int *owners, int rank, particles_t *leaving, int **to) {
  if (leaving->capacity < mine->count) {
    reserve(leaving, mine->count);
    *to = resized(*to, leaving->capacity * sizeof **to);
  }
  particle_t *items = mine->items;
  size_t kept = mine->count, left = 0;
  for (size_t i = 0; i < kept;) {
    push(&items[i]);
    const int owner = owners[cell_of(&items[i])];
    if (owner == rank) {
      ++i;
    } else {
      (*to)[left] = owner;
      leaving->items[left++] = items[i];
      items[i] = items[--kept];
    }
  }
  mine->count = kept;
  leaving->count = left;
}

/* Each particle must be on its cell's rank, and exactly where it would be had it never changed ranks. */
static inline void tally(const particles_t *mine, const int *owners, int rank, long steps, uint64_t *tallies) {
  for (size_t i = 0; i < mine->count; ++i) {
    const particle_t *particle = &mine->items[i];
    particle_t expected = make_particle(particle->number);
    for (long step = 0; step < steps; ++step) push(&expected);
    uint64_t bits[3];
    memcpy(bits, particle->position, sizeof bits);
    int is_right = owners[cell_of(&expected)] == rank;
    for (int axis = 0; axis < 3; ++axis) is_right = is_right && particle->position[axis] == expected.position[axis];
    tallies[FOUND] += 1;
    tallies[NUMBERS] += (uint64_t)particle->number;
    tallies[ASTRAY] += !is_right;
    tallies[CHECKSUM] += bits[0] + 3 * bits[1] + 5 * bits[2];
  }
}

/* Takes all ranks' tallies. Returns whether the answer is right, and rank 0 prints it. */
static inline int judge(const uint64_t *tallies, long total, long steps, double seconds, int rank) {
  const uint64_t count = (uint64_t)total;
  const int right = tallies[FOUND] == count && tallies[NUMBERS] == count * (count - 1) / 2 && tallies[ASTRAY] == 0;
  if (rank != 0) return right;
  printf("Particles: %ld, steps: %ld\n", total, steps);
  printf("Migrations: %llu, found: %llu, astray: %llu: %s\n", (unsigned long long)tallies[MIGRATIONS],
         (unsigned long long)tallies[FOUND], (unsigned long long)tallies[ASTRAY], right ? "correct" : "WRONG");
  printf("Checksum of the answer's bits: %016llx\n", (unsigned long long)tallies[CHECKSUM]);
  printf("Time for a step: %.2f us\n", 1e6 * seconds / (double)steps);
  return right;
}

/* Returns whether the arguments are [PARTICLES [STEPS]]. */
static inline int read_arguments(int argc, char **argv, int rank, long *total, long *steps) {
  char *after_total = "", *after_steps = "";
  *total = argc > 1 ? strtol(argv[1], &after_total, 10) : 20000;
  *steps = argc > 2 ? strtol(argv[2], &after_steps, 10) : 200;
  if (argc <= 3 && *after_total == '\0' && *after_steps == '\0' && *total >= 1 && *total <= 100000000 && *steps >= 1)
    return 1;
  if (rank == 0) fprintf(stderr, "Usage: particles [PARTICLES [STEPS]], with 1 to 100000000 particles\n");
  return 0;
}

#endif
