#include "values/over_group.hpp"

#include <algorithm>

#include "bootstrap/agree.hpp"
#include "collectives/runner_oob.hpp"

namespace cohort::values {
namespace {

using gpu::Pointer;

// Small enough to stay in a core's cache between being filled and being sent.
constexpr size_t bucket_bytes = size_t{256} << 10;
constexpr size_t least_share = size_t{4} << 10;

}  // namespace

void OverGroup::BlockingOob::start(const Operation &operation) {
  const collectives::InternalArguments call = collectives::arguments_of(operation, rank());
  members_.run({call.collective, call.send, call.recv, call.count, call.root, nullptr, call.dtype, call.op});
}

void OverGroup::conclude(uint64_t terms) {
  if (!bootstrap::agree(oob_, failure_, static_cast<int64_t>(terms)).are_equal()) {
    fail(COHORT_ERR_ARGUMENT, "the ranks differ in the call, its root or a gather's axis");
  }
}

size_t OverGroup::share_bytes() const { return std::max(least_share, padded((bucket_bytes + size() - 1) / size())); }

void OverGroup::prepare() {
  own_bucket_.reserve(gpu::host, bucket_bytes);
  common_bucket_.reserve(gpu::host, share_bytes() * size());
  counts_.resize(size());
}

// ---- Structure ----

void OverGroup::spread(std::span<size_t> numbers, int root) {
  run({COHORT_BROADCAST, numbers.data(), numbers.data(), numbers.size_bytes(), root});
}

void OverGroup::spread(Schema &schema, int root) {
  pool::Vector<std::byte> bytes;
  if (rank() == root) attempt([&] { bytes = encode(schema); });
  size_t length = bytes.size();
  spread({&length, 1}, root);
  agree([&] { bytes.resize(length); });
  run({COHORT_BROADCAST, bytes.data(), bytes.data(), length, root});
  // If decoding fails, the caller's next agree() skips its step and reports the failure to all ranks.
  if (rank() != root) attempt([&] { schema = decode(bytes); });
}

std::vector<const Schema *> OverGroup::collect(std::span<const Tree> own) {
  pool::Vector<std::byte> mine;
  attempt([&] { mine = encode(own[0].schema); });
  const size_t length = mine.size();
  run({COHORT_ALLGATHER, &length, counts_.data(), sizeof length});
  pool::Vector<std::byte> bytes;
  agree([&] {
    size_t total = 0;
    for (const size_t count : counts_) total = extended(total, count);
    bytes.resize(total);
  });
  run({COHORT_ALLGATHERV, mine.data(), bytes.data(), length, 0, counts_.data()});
  std::vector<const Schema *> all;
  agree([&] {
    schemas_.reserve(size());
    std::span<const std::byte> rest = bytes;
    for (const size_t count : counts_) {
      all.push_back(&schemas_.emplace_back(decode(rest.first(count))));
      rest = rest.subspan(count);
    }
  });
  return all;
}

// ---- Elements. A rank that has failed goes on with the exchanges, so that all reach the next agree(). ----

void OverGroup::run_on_buckets(const HostCollective &exchange) {
  try {
    run(exchange);
  } catch (...) {
    // MPI may still use the buffers of a collective that has failed.
    own_bucket_.abandon();
    common_bucket_.abandon();
    throw;
  }
}

const std::byte *OverGroup::outgoing(PackCursor &from, size_t bytes) {
  const std::byte *borrowed = nullptr;
  attempt([&] {
    borrowed = from.borrow(bytes);
    if (borrowed == nullptr) from.read(own_bucket_.pointer(), bytes);
  });
  return borrowed != nullptr ? borrowed : own_bucket_.data();
}

std::byte *OverGroup::landing(Pointer to, size_t done) const {
  return to.device == gpu::host ? to.data + done : own_bucket_.data();
}

void OverGroup::deliver(Pointer to, size_t done, size_t bytes) {
  if (to.device == gpu::host) return;
  attempt([&] {
    gpu::Copier copier;
    copier.copy(to + done, own_bucket_.pointer(), bytes);
    copier.finish();
  });
}

// Sets what each rank moves next, and says whether any does.
bool OverGroup::count_round(std::span<const size_t> lengths, size_t done) {
  const size_t share = share_bytes();
  std::ranges::transform(lengths, counts_.begin(),
                         [&](size_t length) { return std::min(length - std::min(length, done), share); });
  return std::ranges::max(counts_) != 0;
}

void OverGroup::broadcast(PackCursor &from, std::span<const Pointer> to, size_t length, int root) {
  for (size_t done = 0; done < length && size() > 1; done += bucket_bytes) {
    const size_t bytes = std::min(bucket_bytes, length - done);
    // In place, so the root's is not written.
    auto *buffer = rank() == root ? const_cast<std::byte *>(outgoing(from, bytes)) : landing(to[0], done);
    run_on_buckets({COHORT_BROADCAST, buffer, buffer, bytes, root});
    if (rank() != root) deliver(to[0], done, bytes);
  }
}

void OverGroup::scatter(std::span<PackCursor> from, std::span<const Pointer> to, std::span<const size_t> lengths,
                        int root) {
  for (size_t done = 0; count_round(lengths, done); done += share_bytes()) {
    size_t &bytes = counts_[static_cast<size_t>(rank())];
    if (rank() == root) {
      attempt([&] {
        Pointer next = common_bucket_.pointer();
        for (size_t member = 0; member < size(); ++member) {
          const bool is_own = member == static_cast<size_t>(root);
          if (counts_[member] != 0) from[member].read(is_own ? to[0] + done : next, counts_[member]);
          if (!is_own) next = next + counts_[member];
        }
      });
      bytes = 0;
    }
    run_on_buckets({COHORT_SCATTERV, common_bucket_.data(), bytes != 0 ? landing(to[0], done) : nullptr, bytes, root,
                    counts_.data()});
    if (bytes != 0) deliver(to[0], done, bytes);
  }
}

void OverGroup::gather(std::span<PackCursor> from, std::span<PackCursor> to, std::span<const size_t> lengths,
                       int root) {
  const bool to_all = root == COHORT_EVERYONE;
  for (size_t done = 0; count_round(lengths, done); done += share_bytes()) {
    const size_t bytes = counts_[static_cast<size_t>(rank())];
    run_on_buckets({to_all ? COHORT_ALLGATHERV : COHORT_GATHERV, outgoing(from[0], bytes), common_bucket_.data(), bytes,
                    to_all ? 0 : root, counts_.data()});
    attempt([&] {
      Pointer next = common_bucket_.pointer();
      for (size_t member = 0; member < to.size(); ++member) {
        to[member].write(next, counts_[member]);
        next = next + counts_[member];
      }
    });
  }
}

void OverGroup::sum(std::span<PackCursor> from, PackCursor &to, size_t length, cohort_dtype_t dtype, int root) {
  for (size_t done = 0; done < length; done += bucket_bytes) {
    const size_t bytes = std::min(bucket_bytes, length - done);
    run_on_buckets({COHORT_REDUCE, outgoing(from[0], bytes), common_bucket_.data(), bytes / reduce::element_size(dtype),
                    root, nullptr, dtype, COHORT_SUM});
    if (rank() == root) attempt([&] { to.write(common_bucket_.pointer(), bytes); });
  }
}

}  // namespace cohort::values
