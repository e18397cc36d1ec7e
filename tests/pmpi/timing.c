/* Pairs of times for speed.sh: by the PMPI_ names, and then through the drop-in. */
#include <stdio.h>

#include "checks.h"

enum { pairs = 15, communicators = 400 };

struct Names {
  __typeof__(MPI_Comm_dup) *dup;
  __typeof__(MPI_Comm_split) *split;
  __typeof__(MPI_Allreduce) *allreduce;
};

struct Lives {
  const char *name;
  int splits, are_held, has_one_rank;
};

/* The microseconds that it takes to make a communicator, use it ten times, and free it. */
static double time_life(struct Names names, struct Lives lives, MPI_Comm parent) {
  static MPI_Comm comms[communicators];
  PMPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < communicators; ++i) {
    lives.splits ? names.split(parent, 0, -rank, &comms[i]) : names.dup(parent, &comms[i]);
    double value = 1, greatest = 0;
    for (int call = 0; call < 10; ++call) names.allreduce(&value, &greatest, 1, MPI_DOUBLE, MPI_MAX, comms[i]);
    if (!lives.are_held) MPI_Comm_free(&comms[i]);
  }
  for (int i = 0; i < communicators && lives.are_held; ++i) MPI_Comm_free(&comms[i]);
  return (MPI_Wtime() - start) / communicators * 1e6;
}

void time_lives(void) {
  const struct Names plain = {PMPI_Comm_dup, PMPI_Comm_split, PMPI_Allreduce};
  const struct Names drop_in = {MPI_Comm_dup, MPI_Comm_split, MPI_Allreduce};
  const struct Lives all[] = {
      {"dup", 0, 0, 0}, {"dup-held", 0, 1, 0}, {"split", 1, 0, 0}, {"split-held", 1, 1, 0}, {"one-rank", 0, 0, 1}};
  for (const struct Lives *lives = all; lives < all + LENGTH(all); ++lives) {
    MPI_Comm parent = lives->has_one_rank ? MPI_COMM_SELF : MPI_COMM_WORLD;
    for (int pair = 0; pair < pairs; ++pair) {
      const double without = time_life(plain, *lives, parent);
      const double with = time_life(drop_in, *lives, parent);
      if (rank == 0) printf("%s %f %f\n", lives->name, without, with);
    }
  }
}
