#include "device_sets/set.hpp"

#include <algorithm>

#include "device_sets/by_nccl.hpp"
#include "gpu/nccl.hpp"
#include "support/log.hpp"

using namespace cohort;
using device_sets::Work;
using gpu::host;
using gpu::Pointer;

static_assert(COHORT_HOST == host);

namespace {

std::string name_of(int device) { return device == host ? "the host" : concat("GPU ", device); }

// Managed memory serves on any GPU.
Pointer checked(void *buffer, int device, int member, const char *name) {
  if (buffer == nullptr) fail(COHORT_ERR_ARGUMENT, name, " of member ", member, " is NULL");
  const cohort_location_t location = gpu::locate(buffer);
  if (location.kind == COHORT_LOCATION_MANAGED ? device == host : location.device != device) {
    fail(COHORT_ERR_ARGUMENT, name, " of member ", member, " is on ", name_of(location.device), ", but that member is ",
         name_of(device));
  }
  return {static_cast<std::byte *>(buffer), device};
}

void check_stream(const gpu::Stream &stream, int member) {
  if (stream.device == host && stream.handle != nullptr) {
    fail(COHORT_ERR_ARGUMENT, "member ", member, " is the host, so its stream must be NULL");
  }
  if (stream.is_capturing()) gpu::refuse_capture("a device set's calls never are");
  try {
    // Fails for a stream of another GPU.
    if (stream.handle != nullptr) gpu::Event().record(stream);
  } catch (const Error &error) {
    fail(COHORT_ERR_ARGUMENT, "the stream of member ", member, " is not one of ", name_of(stream.device), " (",
         error.what(), ")");
  }
}

// What is written may overlap nothing, except in place within a member.
void check_overlap(const Work &work) {
  struct Extent {
    uintptr_t begin, end;
    size_t member;
    bool is_written;
  };
  const CollectiveTraits &traits = traits_of(work.collective);
  const size_t block = work.count * work.element_size;
  std::vector<Extent> extents;
  for (size_t member = 0; member < work.shares.size(); ++member) {
    const auto add = [&](Pointer pointer, Side side, bool is_written) {
      const auto begin = reinterpret_cast<uintptr_t>(pointer.data);
      if (begin != 0)
        extents.push_back({begin, begin + block * (side.per_rank ? work.shares.size() : 1), member, is_written});
    };
    const auto own = [&](Pointer pointer, Side side) { return pointer.data + (side.per_rank ? member * block : 0); };
    const Work::Share &share = work.shares[member];
    const bool in_place = own(share.send, traits.send) == own(share.recv, traits.recv);
    if (!in_place || traits.send.per_rank) add(share.send, traits.send, in_place);
    if (!in_place || !traits.send.per_rank) add(share.recv, traits.recv, true);
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  Extent read{};
  Extent written{};
  for (const Extent &extent : extents) {
    const Extent &rival = extent.is_written && read.end > written.end ? read : written;
    if (extent.begin < rival.end) {
      if (rival.member == extent.member) {
        fail(COHORT_ERR_ARGUMENT, "send and recv of member ", extent.member, " overlap, and are not in place");
      }
      fail(COHORT_ERR_ARGUMENT, "buffers of members ", rival.member, " and ", extent.member, " overlap");
    }
    Extent &farthest = extent.is_written ? written : read;
    if (extent.end > farthest.end) farthest = extent;
  }
}

}  // namespace

std::string device_sets::against_nccl(std::span<const int> members, bool is_allowed) {
  for (auto member = members.begin(); member != members.end(); ++member) {
    if (*member == host) return concat("member ", member - members.begin(), " is the host");
    if (const auto first = std::ranges::find(members, *member); first != member) {
      return concat("members ", first - members.begin(), " and ", member - members.begin(), " are both GPU ", *member);
    }
  }
  return is_allowed ? gpu::nccl::trouble() : "COHORT_TRANSPORTS leaves out nccl";
}

device_sets::Set &device_sets::usable(cohort_device_set_t set) {
  if (set == nullptr) fail(COHORT_ERR_STATE, "the device set is NULL; make one with cohort_device_set_create");
  Set::refuse_if_stale(set);
  return *set;
}

cohort_device_set::cohort_device_set(std::span<const int> members, bool may_use_nccl)
    : members_(members.begin(), members.end()) {
  for (int member = 0; member < size(); ++member) {
    if (device(member) == host) continue;
    if (device(member) >= 0) gpu::table();
    if (device(member) < 0 || device(member) >= gpu::count()) {
      fail(COHORT_ERR_ARGUMENT, "member ", member, " is ", device(member),
           ", which is neither COHORT_HOST nor one of the ", gpu::count(), " GPUs in sight");
    }
  }
  if (!device_sets::against_nccl(members_, may_use_nccl).empty()) return;
  try {
    nccl_ = std::make_unique<device_sets::Communicators>(members_);
  } catch (const Error &error) {
    warn_once("nccl for device sets", true,
              concat("NCCL's set-up failed: ", error.what(), ". A device set is slower without it."));
  }
}

cohort_device_set::~cohort_device_set() = default;

void cohort_device_set::require_root(int root) const {
  if (root < 0 || root >= size()) {
    fail(COHORT_ERR_ARGUMENT, "root is ", root, ", but the set's members are 0 to ", size() - 1);
  }
}

Work cohort_device_set::describe(const device_sets::Arguments &arguments) const {
  const CollectiveTraits &traits = traits_of(arguments.collective);
  Work work;
  work.collective = arguments.collective;
  work.count = arguments.count;
  work.dtype = arguments.dtype;
  work.op = arguments.op;
  work.root = arguments.root;
  work.element_size = reduce::element_size(work.dtype);
  if (traits.reduces) work.reduction = reduce::Reduction(work.dtype, work.op);
  require_root(work.root);
  const bool has_blocks = traits.send.per_rank || traits.recv.per_rank;
  if (work.count > PTRDIFF_MAX / work.element_size / (has_blocks ? members_.size() : 1)) {
    fail(COHORT_ERR_ARGUMENT, "the size of ", work.count, " elements overflows; is the count negative?");
  }
  if (work.count == 0) return work;

  const bool is_broadcast = work.collective == COHORT_BROADCAST;
  const char *send_name = is_broadcast ? "the buffer" : "send";
  void *const *send = &required(arguments.send, is_broadcast ? "buffers" : "send");
  void *const *recv = arguments.recv == nullptr && !has_blocks ? send : &required(arguments.recv, "recv");
  for (int member = 0; member < size(); ++member) {
    Work::Share &share = work.shares.emplace_back();
    const auto uses = [&](Side side) { return side.users == Side::everyone || member == work.root; };
    if (uses(traits.send)) share.send = checked(send[member], device(member), member, send_name);
    if (uses(traits.recv)) {
      void *buffer = recv[work.collective == COHORT_REDUCE && arguments.recv != nullptr ? 0 : member];
      share.recv = checked(buffer, device(member), member, is_broadcast ? send_name : "recv");
    }
    share.stream = {device(member), arguments.streams != nullptr ? arguments.streams[member] : nullptr};
    check_stream(share.stream, member);
  }
  check_overlap(work);
  return work;
}

void cohort_device_set::run(const device_sets::Arguments &arguments) {
  const Work work = describe(arguments);
  if (work.count == 0) return;
  if (nccl_ != nullptr && device_sets::nccl_takes(work.dtype, work.op)) return nccl_->run(work);
  device_sets::run_by_copies(work);
}
