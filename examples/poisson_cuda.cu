// The problem of poisson.c, solved on GPUs. Fields and scalars stay in device memory, and kernels and Cohort's calls
// are ordered on one stream. On NCCL the host waits only to look at the residual, every few iterations, and --graph
// runs the iterations between two looks as a CUDA graph. The answer has the same bits on any number of ranks.
//
//   flags=$(pkg-config --cflags --libs cohort)
//   nvcc -std=c++20 -forward-unknown-to-host-compiler -o poisson_cuda poisson_cuda.cu $flags
//   mpiexec -n 4 ./poisson_cuda [--graph] [POINTS]
#include <cuda_runtime.h>

#include <type_traits>
#include <utility>
#include <vector>

#include "poisson.h"

namespace {

constexpr unsigned block_threads = 128;
constexpr unsigned most_blocks = 256;
// Even, since each iteration swaps two pointers, and a graph keeps those that it has captured.
constexpr int iterations_between_looks = 8;

void check_cuda(cudaError_t code) {
  if (code == cudaSuccess) return;
  fprintf(stderr, "poisson: %s\n", cudaGetErrorString(code));
  exit(EXIT_FAILURE);
}

__device__ size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

// The kernels get a field's own rows, with their borders. Those of the stencil's image and the residual stay 0, so the
// halo adds nothing to a dot product. Here rows and columns count from 0.
__device__ void apply_stencil(size_t row, size_t column, size_t columns, const double *field, double *out) {
  const size_t width = columns + 2;
  const size_t i = row * width + column + 1;
  const double *point = field + i;
  out[i] = 4 * point[0] - point[-1] - point[1] - *(point - width) - point[width];
}

// The points that don't touch the halo.
__global__ void apply_inside(size_t rows, size_t columns, const double *field, double *out) {
  if (rows < 2 || columns < 2) return;
  for (size_t i = thread_index(); i < (rows - 2) * (columns - 2); i += thread_count())
    apply_stencil(1 + i / (columns - 2), 1 + i % (columns - 2), columns, field, out);
}

// All others: the first and the last row, and the two ends of the rows between them.
__global__ void apply_on_rim(size_t rows, size_t columns, const double *field, double *out) {
  if (rows == 0 || columns == 0) return;
  for (size_t column = thread_index(); column < columns; column += thread_count()) {
    apply_stencil(0, column, columns, field, out);
    apply_stencil(rows - 1, column, columns, field, out);
  }
  for (size_t row = 1 + thread_index(); row + 1 < rows; row += thread_count()) {
    apply_stencil(row, 0, columns, field, out);
    apply_stencil(row, columns - 1, columns, field, out);
  }
}

// out = a + sign (over / under) b. A residual that has vanished between two looks leaves `under` at 0.
__global__ void add_scaled(size_t count, const double *a, double sign, const double *over, const double *under,
                           const double *b, double *out) {
  const double factor = *under == 0 ? 0 : sign * *over / *under;
  for (size_t i = thread_index(); i < count; i += thread_count()) out[i] = a[i] + factor * b[i];
}

class Solver {
 public:
  Solver(const block_t &block, cudaStream_t stream) : block_(block), stream_(stream) {
    check_cuda(cudaMallocHost(&seen_norm_, sizeof *seen_norm_));
  }
  ~Solver() {
    check(cohort_pattern_destroy(&halo_));
    check_cuda(cudaFreeHost(seen_norm_));
    for (double *memory : allocations_) check_cuda(cudaFree(memory));
  }
  Solver(const Solver &) = delete;

  // Turns the right-hand side, a field on the host, into the answer. Returns the number of iterations.
  int solve(double *field, bool as_graph) {
    copy(residual_, field + width_, count_);
    copy(direction_, field + width_, count_);
    dot(residual_, residual_, norm_);
    const double goal = 1e-20 * look_at_norm();

    cudaGraphExec_t graph = as_graph ? capture_iterations() : nullptr;
    int iterations = 0;
    // Every rank gets the same bits, so all stop together.
    do {
      graph != nullptr ? check_cuda(cudaGraphLaunch(graph, stream_)) : enqueue_iterations();
      iterations += iterations_between_looks;
    } while (look_at_norm() > goal && iterations < 10 * block_.points);
    if (graph != nullptr) check_cuda(cudaGraphExecDestroy(graph));

    copy(field + width_, u_, count_);
    check(cohort_group_synchronize(block_.group));
    return iterations;
  }

 private:
  void enqueue_iterations() {
    for (int i = 0; i < iterations_between_looks; ++i) {
      // What is launched between an exchange and its wait runs beside it.
      cohort_request_t halo = nullptr;
      check(cohort_exchange(direction_ - width_, direction_ - width_, 1, COHORT_FLOAT64, halo_, &halo));
      launch(apply_inside, block_.rows, block_.columns, direction_, image_);
      check(cohort_wait(&halo));
      launch(apply_on_rim, block_.rows, block_.columns, direction_, image_);

      dot(direction_, image_, energy_);
      launch(add_scaled, count_, u_, 1, norm_, energy_, direction_, u_);
      launch(add_scaled, count_, residual_, -1, norm_, energy_, image_, residual_);
      std::swap(norm_, previous_norm_);
      dot(residual_, residual_, norm_);
      launch(add_scaled, count_, residual_, 1, norm_, previous_norm_, direction_, direction_);
    }
  }

  cudaGraphExec_t capture_iterations() {
    cudaGraph_t captured = nullptr;
    cudaGraphExec_t graph = nullptr;
    check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    enqueue_iterations();
    check_cuda(cudaStreamEndCapture(stream_, &captured));
    check_cuda(cudaGraphInstantiate(&graph, captured, 0));
    check_cuda(cudaGraphDestroy(captured));
    return graph;
  }

  // cudaStreamSynchronize would wait for ever if another rank had failed.
  double look_at_norm() const {
    copy(seen_norm_, norm_, 1);
    check(cohort_group_synchronize(block_.group));
    return *seen_norm_;
  }

  void dot(const double *a, const double *b, double *sum) const {
    check(cohort_exact_dot(a, b, sum, count_, COHORT_FLOAT64, block_.group, nullptr));
  }

  void copy(double *to, const double *from, size_t count) const {
    check_cuda(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault, stream_));
  }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), std::type_identity_t<Parameters>... values) const {
    const unsigned blocks = count_ / block_threads < most_blocks ? count_ / block_threads + 1 : most_blocks;
    void *arguments[] = {&values...};
    check_cuda(cudaLaunchKernel(kernel, dim3(blocks), dim3(block_threads), arguments, 0, stream_));
  }

  double *allocate(size_t count) {
    void *memory = nullptr;
    check_cuda(cudaMalloc(&memory, count * sizeof(double)));
    check_cuda(cudaMemsetAsync(memory, 0, count * sizeof(double), stream_));
    return allocations_.emplace_back(static_cast<double *>(memory));
  }
  // With a row before and one after, for the halo.
  double *new_rows() { return allocate(count_ + 2 * width_) + width_; }

  block_t block_;
  cudaStream_t stream_;
  size_t width_ = at(&block_, 1, 0);
  size_t count_ = at(&block_, block_.rows, 0);
  cohort_pattern_t halo_ = make_halo(&block_);
  std::vector<double *> allocations_;
  double *u_ = new_rows(), *residual_ = new_rows(), *direction_ = new_rows(), *image_ = new_rows();
  double *norm_ = allocate(1), *previous_norm_ = allocate(1), *energy_ = allocate(1);
  double *seen_norm_ = nullptr;  // pinned, so that a copy to it doesn't block
};

// Returns whether the answer is right.
bool run(int points, bool as_graph) {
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
  check(cohort_group_queue_exact_sums(gpus, 1));

  const block_t on_host = make_block(cohort_world(), points);
  double *u = new_right_hand_side(&on_host);
  const int iterations = Solver(make_block(gpus, points), stream).solve(u, as_graph);
  const bool right = judge(&on_host, u, iterations) != 0;
  uint64_t checksum = checksum_of(&on_host, u);
  check(cohort_allreduce(&checksum, &checksum, 1, COHORT_UINT64, COHORT_SUM, cohort_world(), nullptr));
  if (cohort_rank(gpus) == 0) printf("Checksum of the answer's bits: %016llx\n", static_cast<unsigned long long>(checksum));
  free(u);
  print_route(gpus, COHORT_MEMORY_DEVICE);

  check(cohort_group_destroy(&gpus));
  check_cuda(cudaStreamDestroy(stream));
  return right;
}

}  // namespace

int main(int argc, char **argv) {
  check(cohort_init(nullptr));
  const bool as_graph = argc > 1 && strcmp(argv[1], "--graph") == 0;
  const int last = as_graph ? 2 : 1;
  char *rest = nullptr;
  const long points = argc > last ? strtol(argv[last], &rest, 10) : long{DEFAULT_POINTS};
  int status = EXIT_FAILURE;
  if (argc > last + 1 || (rest != nullptr && *rest != '\0') || points < 1 || points > MOST_POINTS) {
    if (cohort_rank(cohort_world()) == 0)
      fprintf(stderr, "Usage: poisson_cuda [--graph] [POINTS], from 1 to %d\n", MOST_POINTS);
  } else if (run(static_cast<int>(points), as_graph)) {
    status = EXIT_SUCCESS;
  }
  check(cohort_finalize());
  return status;
}
