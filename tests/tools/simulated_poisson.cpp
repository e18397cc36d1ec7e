// The CUDA solver, for the host's compiler and the simulator. Two variables have it watched:
//   TEST_COSTS    a file, to which rank 0 writes the calls between its last two looks at the residual
//   TEST_OVERLAP  the other ranks start their second exchange only once rank 0's stream has run up to its wait
#include <cohort.h>
#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

#include "tests/sim/kernels.hpp"

// More specialised than the toolkit's template, which forgets the parameters' types.
template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                             size_t /*shared_bytes*/, cudaStream_t stream) {
  return gpusim::launch_kernel(kernel, grid, block, arguments, stream);
}

namespace watched {
namespace {

size_t calls(const char *name) {
  static const auto count = reinterpret_cast<size_t (*)(const char *)>(dlsym(RTLD_DEFAULT, "gpusim_calls"));
  return count(name);
}

bool is_first_rank() { return cohort_rank(cohort_world()) == 0; }

// All that waits, allocates or launches.
constexpr std::array counted{"cudaDeviceSynchronize",
                             "cudaEventCreateWithFlags",
                             "cudaEventQuery",
                             "cudaEventSynchronize",
                             "cudaLaunchKernel",
                             "cudaMalloc",
                             "cudaMallocHost",
                             "cudaMemcpyAsync",
                             "cudaStreamQuery",
                             "cudaStreamSynchronize",
                             "ncclLaunch"};
std::map<std::string, size_t> after_last_wait;
std::string last_stretch;
cudaStream_t solvers_stream = nullptr;
int exchanges = 0;
size_t kernels_at_exchange = 0;

bool holds_others_back() { return exchanges == 2 && std::getenv("TEST_OVERLAP") != nullptr; }

cohort_result_t set_stream(cohort_group_t group, void *stream) {
  solvers_stream = static_cast<cudaStream_t>(stream);
  return cohort_group_set_stream(group, stream);
}

// The solver's last wait is for its answer, so the file lags by one.
cohort_result_t synchronize(cohort_group_t group) {
  if (const char *path = std::getenv("TEST_COSTS"); path != nullptr && is_first_rank())
    std::ofstream(path) << last_stretch << '\n';
  last_stretch.clear();
  for (const char *name : counted) {
    if (const size_t count = calls(name) - after_last_wait[name])
      last_stretch += (last_stretch.empty() ? "" : ", ") + std::to_string(count) + " " + name;
  }
  const cohort_result_t result = cohort_group_synchronize(group);
  for (const char *name : counted) after_last_wait[name] = calls(name);
  return result;
}

template <class... Arguments>
cohort_result_t exchange(Arguments... arguments) {
  ++exchanges;
  if (holds_others_back() && !is_first_rank()) MPI_Barrier(MPI_COMM_WORLD);
  const cohort_result_t result = cohort_exchange(arguments...);
  kernels_at_exchange = calls("cudaLaunchKernel");
  return result;
}

// The simulator reports a deadlock if the kernel waits for the halo.
cohort_result_t wait(cohort_request_t *request) {
  if (holds_others_back() && is_first_rank()) {
    if (calls("cudaLaunchKernel") == kernels_at_exchange || cudaStreamSynchronize(solvers_stream) != cudaSuccess)
      std::abort();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return cohort_wait(request);
}

}  // namespace
}  // namespace watched

#define cohort_group_set_stream watched::set_stream
#define cohort_group_synchronize watched::synchronize
#define cohort_exchange watched::exchange
#define cohort_wait watched::wait
#include "examples/poisson_cuda.cu"  // NOLINT(bugprone-suspicious-include)
