#include "profile/profiler.hpp"

#include <algorithm>
#include <numeric>

#include "bootstrap/agree.hpp"
#include "profile/gather.hpp"

namespace cohort::profile {
namespace {

// The larger of the buffers that this rank uses.
uint64_t bytes_of(const collectives::Call &call, int rank, int size) {
  const auto elements = [&](Side side, const size_t *counts) -> size_t {
    if (side.users == Side::nobody || (side.users == Side::root && rank != call.root)) return 0;
    if (!side.per_rank) return call.count;
    return call.traits().varies ? std::accumulate(counts, counts + size, size_t{0})
                                : call.count * static_cast<size_t>(size);
  };
  const CollectiveTraits &traits = call.traits();
  return std::max(elements(traits.send, call.send_counts), elements(traits.recv, call.recv_counts)) * call.element_size;
}

bool is_synchronizing(cohort_collective_t collective) {
  const CollectiveTraits &traits = traits_of(collective);
  return !traits.is_rooted() && traits.sizes_are_shared() && traits.prefix == CollectiveTraits::no_prefix;
}

const char *transport_of(const collectives::Route &route) {
  return route.transport != nullptr ? route.transport : route.link != nullptr ? route.link->name() : "self";
}

class Profiler final : public collectives::Runner {
 public:
  Profiler(collectives::Runner &next, int rank, int size) : next_(next), rank_(rank), size_(size) {}
  ~Profiler() override {
    if (gather_ != nullptr) start_gather(std::move(gather_));
  }

  void begin(std::unique_ptr<ProfileGather> gather, int64_t clock_correction) {
    gather_ = std::move(gather);
    clock_correction_ = clock_correction;
  }

  collectives::Route select(const collectives::Call &call) const override { return next_.select(call); }

  progress::Task run(const collectives::Call &call) override {
    const int64_t start = now();
    co_await next_.run(call);
    Event event{start + clock_correction_, now() - start, bytes_of(call, rank_, size_), call.signature, {}};
    std::string_view(transport_of(select(call))).copy(event.transport.data(), event.transport.size() - 1);
    if (call.signature.collective != progress::plan_kind && call.signature.collective != progress::pattern_kind)
      gather_->counters().note(event, is_synchronizing(call.collective));
  }

 private:
  collectives::Runner &next_;
  int rank_, size_;
  std::unique_ptr<ProfileGather> gather_;
  int64_t clock_correction_ = 0;
};

}  // namespace

std::unique_ptr<collectives::Runner> make_profiler(collectives::Runner &next, bootstrap::Communicators &comms,
                                                   const bootstrap::PeerTable &peer_table, const Settings &settings,
                                                   const std::string &tag) {
  std::unique_ptr<Profiler> profiler;
  std::unique_ptr<ProfileGather> gather;
  std::vector<int64_t> clocks;
  size_t first_on_node = 0;
  bootstrap::agree(comms, [&] {
    profiler = std::make_unique<Profiler>(next, comms.rank(), comms.size());
    gather = std::make_unique<ProfileGather>(comms.rank(), peer_table, settings, tag);
    clocks.resize(peer_table.size());
    first_on_node = static_cast<size_t>(peer_table.node_ranks().front());
  });
  bootstrap::agree(comms, [&] { gather->connect(comms.own()); });
  // Aligns the clocks: all ranks leave an agreement at about the same time, and a node has one clock.
  clocks[static_cast<size_t>(comms.rank())] = now();
  comms.allgather(clocks.data(), sizeof(int64_t)).wait();
  profiler->begin(std::move(gather), clocks[0] - clocks[first_on_node]);
  return profiler;
}

}  // namespace cohort::profile
