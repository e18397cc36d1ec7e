#include "exchange/exchanger.hpp"

#include <algorithm>

namespace cohort::exchange {
namespace {

using Kind = progress::Engine::Kind;

constexpr progress::MessageNote note{.tag = progress::MessageNote::exchange_tag};
// Larger buffers are freed with a pattern. Smaller ones are kept for the next, as a migration makes one at each step.
constexpr size_t most_kept_bytes = size_t{64} << 20;

}  // namespace

Exchanger::Exchanger(progress::Engine &engine, messages::Endpoint &endpoint, int rank, bool checks, int largest_tag)
    : engine_(engine), router_(endpoint.router()), addressing_(router_, engine.label(), rank, checks, largest_tag) {}

Exchanger::~Exchanger() {
  while (Graph *graph = graphs_.pop_front()) graph->orphan();
  drop_spares();
}

// One by one, since the list's own destructor would recurse.
void Exchanger::drop_spares() noexcept {
  while (spare_ != nullptr) spare_ = std::move(spare_->next_spare);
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
  size_t bytes = 0;
  for (const Exchange *spare = spare_.get(); spare != nullptr; spare = spare->next_spare.get())
    bytes += spare->kept_bytes();
  if (bytes > most_kept_bytes) drop_spares();
}

// ---- Exchanges ----

Exchanger::Lease Exchanger::lease() {
  if (spare_ == nullptr) spare_ = std::make_unique<Exchange>(router_, addressing_);
  return {std::exchange(spare_, std::move(spare_->next_spare)).release(), {this}};
}

void Exchanger::Recycler::operator()(Exchange *exchange) const noexcept {
  exchange->release();
  exchange->next_spare = std::move(exchanger->spare_);
  exchanger->spare_.reset(exchange);
}

void Exchanger::run(std::span<const Field> fields) {
  const std::unique_ptr<progress::Request> request = gpus_ ? gpus_->start(fields, Caller::waits_alone) : nullptr;
  if (request == nullptr) return run_on_host(fields);
  progress::wait_for(*request);
  request->raise_failure();
}

void Exchanger::move(Graph &graph, Direction direction, const void *from, void *to, size_t item_bytes) {
  const Field field{&graph, graph.next_sequence(), direction, from, to, 1, item_bytes};
  run_on_host({&field, 1});
}

void Exchanger::run_on_host(std::span<const Field> fields) {
  progress::Request request;
  try {
    Lease exchange = lease();
    exchange->start(fields, false);
    // The first chunks have gone, so these overlap with the wait.
    engine_.history().note(note);
    engine_.thread().keep_moving();
    engine_.require_unbroken();
    if (spin(*exchange)) return;
    request.task = finish(std::move(exchange), request);
  } catch (...) {
    throw Error(engine_.break_with(current_error()));
  }
  progress::run_blocking(engine_, Kind::message, request);
}

// Polls for as long as something moves, and for a short while beyond. Says whether the exchange is done.
bool Exchanger::spin(Exchange &exchange) {
  // Other requests must not be kept waiting, and this call may depend on them.
  if (engine_.thread().has_requests()) return false;
  for (unsigned polls = 0; polls <= progress::patience() / 2;) {
    const bool has_received = router_.poll();
    const bool moved = exchange.advance() || has_received;
    if (exchange.is_done()) return true;
    polls = moved ? 0 : polls + 1;
    if (!moved) relax();
  }
  return false;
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
      // A wait rests between its polls, so each does all that it can.
      while (exchange->advance() && !exchange->is_done()) router_.poll();
      request.message.from = exchange->laggard();
      return exchange->is_done();
    });
  } catch (...) {
    // The engine would let a message fail alone, but the partners are waiting.
    throw progress::as_breakage(current_error());
  }
}

}  // namespace cohort::exchange
