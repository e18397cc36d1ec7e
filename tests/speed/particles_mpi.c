/* examples/particles.c in plain MPI, for steps.sh. A step sorts the leavers by rank, learns the counts from an
 * alltoall, and sends only to the ranks that get any. The receives go straight to the end of the rank's particles. */
#include <mpi.h>

#include "examples/particles.h"

typedef struct {
  int ranks;
  int *sent, *received, *places;
  MPI_Request *requests;
  MPI_Status *statuses;
  particles_t sorted;
} migration_t;

static void find_owners(int ranks, int *owners) {
  int parts[3] = {0, 0, 0};
  MPI_Dims_create(ranks, 3, parts);
  for (int x = 0; x < SIDE; ++x) {
    for (int y = 0; y < SIDE; ++y) {
      for (int z = 0; z < SIDE; ++z) {
        owners[cell_at(x, y, z)] =
            (x * parts[0] / SIDE * parts[1] + y * parts[1] / SIDE) * parts[2] + z * parts[2] / SIDE;
      }
    }
  }
}

static void migrate(const particles_t *leaving, const int *to, particles_t *mine, migration_t *with) {
  const int bytes = sizeof(particle_t);
  memset(with->sent, 0, with->ranks * sizeof(int));
  for (size_t i = 0; i < leaving->count; ++i) ++with->sent[to[i]];
  MPI_Alltoall(with->sent, 1, MPI_INT, with->received, 1, MPI_INT, MPI_COMM_WORLD);

  size_t arriving = 0;
  for (int rank = 0; rank < with->ranks; ++rank) arriving += with->received[rank];
  reserve(mine, mine->count + arriving);
  int pending = 0;
  for (int rank = 0, place = 0; rank < with->ranks; ++rank) {
    with->places[rank] = place;
    place += with->sent[rank];
    if (with->received[rank] == 0) continue;
    MPI_Irecv(mine->items + mine->count, with->received[rank] * bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD,
              &with->requests[pending++]);
    mine->count += with->received[rank];
  }

  /* Leavers that all go to one rank need no sorting, as on two ranks they always do. */
  const particle_t *sorted = leaving->items;
  if (leaving->count != 0 && (size_t)with->sent[to[0]] != leaving->count) {
    reserve(&with->sorted, leaving->count);
    for (size_t i = 0; i < leaving->count; ++i) with->sorted.items[with->places[to[i]]++] = leaving->items[i];
    sorted = with->sorted.items;
  }
  for (int rank = 0; rank < with->ranks; ++rank) {
    if (with->sent[rank] == 0) continue;
    MPI_Isend(sorted, with->sent[rank] * bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &with->requests[pending++]);
    sorted += with->sent[rank];
  }
  MPI_Waitall(pending, with->requests, with->statuses);
}

/* Returns whether the answer is right. */
static int run(int rank, long total, long steps) {
  migration_t with = {0};
  MPI_Comm_size(MPI_COMM_WORLD, &with.ranks);
  const size_t ranks = with.ranks;
  with.sent = resized(NULL, 3 * ranks * sizeof(int));
  with.received = with.sent + ranks;
  with.places = with.received + ranks;
  with.requests = resized(NULL, 2 * ranks * sizeof(MPI_Request));
  with.statuses = resized(NULL, 2 * ranks * sizeof(MPI_Status));
  static int owners[CELLS];
  find_owners(with.ranks, owners);
  particles_t mine = make_particles(total, owners, rank), leaving = {NULL, 0, 0};
  int *to = NULL;
  uint64_t tallies[TALLIES] = {0};

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long step = 0; step < steps; ++step) {
    push_all(&mine, owners, rank, &leaving, &to);
    migrate(&leaving, to, &mine, &with);
    tallies[MIGRATIONS] += leaving.count;
  }
  const double elapsed = MPI_Wtime() - start;

  tally(&mine, owners, rank, steps, tallies);
  MPI_Allreduce(MPI_IN_PLACE, tallies, TALLIES, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  free(to);
  free(leaving.items);
  free(mine.items);
  free(with.sorted.items);
  free(with.statuses);
  free(with.requests);
  free(with.sent);
  return judge(tallies, total, steps, elapsed, rank);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  long total = 0, steps = 0;
  const int right = read_arguments(argc, argv, rank, &total, &steps) && run(rank, total, steps);
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
