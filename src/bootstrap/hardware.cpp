#include "bootstrap/hardware.hpp"

#include <algorithm>
#include <numeric>

#include "bootstrap/agree.hpp"
#include "gpu/device.hpp"
#include "topology/assignment.hpp"
#include "topology/packing.hpp"
#include "topology/placement.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

using topology::Machine;

// Each rank calls `write`, and then `read` with what all on its node have written. Either may throw.
template <class Writer, class Reader>
void exchange(Communicators &comms, Communicators &node, Writer write, Reader read) {
  std::string own;
  std::string all;
  std::vector<int> sizes;
  std::vector<int> offsets;
  agree(comms, [&] {
    own = write();
    sizes.assign(static_cast<size_t>(node.size()), static_cast<int>(own.size()));
  });
  node.allgather(sizes.data(), sizeof(int)).wait();
  agree(comms, [&] {
    offsets.resize(sizes.size());
    std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
    all.resize(std::accumulate(sizes.begin(), sizes.end(), size_t{0}));
  });
  MPI_Request request = MPI_REQUEST_NULL;
  mpi::check(PMPI_Iallgatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, all.data(), sizes.data(),
                              offsets.data(), MPI_BYTE, node.own(), &request),
             "MPI_Iallgatherv");
  complete(request);
  agree(comms, [&] { read(std::string_view(all)); });
}

const Machine &learn(Communicators &comms, Communicators &node, topology::Detail detail) {
  exchange(
      comms, node, [&] { return node.rank() == 0 ? topology::packed(topology::local_machine(detail)) : std::string(); },
      [&](std::string_view bytes) { topology::adopt_machine(detail, topology::unpacked<Machine>(bytes)); });
  return *topology::known_machine(detail);
}

std::vector<std::string> visible_bus_ids() {
  std::vector<std::string> bus_ids;
  for (const cohort_gpu_t &gpu : gpu::visible()) bus_ids.emplace_back(gpu.bus_id);
  return bus_ids;
}

topology::GpuSeeker own_seeker(const Machine &machine) {
  int world_rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  return {topology::local_binding(machine, world_rank), visible_bus_ids()};
}

}  // namespace

bool sees_nvlink(const Machine &machine) {
  const auto has_links = [](const topology::Gpu &gpu) { return !gpu.nvlink.empty(); };
  if (std::ranges::none_of(machine.gpus, has_links)) return false;
  std::vector<std::string> bus_ids = visible_bus_ids();
  if (bus_ids.size() == 1) {
    for (const topology::Gpu &gpu : machine.gpus) bus_ids.push_back(gpu.bus_id);
  }
  return machine.has_nvlink_between(bus_ids);
}

const Machine &learn_machine(Communicators &comms, int first, topology::Detail detail) {
  Communicators node = comms.split(first, comms.rank());
  return learn(comms, node, detail);
}

int choose_gpu(Communicators &comms, int first) {
  Communicators node = comms.split(first, comms.rank());
  const Machine &machine = learn(comms, node, topology::Detail::devices);
  int ordinal = -1;
  exchange(
      comms, node, [&] { return topology::packed(own_seeker(machine)); },
      [&](std::string_view bytes) {
        std::vector<topology::GpuSeeker> seekers(static_cast<size_t>(node.size()));
        for (topology::GpuSeeker &seeker : seekers) topology::unpack(bytes, seeker);
        ordinal = topology::assign_gpus(machine, seekers)[static_cast<size_t>(node.rank())];
      });
  return ordinal;
}

}  // namespace cohort::bootstrap
