#include "values/over_set.hpp"

#include <algorithm>

namespace cohort::values {
namespace {

using gpu::Memory;
using gpu::Pointer;

constexpr size_t bucket_bytes = size_t{4} << 20;

}  // namespace

void OverSet::conclude(uint64_t /*terms*/) {
  if (failure_) throw Error(*failure_);
}

Tree OverSet::read(const cohort_value_t *value, int member) {
  try {
    return values::read(value, gpu::is_available());
  } catch (const Error &error) {
    fail(error.result(), "on member ", member, ": ", error.what());
  }
}

int OverSet::device_for(int member, cohort_memory_t memory) {
  if (memory == COHORT_MEMORY_DEVICE && set_.device(member) == gpu::host) {
    fail(COHORT_ERR_ARGUMENT, "the option \"memory\" is COHORT_MEMORY_DEVICE, but member ", member, " is the host");
  }
  return memory == COHORT_MEMORY_HOST ? gpu::host : set_.device(member);
}

std::vector<const Schema *> OverSet::collect(std::span<const Tree> own) {
  std::vector<const Schema *> all(own.size());
  std::ranges::transform(own, all.begin(), [](const Tree &tree) { return &tree.schema; });
  return all;
}

void OverSet::broadcast(PackCursor &from, std::span<const Pointer> to, size_t length, int root) {
  if (size() == 1) return;
  const auto bucket = Memory::wait_and_allocate(set_.device(root), std::min(length, bucket_bytes));
  gpu::Copier copier;
  for (size_t done = 0; done < length; done += bucket_bytes) {
    const size_t bytes = std::min(bucket_bytes, length - done);
    from.read(bucket.pointer(), bytes);
    for (size_t member = 0; member < size(); ++member) {
      if (local(member) != root) copier.copy(to[member] + done, bucket.pointer(), bytes);
    }
    copier.finish();
  }
}

void OverSet::scatter(std::span<PackCursor> from, std::span<const Pointer> to, std::span<const size_t> lengths,
                      int /*root*/) {
  for (size_t member = 0; member < size(); ++member) from[member].read(to[member], lengths[member]);
}

void OverSet::gather(std::span<PackCursor> from, std::span<PackCursor> to, std::span<const size_t> lengths,
                     int /*root*/) {
  for (size_t member = 0; member < size(); ++member) {
    const auto bucket = Memory::wait_and_allocate(set_.device(local(member)), std::min(lengths[member], bucket_bytes));
    for (size_t done = 0; done < lengths[member]; done += bucket_bytes) {
      const size_t bytes = std::min(bucket_bytes, lengths[member] - done);
      from[member].read(bucket.pointer(), bytes);
      for (size_t i = member; i < to.size(); i += size()) to[i].write(bucket.pointer(), bytes);
    }
  }
}

void OverSet::sum(std::span<PackCursor> from, PackCursor &to, size_t length, cohort_dtype_t dtype, int root) {
  std::vector<Memory> buckets(size());
  std::vector<void *> buffers(size());
  for (size_t member = 0; member < size(); ++member) {
    buckets[member] = Memory::wait_and_allocate(set_.device(local(member)), std::min(length, bucket_bytes));
    buffers[member] = buckets[member].pointer().data;
  }
  for (size_t done = 0; done < length; done += bucket_bytes) {
    const size_t bytes = std::min(bucket_bytes, length - done);
    for (size_t member = 0; member < size(); ++member) from[member].read(buckets[member].pointer(), bytes);
    set_.run({COHORT_REDUCE, buffers.data(), nullptr, bytes / reduce::element_size(dtype), dtype, COHORT_SUM, root,
              nullptr});
    to.write(buckets[static_cast<size_t>(root)].pointer(), bytes);
  }
}

}  // namespace cohort::values
