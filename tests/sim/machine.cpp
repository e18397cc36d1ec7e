#include "tests/sim/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace gpusim {
namespace {

constexpr int violation_status = 86;
thread_local bool runs_host_functions = false;

std::vector<std::string> split(std::string_view list) {
  std::vector<std::string> items;
  while (!list.empty()) {
    const size_t length = std::min(list.find(','), list.size());
    items.emplace_back(list.substr(0, length));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return items;
}

Clock::duration milliseconds_from(const char *variable, long fallback) {
  const char *value = std::getenv(variable);
  return std::chrono::milliseconds(value == nullptr ? fallback : std::atol(value));
}

std::vector<std::string> installed_gpus() {
  if (const char *list = std::getenv("GPUSIM_BUS_IDS")) return split(list);
  std::vector<std::string> bus_ids;
  for (const char digit : std::string_view("89ABCDEF")) bus_ids.push_back(text("0000:E", std::string{digit}, ":00.0"));
  return bus_ids;
}

// The list ends at its first invalid entry.
std::vector<std::string> visible_gpus() {
  std::vector<std::string> installed = installed_gpus();
  const char *list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return installed;
  std::vector<std::string> visible;
  for (const std::string &item : split(list)) {
    char *end = nullptr;
    const size_t index = std::strtoul(item.c_str(), &end, 10);
    if (item.empty() || *end != '\0' || index >= installed.size()) break;
    visible.push_back(installed[index]);
  }
  return visible;
}

std::map<std::string_view, size_t> &calls() {
  static auto *const only = new std::map<std::string_view, size_t>;
  return *only;
}

}  // namespace

void count_call(const char *name) { ++calls()[name]; }

void report(const std::string &message) {
  std::fprintf(stderr, "GPU simulator: %s\n", message.c_str());
  _exit(violation_status);
}

bool fault_is(std::string_view name) {
  static constexpr std::array<std::string_view, 11> known{
      "",           "stub-driver",  "no-driver",  "no-device", "no-memory",   "illegal-address",
      "nccl-async", "mpi-cuda-off", "no-kernels", "old-nccl",  "nccl-connect"};
  const char *value = std::getenv("GPUSIM_FAULT");
  if (value == nullptr) return false;
  if (std::ranges::find(known, value) == known.end()) violation("GPUSIM_FAULT=", value, " names no fault");
  return value == name;
}

bool one_in(unsigned chances) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % chances == 0;
}

// Never destroyed, since the simulator's threads outlive main.
Machine &machine() {
  static auto *const only = new Machine;
  return *only;
}

std::unique_lock<std::mutex> enter() {
  if (runs_host_functions) violation("a host function called CUDA or NCCL");
  return std::unique_lock(machine().lock);
}

void become_host_function_thread() { runs_host_functions = true; }

cudaError_t start() {
  Machine &self = machine();
  if (self.started) return self.absence;
  self.started = true;
  self.delay = milliseconds_from("GPUSIM_DELAY_MS", 50);
  self.patience = milliseconds_from("GPUSIM_PATIENCE_MS", 60000);
  if (fault_is("stub-driver")) return self.absence = cudaErrorStubLibrary;
  if (fault_is("no-driver")) return self.absence = cudaErrorInsufficientDriver;
  for (const std::string &bus_id : visible_gpus()) self.devices.emplace_back().bus_id = bus_id;
  if (self.devices.empty() || fault_is("no-device")) return self.absence = cudaErrorNoDevice;
  std::atexit([] {
    const std::lock_guard held(machine().lock);
    machine().absence = cudaErrorCudartUnloading;
  });
  return cudaSuccess;
}

int &bound_device() {
  thread_local int device = no_context;
  return device;
}

int current_device() { return std::max(bound_device(), 0); }

int use_context() {
  bound_device() = current_device();
  device_at(bound_device()).has_context = true;
  return bound_device();
}

void require_working_gpus() {
  for (const cudaError_t error : {start(), machine().sticky}) require(error == cudaSuccess, error);
}

Device &device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(machine().devices), cudaErrorInvalidDevice);
  return machine().devices[static_cast<size_t>(ordinal)];
}

cudaError_t &last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

}  // namespace gpusim

size_t gpusim_calls(const char *name) {
  const auto held = gpusim::enter();
  const auto found = gpusim::calls().find(name);
  return found != gpusim::calls().end() ? found->second : 0;
}
