/* Exact sums of device arrays have the same bits as those of the same terms on the host. */
#include <cohort.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) expect((call) == 0, #call, __LINE__)

/* Three pieces of the staging, and a rest. */
enum { COUNT = 400001, BYTES = COUNT * sizeof(double) };

static void expect(int condition, const char *text, int line) {
  if (condition) return;
  fprintf(stderr, "line %d: %s failed. Cohort's last error: %s\n", line, text, cohort_last_error());
  _Exit(EXIT_FAILURE);
}

typedef struct {
  double *host, *device;
} array_t;

static array_t new_array(void) {
  array_t array;
  OK(cudaMallocHost((void **)&array.host, BYTES));
  OK(cudaMalloc((void **)&array.device, BYTES));
  return array;
}

/* Nothing waits for the copy, so the simulator doesn't make it unless Cohort follows the stream. */
static void refill(array_t array, cudaStream_t stream) {
  static uint64_t state = 1;
  state += (uint64_t)cohort_rank(cohort_world());
  for (size_t i = 0; i < COUNT; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    array.host[i] = ldexp((double)(state >> 40) - (1 << 23), (int)(state >> 20 & 7));
  }
  OK(cudaMemcpyAsync(array.device, array.host, BYTES, cudaMemcpyHostToDevice, stream));
}

static double fetched(const double *value, cudaStream_t stream) {
  double copy = 0;
  OK(cudaMemcpyAsync(&copy, value, sizeof copy, cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamSynchronize(stream));
  return copy;
}

static cohort_group_t group_for(cohort_memory_t memory) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.memory = memory;
  cohort_group_t group = NULL;
  OK(cohort_group_split(cohort_world(), 0, 0, &options, &group));
  return group;
}

static void compare(array_t x, array_t y, double *result, cohort_group_t group, cudaStream_t stream,
                    cohort_group_t host) {
  const int rank = cohort_rank(group);
  double sum = 0;
  double wanted = 0;
  cohort_request_t request = NULL;

  refill(x, stream);
  OK(cohort_exact_sum(x.device, &sum, COUNT - rank, COHORT_FLOAT64, group, NULL));
  OK(cohort_exact_sum(x.host, &wanted, COUNT - rank, COHORT_FLOAT64, host, NULL));
  EXPECT(sum == wanted && wanted != 0);

  /* Ranks may differ in where each array lies. The result comes after earlier work on its place. */
  refill(y, stream);
  OK(cudaMemsetAsync(result, 0, sizeof *result, stream));
  OK(cohort_exact_dot(rank == 0 ? x.device : x.host, y.device, result, COUNT, COHORT_FLOAT64, group, &request));
  OK(cohort_wait(&request));
  OK(cohort_exact_dot(x.host, y.host, &wanted, COUNT, COHORT_FLOAT64, host, NULL));
  EXPECT(fetched(result, stream) == wanted);

  const size_t count = rank == 0 ? 0 : 5;
  OK(cohort_exact_dot(x.device, x.device, result, count, COHORT_FLOAT64, group, NULL));
  OK(cohort_exact_dot(x.host, x.host, &wanted, count, COHORT_FLOAT64, host, NULL));
  EXPECT(fetched(result, stream) == wanted);

  cohort_accumulator_t sums[2] = {COHORT_ACCUMULATOR_INIT, COHORT_ACCUMULATOR_INIT};
  refill(x, NULL);
  OK(cohort_accumulator_add(x.device, COUNT, COHORT_FLOAT64, COHORT_MEMORY_DEVICE, &sums[0]));
  OK(cohort_accumulator_add_dot(x.device, y.device, COUNT, COHORT_FLOAT64, COHORT_MEMORY_ANY, &sums[1]));
  OK(cohort_accumulator_allreduce(sums, result, 2, COHORT_FLOAT64, group, NULL));
  OK(cohort_exact_sum(x.host, &wanted, COUNT, COHORT_FLOAT64, host, NULL));
  EXPECT(fetched(&result[0], stream) == wanted);
  OK(cohort_exact_dot(x.host, y.host, &wanted, COUNT, COHORT_FLOAT64, host, NULL));
  EXPECT(fetched(&result[1], stream) == wanted);
}

/* The host would have to add these terms. */
static void refuses_capture(array_t x, double *result, cohort_group_t group, cudaStream_t stream) {
  cudaGraph_t graph = NULL;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EXPECT(cohort_exact_sum(x.host, result, 1, COHORT_FLOAT64, group, NULL) == COHORT_ERR_UNSUPPORTED);
  EXPECT(strstr(cohort_last_error(), "captured") != NULL);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphDestroy(graph));
  OK(cohort_exact_sum(x.device, result, 1, COHORT_FLOAT64, group, NULL));
}

/* A batch is another way to the same sum. */
static void works_in_a_batch(array_t x, cohort_group_t group, cohort_group_t host) {
  double sum = 0;
  double device_sum = 0;
  double wanted = 0;
  OK(cohort_batch_begin(group));
  OK(cohort_exact_sum(x.device, &device_sum, COUNT, COHORT_FLOAT64, group, NULL));
  OK(cohort_exact_sum(x.host, &sum, COUNT, COHORT_FLOAT64, group, NULL));
  OK(cohort_batch_end(group, NULL));
  OK(cohort_exact_sum(x.host, &wanted, COUNT, COHORT_FLOAT64, host, NULL));
  EXPECT(sum == wanted && device_sum == wanted);
}

int main(void) {
  OK(cohort_init(NULL));
  OK(cudaSetDevice(cohort_rank(cohort_world())));
  const array_t x = new_array();
  const array_t y = new_array();
  double *result = NULL;
  OK(cudaMalloc((void **)&result, 2 * sizeof *result));
  cudaStream_t stream = NULL;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cohort_group_t host = group_for(COHORT_MEMORY_HOST);
  cohort_group_t device = group_for(COHORT_MEMORY_DEVICE);

  compare(x, y, result, cohort_world(), NULL, host);
  compare(x, y, result, device, NULL, host);
  works_in_a_batch(x, cohort_world(), host);
  works_in_a_batch(x, device, host);
  OK(cohort_group_set_stream(device, stream));
  compare(x, y, result, device, stream, host);
  refuses_capture(x, result, device, stream);

  OK(cohort_group_destroy(&device));
  OK(cohort_group_destroy(&host));
  OK(cohort_finalize());
  return EXIT_SUCCESS;
}
