/* An MPI program that knows nothing of Cohort. It picks its GPU through the environment, and then sums numbers on the
 * host. With the argument "late" a barrier comes first. With "device" it picks its GPU before MPI_Init, and also
 * sums some numbers there. */
#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int take_witnessed_calls(void);

enum { COUNT = 10000 };

static void require(int holds, const char *complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  _Exit(EXIT_FAILURE);
}

static void pick_gpu(void) {
  const char *rank = getenv("PMIX_RANK") != NULL ? getenv("PMIX_RANK") : getenv("PMI_RANK");
  require(rank != NULL && setenv("CUDA_VISIBLE_DEVICES", rank, 1) == 0, "the launcher gave no rank");
}

static void sum_on_the_gpu(int ranks) {
  static double numbers[COUNT];
  void *on_gpu = NULL;
  for (int i = 0; i < COUNT; ++i) numbers[i] = i;
  require(cudaMalloc(&on_gpu, sizeof numbers) == cudaSuccess &&
              cudaMemcpy(on_gpu, numbers, sizeof numbers, cudaMemcpyDefault) == cudaSuccess &&
              cudaDeviceSynchronize() == cudaSuccess,
          "the upload failed");
  MPI_Allreduce(MPI_IN_PLACE, on_gpu, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(cudaMemcpy(numbers, on_gpu, sizeof numbers, cudaMemcpyDefault) == cudaSuccess, "the download failed");
  for (int i = 0; i < COUNT; ++i) require(numbers[i] == i * ranks, "the sum on the GPU is wrong");
}

int main(int argc, char **argv) {
  int ranks = 0;
  const int uses_gpu = argc > 1 && strcmp(argv[1], "device") == 0;
  if (uses_gpu) pick_gpu();
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 1 && strcmp(argv[1], "late") == 0) MPI_Barrier(MPI_COMM_WORLD);
  if (!uses_gpu) pick_gpu();
  int gpus = 0;
  require(cudaGetDeviceCount(&gpus) == cudaSuccess && gpus == 1, "the driver had been started");

  int ones = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ones, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  require(ones == ranks, "the sum on the host is wrong");
  if (uses_gpu) sum_on_the_gpu(ranks);
  printf("Cohort took %d\n", take_witnessed_calls());
  return MPI_Finalize();
}
