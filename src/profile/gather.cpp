#include "profile/gather.hpp"

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "progress/waiting.hpp"
#include "support/log.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::profile {
namespace {

using mpi::check;

// How many events one rank keeps. Fewer in a large group, since rank 0 must hold everyone's.
size_t most_events(size_t ranks) { return std::clamp<size_t>((size_t{1} << 20) / ranks, 1, size_t{1} << 16); }

std::mutex mutex;
// Ready before any global constructor runs, and never destroyed: programs end MPI from exit handlers.
constinit union List {
  std::unique_ptr<ProfileGather> first{};
  ~List() {}  // NOLINT(modernize-use-equals-default): that would delete it
} list;
constinit std::unique_ptr<ProfileGather> &under_way = list.first;

template <class Step>
bool is_over_after(Step step) noexcept {
  try {
    return step();
  } catch (...) {
    print_line({"warning: a group's report or trace is lost: ", current_error().what()});
    return true;
  }
}

// Says whether none is left.
bool advance_all() noexcept {
  const std::lock_guard lock(mutex);
  for (std::unique_ptr<ProfileGather> *place = &under_way; *place != nullptr;) {
    ProfileGather &gather = **place;
    if (is_over_after([&] { return gather.advance(); })) {
      *place = std::move(gather.next);
    } else {
      place = &gather.next;
    }
  }
  return under_way == nullptr;
}

}  // namespace

ProfileGather::ProfileGather(int rank, bootstrap::PeerTable peer_table, const Settings &settings, std::string tag)
    : rank_(rank),
      peer_table_(std::move(peer_table)),
      tag_(std::move(tag)),
      reports_(settings.report),
      traces_(!settings.trace.empty()),
      counters_(traces_ ? most_events(peer_table_.size()) : 0) {
  requests_.reserve(4);
  if (rank != 0 || !traces_) return;
  file_.emplace(settings.trace);
  event_counts_.resize(peer_table_.size());
  lengths_.resize(peer_table_.size());
  places_.resize(peer_table_.size());
  // Only the pages that get events cost memory.
  events_ = std::make_unique_for_overwrite<Event[]>(most_events(peer_table_.size()) * peer_table_.size());
}

ProfileGather::~ProfileGather() {
  if (comm_ != MPI_COMM_NULL) PMPI_Comm_free(&comm_);
}

void ProfileGather::connect(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  check(PMPI_Comm_dup(comm, &copy), "MPI_Comm_dup");
  comm_ = copy;
}

void ProfileGather::start() {
  ended_ = now();
  if (reports_) {
    own_extremes_ = extremes_of(counters_.totals(), rank_);
    check(PMPI_Ireduce(&counters_.totals(), &summary_.sums, sizeof(Totals) / sizeof(double), MPI_DOUBLE, MPI_SUM, 0,
                       comm_, &requests_.emplace_back()),
          "MPI_Ireduce");
    check(PMPI_Ireduce(&own_extremes_, &summary_.extremes, sizeof(Extremes) / sizeof(RankSeconds), MPI_DOUBLE_INT,
                       MPI_MINLOC, 0, comm_, &requests_.emplace_back()),
          "MPI_Ireduce");
  }
  if (traces_) {
    own_events_ = counters_.close_events();
    own_event_count_ = counters_.event_count();
    check(PMPI_Igather(&own_event_count_, 1, MPI_UINT64_T, event_counts_.data(), 1, MPI_UINT64_T, 0, comm_,
                       &requests_.emplace_back()),
          "MPI_Igather");
    if (rank_ != 0) start_gathering_events();
  }
}

void ProfileGather::start_gathering_events() {
  int end = 0;
  for (size_t i = 0; i < lengths_.size(); ++i) {
    places_[i] = end;
    lengths_[i] =
        static_cast<int>(std::min<uint64_t>(event_counts_[i], most_events(peer_table_.size())) * sizeof(Event));
    end += lengths_[i];
  }
  check(PMPI_Igatherv(own_events_.data(), static_cast<int>(own_events_.size_bytes()), MPI_BYTE, events_.get(),
                      lengths_.data(), places_.data(), MPI_BYTE, 0, comm_, &requests_.emplace_back()),
        "MPI_Igatherv");
  is_gathering_events_ = true;
}

bool ProfileGather::advance() {
  for (MPI_Request &request : requests_) {
    int done = 0;
    check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done == 0) return false;
  }
  if (traces_ && !is_gathering_events_) {
    start_gathering_events();
    return false;
  }
  if (rank_ == 0) publish();
  return true;
}

void ProfileGather::publish() {
  if (reports_) {
    const double seconds = static_cast<double>(ended_ - began_) * 1e-9;
    std::fputs(report_on(tag_, peer_table_, seconds, summary_, counters_).c_str(), stderr);
  }
  if (!traces_) return;
  std::vector<Track> tracks;
  for (size_t i = 0; i < peer_table_.size(); ++i) {
    const std::span<const Event> events(&events_[places_[i] / sizeof(Event)], lengths_[i] / sizeof(Event));
    tracks.push_back({events, event_counts_[i] - events.size()});
  }
  file_->append(tag_, began_, peer_table_, tracks);
}

void start_gather(std::unique_ptr<ProfileGather> gather) noexcept {
  // MPI operations that started before a failure may still use the gather's memory.
  is_over_after([&] {
    gather->start();
    return false;
  });
  {
    const std::lock_guard lock(mutex);
    std::unique_ptr<ProfileGather> *end = &under_way;
    while (*end != nullptr) end = &(*end)->next;
    *end = std::move(gather);
  }
  advance_all();
}

void finish_gathers() noexcept { progress::wait_until(advance_all); }

}  // namespace cohort::profile
