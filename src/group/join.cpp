// The process that made an id collects a claim from each process that joins. A claimant may have timed out since, so
// the maker holds a roll call before it admits them. A claimant that answers has promised to stay, so no rank enters
// MPI's blocking calls alone.
#include "group/join.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "group/create.hpp"
#include "group/join_server.hpp"
#include "support/hash.hpp"

namespace cohort::group {
namespace {

// What an id holds. The rest of it is zeros.
struct Identity {
  uint64_t process;  // the maker's
  uint64_t maker;    // its world rank
  uint64_t serial;
  uint64_t checksum;

  uint64_t expected_checksum() const { return digest_of(std::array{process, maker, serial}); }
};

Identity read_id(const Group &world, const cohort_unique_id_t &id) {
  Identity identity{};
  std::memcpy(&identity, &id, sizeof identity);
  if (identity.checksum != identity.expected_checksum()) {
    fail(COHORT_ERR_ARGUMENT, "the id doesn't come from cohort_unique_id; hand over all of its ", sizeof id, " bytes");
  }
  if (identity.maker >= world.peer_table().size() ||
      world.peer_table().process_of(static_cast<int>(identity.maker)) != identity.process) {
    fail(COHORT_ERR_ARGUMENT, "the id was made in another job");
  }
  return identity;
}

class Join {
 public:
  Join(Group &world, double timeout_seconds)
      : world_(world), server_(JoinServer::of(world)), timeout_seconds_(timeout_seconds) {}

  // Each returns the members' world ranks, in the new group's order.
  std::vector<int> host(const JoinMessage &own);
  std::vector<int> claim(JoinMessage own);

 private:
  using Clock = std::chrono::steady_clock;

  bootstrap::ControlChannel &control() { return world_.communicators().control(); }

  // False if the time ran out first.
  template <class Condition>
  bool wait(bool may_time_out, Condition holds) {
    bool has_held = false;
    progress::wait_until([&] {
      world_.engine().poll_links();  // the join server is one of them
      world_.engine().require_unbroken();
      has_held = has_held || holds();
      return has_held || (may_time_out && timeout_seconds_ > 0 &&
                          std::chrono::duration<double>(Clock::now() - start_).count() > timeout_seconds_);
    });
    return has_held;
  }
  std::vector<JoinMessage> gather_claims(const JoinMessage &own);
  std::vector<JoinMessage>::iterator find_claim(const JoinMessage &message) {
    return std::ranges::find_if(server_.claims, [&](const JoinMessage &other) {
      return other.peer == message.peer && other.attempt == message.attempt;
    });
  }

  Group &world_;
  JoinServer &server_;
  double timeout_seconds_;
  Clock::time_point start_ = Clock::now();
};

// The first claimants, who have all answered the roll call.
std::vector<JoinMessage> Join::gather_claims(const JoinMessage &own) {
  const auto wanted = static_cast<size_t>(own.size) - 1;
  std::vector<JoinMessage> first;
  const bool are_enough = wait(true, [&] {
    first.clear();
    for (const JoinMessage &claim : server_.claims) {
      if (claim.serial == own.serial && first.size() < wanted) first.push_back(claim);
    }
    return first.size() == wanted;
  });
  if (!are_enough) fail(COHORT_ERR_TIMEOUT, "only ", first.size() + 1, " of ", own.size, " processes joined in time");
  for (JoinMessage call : first) {
    call.kind = JoinMessage::roll_call;
    server_.send(call);
  }
  for (const JoinMessage &claim : first) {
    const auto has_left = [&] { return find_claim(claim) == server_.claims.end(); };
    wait(false, [&] { return has_left() || find_claim(claim)->kind == JoinMessage::presence; });
    if (has_left()) fail(COHORT_ERR_TIMEOUT, "world rank ", claim.peer, " had stopped waiting for the others");
  }
  return first;
}

std::vector<int> order_members(const JoinMessage &own, std::span<const JoinMessage> claims) {
  std::vector<int> members(static_cast<size_t>(own.size), COHORT_NO_RANK);
  members[static_cast<size_t>(own.rank)] = own.peer;
  for (const JoinMessage &claim : claims) {
    if (claim.size != own.size) {
      fail(COHORT_ERR_MISMATCH, "world rank ", claim.peer, " passed size ", claim.size,
           ", but the id's maker, world rank ", own.peer, ", passed ", own.size);
    }
    int &holder = members[static_cast<size_t>(claim.rank)];
    if (holder != COHORT_NO_RANK) {
      fail(COHORT_ERR_MISMATCH, "world ranks ", std::min(holder, claim.peer), " and ", std::max(holder, claim.peer),
           " both claimed rank ", claim.rank);
    }
    holder = claim.peer;
  }
  return members;
}

std::vector<int> Join::host(const JoinMessage &own) {
  const Error used(COHORT_ERR_STATE, "the id has been used; each group needs a new one");
  if (!server_.is_open(own.serial)) throw Error(used);
  std::vector<JoinMessage> admitted;
  std::vector<int> members;
  try {
    admitted = gather_claims(own);
    members = order_members(own, admitted);
  } catch (...) {
    server_.close_id(own.serial, current_error());
    throw;
  }
  for (JoinMessage &message : admitted) {
    server_.claims.erase(find_claim(message));
    message.kind = JoinMessage::admission;
    server_.send(message);
  }
  server_.close_id(own.serial, used);
  for (const JoinMessage &message : admitted) {
    control().send(message.peer, bootstrap::ControlChannel::join_members, std::as_bytes(std::span(members)));
  }
  progress::wait_until([&] { return control().flush(); });
  return members;
}

std::vector<int> Join::claim(JoinMessage own) {
  std::vector<int> members(static_cast<size_t>(own.size));
  JoinMessage answer;
  // Answers to attempts that timed out are dropped.
  const auto is_answered = [&] {
    std::vector<JoinMessage> &answers = server_.answers;
    std::erase_if(answers, [&](const JoinMessage &message) { return message.attempt != own.attempt; });
    if (answers.empty()) return false;
    answer = answers.back();
    answers.clear();
    return true;
  };
  server_.send(own);
  if (!wait(true, is_answered)) {
    own.kind = JoinMessage::withdrawal;
    server_.send(own);
    fail(COHORT_ERR_TIMEOUT, "the id's maker, world rank ", own.peer,
         ", didn't answer in time: a member is missing, or the id has been used");
  }
  if (answer.kind == JoinMessage::roll_call) {
    own.kind = JoinMessage::presence;
    server_.send(own);
    wait(false, is_answered);
  }
  if (answer.kind == JoinMessage::refusal) fail(answer.result, answer.reason.data());
  progress::wait_until([&] {
    return control()
        .receive(own.peer, bootstrap::ControlChannel::join_members, std::as_writable_bytes(std::span(members)))
        .has_value();
  });
  return members;
}

}  // namespace

cohort_unique_id_t make_unique_id(Group &world) {
  const auto rank = static_cast<size_t>(world.rank());
  Identity identity{world.peer_table().process_of(world.rank()), rank, JoinServer::of(world).open_id(), 0};
  identity.checksum = identity.expected_checksum();
  cohort_unique_id_t id{};
  std::memcpy(&id, &identity, sizeof identity);
  return id;
}

std::unique_ptr<Group> join(Group &world, const cohort_unique_id_t &id, int size, int rank,
                            const cohort_options_t *options) {
  const Identity identity = read_id(world, id);
  Settings settings = world.settings();
  apply_options(checked_options(options), settings);
  const JoinMessage own{.peer = static_cast<int>(identity.maker),
                        .serial = identity.serial,
                        .attempt = JoinServer::next_number(),
                        .size = size,
                        .rank = rank};
  Join attempt(world, settings.timeout_seconds);
  return create(world, own.peer == world.rank() ? attempt.host(own) : attempt.claim(own), options);
}

}  // namespace cohort::group
