// The watchdog's side that listens: what it does with the messages of other ranks.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "bootstrap/watchdog.hpp"
#include "bootstrap/watchdog_message.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

using Stance = RollCall::Stance;

// In seconds.
constexpr double interval_between_rounds = 5e-3;

}  // namespace

Watchdog *Watchdog::waiting() const {
  const progress::Wait *wait = engine_.thread().is_current() ? engine_.thread().wait : nullptr;
  const progress::Request *request = wait != nullptr ? wait->first_pending() : nullptr;
  return request != nullptr && request->engine->monitor() != nullptr ? &of(*request->engine) : nullptr;
}

// Of a watchdog that waiting() has given. It is 0 until the wait has outlasted its spin.
double Watchdog::waited() const { return clock_.is_timing(*engine_.thread().wait) ? clock_.waited() : 0; }

Stance Watchdog::stance() const {
  const Watchdog *waiter = waiting();
  if (waiter == nullptr) return Stance::busy;
  return waiter->waited() < waiter->stall_.seconds_to_be_stuck() ? Stance::waiting : Stance::stuck;
}

void Watchdog::listen_in_other_groups(double now) {
  if (std::abs(now - listened_at_) < interval_between_rounds || !mpi::this_thread_may_call()) return;
  listened_at_ = now;
  engine_.thread().visit_groups(progress::ThreadState::most_served_at_once, [&](progress::Engine &engine) {
    if (engine.has_requests() || engine.is_broken()) return;
    try {
      of(engine).read_messages();
      of(engine).carry_on(now);
    } catch (...) {  // That group's next call will meet the failure again.
    }
  });
}

void Watchdog::read_messages() {
  comms_.control().flush();
  if (incoming_ == nullptr) incoming_.reset(new (std::nothrow) Message);
  if (incoming_ == nullptr) return;  // until there is memory
  while (const std::optional<int> sender =
             comms_.control().listen(ControlChannel::watchdog, incoming_->room(), listening_)) {
    if (incoming_->kind == Message::abort) {
      if (!reported_) reported_.emplace(incoming_->result, std::string(incoming_->text()));
      lowest_reporter_ = std::min(lowest_reporter_, *sender);
    } else if (!engine_.is_broken() && engine_.monitor() != nullptr) {
      receive(*sender, *incoming_);
    }
  }
}

void Watchdog::receive(int sender, const Message &message) {
  if (message.kind == Message::question) return answer(sender, message);
  if (message.kind == Message::query) return reply(sender, message);
  if (message.kind == Message::stall) {
    StallReport report;
    std::memcpy(&report, message.body.data(), sizeof report);
    Watchdog *waiter = waiting();
    return stance() == Stance::stuck ? waiter->stall_.take_over(report, waiter->waited()) : report.print();
  }
  if (message.testimony.stance == Stance::finalized) note_finalized(sender);
  if (message.kind == Message::reply) {
    if (inquiry_ == nullptr || inquiry_->serial != message.asked.serial) return;
    inquiry_->testimony = message.testimony;
    inquiry_->peers_wait = message.text();
  } else if (roll_call_ && roll_call_->is_answered_by(message.asked)) {
    if (message.kind == Message::answer)
      return roll_call_->note_answer(sender, message.reached, message.testimony.stance);
    std::array<RollCall::Laggard, Message::most_laggards> room{};
    std::memcpy(room.data(), message.body.data(), sizeof room);
    const std::span laggards(room.data(), message.body_bytes / sizeof(RollCall::Laggard));
    roll_call_->note_report(sender, laggards, message.counts);
    for (const RollCall::Laggard &laggard : laggards) {
      if (laggard.stance == Stance::finalized) note_finalized(laggard.rank);
    }
  }
}

void Watchdog::note_finalized(int rank) {
  const auto place = std::ranges::lower_bound(finalized_, rank);
  if (place == finalized_.end() || *place != rank) finalized_.insert(place, rank);
}

// Of several roll calls at once, only the lowest caller's goes on.
void Watchdog::answer(int sender, const Message &question) {
  const RollCall::Question &asked = question.asked;
  const double now = asked_at_ = PMPI_Wtime();
  send(sender,
       {.kind = Message::answer, .asked = asked, .reached = engine_.history().sequence(), .testimony = {stance()}});
  if (Watchdog *waiter = waiting(); waiter != nullptr && asked.sequence == 0)
    waiter->stall_.hush(peer_table_.world_rank_of(asked.caller), waiter->waited());
  if (roll_call_ && !roll_call_->has_expired(now) && roll_call_->caller() < asked.caller) return;
  if (asked.end > rank() + 1) {
    roll_call_ = std::make_unique<RollCall>(asked, rank() + 1, sender, now);
  } else if (is_calling_roll() && asked.caller < rank()) {
    roll_call_.reset();
  }
}

void Watchdog::reply(int sender, const Message &query) {
  Message message{.kind = Message::reply, .asked = query.asked};
  const int tag = query.awaited.tag;
  const bool is_planned = query.awaited.is_planned();
  if (is_planned || query.awaited.to >= 0) {
    const std::vector<progress::MessageNote> unmatched = engine_.driver()->unmatched_messages(sender);
    message.testimony.holds_message = std::ranges::find(unmatched, tag, &progress::MessageNote::tag) != unmatched.end();
  }
  message.testimony.stance = stance();
  if (const Watchdog *waiter = waiting()) {
    const progress::Wait &wait = *engine_.thread().wait;
    const progress::Request &request = *wait.first_pending();
    message.testimony.waits_likewise =
        waiter == this && is_planned && request.sequence == 0 && request.message.tag == tag;
    message.set_text(describe_length(wait, waiter->waited()) + describe_wait(request));
  }
  send(sender, message);
}

int64_t answer_as_finalized(MPI_Comm comm) {
  using Message = WatchdogMessage;
  ControlChannel control(comm);
  Message message;
  while (const std::optional<int> sender = control.receive(COHORT_ANY_RANK, ControlChannel::watchdog, message.room())) {
    if (message.kind != Message::question && message.kind != Message::query) continue;
    const Message answer{.kind = message.kind == Message::query ? Message::reply : Message::answer,
                         .asked = message.asked,
                         .testimony = {Stance::finalized}};
    control.send(*sender, ControlChannel::watchdog, answer.bytes());
  }
  return control.balance();
}

}  // namespace cohort::bootstrap
