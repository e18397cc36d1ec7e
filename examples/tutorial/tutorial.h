/* What main.c needs from one halo_*.c and one sums_*.c, besides exchange_halo and dot_twice. */
#ifndef TUTORIAL_H
#define TUTORIAL_H

#include <mpi.h>

#include "../poisson_grid.h"

void open_halo(const block_t *block, MPI_Comm grid);
void close_halo(void);

void open_sums(MPI_Comm comm);
void close_sums(void);

#endif
