#include "topology/discovery.hpp"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>

#include "support/error.hpp"

namespace cohort::topology {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology prepare(Detail detail) {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) throw std::bad_alloc();
  // These would open X displays and GPU runtimes, and the x86 one moves the thread from core to core.
  for (const char *component : {"gl", "opencl", "cuda", "rsmi", "levelzero", "x86"}) {
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  // Ranks in different cgroups must see the same objects.
  hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (detail == Detail::devices) hwloc_topology_set_io_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  return {handle, hwloc_topology_destroy};
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr) objects.push_back(object);
  return objects;
}

std::vector<Cpu> list_cpus(hwloc_topology_t topology) {
  const std::vector<hwloc_obj_t> numa_nodes = objects_of(topology, HWLOC_OBJ_NUMANODE);
  std::vector<Cpu> cpus;
  for (hwloc_obj_t thread : objects_of(topology, HWLOC_OBJ_PU)) {
    const auto above = [&](hwloc_obj_type_t type, int otherwise) {
      hwloc_obj_t object = hwloc_get_ancestor_obj_by_type(topology, type, thread);
      return object != nullptr ? static_cast<int>(object->logical_index) : otherwise;
    };
    // Of several kinds of memory, hwloc lists the nearest and plainest first.
    const auto numa = std::ranges::find_if(
        numa_nodes, [&](hwloc_obj_t node) { return hwloc_bitmap_intersects(node->cpuset, thread->cpuset) != 0; });
    cpus.push_back({.id = static_cast<int>(thread->os_index),
                    .core = above(HWLOC_OBJ_CORE, static_cast<int>(thread->logical_index)),
                    .l3 = above(HWLOC_OBJ_L3CACHE, -1),
                    .numa = numa != numa_nodes.end() ? static_cast<int>((*numa)->os_index) : -1,
                    .package = above(HWLOC_OBJ_PACKAGE, -1)});
  }
  std::ranges::sort(cpus, {}, &Cpu::id);
  return cpus;
}

std::string bus_id_of(hwloc_obj_t device) {
  const auto &pci = device->attr->pcidev;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.dev, pci.func);
  return text.data();
}

CpuSet cpus_near(hwloc_topology_t topology, hwloc_obj_t device, const Machine &machine) {
  hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
  CpuSet threads = machine.all_cpus();
  std::erase_if(threads, [&](int id) { return hwloc_bitmap_isset(near, static_cast<unsigned>(id)) == 0; });
  return threads;
}

// Empty if it has no such child.
std::string child_name(hwloc_obj_t device, hwloc_obj_osdev_type_t type) {
  for (hwloc_obj_t child = device->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->type == HWLOC_OBJ_OS_DEVICE && child->attr->osdev.type == type && child->name != nullptr) {
      return child->name;
    }
  }
  return {};
}

std::string model_of(hwloc_obj_t gpu) {
  for (hwloc_obj_t child = gpu->io_first_child; child != nullptr; child = child->next_sibling) {
    if (const char *model = hwloc_obj_get_info_by_name(child, "GPUModel")) return model;
  }
  const char *product = hwloc_obj_get_info_by_name(gpu, "PCIDevice");
  return product != nullptr ? product : "";
}

// NULL unless it is a GPU that isn't NVIDIA's. AMD's MI300 is a "processing accelerator" to PCI, and Intel's GPUs for
// computing are told from those in its processors by having no VGA.
const char *other_gpu_vendor_of(hwloc_obj_t device) {
  constexpr unsigned amd = 0x1002;
  constexpr unsigned intel = 0x8086;
  constexpr unsigned vga = 0x0300;
  constexpr unsigned other_display = 0x0380;
  constexpr unsigned accelerator = 0x1200;
  const auto &pci = device->attr->pcidev;
  if (pci.vendor_id == amd && (pci.class_id >> 8 == vga >> 8 || pci.class_id == accelerator)) return "AMD";
  return pci.vendor_id == intel && pci.class_id == other_display ? "Intel" : nullptr;
}

// By PCI class, since the devices "cuda0" and "nvml0" exist only with plugins that most sites lack.
void add_devices(hwloc_topology_t topology, Machine &machine) {
  constexpr unsigned nvidia = 0x10de;
  constexpr unsigned network = 0x02;
  constexpr unsigned display = 0x03;
  constexpr std::array<unsigned, 3> fabrics{0x0207, 0x0208, 0x0c06};
  for (hwloc_obj_t device : objects_of(topology, HWLOC_OBJ_PCI_DEVICE)) {
    const unsigned kind = device->attr->pcidev.class_id;
    const std::string rdma = child_name(device, HWLOC_OBJ_OSDEV_OPENFABRICS);
    const std::string interface = child_name(device, HWLOC_OBJ_OSDEV_NETWORK);
    // Slingshot passes for Ethernet, but sites name its interfaces alike.
    const bool is_slingshot = interface.starts_with("hsn") || interface.starts_with("hsi");
    const bool is_fabric = !rdma.empty() || std::ranges::count(fabrics, kind) != 0 || is_slingshot;
    if (kind >> 8 == display && device->attr->pcidev.vendor_id == nvidia) {
      machine.gpus.push_back({bus_id_of(device), model_of(device), cpus_near(topology, device, machine), {}});
    } else if (const char *vendor = other_gpu_vendor_of(device)) {
      machine.other_gpus.push_back({bus_id_of(device), vendor, model_of(device), cpus_near(topology, device, machine)});
    } else if (kind >> 8 == network || is_fabric) {
      machine.nics.push_back({bus_id_of(device), rdma.empty() ? interface : rdma, cpus_near(topology, device, machine),
                              is_fabric, is_slingshot});
    }
  }
  std::ranges::sort(machine.gpus, {}, &Gpu::bus_id);
  std::ranges::sort(machine.other_gpus, {}, &OtherGpu::bus_id);
  std::ranges::sort(machine.nics, {}, &Nic::bus_id);
}

// hwloc's own transitive closure would do for switches, but before 2.12 it wipes the direct links.
void add_links(const hwloc_distances_s &matrix, Machine &machine) {
  const size_t size = matrix.nbobjs;
  std::vector<std::pair<size_t, size_t>> gpus;  // a row of the matrix, and a place in machine.gpus
  std::vector<size_t> switches;
  for (size_t row = 0; row < size; ++row) {
    hwloc_obj_t object = matrix.objs[row];
    if (object != nullptr && object->type == HWLOC_OBJ_OS_DEVICE) object = object->parent;
    if (object == nullptr || object->type != HWLOC_OBJ_PCI_DEVICE) continue;
    if (const Gpu *gpu = machine.find_gpu(bus_id_of(object))) {
      gpus.emplace_back(row, gpu - machine.gpus.data());
    } else {
      switches.push_back(row);
    }
  }
  const auto to_switches = [&](size_t row) {
    uint64_t sum = 0;
    for (const size_t column : switches) sum += matrix.values[row * size + column];
    return sum;
  };
  for (const auto &[row, from] : gpus) {
    machine.gpus[from].nvlink.resize(machine.gpus.size());
    for (const auto &[column, to] : gpus) {
      const uint64_t speed = matrix.values[row * size + column] + std::min(to_switches(row), to_switches(column));
      if (from != to) machine.gpus[from].nvlink[to] = static_cast<int>(std::min<uint64_t>(speed, INT_MAX));
    }
  }
}

size_t least_size_of(hwloc_topology_t topology, hwloc_obj_type_t level) {
  size_t least = 0;
  for (hwloc_obj_t cache : objects_of(topology, level))
    least = least == 0 ? cache->attr->cache.size : std::min<size_t>(least, cache->attr->cache.size);
  return least;
}

Machine describe(hwloc_topology_t topology) {
  Machine machine{hwloc_topology_is_thissystem(topology) != 0, list_cpus(topology), {}, {}, {}};
  machine.l2_bytes = least_size_of(topology, HWLOC_OBJ_L2CACHE);
  machine.l3_bytes = least_size_of(topology, HWLOC_OBJ_L3CACHE);
  add_devices(topology, machine);
  unsigned count = 1;
  hwloc_distances_s *matrix = nullptr;
  if (hwloc_distances_get_by_name(topology, "NVLinkBandwidth", &count, &matrix, 0) == 0 && count > 0) {
    const auto release = [&](hwloc_distances_s *held) { hwloc_distances_release(topology, held); };
    const std::unique_ptr<hwloc_distances_s, decltype(release)> held(matrix, release);
    add_links(*held, machine);
  }
  return machine;
}

std::string contents_of(const std::string &path) {
  constexpr uintmax_t most_bytes = uintmax_t{64} << 20;
  const auto refuse = [&](const std::string &why) {
    fail(COHORT_ERR_ARGUMENT, "can't read ", in_quotes(path), ": ", why);
  };
  std::error_code error;
  const bool is_file = std::filesystem::is_regular_file(path, error);
  if (!is_file) refuse(error ? error.message() : "it is not a file");
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  if (bytes > most_bytes) refuse("it is larger than 64 MiB");
  std::string text(bytes, 0);
  if (!std::ifstream(path).read(text.data(), std::ssize(text))) refuse(std::generic_category().message(errno));
  return text;
}

// Flux saves each process the discovery by setting HWLOC_XMLFILE, and hwloc then takes the machine for another one.
bool is_given_by_launcher() {
  const char *file = std::getenv("HWLOC_XMLFILE");
  return file != nullptr && *file != 0 && std::getenv("HWLOC_THISSYSTEM") == nullptr;
}

// By Detail. Never destroyed: programs end their groups from exit handlers.
std::array<std::atomic<const Machine *>, 2> machines;

template <class Finder>
const Machine &known_or(Detail detail, Finder find) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (known_machine(detail) == nullptr) machines[static_cast<size_t>(detail)] = new Machine(find());
  return *known_machine(detail);
}

}  // namespace

const Machine *known_machine(Detail detail) {
  const Machine *machine = machines[static_cast<size_t>(detail)];
  return machine != nullptr ? machine : machines.back().load();
}

const Machine &local_machine(Detail detail) {
  return known_or(detail, [&] {
    const Topology topology = prepare(detail);
    if (hwloc_topology_load(topology.get()) != 0) return Machine{};
    Machine machine = describe(topology.get());
    machine.is_real = machine.is_real || is_given_by_launcher();
    return machine;
  });
}

const Machine &adopt_machine(Detail detail, Machine found) {
  return known_or(detail, [&] { return std::move(found); });
}

Machine read_machine(const std::string &path) {
  const std::string text = contents_of(path);
  const Topology topology = prepare(Detail::devices);
  if (hwloc_topology_set_xmlbuffer(topology.get(), text.c_str(), static_cast<int>(text.size() + 1)) != 0 ||
      hwloc_topology_load(topology.get()) != 0) {
    fail(COHORT_ERR_ARGUMENT, in_quotes(path), " is no topology that hwloc can read; write one with: lstopo FILE.xml");
  }
  return describe(topology.get());
}

}  // namespace cohort::topology
