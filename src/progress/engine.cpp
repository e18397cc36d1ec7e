#include "progress/engine.hpp"

#include "support/error_policy.hpp"
#include "support/log.hpp"

namespace cohort::progress {

Error as_breakage(const Error &cause) noexcept {
  Error breakage = cause;
  if (!breaks_group(cause.result())) breakage.set_result(COHORT_ERR_ABORTED);
  return breakage;
}

void Engine::Queue::push(Request &request) {
  request.next = nullptr;
  *end = &request;
  end = &request.next;
}

void Engine::Queue::finish(Request **place) {
  Request &request = **place;
  *place = request.next;
  if (end == &request.next) end = place;
  request.task = Task();
  request.engine = nullptr;
}

Engine::Engine(std::string label, int rank) : label_(std::move(label)), rank_(rank), thread_(&ThreadState::current()) {}

Engine::~Engine() {
  stop_serving();
  close_links();
}

void Engine::start_serving(Monitor &monitor, Driver &driver, Link &mpi) {
  monitor_ = &monitor;
  driver_ = &driver;
  mpi_ = &mpi;
  thread_->add(among_all_);
}

void Engine::stop_serving() noexcept {
  thread_->remove(among_all_);
  monitor_ = nullptr;
  driver_ = nullptr;
}

void Engine::change_thread() {
  if (has_requests()) {
    fail(COHORT_ERR_STATE, "another thread has requests pending on group ", label_,
         "; it must wait for them before this one uses the group");
  }
  ThreadState &next = ThreadState::current();
  std::exchange(thread_, &next)->remove(among_all_);
  next.add(among_all_);
}

void Engine::close(const Error &cause) noexcept {
  has_left_messages_ = is_broken() || has_requests();
  breakage_ = cause;
  is_closed_ = true;
  drop_requests(cause);
}

void Engine::close_links() noexcept {
  // Later links may stand on earlier ones.
  while (!links_.empty()) links_.pop_back();
}

Link &Engine::adopt(std::unique_ptr<Link> link) { return *links_.emplace_back(std::move(link)); }

void Engine::print_history() const {
  print_line({concat("rank ", rank_, ": last calls on group ", label_, ": ", history_.text())});
}

void Engine::find_arrivals(std::span<uint64_t> sequences) const {
  for (const std::unique_ptr<Link> &link : links_) link->find_arrivals(sequences);
}

// A timeout reaches every rank. The log gets it from a few, and from the one whose wait was timed.
static bool keeps_quiet(int rank, const Error &cause) {
  constexpr int speakers = 8;
  return cause.result() == COHORT_ERR_TIMEOUT && rank >= speakers;
}

static void print_breakage(const Engine &engine, int rank, const Error &cause) noexcept {
  try {
    print_line({concat("rank ", rank, ": group "), engine.label(), " is broken: ", cause.what()});
    engine.print_history();
  } catch (const std::bad_alloc &) {
    print_line({"group ", engine.label(), " is broken: ", cause.what()});
  }
}

const Error &Engine::break_with(const Error &cause) noexcept {
  if (!is_broken()) {
    breakage_ = as_breakage(cause);
    has_left_messages_ = true;
    note_broken_group();
    for (const std::unique_ptr<Link> &link : links_) link->abort(*breakage_);
    drop_requests(*breakage_);
    if (monitor_ != nullptr) monitor_->tell_others(*breakage_);
    if (!keeps_quiet(rank_, cause)) print_breakage(*this, rank_, cause);
  }
  return *breakage_;
}

void Engine::drop_requests(const Error &cause) noexcept {
  while (Request *request = parked_.front()) {
    request->abandon();
    request->failure = cause;
    finish_parked(*request);
  }
  for (Queue *queue : {&collectives_, &messages_}) {
    while (queue->first != nullptr) {
      queue->first->failure = cause;
      queue->finish(&queue->first);
    }
  }
  update_listing();
}

void Engine::raise_breakage() const {
  if (is_closed_) throw Error(*breakage_);
  fail(breakage_->result(), "group ", label_, " is broken and can only be destroyed: ", breakage_->what());
}

void Engine::submit(Request &request, Kind kind) noexcept {
  Queue &queue = kind == Kind::collective ? collectives_ : messages_;
  Request **place = queue.end;
  request.engine = this;
  if (kind == Kind::collective) request.sequence = history_.sequence();
  queue.push(request);
  const bool may_run = kind == Kind::message || queue.first == &request;
  if (may_run && step(request, kind) && !is_broken()) queue.finish(place);
  update_listing();
}

bool Engine::step(Request &request, Kind kind) noexcept {
  try {
    return request.task.advance();
  } catch (...) {
    request.failure = current_error();
  }
  if (kind == Kind::collective || breaks_group(request.failure->result())) break_with(*request.failure);
  return true;
}

void Engine::advance() noexcept {
  while (has_collectives() && step(*collectives_.first, Kind::collective)) {
    if (is_broken()) return;
    collectives_.finish(&collectives_.first);
  }
  try {
    if (has_messages()) driver_->poll();
  } catch (...) {
    break_with(current_error());
  }
  for (Request **place = &messages_.first; *place != nullptr;) {
    if (!step(**place, Kind::message)) {
      place = &(*place)->next;
    } else if (is_broken()) {
      return;
    } else {
      messages_.finish(place);
    }
  }
  update_listing();
}

void Engine::give_mpi_a_turn() noexcept {
  try {
    mpi_->progress();
  } catch (...) {  // A call that needs the MPI will meet the failure again.
  }
}

void Engine::poll_links() noexcept {
  if (is_broken()) return;
  try {
    for (const std::unique_ptr<Link> &link : links_) link->progress();
    if (driver_ != nullptr) driver_->insist();
    if (monitor_ != nullptr) monitor_->look();
  } catch (...) {
    break_with(current_error());
  }
  update_listing();
}

void Engine::time(Request &request) noexcept {
  try {
    if (monitor_ != nullptr) monitor_->time(request);
  } catch (...) {
    const Error cause = current_error();
    if (!is_broken() && keeps_quiet(rank_, cause)) print_breakage(*this, rank_, cause);
    break_with(cause);
  }
}

}  // namespace cohort::progress
