// The simulated machine: its GPUs and their contexts, its switchable faults, and how a broken rule is reported.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpusim {

using Clock = std::chrono::steady_clock;

template <class... Parts>
std::string text(const Parts &...parts) {
  std::string result;
  const auto append = [&]<class Part>(const Part &part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      result += std::to_string(part);
    } else {
      result += part;
    }
  };
  (append(parts), ...);
  return result;
}

[[noreturn]] void report(const std::string &message);

// Ends the process, for what real hardware would answer with a hang or with wrong data.
template <class... Parts>
[[noreturn]] void violation(const Parts &...parts) {
  report(text(parts...));
}

// Whether GPUSIM_FAULT holds this name now.
bool fault_is(std::string_view name);

// A seeded choice between two things that CUDA may do.
bool one_in(unsigned chances);

struct Device {
  std::string bus_id;
  bool has_context = false;
  std::set<int> peers;    // whose memory its kernels may touch
  int mpi_transfers = 0;  // in flight on its memory
};

// One lock guards all of the simulator. It is let go only while waiting.
struct Machine {
  std::mutex lock;
  std::condition_variable_any changed;
  bool started = false;
  cudaError_t absence = cudaSuccess;  // why there is no GPU
  cudaError_t sticky = cudaSuccess;
  std::vector<Device> devices;
  Clock::duration delay{};     // after which work runs although nobody waits for it
  Clock::duration patience{};  // after which waiting is a deadlock
};
Machine &machine();

// Holds the lock for one call from outside.
std::unique_lock<std::mutex> enter();
void become_host_function_thread();

// Reads the environment, once. Returns why there is no GPU, if there is none.
cudaError_t start();

constexpr int no_context = -1;
// The device whose context is current on this thread, or no_context.
int &bound_device();
int current_device();
// The current device, whose context is made if need be.
int use_context();

// Inside the simulator a runtime call's error is thrown.
struct Failure {
  cudaError_t code;
};
inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw Failure{code};
}
void require_working_gpus();
Device &device_at(int ordinal);
cudaError_t &last_error();

// Counts a call for gpusim_calls().
void count_call(const char *name);

template <class Body>
cudaError_t runtime_call(Body body, const char *name = __builtin_FUNCTION()) {
  const auto held = enter();
  count_call(name);
  try {
    require_working_gpus();
    body();
    return machine().sticky;
  } catch (const Failure &failure) {
    return last_error() = failure.code;
  }
}

}  // namespace gpusim

// How often this process has made a call of the runtime, such as "cudaMalloc". "ncclLaunch" counts NCCL's kernels,
// and "thread" the threads that were made to launch them.
extern "C" size_t gpusim_calls(const char *name);
