/* unloading LIBRARY: loads Cohort as a plugin would, uses it, and unloads it before MPI ends. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  void *library = dlopen(argv[1], RTLD_NOW);
  if (library == NULL) return EXIT_FAILURE;
  int (*init)(const void *options) = NULL;
  int (*finalize)(void) = NULL;
  *(void **)&init = dlsym(library, "cohort_init");
  *(void **)&finalize = dlsym(library, "cohort_finalize");
  if (init(NULL) != 0 || finalize() != 0 || dlclose(library) != 0) return EXIT_FAILURE;
  return MPI_Finalize();
}
