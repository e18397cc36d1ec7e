#include "bootstrap/connect.hpp"

#include <algorithm>

#include "bootstrap/agree.hpp"
#include "progress/waiting.hpp"
#include "support/log.hpp"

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

Connection connect(const cohort_transport_t &transport, std::span<const int> members, Communicators &comms,
                   progress::Engine &engine) {
  std::unique_ptr<progress::Link> link;
  std::optional<GroupHandshake> handshake;
  agree(comms, [&] {
    handshake.emplace(comms, transport.connect_steps, transport.card_size);
    if (members.empty()) return;
    const auto own_rank = static_cast<int>(std::ranges::find(members, comms.rank()) - members.begin());
    handshake->add_end(
        static_cast<size_t>(comms.rank()), {members.begin(), members.end()},
        connecting(transport, link, engine.label(), {members.begin(), members.end()}, own_rank, comms.lanes()));
  });
  progress::wait_until([&] { return handshake->poll(); });

  Connection connection;
  agree(comms, [&] {
    if (!members.empty() && handshake->has_connected(0)) connection.link = &engine.adopt(std::move(link));
    connection.trouble = handshake->first_failure();
  });
  return connection;
}

void warn_of_trouble(const cohort_transport_t &transport, const Connection &connection, bool speaker) {
  if (!connection.trouble.empty()) {
    warn_once(transport.name, speaker,
              concat("the transport ", transport.name, " failed ", connection.trouble,
                     ". Collectives are slower without it."));
  } else if (connection.link != nullptr && connection.link->warning() != nullptr) {
    warn_once(transport.name, speaker, connection.link->warning());
  }
}

}  // namespace cohort::bootstrap
