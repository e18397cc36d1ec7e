#include "group/join_server.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "transports/common/entry.hpp"

namespace cohort::group {
namespace {

// There is one world at a time.
JoinServer *current = nullptr;

constinit const cohort_transport_t server_table = [] {
  using Entries = transports::Entries<JoinServer>;
  cohort_transport_t table{};
  table.struct_size = sizeof table;
  table.abi = COHORT_TRANSPORT_ABI;
  table.name = "join";
  table.open = Entries::open;
  table.close = Entries::close;
  table.progress = Entries::call<&JoinServer::collect>;
  return table;
}();

}  // namespace

JoinServer &JoinServer::of(Group &world) {
  if (current == nullptr) {
    world.engine().adopt(
        std::make_unique<progress::Link>(server_table, world.engine().label(), std::vector{world.rank()}, 0, nullptr));
    current->control_ = &world.communicators().control();
  }
  return *current;
}

JoinServer::JoinServer(const cohort_site_t &site) : site_(site) { current = this; }

JoinServer::~JoinServer() {
  current = nullptr;
  try {
    while (!open_ids_.empty()) close_id(*open_ids_.begin(), Error(COHORT_ERR_STATE, "the id's maker has finalized"));
    collect();
  } catch (...) {  // Whoever is left waits until its timeout.
  }
}

uint64_t JoinServer::next_number() {
  static std::atomic<uint64_t> last;
  return ++last;
}

void JoinServer::close_id(uint64_t serial, const Error &reason) {
  open_ids_.erase(serial);
  for (const JoinMessage &claim : claims) {
    if (claim.serial == serial) refuse(claim, reason);
  }
  std::erase_if(claims, [&](const JoinMessage &claim) { return claim.serial == serial; });
}

void JoinServer::send(const JoinMessage &message) {
  control_->send_value(message.peer, bootstrap::ControlChannel::join, message);
}

void JoinServer::refuse(const JoinMessage &claim, const Error &reason) {
  JoinMessage message = claim;
  message.kind = JoinMessage::refusal;
  message.result = reason.result();
  std::snprintf(message.reason.data(), message.reason.size(), "%s", reason.what());
  send(message);
}

void JoinServer::collect() {
  JoinMessage message;
  while (const std::optional<int> sender =
             control_->receive_value(COHORT_ANY_RANK, bootstrap::ControlChannel::join, message)) {
    message.peer = *sender;
    handle(message);
  }
  control_->flush();
}

void JoinServer::handle(const JoinMessage &message) {
  if (message.kind >= JoinMessage::roll_call) return answers.push_back(message);
  if (message.kind == JoinMessage::claim) {
    if (is_open(message.serial)) return claims.push_back(message);
    return refuse(message, Error(COHORT_ERR_STATE, "the id has been used; each group needs a new one"));
  }
  const auto claim = std::ranges::find_if(
      claims, [&](const JoinMessage &other) { return other.peer == message.peer && other.attempt == message.attempt; });
  if (claim == claims.end()) return;
  if (message.kind == JoinMessage::presence) {
    claim->kind = JoinMessage::presence;
  } else {
    claims.erase(claim);
  }
}

}  // namespace cohort::group
