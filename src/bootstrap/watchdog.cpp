#include "bootstrap/watchdog.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdio>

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
  enum Kind : int32_t { abort, question, answer } kind;
  cohort_result_t result;
  uint64_t sequence;
  std::array<char, 768> text;  // sent only with `abort`
};

// A rank that can't be reached is left out.
void Watchdog::send(int rank, const Message &message) noexcept {
  const size_t bytes = message.kind == Message::abort ? sizeof message : offsetof(Message, text);
  try {
    comms_.control().send(rank, ControlChannel::watchdog, std::as_bytes(std::span(&message, 1)).first(bytes));
  } catch (...) {  // It finds out by its own timeout.
  }
}

std::string in_seconds(double seconds) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%g s", seconds);
  return text.data();
}

void Watchdog::look() {
  if (!mpi::this_thread_may_call()) return;
  // Looks are rationed, since a probe for any sender takes time in proportion to the number of ranks.
  const double now = PMPI_Wtime();
  if (now < next_look_) return;
  next_look_ = now + look_interval;
  read_messages();
  if (reported_) throw Error(*reported_);
}

void Watchdog::read_messages() {
  comms_.control().flush();
  Message message{};
  while (const std::optional<int> from =
             comms_.control().receive_value(COHORT_ANY_RANK, ControlChannel::watchdog, message)) {
    const int sender = *from;
    if (message.kind == Message::abort) {
      message.text.back() = 0;
      if (!reported_) reported_.emplace(message.result, message.text.data());
      lowest_reporter_ = std::min(lowest_reporter_, sender);
    } else if (message.kind == Message::answer) {
      if (roll_call_) roll_call_->reached[static_cast<size_t>(sender)] = message.sequence;
    } else if (!engine_.is_broken()) {
      asked_at_ = PMPI_Wtime();
      send(sender, {Message::answer, COHORT_SUCCESS, engine_.history().sequence(), {}});
    }
  }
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
  if (roll_call_ && roll_call_->sequence == sequence) {
    if (now >= roll_call_->ends) raise_missing_ranks(limit);
  } else {
    const double turn = stagger * comms_.rank() / comms_.size();
    const bool defers = now < asked_at_ + deference && overdue < turn + deference;
    if (overdue >= turn && !defers) start_roll_call(sequence, now);
  }
}

void Watchdog::start_roll_call(uint64_t sequence, double now) {
  roll_call_ = RollCall{sequence, now + answer_time, std::vector<uint64_t>(peer_table_.size())};
  for (int rank = 0; rank < comms_.size(); ++rank) {
    if (rank != comms_.rank()) send(rank, {Message::question, COHORT_SUCCESS, sequence, {}});
  }
}

void Watchdog::raise_missing_ranks(double limit) {
  read_messages();
  // A rank that has sent an abort message no longer answers, and would be taken for missing.
  if (reported_) throw Error(*reported_);
  const uint64_t sequence = roll_call_->sequence;
  std::vector<uint64_t> &reached = roll_call_->reached;
  const std::vector<uint64_t> answers = reached;
  engine_.find_arrivals(reached);
  std::vector<int> missing;
  bool all_are_known = true;
  for (int rank = 0; rank < comms_.size(); ++rank) {
    const auto index = static_cast<size_t>(rank);
    if (rank == comms_.rank() || reached[index] >= sequence) continue;
    missing.push_back(rank);
    all_are_known = all_are_known && (answers[index] != 0 || reached[index] != 0);
  }

  const cohort_signature_t *signature = engine_.history().find(sequence);
  const std::string call = concat("call ", sequence, " on group ", engine_.label(),
                                  signature != nullptr ? concat(", ", progress::describe(*signature), ",") : "",
                                  " timed out after ", in_seconds(limit), ": ");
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
       " not arrived", all_are_known || holds_everyone ? "" : ", or left early and gave no answer");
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
    Message message{Message::abort, cause.result(), 0, {}};
    std::snprintf(message.text.data(), message.text.size(), "%s", cause.what());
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
}

}  // namespace cohort::bootstrap
