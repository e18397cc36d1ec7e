#include "api/timer.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "batch/batch.hpp"
#include "messages/endpoint.hpp"
#include "profile/account.hpp"

namespace cohort::api {
namespace {

// The timed calls whose requests the program holds. They are kept here so that other requests needn't be larger.
struct OpenCalls {
  struct Entry {
    profile::Account *account;
    profile::Account::Ticket ticket;
  };
  std::mutex mutex;
  std::unordered_map<const progress::Request *, Entry> entries;
};

// Never destroyed, since an exit handler may wait.
OpenCalls &open_calls() {
  static auto *const calls = new OpenCalls;
  return *calls;
}

// The larger of the buffers that this rank uses.
uint64_t bytes_of(const collectives::Call &call, int rank, int size) {
  const auto elements = [&](Side side, const size_t *counts) -> size_t {
    if (!side.is_used(rank == call.root)) return 0;
    if (!side.per_rank) return call.count;
    return call.traits().varies ? std::accumulate(counts, counts + size, size_t{0})
                                : call.count * static_cast<size_t>(size);
  };
  const CollectiveTraits &traits = call.traits();
  return std::max(elements(traits.send, call.send_counts), elements(traits.recv, call.recv_counts)) * call.element_size;
}

bool is_synchronizing(const CollectiveTraits &traits) {
  return !traits.is_rooted() && traits.sizes_are_shared() && traits.prefix == CollectiveTraits::no_prefix;
}

const char *transport_of(const collectives::Route &route) {
  return route.transport != nullptr ? route.transport : route.link != nullptr ? route.link->name() : "self";
}

const char *transport_to(group::Group &group, int rank) {
  return group.endpoint().router().way_to(rank, 0, false).transport;
}

int64_t start_stay() {
  timing::readings() = {};
  return profile::now();
}

profile::Stay stay_since(int64_t start, int awaited) {
  return {start, profile::now() - start, timing::readings().packing, awaited};
}

}  // namespace

void Timer::prepare(const char *function, group::Group &group) noexcept {
  constexpr std::string_view prefix = "cohort_";
  const char *name = std::string_view(function).starts_with(prefix) ? function + prefix.size() : function;
  state_ = {&group, {.name = name}, std::nullopt, false, 0};
}

void Timer::add(const collectives::Call &call) {
  const group::Group &group = *state_->group;
  state_->call.signature = call.signature;
  state_->call.bytes += bytes_of(call, group.rank(), group.size());
  if (is_synchronizing(call.traits())) add(Synchronizing());
  group.require_route(call);
  state_->call.transports.add(transport_of(group.route(call)));
}

void Timer::add(const messages::SendRecv &message) {
  profile::Call &call = state_->call;
  call.bytes += std::max(message.send_bytes, message.recv_bytes);
  call.to = message.to;
  call.from = message.from;
  call.tag = message.tag;
  for (const int rank : {message.to, message.from}) {
    if (rank >= 0) call.transports.add(transport_to(*state_->group, rank));
  }
}

void Timer::add(const exchange::Field &field) {
  const exchange::Graph &graph = *field.graph;
  state_->may_pack = true;
  state_->call.bytes +=
      std::max(graph.sources(field.direction).items, graph.targets(field.direction).items) * field.item_bytes;
  for (const exchange::Partner &partner : graph.partners()) {
    if (&partner != graph.self() || graph.partners().size() == 1)
      state_->call.transports.add(transport_to(*state_->group, partner.rank));
  }
}

void Timer::add(batch::Batch *batch) {
  progress::Engine &engine = state_->group->engine();
  if (batch == nullptr || engine.is_broken()) return;
  for (const collectives::Call &call : batch->calls()) add(call);
  for (const messages::SendRecv &message : batch->messages()) add(message);
  for (const exchange::Field &field : batch->fields()) add(field);
  state_->may_pack = true;
  state_->call.to = state_->call.from = COHORT_NO_RANK;
  state_->sequence = engine.history().sequence() + 1;
}

void Timer::add(Synchronizing /*work*/) { state_->call.is_synchronizing = true; }

void Timer::add(ExactSum sum) {
  add(collectives::internal_call(
      {.collective = COHORT_ALLREDUCE, .count = 1, .dtype = COHORT_INT64, .op = COHORT_SUM}));
  state_->call.bytes = sum.bytes;
  state_->sequence = state_->group->engine().history().sequence();
}

void Timer::start_clock() noexcept { state_->start = start_stay(); }

void Timer::note(const progress::Request *request) noexcept {
  auto &[group, call, sequence, may_pack, start] = *state_;
  const int peer = timing::awaited_of(call.to, call.from);
  const int awaited = peer != COHORT_NO_RANK ? peer : timing::readings().awaited;
  profile::Stay stay = stay_since(start, request == nullptr ? awaited : COHORT_NO_RANK);
  // Other calls pack only the library's own data, or that of a request which they keep moving.
  if (!may_pack) stay.packing = 0;
  if (sequence) {
    const cohort_signature_t *signature = group->engine().history().find(*sequence);
    call.signature = signature != nullptr ? *signature : cohort_signature_t{};
  }
  try {
    const profile::Account::Ticket ticket = group->account()->note_call(call, stay);
    if (request == nullptr) return;
    const std::lock_guard lock(open_calls().mutex);
    open_calls().entries.insert_or_assign(request, OpenCalls::Entry{group->account(), ticket});
  } catch (const std::bad_alloc &) {  // The call has succeeded all the same.
  }
}

int64_t WaitTimer::start_clock() noexcept { return start_stay(); }

const progress::Request *WaitTimer::first_of(std::span<progress::Request *const> requests) noexcept {
  const auto first =
      std::ranges::find_if(requests, [](const progress::Request *request) { return request != nullptr; });
  return first != requests.end() ? *first : nullptr;
}

void WaitTimer::note(const progress::Request *request) const noexcept {
  if (request == nullptr) return;
  const profile::Stay stay = stay_since(start_, timing::awaited_of(request->message.to, request->message.from));
  try {
    OpenCalls &calls = open_calls();
    const std::lock_guard lock(calls.mutex);
    const auto found = calls.entries.find(request);
    if (found == calls.entries.end()) return;
    const OpenCalls::Entry entry = found->second;
    if (!request->is_pending()) calls.entries.erase(found);
    entry.account->note_wait(entry.ticket, stay, !request->is_pending());
  } catch (const std::bad_alloc &) {  // As in a Timer.
  }
}

}  // namespace cohort::api
