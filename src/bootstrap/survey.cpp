#include "bootstrap/survey.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <unordered_map>

#include "bootstrap/hardware.hpp"
#include "support/caches.hpp"
#include "support/hash.hpp"
#include "support/log.hpp"
#include "topology/oversubscription.hpp"
#include "transports/mpi/calls.hpp"
#include "transports/shm/floor.hpp"

namespace cohort::bootstrap {
namespace {

struct Binding {
  topology::Placement placement;
  topology::CpuShare cpus;
};

uint16_t process_stamp() {
  static const auto stamp =
      static_cast<uint16_t>(mix(static_cast<uint64_t>(getpid()),
                                static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())));
  return stamp;
}

// Counts the pieces of hardware that come before this rank's.
uint32_t number_at(cohort_level_t level, std::span<const Binding> all, const Binding &own) {
  std::vector<uint64_t> before;
  for (const Binding &other : all) {
    if (other.placement.at(level) == own.placement.at(level)) break;
    if (std::ranges::find(before, other.placement.at(level)) == before.end())
      before.push_back(other.placement.at(level));
  }
  return std::min(static_cast<uint32_t>(before.size()), PeerTable::Place::most);
}

// Ranks that aren't bound to one L3 share all that they may run under.
void look_at_caches(std::span<const Binding> all, const Binding &own, int world_rank) {
  const topology::Machine *machine = topology::known_machine(topology::Detail::processors);
  if (machine == nullptr) return;
  const size_t l3s = machine->touched(&topology::Cpu::l3, topology::local_binding(*machine, world_rank)).size();
  const auto sharers =
      std::ranges::count(all, own.placement.l3, [](const Binding &other) { return other.placement.l3; });
  note_caches(caches_of(machine->l2_bytes, l3s * machine->l3_bytes, static_cast<size_t>(sharers)));
}

}  // namespace

void Survey::prepare() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  mpi::check(PMPI_Get_processor_name(name.data(), &length), "MPI_Get_processor_name");
  host_ = name.data();
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank_);
  const uint64_t kernel = topology::kernel_id();

  constexpr int64_t longest_name = 63;
  needs_.name_bytes = std::clamp<int64_t>(std::ssize(host_), 1, longest_name);
  needs_.world_ranks = world_rank_ != whole_.rank() ? 1 : 0;
  needs_.machine = topology::known_machine(topology::Detail::processors) == nullptr ? 1 : 0;
  if (kernel == topology::unknown_kernel) needs_.lost.propose(whole_.rank());

  const auto size = static_cast<size_t>(whole_.size());
  cards_.assign(size, {static_cast<uint32_t>(mix(kernel, digest_of_text(host_))), static_cast<uint16_t>(kernel),
                       process_stamp()});
  on_node_.reserve(size);
  on_kernel_.reserve(size);
}

PeerTable Survey::run(Attempt &attempt) {
  whole_.allgather(cards_.data(), sizeof(Card)).wait();
  find_neighbours();
  shm::note_ranks_on_node(on_node_.size());
  if (on_kernel_.size() > on_node_.size()) look_at_kernel();
  MessageOob node(whole_, on_node_);
  const PeerTable::Place place = look_at_node(node, attempt);

  const auto name_bytes = static_cast<size_t>(needs_.name_bytes);
  std::shared_ptr<PeerTable::Nodes> nodes;
  attempt.run([&] {
    number_nodes();
    nodes = std::make_shared<PeerTable::Nodes>(
        PeerTable::Nodes{std::vector<char>(leaders_.size() * name_bytes), name_bytes});
    host_.copy(&nodes->names[columns_.nodes[static_cast<size_t>(whole_.rank())] * name_bytes], name_bytes);
    if (needs_.world_ranks != 0) columns_.world_ranks.assign(cards_.size(), world_rank_);
    columns_.places.assign(cards_.size(), place);
    if (const std::optional<int> lost = needs_.lost.get()) {
      warn_once("descriptors", whole_.rank() == 0,
                concat("rank ", *lost, " has no free file descriptor, so a new group may be slower. Raise ulimit -n."));
    }
  });
  int64_t has_places = std::bit_cast<uint32_t>(place);
  attempt.conclude(whole_, {&has_places});

  if (has_places != 0) whole_.allgather(columns_.places.data(), sizeof place).wait();
  if (has_places == 0) columns_.places = std::vector<PeerTable::Place>();
  if (needs_.world_ranks != 0) whole_.allgather(columns_.world_ranks.data(), sizeof(int)).wait();
  if (node.rank() == 0) MessageOob(whole_, leaders_).allgather(nodes->names.data(), name_bytes).wait();
  if (leaders_.size() > 1) node.broadcast(nodes->names.data(), nodes->names.size(), 0).wait();
  return {std::move(nodes), std::move(columns_), needs_.lost.get().has_value()};
}

// Allocates nothing, so that a rank without memory can still tell its neighbours.
void Survey::find_neighbours() {
  const Card own = cards_[static_cast<size_t>(whole_.rank())];
  for (int rank = 0; rank < whole_.size(); ++rank) {
    const Card &card = cards_[static_cast<size_t>(rank)];
    if (card.kernel == own.kernel) on_kernel_.push_back(rank);
    if (card.kernel == own.kernel && card.node == own.node) on_node_.push_back(rank);
  }
}

void Survey::number_nodes() {
  std::unordered_map<uint64_t, uint32_t> numbers;
  columns_.nodes.reserve(cards_.size());
  columns_.stamps.reserve(cards_.size());
  for (const Card &card : cards_) {
    const auto [entry, is_new] =
        numbers.try_emplace(uint64_t{card.kernel} << 32 | card.node, static_cast<uint32_t>(numbers.size()));
    if (is_new) leaders_.push_back(static_cast<int>(columns_.nodes.size()));
    columns_.nodes.push_back(entry->second);
    columns_.stamps.push_back(card.stamp);
  }
  columns_.node_ranks = on_node_;
}

// Containers with host names of their own are separate nodes, but compete for the same cores.
void Survey::look_at_kernel() {
  topology::CpuUnion all;
  topology::CpuShare own;
  try {
    own = topology::local_cpu_share();
    all = topology::CpuUnion(own);
  } catch (const std::bad_alloc &) {  // The answer only decides how soon a wait yields.
  }
  MessageOob(whole_, on_kernel_).unite(all.words()).wait();
  if (all.is_oversubscribed(own, on_kernel_.size())) progress::note_oversubscription();
}

PeerTable::Place Survey::look_at_node(MessageOob &node, Attempt &attempt) {
  // Without file descriptors hwloc would find little, and the process would keep that.
  if (needs_.machine != 0 && !needs_.lost.get()) learn_machine(node, topology::Detail::processors, attempt);
  std::vector<Binding> bindings;
  attempt.run([&] {
    const topology::Machine unknown;
    const topology::Machine *machine = topology::known_machine(topology::Detail::processors);
    bindings.assign(on_node_.size(),
                    {topology::local_placement(machine != nullptr ? *machine : unknown, host_, world_rank_),
                     topology::local_cpu_share()});
  });
  PeerTable::Place place{};
  if (!attempt.goes_on(node)) return place;
  node.allgather(bindings.data(), sizeof(Binding)).wait();
  attempt.run([&] {
    const Binding &own = bindings[static_cast<size_t>(node.rank())];
    constexpr uint32_t bits = PeerTable::Place::most;
    place = {number_at(COHORT_LEVEL_PACKAGE, bindings, own) & bits, number_at(COHORT_LEVEL_NUMA, bindings, own) & bits,
             number_at(COHORT_LEVEL_L3, bindings, own) & bits, 0};
    std::vector<topology::CpuShare> shares(bindings.size());
    std::ranges::transform(bindings, shares.begin(), &Binding::cpus);
    if (topology::is_oversubscribed(own.cpus, shares)) progress::note_oversubscription();
    look_at_caches(bindings, own, world_rank_);
  });
  // A NIC matters only between nodes, and can be nearer to some ranks only if they lie in different places.
  const auto lies_apart = [&](const Binding &other) {
    return other.placement.numa != bindings[0].placement.numa ||
           other.placement.package != bindings[0].placement.package;
  };
  if (node.size() < whole_.size() && !needs_.lost.get() && std::ranges::any_of(bindings, lies_apart))
    place.nic_distance = find_nic_distance(node, attempt) & topology::farthest_from_nic;
  return place;
}

}  // namespace cohort::bootstrap
