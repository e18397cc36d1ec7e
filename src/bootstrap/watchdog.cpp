#include "bootstrap/watchdog.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "bootstrap/watchdog_message.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

// In seconds. A timeout is reported within the sum of the last four after its limit, which is under two.
constexpr double look_interval = 1e-3;
constexpr double wait_before_listening = 0.05;  // in the thread's other groups
constexpr double stagger = 0.2;                 // so that low ranks call the roll first, and the others needn't
constexpr double deference = 0.7;               // the wait for the outcome of another rank's roll call
constexpr double answer_time = 0.6;
constexpr double flush_time = 0.4;

}  // namespace

Watchdog::Watchdog(Communicators &comms, const PeerTable &peer_table, progress::Engine &engine,
                   const Settings &settings)
    : comms_(comms),
      peer_table_(peer_table),
      engine_(engine),
      timeout_(settings.timeout_seconds),
      stall_(*this, settings.stall_seconds) {
  // Now, since the first wait that lasts may be a warm call's.
  incoming_.reset(new (std::nothrow) Message);
}

Watchdog::~Watchdog() = default;

// A rank that can't be reached is left out.
void Watchdog::send(int rank, const Message &message) noexcept {
  try {
    if (mpi::this_thread_may_call()) comms_.control().send(rank, ControlChannel::watchdog, message.bytes());
  } catch (...) {  // It finds out by its own timeout.
  }
}

void Watchdog::look() {
  now_ = PMPI_Wtime();
  // The clock of a restored process may have gone back.
  if (std::abs(now_ - read_at_) < look_interval || !mpi::this_thread_may_call()) return;
  read_at_ = now_;
  read_messages();
  if (reported_) throw Error(*reported_);
  carry_on(now_);
}

// ---- Roll calls ----

bool Watchdog::is_calling_roll() const { return roll_call_ && roll_call_->caller() == rank(); }

// The lowest ranks are furthest apart, so that even in a large group the first one's question comes in time.
double Watchdog::turn() const { return stagger * std::log2(rank() + 1) / std::log2(comms_.size() + 1); }

void Watchdog::call_roll(uint64_t sequence, double seconds, double now) {
  roll_call_ = std::make_unique<RollCall>(RollCall::Question{rank(), comms_.size(), sequence, seconds, ++serial_}, 0,
                                          rank(), now);
  carry_on(now);
}

void Watchdog::carry_on(double now) {
  if (!roll_call_) return;
  roll_call_->advance(now, [&](int rank, const RollCall::Question &question) {
    send(rank, {.kind = Message::question, .asked = question});
  });
  if (is_calling_roll() || !(roll_call_->is_complete() || roll_call_->has_expired(now))) return;
  const RollCall::Findings findings = roll_call_->findings(now, Message::most_laggards);
  Message report{.kind = Message::report, .asked = roll_call_->question(), .counts = findings.counts};
  report.set_body(std::as_bytes(std::span(findings.laggards)));
  send(roll_call_->asker(), report);
  roll_call_.reset();
}

void Watchdog::hush_others(double seconds) {
  int largest = 0;
  engine_.thread().visit_groups(SIZE_MAX, [&](progress::Engine &engine) {
    if (!engine.is_broken()) largest = std::max(largest, of(engine).comms_.size());
  });
  engine_.thread().visit_groups(SIZE_MAX, [&](progress::Engine &engine) {
    if (engine.is_broken() || of(engine).comms_.size() != largest) return;
    largest = 0;
    of(engine).call_roll(0, seconds, PMPI_Wtime());
  });
}

// ---- Inquiries ----

void Watchdog::begin_inquiry(const progress::Request &request, double seconds, uint32_t number, double now) {
  const uint64_t sequence = awaited_sequence(request);
  sequence != 0 ? call_roll(sequence, seconds, now) : static_cast<void>(++serial_);
  inquiry_ =
      std::make_unique<Inquiry>(Inquiry{*request.awaited_since, seconds, number, serial_, now + seconds, sequence});
  if (sequence != 0) return;
  const progress::MessageNote message = inquiry_->message = awaited_message(request);
  const int peer = inquiry_->peer = message.to >= 0 ? message.to : message.from;
  if (std::ranges::binary_search(finalized_, peer)) {
    inquiry_->testimony.stance = RollCall::Stance::finalized;
  } else if (peer >= 0) {
    send(peer, {.kind = Message::query, .asked = {.caller = rank(), .serial = serial_}, .awaited = message});
  }
}

std::optional<Finding> Watchdog::inquire(const progress::Request &request, double seconds, uint32_t number) {
  if (!mpi::this_thread_may_call()) return Finding{"the MPI's thread level forbids this thread to ask the other ranks"};
  const double now = PMPI_Wtime();
  const bool is_own = inquiry_ && inquiry_->awaited_since == request.awaited_since && inquiry_->number == number &&
                      inquiry_->seconds == seconds && inquiry_->sequence == awaited_sequence(request);
  // Requests that are overdue together take turns.
  if (inquiry_ && !is_own && inquiry_->number == number && now < inquiry_->ends) return std::nullopt;
  // A lower rank's roll call may have displaced this one's.
  if (!is_own ||
      (inquiry_->sequence != 0 && !(is_calling_roll() && roll_call_->question().serial == inquiry_->serial))) {
    if (is_own && roll_call_ && !is_calling_roll()) return std::nullopt;
    begin_inquiry(request, seconds, number, now);
  }
  const bool is_answered = inquiry_->sequence != 0
                               ? roll_call_->is_complete()
                               : inquiry_->peer < 0 || inquiry_->testimony.stance != RollCall::Stance::silent;
  if (!is_answered && now < inquiry_->ends) return std::nullopt;

  read_messages();
  // A rank that has sent an abort message no longer answers, and would be taken for missing.
  if (reported_) throw Error(*reported_);
  if (inquiry_->sequence == 0) return conclude_query(engine_, peer_table_, *std::exchange(inquiry_, nullptr));
  if (!is_calling_roll()) return std::nullopt;
  const uint64_t sequence = std::exchange(inquiry_, nullptr)->sequence;
  return conclude_roll_call(engine_, peer_table_, sequence, std::exchange(roll_call_, nullptr)->findings(now, SIZE_MAX),
                            finalized_);
}

void Watchdog::pass_on(int rank, const StallReport &report) {
  Message message{.kind = Message::stall};
  message.set_body(std::as_bytes(std::span(&report, 1)));
  send(rank, message);
}

// ---- Waits ----

void Watchdog::time(progress::Request &request) {
  const progress::Wait &wait = *engine_.thread().wait;
  // A poll has just looked, and may be part of a warm loop.
  const double now = wait.manner == progress::Wait::polling ? now_ : PMPI_Wtime();
  const auto [is_new_wait, was_suspended] = clock_.tick(wait, engine_.history().calls(), now);
  if (is_new_wait) stall_.end_wait();
  if (was_suspended) {
    inquiry_.reset();
    roll_call_.reset();
  }
  if (!request.awaited_since) request.awaited_since = clock_.running_time();
  const bool stands_for_wait = &request == wait.first_pending();
  if (stands_for_wait && clock_.waited() >= wait_before_listening) listen_in_other_groups(now);

  const double limit = request.time_limit != 0 ? request.time_limit : timeout_;
  const double overdue = clock_.running_time() - *request.awaited_since - limit;
  if (limit > 0 && overdue >= 0) return time_out(request, limit, overdue, now);
  if (stands_for_wait) stall_.advance(wait, clock_.waited());
}

void Watchdog::time_out(const progress::Request &request, double limit, double overdue, double now) {
  const bool is_collective = request.sequence != 0;
  if (is_collective && !(is_calling_roll() && inquiry_)) {
    const bool defers = now < asked_at_ + deference && overdue < turn() + deference;
    if (overdue < turn() || defers) return;
    inquiry_.reset();
  }
  // A stall's inquiries have numbers from 1.
  const std::optional<Finding> finding = inquire(request, answer_time, 0);
  if (!finding) return;
  const std::string call =
      is_collective ? describe_wait(request) + ","
                    : concat(progress::describe(request.message), " by rank ", rank(), " on group ", engine_.label());
  fail(COHORT_ERR_TIMEOUT, call, " timed out after ", in_seconds(limit), ": ", finding->text);
}

// ---- The end ----

// When many ranks break at once, the lowest of them tells everyone and the others soon stop.
void Watchdog::tell_others(const Error &cause) noexcept {
  constexpr int ranks_between_looks = 32;
  if (!mpi::this_thread_may_call()) return;
  try {
    read_messages();
    if (reported_) return;
    Message message{.kind = Message::abort, .result = cause.result()};
    message.set_text(cause.what());
    for (int rank = 0; rank < comms_.size() && lowest_reporter_ > comms_.rank(); ++rank) {
      if (rank != comms_.rank()) send(rank, message);
      if (rank % ranks_between_looks == ranks_between_looks - 1) read_messages();
    }
    // A rank that makes no MPI call may never take the message, so this doesn't wait for long.
    const double deadline = PMPI_Wtime() + flush_time;
    while (!comms_.control().flush() && PMPI_Wtime() < deadline) sched_yield();
  } catch (...) {  // Nothing more can be done for them.
  }
}

void Watchdog::drain() noexcept {
  if (listening_ == MPI_REQUEST_NULL) return;
  try {
    read_messages();
  } catch (...) {  // The messages stay unreceived.
  }
  comms_.control().stop_listening(listening_);
}

}  // namespace cohort::bootstrap
