// make_world FILE-PREFIX: makes the world's group and sums one number, for set_up.sh to count what that sends. Each
// rank writes to a file of its own how many bytes Cohort keeps on the heap for the group.
#include <cohort_mpi.h>
#include <malloc.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <new>
#include <string>

static std::atomic<size_t> kept_bytes;

// The MPI takes its memory from malloc, so these count only Cohort's.
[[gnu::noinline]] void *operator new(size_t bytes) {
  void *const memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  kept_bytes += malloc_usable_size(memory);
  return memory;
}
[[gnu::noinline]] void operator delete(void *memory) noexcept {
  kept_bytes -= malloc_usable_size(memory);
  std::free(memory);
}
void operator delete(void *memory, size_t /*bytes*/) noexcept { operator delete(memory); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const size_t before = kept_bytes;
  const bool has_group = cohort_init(nullptr) == COHORT_SUCCESS;
  const size_t kept = kept_bytes - before;
  int sum = 1;
  if (argc != 2 || !has_group ||
      cohort_allreduce(&sum, &sum, 1, COHORT_INT32, COHORT_SUM, cohort_world(), nullptr) != COHORT_SUCCESS) {
    std::fprintf(stderr, "make_world FILE-PREFIX: %s\n", cohort_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  std::ofstream(argv[1] + std::to_string(cohort_rank(cohort_world()))) << kept << '\n';
  const bool is_right = sum == cohort_size(cohort_world());
  cohort_finalize();
  MPI_Finalize();
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
