// The shared-memory transport: its set-up and its table.
#include <chrono>
#include <optional>

#include "transports/built_in.h"
#include "transports/common/entry.hpp"
#include "transports/shm/attachment.hpp"
#include "transports/shm/collectives/pipeline.hpp"

namespace cohort::shm {
namespace {

// A slot should hold one large piece, or a useful one for each reader, and a cache line for each reader's trailer.
size_t wanted_slot_bytes(size_t ranks) {
  const size_t data = ranks <= 16 ? 64 << 10 : 128 << 10;
  return std::max(data + line_bytes * (ranks - 1), Pipeline::least_slot_bytes(ranks));
}

class Link {
 public:
  explicit Link(const cohort_site_t &site)
      : site_(site),
        geometry_{static_cast<size_t>(site.size), 0, page_bytes()},
        attachment_(site, {Segment::collectives, wanted_slot_bytes(geometry_.ranks),
                           Pipeline::least_slot_bytes(geometry_.ranks),
                           [this](size_t slot_bytes) { return extent(slot_bytes); }}) {}

  ~Link() {
    if (pipeline_) segment().leave();
  }

  const cohort_site_t &site() const { return site_; }

  void connect(int step, const void *cards, void *card, int *done) {
    if (attachment_.connect(step, cards, card)) {
      geometry_.slot_bytes = attachment_.segment().choice;
      geometry_.caches = attachment_.segment().caches;
      pipeline_.emplace(site_, attachment_.memory(), geometry_);
      segment().enter(attachment_.segment().owner);
    }
    *done = 1;
  }

  void offer(cohort_offer_t *offer) const {
    offer->collectives = COHORT_COLLECTIVE_BIT(collective_traits.size() + 1) - COHORT_COLLECTIVE_BIT(1);
    offer->max_reduced_element = pipeline_->max_reduced_element();
    if (geometry_.slot_bytes < wanted_slot_bytes(geometry_.ranks)) {
      offer->warning =
          "/dev/shm is short of space, so large collectives are slower. Give it 4 MiB a rank for each group.";
    }
  }

  // Reading every rank's flag line takes it from its owner's cache, and checking that the processes live takes system
  // calls. So both are kept for waits that have lasted.
  void progress() {
    using namespace std::chrono_literals;
    segment().check_abort_flag();
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_comparison_) {
      next_comparison_ = now + 1ms;
      segment().compare_calls();
    }
    if (now >= next_liveness_check_) {
      next_liveness_check_ = now + 250ms;
      if (std::exchange(call_at_liveness_check_, segment().call()) == segment().call()) segment().check_liveness();
    }
  }
  void arrivals(uint64_t *sequences) { segment().find_arrivals(sequences); }
  void abort(cohort_result_t result, const char *text) noexcept { segment().raise_abort_flag(result, text); }

  void start(const cohort_call_t *call, int *done) { *done = static_cast<int>(pipeline_->start(*call)); }
  void advance(int *done) { *done = static_cast<int>(pipeline_->advance()); }
  const char *algorithm(cohort_collective_t collective, size_t block_bytes) const {
    return pipeline_->algorithm(collective, block_bytes);
  }

 private:
  Attachment::Extent extent(size_t slot_bytes) const {
    const Geometry geometry{geometry_.ranks, slot_bytes, geometry_.page_bytes};
    return {geometry.region_offset(static_cast<size_t>(site_.rank)), geometry.region_bytes(), geometry.total_bytes()};
  }

  CollectiveSegment &segment() { return pipeline_->segment(); }

  std::optional<Pipeline> pipeline_;
  const cohort_site_t &site_;
  std::chrono::steady_clock::time_point next_comparison_, next_liveness_check_;
  uint64_t call_at_liveness_check_ = 0;
  Geometry geometry_;
  Attachment attachment_;
};

}  // namespace
}  // namespace cohort::shm

constinit const cohort_transport_t cohort_shm_transport = [] {
  using cohort::shm::Link;
  using Entries = cohort::transports::Entries<Link>;
  cohort_transport_t table{};
  table.struct_size = sizeof table;
  table.abi = COHORT_TRANSPORT_ABI;
  table.flags = COHORT_TRANSPORT_ONE_NODE;
  table.name = "shm";
  table.card_size = sizeof(cohort::shm::Attachment::Card);
  table.connect_steps = cohort::shm::Attachment::steps;
  table.open = Entries::open;
  table.connect = Entries::call<&Link::connect, int, const void *, void *, int *>;
  table.offer = Entries::plain<&Link::offer, cohort_offer_t *>;
  table.close = Entries::close;
  table.progress = Entries::call<&Link::progress>;
  table.abort = Entries::plain<&Link::abort, cohort_result_t, const char *>;
  table.start = Entries::call<&Link::start, const cohort_call_t *, int *>;
  table.advance = Entries::call<&Link::advance, int *>;
  table.algorithm = Entries::plain<&Link::algorithm, cohort_collective_t, size_t>;
  table.arrivals = Entries::plain<&Link::arrivals, uint64_t *>;

  return table;
}();
