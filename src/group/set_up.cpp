// How a new group gets its links, its team, and the runners in front of that.
#include <algorithm>
#include <numeric>

#include "bootstrap/agree.hpp"
#include "bootstrap/connect.hpp"
#include "collectives/checker.hpp"
#include "collectives/hierarchy/build.hpp"
#include "group/group.hpp"
#include "group/registry.hpp"
#include "messages/endpoint.hpp"
#include "transports/built_in.h"

using namespace cohort;

namespace {

std::string names_of(std::span<const cohort_transport_t *const> transports) {
  std::vector<std::string_view> names(transports.size());
  std::ranges::transform(transports, names.begin(), &cohort_transport_t::name);
  return listed(names);
}

}  // namespace

// Links among all ranks come first. After those, each node works alone until the conclusion.
void cohort_group::set_up(bootstrap::Census census) {
  peer_table_ = std::move(census.peer_table);
  bootstrap::Attempt attempt;
  std::vector<int> everyone;
  attempt.run([&] {
    everyone.resize(peer_table_.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    // Whatever the list of transports says, MPI carries the program's messages if nothing else does, and every wait
    // keeps it moving.
    message_link_ = &engine_.adopt(
        std::make_unique<progress::Link>(size(), rank(), cohort_mpi_transport, engine_.label(), comms_.lanes()));
  });

  log_.write([&] {
    return concat(size(), " ranks; transports allowed: ", names_of(transports_), "; waits ",
                  progress::patience() == 0 ? "yield at once, since ranks outnumber their cores"
                                            : "spin first, since each rank has a core");
  });
  progress::Link *const mpi = message_link_;
  collectives::Links links;
  const cohort_transport_t *shared = open_links(everyone, links, {comms_, comms_.lanes(), engine_, attempt});
  attempt.run([&] {
    endpoint_ = std::make_unique<messages::Endpoint>(engine_, *message_link_, rank(), size());
    links.router = &endpoint_->router();
  });
  bootstrap::MessageOob neighbours(comms_, peer_table_.node_ranks());
  const bootstrap::Scope node{neighbours, comms_.lanes(), engine_, attempt};
  collectives::GroupHierarchy built = collectives::build_hierarchy(
      peer_table_, shared, {.bytes = message_link_, .router = links.router, .largest_tag = links.largest_tag},
      preferences_, node, log_);
  if (shared == &cohort_shm_transport && message_link_ == mpi) open_message_segment(node);

  attempt.run([&] {
    if (transports_.empty() || (size() > 1 && links.whole == nullptr && links.bytes == nullptr)) {
      fail(COHORT_ERR_UNSUPPORTED, "COHORT_TRANSPORTS is ", in_quotes(settings_.transports),
           ", which leaves no transport that reaches all ranks; allow mpi");
    }
    front_ = &team_.emplace(collectives::Team::Membership{std::move(everyone), rank(), built.nodes}, links,
                            preferences_, std::move(built.hierarchy));
    add_device_runner(census.gpus);
    if (settings_.check) put_in_front(std::make_unique<collectives::Checker>(*front_, *team_, engine_.label()));
    comms_.prepare_to_retire();
    group::enrol(*this);
  });
  bootstrap::FirstRank speaker;
  if (!built.warning.empty()) speaker.propose(rank());
  attempt.conclude(comms_, {speaker.word()});
  // The group is made, so a failure here only loses the warning.
  if (speaker.get()) attempt.run([&] { warn_once(shared->name, speaker.get() == rank(), built.warning); });
  comms_.enter_service();
  if (links.native == mpi && built.nodes > 1 && built.nodes < size() && preferences_.may_offload()) open_rail_link();
  engine_.start_serving(watchdog_, *endpoint_, *mpi);
  if (settings_.memory == COHORT_MEMORY_DEVICE) bind_device();
}

// Those that connect the whole group. Returns the transport that may connect parts of it, if any.
const cohort_transport_t *cohort_group::open_links(const std::vector<int> &everyone, collectives::Links &links,
                                                   const bootstrap::Scope &whole) {
  const cohort_transport_t *shared = nullptr;
  const bool is_one_node = peer_table_.is_one_node();
  for (const cohort_transport_t *transport : transports_) {
    const bool runs_collectives = transport->start != nullptr;
    if (transport == &cohort_mpi_transport) {
      if (links.bytes != nullptr) continue;
      links.bytes = message_link_;
      links.largest_tag = mpi::largest_tag();
      if (links.native == nullptr && size() > 1) links.native = message_link_;
    } else if (!is_one_node && (transport->flags & COHORT_TRANSPORT_ONE_NODE) != 0) {
      log_.write([&] { return concat(transport->name, " serves each node apart, since the group spans several"); });
      if (shared == nullptr && runs_collectives) shared = transport;
    } else if (progress::Link *link = size() > 1 ? open_link(*transport, everyone, whole) : nullptr) {
      if (links.bytes == nullptr && link->moves_bytes()) links.bytes = message_link_ = link;
      progress::Link *&place = is_one_node ? links.whole : links.native;
      if (place != nullptr || !runs_collectives) continue;
      place = link;
      if (is_one_node) shared = transport;
    }
  }
  if (settings_.timeout_seconds != 0 && links.native != nullptr) {
    log_.write([&] {
      return concat("the collectives of ", links.native->name(),
                    " are not used, since a timeout couldn't call them off");
    });
    links.native = nullptr;
  }
  if (message_link_ == nullptr) return shared;  // The attempt has failed.
  log_.write([&] {
    return concat("messages between nodes take ", message_link_->name(),
                  ", the first allowed transport that moves bytes, or else the last resort");
  });
  return shared;
}

// NULL if it fails and there is another transport to fall back on.
progress::Link *cohort_group::open_link(const cohort_transport_t &transport, const std::vector<int> &everyone,
                                        const bootstrap::Scope &whole) {
  const bootstrap::Connection connection = bootstrap::connect(transport, everyone, whole);
  whole.attempt.run([&] {
    if (connection.link == nullptr && &transport == transports_.back()) {
      fail(COHORT_ERR_UNSUPPORTED, "the transport ", transport.name, " failed ", connection.trouble,
           "; add mpi to COHORT_TRANSPORTS");
    }
    if (!connection.warning.empty()) warn_once(transport.name, rank() == 0, connection.warning);
    log_.write([&] {
      return concat(transport.name, connection.link != nullptr ? " connects all ranks" : " failed ",
                    connection.trouble);
    });
  });
  return connection.link;
}

// Messages between the ranks of a node then take shared memory. Where it fails, MPI carries them.
void cohort_group::open_message_segment(const bootstrap::Scope &node) {
  if (node.oob.size() == 1) return;
  const bootstrap::Connection connection =
      bootstrap::connect(cohort_shm_message_segment, peer_table_.node_ranks(), node);
  node.attempt.run([&] {
    if (connection.link != nullptr)
      endpoint_->router().use_shared_memory(*static_cast<shm::MessageSegment *>(connection.link->state()));
  });
  log_.write([&] {
    return connection.trouble.empty() ? "messages within a node take shm"
                                      : "shm failed for messages " + connection.trouble;
  });
}

// Gives each rail across the nodes a communicator, on which the MPI can use the network's own collectives.
void cohort_group::open_rail_link() {
  const collectives::Team *const rail = team_->rail_across_nodes();
  rail_comms_.emplace(comms_.split(rail != nullptr ? rail->group_rank(0) : -1, rail != nullptr ? rail->rank() : 0));
  bootstrap::agree(comms_, [&] {
    if (rail == nullptr) return team_->offload_through(nullptr);
    std::vector<int> members(static_cast<size_t>(rail->size()));
    for (int member = 0; member < rail->size(); ++member)
      members[static_cast<size_t>(member)] = rail->group_rank(member);
    team_->offload_through(&engine_.adopt(std::make_unique<progress::Link>(
        cohort_mpi_transport, engine_.label(), std::move(members), rail->rank(), rail_comms_->lanes())));
  });
  log_.write([] { return "the MPI's own collectives may run between the nodes"; });
}

void cohort_group::put_in_front(std::unique_ptr<collectives::Runner> runner) {
  front_ = runners_.emplace_back(std::move(runner)).get();
}
