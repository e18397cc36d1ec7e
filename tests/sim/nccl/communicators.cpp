// Making and ending communicators, and what can be asked of them.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "tests/sim/nccl/nccl.hpp"

namespace gpusim::nccl {
namespace {

std::map<const void *, CommunicatorPtr> &communicators() {
  static auto *const only = new std::map<const void *, CommunicatorPtr>;
  return *only;
}

bool same_gpu(const Member &a, const Member &b) { return &a != &b && a.host == b.host && a.bus_id == b.bus_id; }

// Ranks that share a GPU fail, and leave the others waiting.
std::string obstacle_to_joining(const Communicator &communicator) {
  const auto member = [&](int rank) -> const Member & { return communicator.clique.member(rank); };
  for (int rank = 0; rank < communicator.size; ++rank) {
    if (!member(rank).joined) return text("rank ", communicator.rank, " waits for rank ", rank, " to join NCCL");
  }
  communicator.clique.retire_id();
  std::string obstacle;
  for (int rank = 0; rank < communicator.size; ++rank) {
    refuse_unless(member(rank).version == version, "the ranks have different versions", ncclInvalidUsage);
    refuse_unless(!same_gpu(member(rank), communicator.self()), "duplicate GPU detected", ncclInvalidUsage);
    for (int other = 0; other < rank; ++other) {
      if (same_gpu(member(rank), member(other))) obstacle = text("NCCL's ranks ", other, " and ", rank, " share a GPU");
    }
  }
  return obstacle;
}

CommunicatorPtr make(ncclComm_t *handle, int size, const ncclUniqueId &id, int rank, bool blocking) {
  refuse_unless(handle != nullptr && rank >= 0 && rank < size, "invalid rank or size");
  refuse_during_capture();
  refuse_during_global_capture();
  if (const char *forced = std::getenv("NCCL_COMM_BLOCKING")) blocking = std::string_view(forced) != "0";
  const auto made = std::make_shared<Communicator>(id, size, rank, blocking);
  communicators()[made.get()] = made;
  *handle = reinterpret_cast<ncclComm_t>(made.get());
  return made;
}

void join(ncclComm_t *handle, int size, const ncclUniqueId &id, int rank, bool blocking, bool shares = false) {
  const CommunicatorPtr made = make(handle, size, id, rank, blocking);
  const char *forced = std::getenv("NCCL_COMM_SPLIT_SHARE_RESOURCES");
  made->shares_with_children = forced != nullptr ? std::string_view(forced) != "0" : shares;
  add_to_group(Job{{made}, [made] { return obstacle_to_joining(*made); }, [] {}, {}});
}

std::string obstacle_to_splitting(const Communicator &parent) {
  for (int rank = 0; rank < parent.size; ++rank) {
    if (parent.clique.member(rank).splits < parent.self().splits)
      return text("rank ", parent.rank, " waits for rank ", rank, " to split its NCCL communicator");
  }
  return "";
}

std::string obstacle_to_freeing(const Communicator &communicator) {
  const CommunicatorPtr family = communicator.family.lock();
  const auto is_on_its_streams = [&](const Work &work) {
    return std::ranges::count(work.communicators, &communicator) +
               std::ranges::count(work.communicators, family.get()) !=
           0;
  };
  for (const WorkPtr &work : unfinished(is_on_its_streams)) {
    if (!advance(work)) return "a communicator is being ended, and its work doesn't finish";
  }
  return communicator.in_graphs.use_count() == 1 ? "" : "a communicator is being ended before a graph that captured it";
}

// One thread may end the ranks of its process one after the other.
std::string obstacle_to_finalizing(const Communicator &communicator) {
  for (int rank = 0; rank < communicator.size; ++rank) {
    const Member &member = communicator.clique.member(rank);
    if (member.process != getpid() && !member.finalized && !member.aborted) {
      return text("rank ", communicator.rank, " waits for rank ", rank, " to end its NCCL communicator");
    }
  }
  return obstacle_to_freeing(communicator);
}

}  // namespace

Communicator::Communicator(const ncclUniqueId &id, int ranks, int own_rank, bool blocks)
    : clique(id, ranks, own_rank), size(ranks), rank(own_rank), device(use_context()), blocking(blocks) {
  self().process = getpid();
  self().version = version;
  if (const char *host = std::getenv("NCCL_HOSTID")) self().host = std::hash<std::string_view>()(host);
  device_at(device).bus_id.copy(self().bus_id.data(), self().bus_id.size() - 1);
  self().joined = true;
}

CommunicatorPtr communicator_of(ncclComm_t handle) {
  refuse_unless(handle != nullptr, "the communicator is null");
  const auto found = communicators().find(handle);
  if (found == communicators().end()) violation("an NCCL communicator was used that doesn't exist");
  if (found->second->holds_a_thread) violation("an NCCL communicator was used while another thread is in a call on it");
  return found->second;
}

void require_ready(const Communicator &communicator) {
  refuse_unless(communicator.state != ncclInProgress, "an earlier call is still in progress");
  refuse_unless(communicator.state == ncclSuccess, "the communicator has failed", communicator.state);
  refuse_unless(!communicator.self().finalized, "the communicator has been finalized");
}

}  // namespace gpusim::nccl

using namespace gpusim;
using namespace gpusim::nccl;

ncclResult_t ncclGetVersion(int *version) {
  return plain_call([&] { *version = fault_is("old-nccl") ? 21700 : nccl::version; });
}

const char *ncclGetErrorString(ncclResult_t result) {
  static constexpr std::array texts{"no error",         "unhandled CUDA error", "system error", "internal error",
                                    "invalid argument", "invalid usage",        "remote error", "in progress"};
  return static_cast<size_t>(result) < texts.size() ? texts[result] : "unknown result";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
  return plain_call([&] { *uniqueId = Clique::make_id(); });
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
  return group_call([&] { join(comm, nranks, commId, rank, true); });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank, ncclConfig_t *config) {
  const ncclResult_t result = group_call([&] {
    const ncclConfig_t initial = NCCL_CONFIG_INITIALIZER;
    refuse_unless(config == nullptr || config->magic == initial.magic, "the configuration was not initialised");
    join(comm, nranks, commId, rank, config == nullptr || config->blocking != 0,
         config != nullptr && config->splitShare == 1);
  });
  // As NCCL does.
  if (machine().absence != cudaSuccess) open_group();
  return result;
}

ncclResult_t ncclCommInitAll(ncclComm_t *comm, int ndev, const int *devlist) {
  return group_call([&] {
    const ncclUniqueId id = Clique::make_id();
    for (int rank = 0; rank < ndev; ++rank) device_at(devlist != nullptr ? devlist[rank] : rank);
    for (int rank = 0; rank < ndev; ++rank) {
      const int before = std::exchange(bound_device(), devlist != nullptr ? devlist[rank] : rank);
      join(&comm[rank], ndev, id, rank, true);
      bound_device() = before;
    }
  });
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int /*key*/, ncclComm_t *newcomm, ncclConfig_t *config) {
  return group_call([&] {
    const CommunicatorPtr parent = communicator_of(comm);
    require_ready(*parent);
    if (color != parent->rank || config != nullptr)
      violation("the simulator splits only into single ranks, with the rank as the color and no configuration");
    ++parent->self().splits;
    *newcomm = nullptr;
    const auto conclude = [parent, newcomm] {
      const int before = std::exchange(bound_device(), parent->device);
      const CommunicatorPtr child = make(newcomm, 1, Clique::make_id(), 0, parent->blocking);
      bound_device() = before;
      child->clique.retire_id();
      if (parent->shares_with_children) child->family = parent;
    };
    add_to_group(Job{{parent}, [parent] { return obstacle_to_splitting(*parent); }, conclude, {}});
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return group_call([&] {
    if (comm == nullptr) return;
    const CommunicatorPtr ending = communicator_of(comm);
    require_ready(*ending);
    ending->self().finalized = true;
    add_to_group(Job{{ending}, [ending] { return obstacle_to_finalizing(*ending); }, [] {}, {}});
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return plain_call([&] {
    if (comm == nullptr) return;
    const CommunicatorPtr ending = communicator_of(comm);
    if (ending->state != ncclSuccess) violation("a communicator that has failed or is in progress needs ncclCommAbort");
    use_context();
    ending->self().finalized = true;
    wait_out([&] { return obstacle_to_finalizing(*ending); });
    communicators().erase(comm);
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return plain_call([&] {
    if (comm == nullptr) return;
    const CommunicatorPtr ending = communicator_of(comm);
    use_context();  // NCCL switches to the communicator's device, and then to the one that it found.
    ending->self().aborted = true;
    if (const CommunicatorPtr family = ending->family.lock()) family->self().aborted = true;
    if (const std::shared_ptr<Job> job = ending->job) {
      for (const CommunicatorPtr &each : job->communicators) each->job = nullptr;
    }
    wait_out([&] { return obstacle_to_freeing(*ending); });
    communicators().erase(comm);
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
  return plain_call([&] {
    const CommunicatorPtr asked = communicator_of(comm);
    poll_job(*asked);
    *asyncError = asked->state;
  });
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
  return plain_call([&] { *count = communicator_of(comm)->size; });
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  return plain_call([&] { *rank = communicator_of(comm)->rank; });
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
  return plain_call([&] { *device = communicator_of(comm)->device; });
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t datatype,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  return plain_call([&] {
    const CommunicatorPtr owner = communicator_of(comm);
    require_ready(*owner);
    Factor factor{datatype, residence == ncclScalarDevice ? scalar : nullptr, {}};
    if (residence != ncclScalarDevice) std::memcpy(factor.value.data(), scalar, size_of(datatype));
    owner->factors[owner->next_operator] = factor;
    *op = static_cast<ncclRedOp_t>(owner->next_operator++);
  });
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  return plain_call([&] { refuse_unless(communicator_of(comm)->factors.erase(op) == 1, "invalid operator"); });
}
