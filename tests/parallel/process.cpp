#include "tests/parallel/process.hpp"

#include <dirent.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <new>

#include "tests/parallel/job.hpp"

namespace {

thread_local size_t allocation_count = 0;

void *allocate(size_t size, size_t alignment) {
  ++allocation_count;
  void *address = nullptr;
  if (posix_memalign(&address, std::max(alignment, sizeof address), size) != 0) throw std::bad_alloc();
  return address;
}

}  // namespace

// The other forms call these, but AddressSanitizer's don't, and plain delete frees what the nothrow form gives.
[[gnu::noinline]] void *operator new(size_t size, const std::nothrow_t & /*tag*/) noexcept {
  ++allocation_count;
  return std::malloc(size);
}
[[gnu::noinline]] void *operator new(size_t size) { return allocate(size, alignof(std::max_align_t)); }
[[gnu::noinline]] void *operator new(size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<size_t>(alignment));
}
// Without sized deallocation, as in Clang 14, <new> lacks two of these. Other libraries must see them all the same.
#pragma GCC visibility push(default)
[[gnu::noinline]] void operator delete(void *address) noexcept { std::free(address); }
[[gnu::noinline]] void operator delete(void *address, size_t) noexcept { std::free(address); }
[[gnu::noinline]] void operator delete(void *address, std::align_val_t) noexcept { std::free(address); }
[[gnu::noinline]] void operator delete(void *address, size_t, std::align_val_t) noexcept { std::free(address); }
#pragma GCC visibility pop

namespace cohort::test {

Variable::Variable(const char *name, const char *value) : name_(name) {
  const char *old_value = std::getenv(name);
  was_set_ = old_value != nullptr;
  if (was_set_) old_value_ = old_value;
  expect_zero(setenv(name, value, 1), "setenv");
}

Variable::~Variable() { expect_zero(was_set_ ? setenv(name_, old_value_.c_str(), 1) : unsetenv(name_), "setenv"); }

Warnings::Warnings() : file_(std::tmpfile()), original_(dup(STDERR_FILENO)) {
  if (file_ == nullptr || dup2(fileno(file_), STDERR_FILENO) < 0) abandon("standard error can't be diverted");
}

Warnings::~Warnings() {
  dup2(original_, STDERR_FILENO);
  close(original_);
  std::fclose(file_);
}

int Warnings::count(const std::string &word) const {
  std::ifstream text("/proc/self/fd/" + std::to_string(fileno(file_)));
  if (!text) abandon("standard error can't be read back");
  int lines = 0;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("cohort: ") && line.find(word) != std::string::npos) ++lines;
  }
  return lines;
}

size_t allocations() { return allocation_count; }

Footprint footprint() {
  Footprint result;
  size_t total_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  result.resident_bytes = resident_pages * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  result.descriptors = files_in("/proc/self/fd").size();

  // A line begins like "7f00-7f10 rw-s".
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line); ++result.mappings) {
    if (line.at(line.find(' ') + 4) != 's') continue;
    result.shared_bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return result;
}

std::vector<std::string> files_in(const char *directory) {
  DIR *stream = opendir(directory);
  if (stream == nullptr) abandon(std::string(directory) + " can't be listed");
  std::vector<std::string> names;
  while (const dirent *entry = readdir(stream)) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") names.push_back(name);
  }
  closedir(stream);
  return names;
}

std::vector<int> binding() {
  cpu_set_t set;
  expect_zero(sched_getaffinity(0, sizeof set, &set), "sched_getaffinity");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void bind_to(const std::vector<int> &cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  expect_zero(sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

void expect_zero(int status, const char *call) {
  if (status != 0) abandon(std::string(call) + ": " + std::strerror(errno));
}

}  // namespace cohort::test
