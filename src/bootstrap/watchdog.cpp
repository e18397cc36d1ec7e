#include "bootstrap/watchdog.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "bootstrap/roll_call.hpp"
#include "progress/signature.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

// In seconds. A timeout is reported within the sum of the last four after its limit, which is under two.
constexpr double look_interval = 1e-3;
constexpr double stagger = 0.2;    // so that low ranks call the roll first, and the others needn't
constexpr double deference = 0.7;  // the wait for the outcome of another rank's roll call
constexpr double answer_time = 0.6;
constexpr double flush_time = 0.4;

}  // namespace

struct Watchdog::Message {
  static constexpr size_t most_laggards = 48;

  enum Kind : int32_t { abort, question, answer, report } kind = abort;
  cohort_result_t result = COHORT_SUCCESS;
  uint64_t number = 0;  // of the call that an answer's sender has reached, or of a report's laggards
  RollCall::Question asked{};
  RollCall::Counts counts{};
  std::array<char, most_laggards * sizeof(RollCall::Laggard)> body{};  // an abort's text, or a report's laggards
};

Watchdog::Watchdog(Communicators &comms, const PeerTable &peer_table, progress::Engine &engine, double timeout)
    : comms_(comms), peer_table_(peer_table), engine_(engine), timeout_(timeout) {
  // Now, since the first wait that lasts may be a warm call's.
  incoming_.reset(new (std::nothrow) Message);
}

Watchdog::~Watchdog() = default;

// A rank that can't be reached is left out.
void Watchdog::send(int rank, const Message &message) noexcept {
  const bool has_body = message.kind == Message::abort || message.kind == Message::report;
  const size_t bytes = has_body ? sizeof message : offsetof(Message, body);
  try {
    comms_.control().send(rank, ControlChannel::watchdog, std::as_bytes(std::span(&message, 1)).first(bytes));
  } catch (...) {  // It finds out by its own timeout.
  }
}

void Watchdog::look() {
  if (!mpi::this_thread_may_call()) return;
  const double now = PMPI_Wtime();
  if (now < next_look_) return;
  next_look_ = now + look_interval;
  read_messages();
  if (reported_) throw Error(*reported_);
  carry_on(now);
}

void Watchdog::read_messages() {
  comms_.control().flush();
  if (incoming_ == nullptr) incoming_.reset(new (std::nothrow) Message);
  if (incoming_ == nullptr) return;  // until there is memory
  Message &message = *incoming_;
  while (const std::optional<int> from = comms_.control().listen(
             ControlChannel::watchdog, std::as_writable_bytes(std::span(&message, 1)), listening_)) {
    const int sender = *from;
    if (message.kind == Message::abort) {
      message.body.back() = 0;
      if (!reported_) reported_.emplace(message.result, message.body.data());
      lowest_reporter_ = std::min(lowest_reporter_, sender);
    } else if (message.kind == Message::question) {
      if (!engine_.is_broken()) answer(sender, message);
    } else if (roll_call_ && message.kind == Message::answer) {
      roll_call_->note_answer(sender, message.number);
    } else if (roll_call_ && message.asked.caller == roll_call_->caller() &&
               message.asked.sequence == roll_call_->sequence()) {
      std::array<RollCall::Laggard, Message::most_laggards> laggards{};
      std::memcpy(laggards.data(), message.body.data(), sizeof laggards);
      roll_call_->note_report(sender, {laggards.data(), message.number}, message.counts);
    }
  }
}

// Of several roll calls at once, only the lowest caller's goes on.
void Watchdog::answer(int sender, const Message &question) {
  const double now = asked_at_ = PMPI_Wtime();
  send(sender, {.kind = Message::answer, .number = engine_.history().sequence()});
  if (roll_call_ && !roll_call_->has_expired(now) && roll_call_->caller() < question.asked.caller) return;
  if (question.asked.end > comms_.rank() + 1) {
    roll_call_ = std::make_unique<RollCall>(question.asked, comms_.rank() + 1, sender, now);
  } else if (is_calling_roll() && question.asked.caller < comms_.rank()) {
    roll_call_.reset();
  }
}

bool Watchdog::is_calling_roll() const { return roll_call_ && roll_call_->caller() == comms_.rank(); }

void Watchdog::carry_on(double now) {
  if (!roll_call_) return;
  roll_call_->advance(now, [&](int rank, const RollCall::Question &question) {
    send(rank, {.kind = Message::question, .asked = question});
  });
  if (is_calling_roll() || !(roll_call_->is_complete() || roll_call_->has_expired(now))) return;
  const RollCall::Findings findings = roll_call_->findings(now, Message::most_laggards);
  Message report{.kind = Message::report,
                 .number = findings.laggards.size(),
                 .asked = {.caller = roll_call_->caller(), .sequence = roll_call_->sequence()},
                 .counts = findings.counts};
  std::ranges::copy(std::as_bytes(std::span(findings.laggards)), reinterpret_cast<std::byte *>(report.body.data()));
  send(roll_call_->asker(), report);
  roll_call_.reset();
}

void Watchdog::time(progress::Request &request) {
  const double limit = request.time_limit != 0 ? request.time_limit : timeout_;
  if (limit <= 0) return;
  const double now = PMPI_Wtime();
  if (!request.awaited_since) request.awaited_since = now;
  const double overdue = now - *request.awaited_since - limit;
  if (overdue < 0) return;
  if (request.sequence == 0) raise_missing_message(request.message, limit);

  // An earlier collective may be what holds this one up.
  const uint64_t sequence = engine_.first_collective()->sequence;
  if (is_calling_roll() && roll_call_->sequence() == sequence) {
    if (roll_call_->has_expired(now)) raise_missing_ranks(limit);
    return;
  }
  // The lowest ranks are furthest apart, so that even in a large group the first one's question comes in time.
  const double turn = stagger * std::log2(comms_.rank() + 1) / std::log2(comms_.size() + 1);
  const bool defers = now < asked_at_ + deference && overdue < turn + deference;
  if (overdue < turn || defers) return;
  has_called_roll_ = true;
  roll_call_ = std::make_unique<RollCall>(RollCall::Question{comms_.rank(), comms_.size(), sequence, answer_time}, 0,
                                          comms_.rank(), now);
  carry_on(now);
}

void Watchdog::raise_missing_ranks(double limit) {
  read_messages();
  // A rank that has sent an abort message no longer answers, and would be taken for missing.
  if (reported_) throw Error(*reported_);
  if (!is_calling_roll()) return;  // A lower rank has taken over.
  const uint64_t sequence = roll_call_->sequence();
  const auto [laggards, counts] = roll_call_->findings(PMPI_Wtime(), SIZE_MAX);
  std::vector<uint64_t> reached(peer_table_.size(), sequence);
  for (const RollCall::Laggard &laggard : laggards) reached[static_cast<size_t>(laggard.rank)] = laggard.reached;
  engine_.find_arrivals(reached);
  std::vector<int> missing;
  bool all_are_known = true;
  for (int rank = 0; rank < comms_.size(); ++rank) {
    const auto index = static_cast<size_t>(rank);
    if (rank == comms_.rank() || reached[index] >= sequence) continue;
    missing.push_back(rank);
    all_are_known = all_are_known && reached[index] != 0;
  }

  const cohort_signature_t *signature = engine_.history().find(sequence);
  const std::string call = concat("call ", sequence, " on group ", engine_.label(),
                                  signature != nullptr ? concat(", ", progress::describe(*signature), ",") : "",
                                  " timed out after ", in_seconds(limit), ": ");
  const std::string unknown = counts.unknown != 0 ? concat(counts.unknown, " ranks could not be asked in time") : "";
  if (missing.empty() && counts.unlisted != 0)
    fail(COHORT_ERR_TIMEOUT, call, "up to ", counts.unlisted, " ranks have not arrived");
  if (missing.empty() && !unknown.empty()) fail(COHORT_ERR_TIMEOUT, call, unknown, ", and the others have arrived");
  if (missing.empty()) {
    fail(COHORT_ERR_TIMEOUT, call,
         "all ranks have arrived. Run with COHORT_CHECK=1 to see whether they disagree; otherwise the network or a GPU "
         "is stuck, or the limit is too short");
  }
  // Some calls let a rank leave before all have come, and then it doesn't answer either.
  const bool holds_everyone =
      signature != nullptr && (signature->collective == COHORT_BARRIER || signature->collective == COHORT_ALLREDUCE ||
                               signature->collective == progress::pattern_kind);
  fail(COHORT_ERR_TIMEOUT, call, with_hosts(peer_table_, missing), missing.size() == 1 ? " has" : " have",
       " not arrived", all_are_known || holds_everyone ? "" : ", or left early and gave no answer",
       counts.unlisted != 0 ? concat("; nor have ", counts.unlisted, " others") : "", unknown.empty() ? "" : "; ",
       unknown);
}

void Watchdog::raise_missing_message(const progress::MessageNote &message, double limit) const {
  std::vector<int> peers;
  for (const int peer : {std::min(message.to, message.from), std::max(message.to, message.from)}) {
    if (peer >= 0 && (peers.empty() || peers[0] != peer)) peers.push_back(peer);
  }
  const bool is_known = message.to != COHORT_NO_RANK || message.from != COHORT_NO_RANK ||
                        message.tag == progress::MessageNote::exchange_tag;
  const std::string call = message.tag == progress::MessageNote::plan_tag ? "the start of a plan"
                           : is_known                                     ? progress::describe(message)
                                                                          : "a batch of messages";
  fail(COHORT_ERR_TIMEOUT, call, " by rank ", comms_.rank(), " on group ", engine_.label(), " timed out after ",
       in_seconds(limit), ": the matching call has not come",
       peers.empty() ? "" : concat(" from ", with_hosts(peer_table_, peers)),
       ", or its rank has started it and stays outside Cohort",
       message.tag == progress::MessageNote::exchange_tag ? ". Run with COHORT_CHECK=1 to see whether the two disagree"
                                                          : "");
}

// When many ranks break at once, the lowest of them tells everyone and the others soon stop.
void Watchdog::tell_others(const Error &cause) noexcept {
  constexpr int ranks_between_looks = 32;
  if (!mpi::this_thread_may_call()) return;
  try {
    read_messages();
    if (reported_) return;
    Message message{.kind = Message::abort, .result = cause.result()};
    std::snprintf(message.body.data(), message.body.size(), "%s", cause.what());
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
  try {
    read_messages();
  } catch (...) {  // The messages stay unreceived.
  }
  comms_.control().stop_listening(listening_);
}

}  // namespace cohort::bootstrap
