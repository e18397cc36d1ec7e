#include "profile/trace.hpp"

#include <cstdlib>

#include "progress/signature.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace cohort::profile {
namespace {

// Not through printf's %f, whose decimal point follows the program's locale.
std::string microseconds(int64_t nanoseconds) {
  const int64_t size = std::abs(nanoseconds);
  return concat(nanoseconds < 0 ? "-" : "", size / 1000, ".", concat(1000 + size % 1000).substr(1));
}

std::string entry(char phase, std::string_view name, const std::string &place, const std::string &rest) {
  return concat(",\n{\"ph\":\"", std::string(1, phase), R"(","name":")", name, "\",", place, rest, "}");
}

std::string naming(const char *kind, const std::string &place, const std::string &name) {
  return entry('M', kind, place, concat(R"(,"args":{"name":)", json_string(name), "}"));
}

std::string arguments_of(const Event &event) {
  const Call &call = event.call;
  const bool is_numbered = call.signature.sequence != 0;
  std::string text = R"(,"args":{)";
  if (is_numbered) text += concat(R"("number":)", call.signature.sequence, ",");
  text += concat(R"("call":)", json_string(is_numbered ? progress::describe(call.signature) : call.name),
                 R"(,"bytes":)", call.bytes, R"(,"transport":)", json_string(call.transports.text()));
  if (call.to >= 0) text += concat(R"(,"to":)", call.to);
  if (call.from >= 0) text += concat(R"(,"from":)", call.from);
  if ((call.to != COHORT_NO_RANK || call.from != COHORT_NO_RANK) && call.tag >= 0)
    text += concat(R"(,"tag":)", call.tag);
  if (event.stay.packing != 0) text += concat(R"(,"packing_us":)", microseconds(event.stay.packing));
  if (event.stay.awaited >= 0) text += concat(R"(,"waited_for":)", event.stay.awaited);
  return text + "}";
}

// Requests overlap, which the slices of a track mustn't. So a request's life is an asynchronous event beside them.
std::string entries_of(const Event &event, const std::string &place, int64_t origin, uint64_t id) {
  const auto at = [&](int64_t time) { return concat(R"(,"ts":)", microseconds(time - origin)); };
  const Stay &stay = event.stay;
  const std::string slice = concat(at(stay.start), R"(,"dur":)", microseconds(stay.duration), arguments_of(event));
  if (event.request_start == 0) return entry('X', event.call.name, place, slice);
  const std::string request = concat(R"(,"cat":"request","id2":{"local":")", id, "\"}");
  return entry('X', "wait", place, slice) + entry('b', event.call.name, place, request + at(event.request_start)) +
         entry('e', event.call.name, place, request + at(stay.start + stay.duration));
}

std::string name_of(const Identity &group) {
  if (group.key.size() == 0) return "other groups";
  const std::string name =
      group.tag.empty() ? "group" : concat(group.has_inherited_tag ? "subgroup of " : "", group.tag);
  return concat(name, " (", group.members.text, "), rank ", group.rank, " of ", group.key.size());
}

}  // namespace

void write_track(Account &account, const TracedRank &rank, const std::function<void(std::string_view)> &write) {
  constexpr size_t bytes_at_a_time = size_t{60} << 10;
  const std::span<const Event> events = account.sorted_events();
  if (events.empty()) return;
  const Identity &group = account.identity();
  // The top bit keeps it apart from the number of a process.
  const uint64_t thread = mix(rank.process, group.key.digest) >> 34 | uint64_t{1} << 30;
  const std::string place = concat("\"pid\":", group.world_rank, ",\"tid\":", thread);
  const uint64_t dropped = account.dropped_events();
  std::string text = naming("process_name", place, concat("rank ", group.world_rank, " on ", rank.host)) +
                     naming("thread_name", place,
                            name_of(group) + (dropped != 0 ? concat(", without its first ", dropped, " calls") : ""));
  uint64_t id = thread << 20;
  for (const Event &event : events) {
    text += entries_of(event, place, rank.origin, id++);
    if (text.size() < bytes_at_a_time) continue;
    write(text);
    text.clear();
  }
  write(text);
}

}  // namespace cohort::profile
