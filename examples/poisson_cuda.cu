// The problem of poisson.c, solved on GPUs. Fields and scalars stay in device memory, and kernels and Cohort's calls
// are ordered on one stream. The host looks at the residual only every few iterations.
//   nvcc -std=c++20 -forward-unknown-to-host-compiler poisson_cuda.cu $(pkg-config --cflags --libs cohort) -o
//   poisson_cuda mpiexec -n 4 ./poisson_cuda [POINTS]
#include <cuda_runtime.h>

#include <type_traits>
#include <utility>
#include <vector>

#include "poisson.h"

namespace {

constexpr unsigned block_threads = 128;
constexpr unsigned most_blocks = 256;
constexpr int iterations_between_looks = 8;

void check_cuda(cudaError_t code) {
  if (code == cudaSuccess) return;
  fprintf(stderr, "poisson: %s\n", cudaGetErrorString(code));
  exit(EXIT_FAILURE);
}

__device__ size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

// The kernels get a field's own rows, with their borders. Those of the stencil's image and the residual stay 0, so the
// halo adds nothing to a dot product.
__global__ void apply_stencil(size_t count, size_t width, const double *field, double *out) {
  for (size_t i = thread_index(); i < count; i += thread_count()) {
    const double *point = field + i;
    const bool is_border = i % width == 0 || i % width == width - 1;
    out[i] = is_border ? 0 : 4 * point[0] - point[-1] - point[1] - *(point - width) - point[width];
  }
}

// out = a + sign (over / under) b. A residual that has vanished between two looks leaves `under` at 0.
__global__ void add_scaled(size_t count, const double *a, double sign, const double *over, const double *under,
                           const double *b, double *out) {
  const double factor = *under == 0 ? 0 : sign * *over / *under;
  for (size_t i = thread_index(); i < count; i += thread_count()) out[i] = a[i] + factor * b[i];
}

// One sum for each thread, of a's elements or, unless b is NULL, their products with b's. Atomic additions would give
// other bits in each run.
__global__ void sum_up(size_t count, const double *a, const double *b, double *sums) {
  double sum = 0;
  for (size_t i = thread_index(); i < count; i += thread_count()) sum += b != nullptr ? a[i] * b[i] : a[i];
  sums[thread_index()] = sum;
}

class Solver {
 public:
  Solver(const block_t &block, cudaStream_t stream)
      : block_(block),
        stream_(stream),
        width_(at(&block, 1, 0)),
        count_(at(&block, block.rows, 0)),
        blocks_(count_ / block_threads < most_blocks ? count_ / block_threads + 1 : most_blocks),
        partials_(allocate(size_t{blocks_ + 1} * block_threads)) {}
  ~Solver() {
    for (double *memory : allocations_) check_cuda(cudaFree(memory));
  }
  Solver(const Solver &) = delete;

  // Turns the right-hand side, a field on the host, into the answer. Returns the number of iterations.
  int solve(double *field) {
    double *u = new_rows(), *residual = new_rows(), *direction = new_rows(), *image = new_rows();
    double *norm = allocate(1), *previous_norm = allocate(1), *energy = allocate(1);
    copy(residual, field + width_, count_);
    copy(direction, field + width_, count_);
    dot(residual, residual, norm);
    const double goal = 1e-20 * look_at(norm);

    cohort_pattern_t halo = make_halo(&block_);
    int iterations = 0;
    for (; iterations < 10 * block_.points; ++iterations) {
      // Every rank gets the same bits from an allreduce, so all stop together.
      if (iterations % iterations_between_looks == 0 && !(look_at(norm) > goal)) break;
      check(cohort_exchange(direction - width_, direction - width_, 1, COHORT_FLOAT64, halo, nullptr));
      launch(blocks_, block_threads, apply_stencil, count_, width_, direction, image);
      dot(direction, image, energy);
      launch(blocks_, block_threads, add_scaled, count_, u, 1, norm, energy, direction, u);
      launch(blocks_, block_threads, add_scaled, count_, residual, -1, norm, energy, image, residual);
      std::swap(norm, previous_norm);
      dot(residual, residual, norm);
      launch(blocks_, block_threads, add_scaled, count_, residual, 1, norm, previous_norm, direction, direction);
    }
    copy(field + width_, u, count_);
    check(cohort_pattern_destroy(&halo));
    return iterations;
  }

 private:
  double *allocate(size_t count) {
    void *memory = nullptr;
    check_cuda(cudaMalloc(&memory, count * sizeof(double)));
    check_cuda(cudaMemsetAsync(memory, 0, count * sizeof(double), stream_));
    return allocations_.emplace_back(static_cast<double *>(memory));
  }
  // With a row before and one after, for the halo.
  double *new_rows() { return allocate(count_ + 2 * width_) + width_; }

  void copy(double *to, const double *from, size_t count) const {
    check_cuda(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault, stream_));
    check_cuda(cudaStreamSynchronize(stream_));
  }
  double look_at(const double *scalar) const {
    double value = 0;
    copy(&value, scalar, 1);
    return value;
  }

  template <class... Parameters>
  void launch(unsigned blocks, unsigned threads, void (*kernel)(Parameters...),
              std::type_identity_t<Parameters>... values) const {
    void *arguments[] = {&values...};
    check_cuda(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, stream_));
  }

  void dot(const double *a, const double *b, double *sum) const {
    const size_t threads = size_t{blocks_} * block_threads;
    launch(blocks_, block_threads, sum_up, count_, a, b, partials_);
    launch(1, block_threads, sum_up, threads, partials_, nullptr, partials_ + threads);
    launch(1, 1, sum_up, block_threads, partials_ + threads, nullptr, sum);
    check(cohort_allreduce(sum, sum, 1, COHORT_FLOAT64, COHORT_SUM, block_.group, nullptr));
  }

  block_t block_;
  cudaStream_t stream_;
  std::vector<double *> allocations_;
  size_t width_;
  size_t count_;
  unsigned blocks_;
  double *partials_;
};

// Returns whether the answer is right.
bool run(int points) {
  int device = 0;
  check(cohort_nearest_gpu(cohort_world(), &device));
  check_cuda(cudaSetDevice(device));
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.memory = COHORT_MEMORY_DEVICE;
  cohort_group_t gpus = nullptr;
  check(cohort_group_split(cohort_world(), 0, cohort_rank(cohort_world()), &options, &gpus));
  check(cohort_group_set_stream(gpus, stream));

  const block_t on_host = make_block(cohort_world(), points);
  double *u = new_right_hand_side(&on_host);
  const int iterations = Solver(make_block(gpus, points), stream).solve(u);
  const bool right = judge(&on_host, u, iterations) != 0;
  free(u);
  print_route(gpus, COHORT_MEMORY_DEVICE);

  check(cohort_group_destroy(&gpus));
  check_cuda(cudaStreamDestroy(stream));
  return right;
}

}  // namespace

int main(int argc, char **argv) {
  check(cohort_init(nullptr));
  char *rest = nullptr;
  const long points = argc > 1 ? strtol(argv[1], &rest, 10) : long{DEFAULT_POINTS};
  int status = EXIT_FAILURE;
  if (argc > 2 || (rest != nullptr && *rest != '\0') || points < 1 || points > MOST_POINTS) {
    if (cohort_rank(cohort_world()) == 0) fprintf(stderr, "Usage: poisson_cuda [POINTS], from 1 to %d\n", MOST_POINTS);
  } else if (run(static_cast<int>(points))) {
    status = EXIT_SUCCESS;
  }
  check(cohort_finalize());
  return status;
}
