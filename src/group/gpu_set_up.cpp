// How a group gets its means for device memory.
#include "bootstrap/agree.hpp"
#include "bootstrap/transports.hpp"
#include "collectives/gpu/runner.hpp"
#include "exchange/exchanger.hpp"
#include "exchange/gpu/device_exchanger.hpp"
#include "group/group.hpp"
#include "messages/endpoint.hpp"

using namespace cohort;

namespace {

gpu::GroupFacts gather_facts(const bootstrap::PeerTable &peer_table, const bootstrap::GpuCensus &gpus,
                             const Settings &settings, int rank, std::string_view carrier) {
  gpu::GroupFacts facts;
  facts.rank = rank;
  facts.ranks = static_cast<int>(peer_table.size());
  facts.node = peer_table.node_of(rank);
  facts.takes_any_memory = settings.memory == COHORT_MEMORY_ANY;
  facts.has_nvlink = gpus.has_nvlink;
  facts.timeout_seconds = settings.timeout_seconds;
  if (!bootstrap::allows(settings.transports, "nccl")) {
    facts.against_nccl = "COHORT_TRANSPORTS leaves out nccl";
  } else if (gpus.first_without) {
    facts.against_nccl = concat("rank ", *gpus.first_without, " has no GPU");
  }
  if (!bootstrap::allows(settings.transports, "mpi")) {
    facts.against_mpi = "COHORT_TRANSPORTS leaves out mpi";
  } else if (carrier != "mpi") {
    facts.against_mpi = concat("the transport ", carrier, " carries the messages");
  } else if (gpus.first_without) {
    facts.against_mpi = "MPI gets device pointers only where all ranks have one";
  } else if (gpus.first_unaware) {
    facts.against_mpi = concat("MPI is not CUDA-aware on rank ", *gpus.first_unaware);
  }
  return facts;
}

// With one GPU in sight, there is nothing for the program to choose.
int chosen_device() {
  const int current = gpu::current();
  if (current != gpu::none || gpu::count() == 0) return current;
  if (gpu::count() == 1) return 0;
  fail(COHORT_ERR_STATE,
       "a group for COHORT_MEMORY_DEVICE binds the current GPU, but this thread has chosen none of the ", gpu::count(),
       " that it sees; call cudaSetDevice first");
}

}  // namespace

// Local.
void cohort_group::add_device_runner(const bootstrap::GpuCensus &gpus) {
  if (!gpus.has_any) {
    log_.write([&] { return "no rank uses a GPU: " + why_no_gpu(); });
    if (settings_.memory != COHORT_MEMORY_DEVICE) return;
    fail(COHORT_ERR_UNSUPPORTED,
         "the option \"memory\" is COHORT_MEMORY_DEVICE, but no rank has a GPU: ", why_no_gpu());
  }
  gpu::GroupFacts facts = gather_facts(peer_table_, gpus, settings_, rank(), message_link_->name());
  facts.log = log_;
  log_.write([&] {
    return concat("NCCL ", facts.against_nccl.empty() ? "is tried when device memory first needs it"
                                                      : "is not used: " + facts.against_nccl);
  });
  log_.write([&] {
    return facts.against_mpi.empty() ? "MPI takes device pointers"
                                     : "MPI gets no device pointers: " + facts.against_mpi;
  });
  auto runner = std::make_unique<collectives::DeviceRunner>(facts, *front_, *message_link_, endpoint_->router(),
                                                            engine_, preferences_);
  collectives::DeviceRunner &added = *runner;
  put_in_front(std::move(runner));
  devices_ = &added;
  has_own_gpu_ = gpus.has_own;
  if (has_own_gpu_) {
    endpoint_->use_gpus(devices_->route().binding());
  }
}

void cohort_group::add_device_exchanger() {
  if (!has_own_gpu_) return;
  exchanger_->use_gpus(std::make_unique<exchange::DeviceExchanger>(
      engine_, *endpoint_, devices_->route(), exchanger_->addressing(), settings_.check ? front_ : nullptr));
}

// Collective. The set-up can't be left to the first call, which may be captured in a graph: NCCL makes a communicator
// on threads of its own, whose calls would spoil the capture. Nor can set_stream() do it, since that is local.
void cohort_group::bind_device() {
  int device = gpu::none;
  bootstrap::agree(comms_, [&] { device = chosen_device(); });
  progress::run_blocking(engine_, progress::Engine::Kind::collective,
                         devices_->route().settle(device, progress::barrier_signature(0)));
}

std::string cohort_group::why_no_gpu() const {
  if (settings_.memory == COHORT_MEMORY_HOST) return "the group was made for COHORT_MEMORY_HOST";
  return bootstrap::allows(settings_.transports, "cuda") ? gpu::trouble() : "COHORT_TRANSPORTS leaves out cuda";
}

void cohort_group::set_stream(void *stream) {
  if (settings_.memory != COHORT_MEMORY_DEVICE) {
    if (stream == nullptr) return;
    fail(COHORT_ERR_STATE, "only a group whose option \"memory\" is COHORT_MEMORY_DEVICE takes a stream");
  }
  if (stream == devices_->route().given_stream().handle) return;
  if (engine_.has_open_requests())
    fail(COHORT_ERR_STATE, "group ", engine_.label(), " has requests pending; wait for them first");
  devices_->route().set_stream(stream);
}
