#include "tools/bench/floors.hpp"

#include <sched.h>

#include <atomic>
#include <cstring>

#include "support/cache_line.hpp"
#include "tools/bench/buffer.hpp"
#include "tools/bench/timing.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

// A page for each line keeps the prefetchers from fetching one with the other.
constexpr size_t page = 4096;

// All ranks map a window at the same offset within a page, so they find the same line.
uint64_t *line_of(MPI_Win window, int rank) {
  MPI_Aint bytes = 0;
  int unit = 0;
  std::byte *start = nullptr;
  PMPI_Win_shared_query(window, rank, &bytes, &unit, &start);
  const auto address = reinterpret_cast<uintptr_t>(start);
  return reinterpret_cast<uint64_t *>(start + (round_up(address, page) - address));
}

// Yields only when the partner has plainly lost its core.
void spin_until(uint64_t &flag, uint64_t sequence) {
  constexpr unsigned patience = 1 << 18;
  for (unsigned spins = 1; std::atomic_ref(flag).load(std::memory_order_acquire) < sequence; ++spins) {
    if (spins % patience == 0) sched_yield();
  }
}

}  // namespace

LineExchange::LineExchange(const Job &job) : spans_job_(job.size == 2 && job.nodes == 1 && !job.crowded) {
  if (job.crowded || job.ranks_here < 2) return;
  int rank_here = 0;
  PMPI_Comm_rank(job.node, &rank_here);
  void *start = nullptr;
  PMPI_Win_allocate_shared(rank_here < 2 ? 2 * page : 0, 1, MPI_INFO_NULL, job.node, &start, &window_);
  if (rank_here < 2) {
    mine_ = line_of(window_, rank_here);
    theirs_ = line_of(window_, 1 - rank_here);
    std::atomic_ref(*mine_).store(0);
  }
  PMPI_Barrier(job.node);
}

LineExchange::~LineExchange() {
  if (window_ != MPI_WIN_NULL) PMPI_Win_free(&window_);
}

void LineExchange::exchange(int times) {
  for (int i = 0; i < times; ++i) {
    const uint64_t sequence = ++sequence_;
    std::atomic_ref(*mine_).store(sequence, std::memory_order_release);
    spin_until(*theirs_, sequence);
  }
}

double LineExchange::measure() {
  constexpr int times = 128;
  if (mine_ == nullptr) return 0;
  exchange(2);  // until both have arrived
  const Stopwatch watch;
  exchange(times);
  return watch.seconds() / times;
}

void LineExchange::meet() {
  if (spans_job_) return exchange(1);
  PMPI_Barrier(MPI_COMM_WORLD);
}

BareExchange::BareExchange(const Job &job, size_t bytes)
    : bytes_(bytes), slot_words_(round_up(line_bytes + bytes, 2 * line_bytes) / sizeof(uint64_t)) {
  const size_t own_bytes = 2 * slot_words_ * sizeof(uint64_t);
  void *start = nullptr;
  PMPI_Win_allocate_shared(static_cast<MPI_Aint>(own_bytes + 2 * page), 1, MPI_INFO_NULL, job.node, &start, &window_);
  int rank_here = 0;
  PMPI_Comm_rank(job.node, &rank_here);
  mine_ = line_of(window_, rank_here);
  theirs_ = line_of(window_, 1 - rank_here);
  std::memset(mine_, 0, own_bytes);
  PMPI_Barrier(job.node);
}

void BareExchange::exchange(const void *send, void *recv) {
  const size_t flag = ++sequence_ % 2 * slot_words_;
  const size_t block = flag + line_bytes / sizeof(uint64_t);
  std::memcpy(mine_ + block, send, bytes_);
  std::atomic_ref(mine_[flag]).store(sequence_, std::memory_order_release);
  spin_until(theirs_[flag], sequence_);
  std::memcpy(recv, theirs_ + block, bytes_);
}

double measure_memcpy(size_t bytes, size_t most_calls) {
  constexpr int samples = 7;
  // Through a pointer that the compiler can't see through, since nothing reads the copies.
  void *(*volatile copy)(void *, const void *, size_t) = std::memcpy;
  const size_t calls = calls_for(bytes, most_calls);
  const size_t stride = round_up(bytes, line_bytes);
  const Buffer from(calls * stride);
  const Buffer to(calls * stride);

  std::vector<double> seconds;
  for (int sample = 0; sample < samples; ++sample) {
    std::memset(from.at(0), sample, calls * stride);
    PMPI_Barrier(MPI_COMM_WORLD);
    const Stopwatch watch;
    for (size_t i = 0; i < calls; ++i) copy(to.at(i * stride), from.at(i * stride), bytes);
    seconds.push_back(watch.seconds() / static_cast<double>(calls));
  }
  PMPI_Allreduce(MPI_IN_PLACE, seconds.data(), samples, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return median(seconds).value_or(0);
}

}  // namespace cohort::bench
