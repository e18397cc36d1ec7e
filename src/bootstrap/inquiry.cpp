#include "bootstrap/inquiry.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "progress/signature.hpp"
#include "support/duration.hpp"

namespace cohort::bootstrap {
namespace {

using progress::MessageNote;
using Stance = RollCall::Stance;

void add_clause(std::string &text, const std::string &clause) {
  if (!clause.empty()) text += concat(text.empty() ? "" : "; ", clause);
}

// "unmatched messages from it: tag 8, tag 9", or empty.
std::string describe_unmatched(std::span<const MessageNote> messages, bool names_senders) {
  constexpr size_t most_named = 4;
  std::string text;
  for (const MessageNote &message : messages.first(std::min(messages.size(), most_named))) {
    text += !text.empty() ? ", " : names_senders ? "unmatched messages: " : "unmatched messages from it: ";
    text += message.tag == MessageNote::plan_tag       ? "a plan's"
            : message.tag == MessageNote::exchange_tag ? "an exchange's"
                                                       : concat("tag ", message.tag);
    if (names_senders) text += concat(" from rank ", message.from);
  }
  return messages.size() > most_named ? concat(text, " and ", messages.size() - most_named, " more") : text;
}

// The ranks that a roll call has singled out, by what is known of them.
struct Suspects {
  std::vector<int> finalized, waiting, busy, outside, unseen, idle;
  int stuck = COHORT_NO_RANK;

  // `reached` includes what shared memory shows.
  void add(int rank, Stance stance, uint64_t reached, uint64_t sequence) {
    if (stance == Stance::finalized) return finalized.push_back(rank);
    if (reached >= sequence) return stance == Stance::silent ? idle.push_back(rank) : void();
    if (stance == Stance::silent) return (reached != 0 ? outside : unseen).push_back(rank);
    (stance == Stance::busy ? busy : waiting).push_back(rank);
    if (stance == Stance::stuck && stuck == COHORT_NO_RANK) stuck = rank;
  }
};

// A collective waits for those before it. One of them may be an exchange on NCCL, which has no number.
const progress::Request &first_in_line(const progress::Request &request) {
  const progress::Request *first = request.engine->first_collective();
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no request is a temporary
  return request.sequence != 0 && first != nullptr ? *first : request;
}

}  // namespace

uint64_t awaited_sequence(const progress::Request &request) { return first_in_line(request).sequence; }

MessageNote awaited_message(const progress::Request &request) {
  MessageNote message = first_in_line(request).message;
  if (message.to >= 0 && message.from != COHORT_NO_RANK) {
    const bool lacks_message = request.engine->driver()->has_unmatched_receive(message.from, message.tag);
    (lacks_message ? message.to : message.from) = COHORT_NO_RANK;
  }
  return message;
}

std::string describe_length(const progress::Wait &wait, double waited) {
  return concat(wait.manner == progress::Wait::polling ? "has polled " : "has waited ",
                in_seconds(waited < 10 ? std::round(waited * 10) / 10 : std::round(waited)), " for ");
}

std::string describe_wait(const progress::Request &request) {
  progress::Engine &engine = *request.engine;
  const uint64_t sequence = awaited_sequence(request);
  if (sequence == 0) return concat(progress::describe(first_in_line(request).message), " on group ", engine.label());
  const cohort_signature_t *signature = engine.history().find(sequence);
  return concat("call ", sequence, " on group ", engine.label(),
                signature != nullptr ? concat(", ", progress::describe(*signature)) : "");
}

Finding conclude_roll_call(progress::Engine &engine, const PeerTable &peers, uint64_t sequence,
                           const RollCall::Findings &findings, std::span<const int> finalized) {
  std::vector<uint64_t> reached(peers.size());
  engine.find_arrivals(reached);
  Suspects suspects;
  for (const auto &[rank, stance, answered] : findings.laggards) {
    suspects.add(rank, std::ranges::binary_search(finalized, rank) ? Stance::finalized : stance,
                 std::max(answered, reached[static_cast<size_t>(rank)]), sequence);
  }
  // Some calls let a rank leave before all have come, and then it doesn't answer either.
  const cohort_signature_t *signature = engine.history().find(sequence);
  const bool holds_everyone =
      signature != nullptr && (signature->collective == COHORT_BARRIER || signature->collective == COHORT_ALLREDUCE ||
                               signature->collective == progress::pattern_kind);

  std::string text;
  const auto say = [&](const std::vector<int> &ranks, const char *of_one, const char *of_several, const char *rest) {
    if (!ranks.empty())
      add_clause(text, concat(with_hosts(peers, ranks), ranks.size() == 1 ? of_one : of_several, rest));
  };
  say(suspects.finalized, " has", " have", " finalized");
  say(suspects.outside, " has not arrived, and is", " have not arrived, and are", " outside Cohort");
  say(suspects.unseen, " has not arrived, or has started the call but is",
      " have not arrived, or have started the call but are",
      holds_everyone ? " outside Cohort" : " outside Cohort, or left early");
  say(suspects.busy, " has not arrived, and is", " have not arrived, and are", " busy with other calls");
  say(suspects.waiting, " has not arrived, and waits", " have not arrived, and wait", " in another call");
  const auto [unlisted, unknown] = findings.counts;
  if (unlisted != 0)
    add_clause(text, concat("up to ", unlisted, text.empty() ? " ranks" : " others", " have not arrived"));
  if (text.empty() || holds_everyone) {
    say(suspects.idle, " has started the call but is", " have started the call but are",
        holds_everyone ? " not advancing it, being outside Cohort"
                       : " not advancing it, being outside Cohort, or left early");
  }
  if (unknown != 0) {
    add_clause(text, concat(unknown, " ranks could not be asked in time",
                            text.empty() ? ", and the others have arrived" : ""));
  }
  if (text.empty()) {
    text =
        "all ranks have arrived. Run with COHORT_CHECK=1 to see whether they disagree; otherwise the call is just "
        "slow, or "
        "the network or a GPU is stuck";
  }
  return {text, suspects.stuck, holds_everyone};
}

Finding conclude_query(progress::Engine &engine, const PeerTable &peers, const Inquiry &inquiry) {
  const MessageNote &message = inquiry.message;
  progress::Driver &driver = *engine.driver();
  const bool is_receive = message.to == COHORT_NO_RANK && message.from != COHORT_NO_RANK && !message.is_planned();
  const bool is_matched = is_receive && !driver.has_unmatched_receive(message.from, message.tag);
  if (inquiry.peer < 0) {
    const bool has_sender = message.from != COHORT_NO_RANK;
    std::string text = is_matched   ? "its message has begun to arrive"
                       : has_sender ? "no rank has sent such a message"
                                    : "it waits for its own rank, or for a GPU";
    if (has_sender) add_clause(text, describe_unmatched(driver.unmatched_messages(COHORT_ANY_RANK), true));
    return {text};
  }

  const auto [stance, holds_message, waits_likewise] = inquiry.testimony;
  Finding finding{with_hosts(peers, std::array{inquiry.peer})};
  if (stance == Stance::finalized) {
    finding.text += " has finalized";
  } else if (stance == Stance::silent) {
    finding.text += is_matched ? " has started the call but is not advancing it, being outside Cohort"
                               : " gives no answer, so it is outside Cohort";
  } else {
    finding.text += stance == Stance::busy ? " is busy with other calls" : concat(" ", inquiry.peers_wait);
  }
  if (is_matched && stance != Stance::silent) add_clause(finding.text, "its message has begun to arrive");
  if (holds_message && !message.is_planned()) add_clause(finding.text, "it has no receive for this message");
  const std::vector<MessageNote> unmatched = driver.unmatched_messages(inquiry.peer);
  add_clause(finding.text, describe_unmatched(unmatched, false));

  const bool has_strays =
      holds_message || std::ranges::find(unmatched, message.tag, &MessageNote::tag) != unmatched.end();
  if (waits_likewise && !has_strays && message.tag == MessageNote::exchange_tag)
    finding.text += ". Run with COHORT_CHECK=1 to see whether the two disagree";
  if (stance == Stance::stuck) finding.stuck_rank = inquiry.peer;
  finding.is_certain = message.is_planned() ? !waits_likewise || has_strays
                       : message.to >= 0    ? holds_message
                                            : !is_matched;
  return finding;
}

}  // namespace cohort::bootstrap
