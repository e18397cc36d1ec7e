#include "bootstrap/retirement.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>
#include <vector>

#include "bootstrap/watchdog.hpp"
#include "progress/waiting.hpp"
#include "support/hash.hpp"

namespace cohort::bootstrap {
namespace {

using mpi::check;

// A message that has been sent arrives within a round or two. After this many the communicators are given up.
constexpr int most_rounds = 100;
// Bounds the time of a poll. Those that it has tested go to the back.
constexpr int most_unfinished_per_poll = 8;

constinit std::mutex mutex;
// They are never destroyed at exit, when the MPI may be gone.
constinit Retirement *first = nullptr;
constinit Retirement **end = &first;
constinit std::atomic<int> under_way{0};
// In MPI_Finalize, for ranks that may be waiting for this one.
constinit std::atomic<bool> is_lingering{false};

// The sum of these names a spare.
uint64_t next_nonce() {
  static std::atomic count = mix(static_cast<uint64_t>(getpid()),
                                 static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()));
  return mix(0, ++count);
}

}  // namespace

// Without an id it has failed, or has never started.
Retirement::~Retirement() {
  for (MPI_Comm &comm : lanes_.comms) {
    if (id != 0 && comm != MPI_COMM_NULL) PMPI_Comm_free(&comm);
  }
}

mpi::Lanes Retirement::reuse(MessageOob &members) {
  Pool::Offer offer({members.rank(), members.size()});
  Pool::Ids ids = offer.ids();
  members.broadcast(ids.data(), sizeof ids, 0).wait();
  if (ids[0] == 0) return {};
  std::array<int64_t, std::tuple_size_v<Pool::Ids>> some_lack{};
  std::ranges::transform(ids, some_lack.begin(),
                         [&](uint64_t each) { return Pool::includes(offer.ids(), each) ? 0 : 1; });
  members.max(some_lack).wait();
  for (size_t i = 0; i < ids.size(); ++i) {
    if (some_lack[i] == 0) return {std::exchange(offer.take(ids[i])->lanes_, {}).comms};
  }
  return {};
}

void Retirement::start(std::unique_ptr<Retirement> retirement, const mpi::Lanes &lanes, bool has_failed) noexcept {
  retirement->lanes_ = lanes;
  retirement->lanes_.has_abandoned = lanes.has_abandoned || has_failed;
  try {
    retirement->start_round();
  } catch (...) {  // The MPI has failed.
    return;
  }
  {
    const std::lock_guard lock(mutex);
    ++under_way;
    *end = retirement.release();
    end = &(*end)->next_;
    progress::ThreadState::set_background_work(poll_all);
  }
  advance_all();
}

// No other collective ever runs in the user lane, so this one is in step even where the group broke amid one.
void Retirement::start_round() {
  sums_ = {static_cast<uint64_t>(lanes_.balance), lanes_.has_abandoned ? 1U : 0U, next_nonce()};
  check(PMPI_Iallreduce(MPI_IN_PLACE, sums_.data(), 3, MPI_UINT64_T, MPI_SUM, lanes_.comms[COHORT_LANE_USER], &round_),
        "MPI_Iallreduce");
}

bool Retirement::advance() {
  int done = 0;
  check(PMPI_Test(&round_, &done, MPI_STATUS_IGNORE), "MPI_Test");
  if (done == 0) {
    if (is_lingering) lanes_.balance += answer_as_finalized(lanes_.comms[COHORT_LANE_COLLECTIVE]);
    return false;
  }
  if (sums_[failures] != 0 || ++rounds_ == most_rounds) return true;
  if (sums_[balance] == 0) {
    id = sums_[nonce] | 1;
    return true;
  }
  try {
    discard_messages();
  } catch (...) {
    lanes_.has_abandoned = true;
  }
  start_round();
  return false;
}

// Their sends have all ended, so they are small, and receiving them needs nothing of their senders.
void Retirement::discard_messages() {
  std::vector<std::byte> bin;
  for (MPI_Comm comm : lanes_.comms) {
    for (;;) {
      int found = 0;
      MPI_Status status;
      check(PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, &status), "MPI_Iprobe");
      if (found == 0) break;
      bin.resize(mpi::message_bytes(status));
      const mpi::Bytes bytes(bin.size());
      check(PMPI_Recv(bin.data(), bytes.count(), bytes.type(), status.MPI_SOURCE, status.MPI_TAG, comm,
                      MPI_STATUS_IGNORE),
            "MPI_Recv");
      --lanes_.balance;
    }
  }
}

// Says whether none is left.
bool Retirement::advance_all() noexcept {
  const std::lock_guard lock(mutex);
  int unfinished = 0;
  while (first != nullptr && unfinished < most_unfinished_per_poll) {
    Retirement *const retirement = first;
    first = std::exchange(retirement->next_, nullptr);
    if (first == nullptr) end = &first;
    try {
      if (!retirement->advance()) {
        *std::exchange(end, &retirement->next_) = retirement;
        unfinished = first == retirement ? most_unfinished_per_poll : unfinished + 1;
        continue;
      }
    } catch (...) {  // The MPI has failed.
    }
    --under_way;
    Pool::release(std::unique_ptr<Retirement>(retirement));
  }
  if (first == nullptr) progress::ThreadState::set_background_work(nullptr);
  return first == nullptr;
}

int Retirement::count() noexcept { return under_way; }

void Retirement::poll_all() noexcept {
  if (mpi::this_thread_may_call()) advance_all();
}

// This runs among the callbacks of MPI_Finalize, whose order may differ between ranks. A peer may be in a callback of
// the program's that waits for this rank, so the wait must end. An allreduce that is left unfinished makes UCX warn.
// It outlasts the default of COHORT_STALL, so that a rank which waits for this one learns that it has finalized.
void Retirement::finish_all() noexcept {
  constexpr double seconds_before_answering = 0.1;
  constexpr double seconds_before_resting = 5;
  constexpr double most_seconds = 180;
  const double began = PMPI_Wtime();
  progress::wait_until([&] {
    const double waited = PMPI_Wtime() - began;
    is_lingering = waited > seconds_before_answering;
    if (waited > seconds_before_resting) usleep(1000);
    return advance_all() || waited > most_seconds;
  });
}

}  // namespace cohort::bootstrap
