#include "gpu/nccl.hpp"

#include <atomic>
#include <map>

#include "gpu/device.hpp"
#include "progress/modules.hpp"
#include "support/error.hpp"

namespace cohort::gpu::nccl {
namespace {

std::atomic<bool> has_succeeded = false;

void put(std::span<char> text, std::string_view words) { words.copy(text.data(), text.size() - 1); }

}  // namespace

const std::string &trouble() { return progress::module("nccl").trouble; }

const cohort_transport_t &table() {
  static const progress::Module &loaded = progress::module("nccl");
  if (!loaded.transport) fail(COHORT_ERR_UNSUPPORTED, "NCCL can't be used: ", trouble());
  return *loaded.transport;
}

bool abortable_launches_are_slow() { return progress::module("nccl").version >= std::array{2, 23, 0}; }

void note_success() { has_succeeded = true; }

PeerInfo own_info(uint64_t node, int device, const std::string &known_trouble) noexcept {
  PeerInfo info{};
  try {
    put(info.trouble, !known_trouble.empty() ? known_trouble : trouble());
    if (info.trouble[0] != 0) return info;
    info.node = node;
    info.version = progress::module("nccl").version;
    info.gpu = describe(device);
    info.has_succeeded = has_succeeded;
    info.has_keys = gpu::table().pack != nullptr;
  } catch (...) {
    put(info.trouble, current_error().what());
  }
  return info;
}

std::string objection(std::span<const PeerInfo> infos) {
  const auto version = [](const PeerInfo &info) {
    return concat(info.version[0], ".", info.version[1], ".", info.version[2]);
  };
  std::map<std::pair<uint64_t, std::string_view>, size_t> users;
  for (size_t rank = 0; rank < infos.size(); ++rank) {
    const PeerInfo &info = infos[rank];
    if (info.trouble[0] != 0) return concat("rank ", rank, " can't use NCCL: ", info.trouble.data());
    if (info.version != infos[0].version) {
      return concat("rank 0 has NCCL ", version(infos[0]), " but rank ", rank, " has ", version(info));
    }
    const auto [user, is_first] = users.try_emplace({info.node, info.gpu.bus_id}, rank);
    if (!is_first) {
      return concat("ranks ", user->second, " and ", rank, " share the GPU ", info.gpu.bus_id,
                    ", and NCCL needs one for each rank");
    }
  }
  return "";
}

}  // namespace cohort::gpu::nccl
