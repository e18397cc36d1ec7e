#include "exchange/exchanger.hpp"

#include <algorithm>

#include "support/timing.hpp"

namespace cohort::exchange {
namespace {

using Kind = progress::Engine::Kind;

constexpr progress::MessageNote note{.tag = progress::MessageNote::exchange_tag};
// Larger buffers are freed with a pattern. Smaller ones are kept for the next, as a migration makes one at each step.
constexpr size_t most_kept_bytes = size_t{64} << 20;

}  // namespace

Exchanger::Exchanger(progress::Engine &engine, messages::Endpoint &endpoint, int rank, bool checks, int largest_tag)
    : engine_(engine),
      endpoint_(endpoint),
      router_(endpoint.router()),
      addressing_(router_, engine.label(), rank, checks, largest_tag) {}

Exchanger::~Exchanger() {
  while (Graph *graph = graphs_.pop_front()) graph->orphan();
}

// ---- Graphs ----

// Tags are taken in turn, so that ranks which destroy their patterns at different times still propose the same one.
uint64_t Exchanger::free_number(uint64_t at_least) const {
  const uint64_t first = std::max(at_least, next_number_);
  for (uint64_t number = first; number < first + progress::pattern_tags; ++number) {
    const size_t tag = number % progress::pattern_tags;
    if (tag >= graphs_with_tag_.size() || graphs_with_tag_[tag] == 0) return number;
  }
  fail(COHORT_ERR_UNSUPPORTED, "the group has ", int{progress::pattern_tags},
       " patterns, which is the most; destroy some");
}

void Exchanger::enrol(Graph &graph) {
  graphs_with_tag_.resize(progress::pattern_tags);
  ++graphs_with_tag_[graph.number() % progress::pattern_tags];
  next_number_ = std::max(next_number_, graph.number() + 1);
  graphs_.push_back(graph);
}

void Exchanger::withdraw(Graph &graph) noexcept {
  --graphs_with_tag_[graph.number() % progress::pattern_tags];
  graph.unlink();
  if (spare_bytes_ <= most_kept_bytes) return;
  spares_.clear();
  spare_bytes_ = 0;
}

// ---- Exchanges ----

Exchanger::Lease Exchanger::lease() {
  Lease exchange(spares_.take(router_, addressing_).release(), {this});
  spare_bytes_ -= exchange->kept_bytes();
  return exchange;
}

void Exchanger::Recycler::operator()(Exchange *exchange) const noexcept {
  exchange->release();
  exchanger->spare_bytes_ += exchange->kept_bytes();
  exchanger->spares_.keep(std::unique_ptr<Exchange>(exchange));
}

void Exchanger::run(std::span<const Field> fields) {
  const std::unique_ptr<progress::Request> request = gpus_ ? gpus_->start(fields, Caller::waits_alone) : nullptr;
  if (request == nullptr) return run_on_host(fields, true);
  progress::wait_for(*request);
  request->raise_failure();
}

void Exchanger::move(Graph &graph, Direction direction, const void *from, void *to, size_t item_bytes) {
  const Field field{&graph, graph.next_sequence(), direction, from, to, 1, item_bytes};
  run_on_host({&field, 1}, false);
}

void Exchanger::run_on_host(std::span<const Field> fields, bool is_programs_call) {
  progress::Request request;
  try {
    Lease exchange = lease();
    exchange->start(fields, false);
    // The first chunks have gone, so these overlap with the wait.
    if (is_programs_call) engine_.history().note(note);
    endpoint_.keep_moving();
    if (endpoint_.spin_until([&] { return advance_fully(*exchange); }))
      return timing::note_awaited(exchange->laggard());
    request.task = finish(std::move(exchange), request);
  } catch (...) {
    throw Error(engine_.break_with(current_error()));
  }
  progress::run_blocking(engine_, Kind::message, request);
  timing::note_awaited(request.message.from);
}

// A wait rests between its polls, so each does all that it can. Says whether the exchange is done.
bool Exchanger::advance_fully(Exchange &exchange) {
  while (exchange.advance() && !exchange.is_done()) router_.poll();
  return exchange.is_done();
}

std::unique_ptr<progress::Request> Exchanger::start(std::span<const Field> fields, bool is_unattended) {
  std::unique_ptr<progress::Request> request =
      gpus_ ? gpus_->start(fields, is_unattended ? Caller::may_leave : Caller::waits) : nullptr;
  if (request != nullptr) return request;
  try {
    request = std::make_unique<progress::Request>();
    Lease exchange = lease();
    exchange->start(exchange->keep(fields), is_unattended);
    request->task = finish(std::move(exchange), *request);
  } catch (...) {
    throw Error(engine_.break_with(current_error()));  // The partners have started.
  }
  engine_.history().note(note);
  engine_.submit(*request, Kind::message);
  return request;
}

progress::Task Exchanger::finish(Lease exchange, progress::Request &request) {
  request.message = note;
  try {
    co_await progress::until([&] {
      const bool is_done = advance_fully(*exchange);
      request.message.from = exchange->laggard();
      return is_done;
    });
  } catch (...) {
    // The engine would let a message fail alone, but the partners are waiting.
    throw progress::as_breakage(current_error());
  }
}

}  // namespace cohort::exchange
