#include "simulated_job.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <numeric>
#include <stdexcept>

#include "collectives/hierarchy/build.hpp"
#include "messages/router.hpp"
#include "simulated_values.hpp"

namespace cohort::simulation {
namespace {

void combine(const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void * /*context*/) {
  for (size_t at = 0; at < count * value_bytes; at += value_bytes) {
    Value a{};
    Value b{};
    std::memcpy(&a, static_cast<const std::byte *>(left) + at, value_bytes);
    std::memcpy(&b, static_cast<const std::byte *>(right) + at, value_bytes);
    const Value result = combined(a, b);
    std::memcpy(static_cast<std::byte *>(right) + at, &result, value_bytes);
  }
}

collectives::Call describe(const Layout &layout, std::byte *memory) {
  const algorithms::Shape shape = layout.shape();
  const reduce::Reduction reduction(combine, nullptr, value_bytes, layout.call.algorithm->needs_commuting);
  collectives::Call call =
      collectives::internal_call({.collective = shape.collective,
                                  .send = layout.send.counts.empty() ? nullptr : memory + layout.send.address,
                                  .recv = layout.recv.counts.empty() ? nullptr : memory + layout.recv.address,
                                  .count = shape.count,
                                  .root = shape.root,
                                  .in_place = shape.in_place,
                                  .reduction = &reduction},
                                 progress::barrier_signature(1));
  call.send_counts = shape.send_counts.data();
  call.send_offsets = shape.send_offsets.data();
  call.recv_counts = shape.recv_counts.data();
  call.recv_offsets = shape.recv_offsets.data();
  return call;
}

}  // namespace

// A transfer ends only when it has met its other end.
struct Job::Wire {
  struct Send {
    int sender;
    cohort_transfer_t *transfer;
  };
  struct Port {
    uint64_t node = 0;
    std::list<Send> unmatched;  // to this rank
    std::list<cohort_transfer_t *> posted;
    Traffic sent;
  };

  std::vector<Port> ports;
  size_t events = 0;

  static bool meet(Send send, cohort_transfer_t &recv) {
    cohort_transfer_t &sent = *send.transfer;
    if (sent.lane != recv.lane || !messages::takes(recv.peer, recv.tag, send.sender, sent.tag)) return false;
    if (sent.bytes != 0) std::memcpy(recv.buffer, sent.buffer, std::min(sent.bytes, recv.bytes));
    recv.peer = send.sender;
    recv.tag = sent.tag;
    recv.message_bytes = sent.bytes;
    sent.state = recv.state = COHORT_TRANSFER_DONE;
    return true;
  }

  void send(int rank, cohort_transfer_t *transfer) {
    ++events;
    Port &from = ports[rank];
    Port &to = ports[transfer->peer];
    ++from.sent.messages;
    if (from.node != to.node) {
      ++from.sent.messages_between_nodes;
      from.sent.bytes_between_nodes += transfer->bytes;
    }
    const Send send{rank, transfer};
    const auto met = std::ranges::find_if(to.posted, [&](cohort_transfer_t *recv) { return meet(send, *recv); });
    met != to.posted.end() ? void(to.posted.erase(met)) : to.unmatched.push_back(send);
  }

  void recv(int rank, cohort_transfer_t *transfer) {
    ++events;
    Port &own = ports[rank];
    if (transfer->peer == COHORT_ANY_RANK) ++own.sent.wildcard_receives;
    const auto met = std::ranges::find_if(own.unmatched, [&](Send send) { return meet(send, *transfer); });
    met != own.unmatched.end() ? void(own.unmatched.erase(met)) : own.posted.push_back(transfer);
  }

  void abandon(int rank, cohort_transfer_t *transfer) {
    ports[rank].posted.remove(transfer);
    if (transfer->peer >= 0) ports[transfer->peer].unmatched.remove_if([&](Send s) { return s.transfer == transfer; });
    transfer->state = COHORT_TRANSFER_CANCELLED;
  }

  // A link's state is its site, whose communicators are the wire.
  template <void (Wire::*act)(int, cohort_transfer_t *)>
  static cohort_result_t entry(void *link, cohort_transfer_t *transfer) {
    const auto &site = *static_cast<const cohort_site_t *>(link);
    (static_cast<Wire *>(const_cast<void *>(site.mpi_comms))->*act)(site.rank, transfer);
    return COHORT_SUCCESS;
  }

  static cohort_transport_t transport() {
    cohort_transport_t table{};
    table.name = "wire";
    table.open = [](const cohort_site_t *site, void **link) {
      *link = const_cast<cohort_site_t *>(site);
      return COHORT_SUCCESS;
    };
    table.close = [](void *) {};
    table.send = entry<&Wire::send>;
    table.recv = entry<&Wire::recv>;
    table.test = [](void *, cohort_transfer_t *) { return COHORT_SUCCESS; };
    table.abandon = [](void *link, cohort_transfer_t *transfer) { entry<&Wire::abandon>(link, transfer); };
    return table;
  }
};

struct Job::Rank {
  Rank(Wire &wire, const std::vector<int> &everyone, int rank, const std::vector<collectives::Level> &levels,
       const collectives::Preferences &preferences)
      : link(static_cast<int>(everyone.size()), rank, Wire::transport(), "", &wire),
        router(link, rank, static_cast<int>(everyone.size())),
        team({everyone, rank, levels[0].nodes}, links(), preferences,
             collectives::assemble(levels, collectives::find_memberships(levels, rank), links(), preferences)) {}

  collectives::Links links() { return {.bytes = &link, .router = &router}; }

  progress::Link link;
  messages::Router router;
  collectives::Team team;
};

Job::Job(const std::vector<topology::Placement> &placements, std::string_view forced)
    : preferences_(forced), wire_(std::make_unique<Wire>()) {
  const std::vector<collectives::Level> levels = collectives::find_levels(placements, true);
  if (levels.size() == 1) throw std::logic_error("these ranks have no hierarchy");
  std::vector<int> everyone(placements.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  for (const int rank : everyone) {
    wire_->ports.emplace_back().node = placements[rank].node;
    ranks_.push_back(std::make_unique<Rank>(*wire_, everyone, rank, levels, preferences_));
  }
}

Job::~Job() = default;

size_t bytes_kept_by_first_rank(const std::vector<topology::Placement> &placements) {
  const auto in_use = [] {
#if __GLIBC_PREREQ(2, 33)
    const auto heap = mallinfo2();
#else
    const auto heap = mallinfo();
#endif
    return static_cast<size_t>(heap.uordblks) + static_cast<size_t>(heap.hblkhd);
  };
  const std::vector<collectives::Level> levels = collectives::find_levels(placements, true);
  std::vector<int> everyone(placements.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  const collectives::Preferences preferences;
  Job::Wire wire;
  const size_t before = in_use();
  const Job::Rank rank(wire, everyone, 0, levels, preferences);
  return in_use() - before;
}

std::vector<Traffic> Job::run(const Call &call) {
  std::vector<Layout> layouts;
  layouts.reserve(ranks_.size());
  for (int rank = 0; rank < size(); ++rank) layouts.emplace_back(call, rank);
  return run(layouts);
}

std::vector<Traffic> Job::run(std::span<const Layout> layouts) {
  struct Part {
    std::vector<std::byte> memory;
    collectives::Call call;
    progress::Task task;
  };
  std::vector<Part> parts(ranks_.size());
  for (int rank = 0; rank < size(); ++rank) {
    Part &part = parts[rank];
    part.memory = initial_memory(layouts[rank]);
    part.call = describe(layouts[rank], part.memory.data());
    part.task = ranks_[rank]->team.run(part.call);
    wire_->ports[rank].sent = {};
  }

  // A rank that has nothing to start may take a few rounds to read what has arrived.
  constexpr int most_idle_rounds = 16;
  for (int idle_rounds = 0;;) {
    const size_t events = wire_->events;
    int waiting = COHORT_NO_RANK;
    for (int rank = size(); rank-- > 0;) waiting = parts[rank].task.advance() ? waiting : rank;
    if (waiting == COHORT_NO_RANK) break;
    idle_rounds = wire_->events == events ? idle_rounds + 1 : 0;
    if (idle_rounds == most_idle_rounds) throw std::runtime_error(concat("deadlock: rank ", waiting, " waits"));
  }

  std::vector<Traffic> traffic;
  for (int rank = 0; rank < size(); ++rank) {
    const Outcome outcome{&layouts[rank], parts[rank].memory.data()};
    // The program's own operators have no identity.
    if (rank != 0 || parts[rank].call.collective != COHORT_EXSCAN)
      require_right(outcome, {layouts.data(), parts[0].memory.data()});
    require_only_results_written(outcome);
    traffic.push_back(wire_->ports[rank].sent);
  }
  return traffic;
}

}  // namespace cohort::simulation
