#include "progress/history.hpp"

#include <algorithm>

#include "progress/signature.hpp"
#include "support/text.hpp"

namespace cohort::progress {

std::string describe(const MessageNote &message) {
  if (message.tag == MessageNote::exchange_tag) return "an exchange";
  if (message.tag == MessageNote::plan_tag) return "the start of a plan";
  if (message.tag == MessageNote::stream_tag) return "the wait for the stream";
  const bool sends = message.to >= 0;
  const bool receives = message.from != COHORT_NO_RANK;
  if (!sends && !receives) return "a batch of messages";
  std::string text =
      message.to == MessageNote::probes ? "probe(" : concat(sends ? "send" : "", receives ? "recv" : "", "(");
  if (sends) text += concat("to rank ", message.to, ", ");
  if (receives) text += message.from == COHORT_ANY_RANK ? "from any rank, " : concat("from rank ", message.from, ", ");
  return text + (message.tag == COHORT_ANY_TAG ? "any tag)" : concat("tag ", message.tag, ")"));
}

const cohort_signature_t *History::find(uint64_t sequence) const {
  const cohort_signature_t &entry = collectives_[sequence % length];
  return sequence != 0 && entry.sequence == sequence ? &entry : nullptr;
}

std::string History::text() const {
  std::string text;
  const auto add = [&](const std::string &call) { text += concat(text.empty() ? "" : "; ", call); };
  const uint64_t first = sequence_ - std::min(sequence_, length) + 1;
  uint64_t message = message_count_ - std::min(message_count_, length);
  // Skips the messages from before the oldest collective that is kept. The collectives between them are forgotten, so
  // they would seem to be consecutive.
  while (message < message_count_ && messages_[message % length].after + 1 < first) ++message;
  for (uint64_t sequence = first; sequence <= sequence_ + 1; ++sequence) {
    for (; message < message_count_ && messages_[message % length].after < sequence; ++message) {
      add(describe(messages_[message % length].note));
    }
    const cohort_signature_t *signature = find(sequence);
    if (sequence <= sequence_)
      add(concat("call ", sequence, " ", signature != nullptr ? describe(*signature) : "refused"));
  }
  return text.empty() ? "none" : text;
}

}  // namespace cohort::progress
