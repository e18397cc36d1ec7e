#include "bootstrap/connect.hpp"

#include <algorithm>

#include "progress/waiting.hpp"

namespace cohort::bootstrap {

Handshake::Step connecting(const cohort_transport_t &transport, std::unique_ptr<progress::Link> &link,
                           const std::string &group_label, std::vector<int> members, int own_rank,
                           const void *communicators, progress::LinkDevice device) {
  return [=, &transport, &link, members = std::move(members)](int step, const void *cards, void *card) {
    if (link == nullptr)
      link = std::make_unique<progress::Link>(transport, group_label, members, own_rank, communicators, device);
    return step >= transport.connect_steps || link->connect(step, cards, card);
  };
}

Connection connect(const cohort_transport_t &transport, std::span<const int> members, const Scope &scope) {
  MessageOob &oob = scope.oob;
  std::unique_ptr<progress::Link> link;
  std::optional<GroupHandshake> handshake;
  scope.attempt.run([&] {
    handshake.emplace(oob, transport.connect_steps, transport.card_size);
    if (members.empty()) return;
    std::vector<size_t> records;
    for (int rank = 0; rank < oob.size(); ++rank) {
      if (std::ranges::binary_search(members, oob.rank_in_whole(rank))) records.push_back(static_cast<size_t>(rank));
    }
    const auto own_rank = static_cast<int>(std::ranges::find(members, oob.rank_in_whole(oob.rank())) - members.begin());
    handshake->add_end(static_cast<size_t>(oob.rank()), std::move(records),
                       connecting(transport, link, scope.engine.label(), {members.begin(), members.end()}, own_rank,
                                  scope.communicators));
  });
  Connection connection;
  if (!scope.attempt.goes_on(oob)) return connection;
  progress::wait_until([&] { return handshake->poll(); });

  scope.attempt.run([&] {
    if (!members.empty() && handshake->has_connected(0)) connection.link = &scope.engine.adopt(std::move(link));
    connection.trouble = handshake->first_failure(oob.listed_ranks());
    if (!connection.trouble.empty()) {
      connection.warning = concat("the transport ", transport.name, " failed ", connection.trouble,
                                  ". Collectives are slower without it.");
    } else if (connection.link != nullptr && connection.link->warning() != nullptr) {
      connection.warning = connection.link->warning();
    }
  });
  return connection;
}

}  // namespace cohort::bootstrap
