#include "collectives/gpu/nccl_rules.hpp"

#include <algorithm>
#include <array>

#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/layout.hpp"
#include "support/assert.hpp"

namespace cohort::collectives {
namespace {

using namespace algorithms;
using schedule::Action;

// Whether rank `to`'s result has rank `from`'s input in it.
bool feeds(const Shape &shape, int from, int to) {
  const CollectiveTraits &traits = traits_of(shape.collective);
  if (traits.prefix != CollectiveTraits::no_prefix)
    return traits.prefix == CollectiveTraits::inclusive ? from <= to : from < to;
  return traits.recv.is_used(to == shape.root);
}

// Any reduction in one round: each rank fetches all inputs of its result. They lie back to back, so that one kernel
// combines half of them with the other half. Every operator that has kernels commutes.
void reduce_in_one_round(const Shape &shape, Schedule &out) {
  const bool scatters = traits_of(shape.collective).send.per_rank;
  const Blocks blocks = Blocks::sent(shape);
  const auto part_for = [&](int rank) { return scatters ? blocks[rank] : Extent{0, shape.count}; };
  const size_t inputs = scatters ? blocks.total(0, shape.size) : shape.count;
  const Place own = shape.direct ? send_buffer : out.reserve(inputs * shape.partial_size);
  if (!shape.direct) out.widen(own, send_buffer, inputs);

  const size_t count = part_for(shape.rank).count;
  const size_t bytes = count * shape.partial_size;
  const Place slots = out.reserve(static_cast<size_t>(shape.size) * bytes);
  const auto slot = [&](int index) { return slots + static_cast<size_t>(index) * bytes; };
  int ranks = 0;
  for (int peer = 0; peer < shape.size; ++peer) {
    const Extent part = part_for(peer).times(shape.partial_size);
    if (peer != shape.rank && feeds(shape, shape.rank, peer)) out.send(peer, own + part.first, part.count);
    if (!feeds(shape, peer, shape.rank)) continue;
    peer == shape.rank ? out.copy(slot(ranks), own + part.first, bytes) : out.recv(peer, slot(ranks), bytes);
    ++ranks;
  }
  out.wait();

  if (ranks == 0) {
    if (shape.collective == COHORT_EXSCAN) out.identity(recv_buffer, count);
    return;
  }
  for (int left = ranks; left > 1; left -= left / 2) {
    const Place result = left == 2 && shape.direct ? recv_buffer : slots;
    out.combine(result, slots, slot(left - left / 2), static_cast<size_t>(left / 2) * count);
  }
  if (!shape.direct) out.narrow(recv_buffer, slots, count, ranks);
  if (shape.direct && ranks == 1) out.copy(recv_buffer, slots, bytes);
}

// For an algorithm that sends each block straight to its rank, and waits only to bound what is in flight, which NCCL
// does by itself. An alltoall in place also waits to reuse its scratch.
template <void (*Build)(const Shape &, Schedule &)>
void without_waits(const Shape &shape, Schedule &out) {
  if (shape.in_place && !traits_of(shape.collective).is_rooted()) return Build(shape, out);
  Schedule paced;
  Build(shape, paced);
  for (const schedule::Step &step : paced.steps()) {
    if (step.action == Action::send) out.send(step.peer, step.from, step.size);
    if (step.action == Action::recv) out.recv(step.peer, step.to, step.size);
    if (step.action == Action::copy) out.copy(step.to, step.from, step.size);
  }
}

// Each collective has its own, since the executor knows a schedule by its algorithm. NCCL has the other collectives,
// for every type.
constexpr std::array in_one_launch{
    Algorithm{"direct", COHORT_REDUCE, true, reduce_in_one_round},
    Algorithm{"direct", COHORT_ALLREDUCE, true, reduce_in_one_round},
    Algorithm{"direct", COHORT_SCAN, true, reduce_in_one_round},
    Algorithm{"direct", COHORT_EXSCAN, true, reduce_in_one_round},
    Algorithm{"direct", COHORT_REDUCE_SCATTER, true, reduce_in_one_round},
    Algorithm{"direct", COHORT_REDUCE_SCATTERV, true, reduce_in_one_round},
    Algorithm{"direct", COHORT_GATHER, false, without_waits<gather_direct>},
    Algorithm{"direct", COHORT_GATHERV, false, without_waits<gather_direct>},
    Algorithm{"direct", COHORT_SCATTER, false, without_waits<scatter_direct>},
    Algorithm{"direct", COHORT_SCATTERV, false, without_waits<scatter_direct>},
    Algorithm{"pairwise", COHORT_ALLTOALL, false, without_waits<alltoall_pairwise>},
    Algorithm{"pairwise", COHORT_ALLTOALLV, false, without_waits<alltoall_pairwise>},
};

Route one_launch(const Call &call, const char *reason) {
  const auto *found = std::ranges::find(in_one_launch, call.collective, &Algorithm::collective);
  COHORT_ASSERT(found != in_one_launch.end());
  return {nullptr, found, reason};
}

// These are estimates, from 10 to 25 us for a launch and 10 to 25 GB/s for a link.
constexpr size_t bytes_worth_a_launch = size_t{256} << 10;
// NCCL keeps buffers of some MiB for each peer that a rank has sent to.
constexpr int most_ranks_in_one_round = 32;
// Twice this fits the workspace's scratch.
constexpr size_t most_scattered_in_one_round = size_t{8} << 20;

Route select_reduction(const Call &call, int ranks) {
  const auto named = [&](const char *name, const char *reason) {
    return Route{nullptr, look_up(call.collective, name), reason};
  };
  const bool scatters = call.traits().send.per_rank;
  const size_t longest =
      call.traits().varies ? *std::max_element(call.send_counts, call.send_counts + ranks) : call.count;
  const size_t bytes = longest * call.reduction.partial_size();
  // A reduce_scatter in one round moves no more than in many.
  const size_t most_fetched = scatters ? most_scattered_in_one_round : 4 * bytes_worth_a_launch;
  if (ranks > 1 && ranks <= most_ranks_in_one_round && bytes <= most_fetched / static_cast<size_t>(ranks))
    return one_launch(call, "small enough that each rank fetches all its inputs in one launch");

  constexpr const char *few_launches = "each round costs a launch, so the fewest rounds win";
  if (scatters) return named("recursive_halving", few_launches);
  if (call.traits().prefix != CollectiveTraits::no_prefix) return named("recursive_doubling", few_launches);
  if (bytes > 2 * bytes_worth_a_launch) return named("rabenseifner", "few bytes, in logarithmically many launches");
  return named(call.collective == COHORT_REDUCE ? "binomial" : "recursive_doubling", few_launches);
}

}  // namespace

Route select_over_nccl(const Call &call, int ranks) {
  if (call.traits().reduces) return select_reduction(call, ranks);
  return one_launch(call, "each block goes straight to its rank, and all in one launch");
}

}  // namespace cohort::collectives
