#include "collectives/team.hpp"

namespace cohort::collectives {
namespace {

progress::Task run_on(progress::Link &link, const Call &call) {
  if (!link.start(call)) co_await progress::until([&] { return link.advance(); });
}

progress::Task barrier_on(progress::Link &link, const Call &call) {
  const Call barrier = internal_barrier(call.signature);
  co_await run_on(link, barrier);
}

bool is_schedule(const Route &route) { return route.algorithm != nullptr && route.algorithm->build != nullptr; }

bool goes_in_levels(const Route &route) {
  return route.algorithm == &algorithms::hierarchical || algorithms::offloads(route.algorithm);
}

}  // namespace

Team::Team(Membership membership, Links links, const Preferences &preferences, std::unique_ptr<Subteams> hierarchy)
    : facts_{.ranks = static_cast<int>(membership.members.size()),
             .nodes = membership.nodes,
             .is_whole_group = membership.is_whole_group,
             .links = links,
             .has_hierarchy = hierarchy != nullptr,
             .hierarchy_is_in_order = hierarchy != nullptr && hierarchy->is_in_order()},
      decisions_(last_collective + 1),
      listed_members_(std::move(membership.members)),
      members_(RankSpan::compacting(listed_members_)),
      rank_(membership.rank),
      preferences_(preferences),
      executor_(links, members_, rank_, links.router != nullptr && facts_.ranks == facts_.nodes),
      hierarchy_(std::move(hierarchy)) {
  for (int collective = COHORT_BARRIER; collective <= last_collective; ++collective) {
    fast_path_below_[static_cast<size_t>(collective)] =
        fast_path_limit(static_cast<cohort_collective_t>(collective), facts_, preferences);
  }
  if (hierarchy_ != nullptr) hierarchy_->serve(*this);
}

std::unique_ptr<Team> Team::across_nodes(std::vector<int> members, int rank) const {
  for (int &member : members) member = group_rank(member);
  const auto nodes = static_cast<int>(members.size());
  return std::make_unique<Team>(
      Membership{std::move(members), rank, nodes, false},
      Links{.bytes = facts_.links.bytes, .router = facts_.links.router, .largest_tag = facts_.links.largest_tag},
      preferences_, nullptr);
}

Team *Team::rail_across_nodes() {
  if (hierarchy_ != nullptr) return hierarchy_->rail_across_nodes();
  return facts_.nodes > 1 ? this : nullptr;
}

void Team::offload_through(progress::Link *native) {
  facts_.hierarchy_offloads = true;
  offloading_rail_ = rail_across_nodes();
  if (offloading_rail_ != nullptr) offloading_rail_->facts_.links.native = native;
}

[[gnu::always_inline]] inline Team::Question Team::question_of(const Call &call) const {
  const uint64_t dtype_and_op = static_cast<uint32_t>(call.dtype) | uint64_t{static_cast<uint32_t>(call.op)} << 32;
  return {call.count, call.element_size, facts_.imposed, dtype_and_op, call.reduction.commutes()};
}

// A rank with other arguments may have chosen another route, and the two would wait for each other for ever. So every
// call starts on the shared-memory link of the smallest team, which compares signatures.
[[gnu::noinline]] void Team::decide_afresh(const Call &call, Decision &decision) const {
  const Route &route = decision.route = select(call);
  if (hierarchy_ != nullptr) {
    decision.way = goes_in_levels(route) ? Decision::by_levels : Decision::after_comparing;
  } else if (compares() && route.link != facts_.links.whole) {
    decision.way = Decision::after_comparing;
  } else {
    decision.way = is_schedule(route) ? Decision::by_schedule : Decision::by_link;
  }
  decision.question = call.traits().varies ? Question{} : question_of(call);
}

[[gnu::always_inline]] inline const Team::Decision &Team::decide(const Call &call) {
  Decision &decision = decisions_[call.collective];
  if (question_of(call) != decision.question) [[unlikely]]
    decide_afresh(call, decision);
  return decision;
}

progress::Task Team::run(const Call &call) {
  const Decision &decision = decide(call);
  return decision.way == Decision::after_comparing ? follow_after_comparing(call, decision.route)
                                                   : follow(call, decision.route);
}

progress::Task Team::start_by_route(const Call &call) {
  const Decision &decision = decide(call);
  if (decision.way == Decision::by_schedule) return executor_.start(call, *decision.route.algorithm);
  if (decision.way != Decision::by_levels) return run(call);
  impose(decision.route);
  return hierarchy_->start(call);
}

void Team::impose(const Route &route) {
  if (offloading_rail_ != nullptr)
    offloading_rail_->facts_.imposed = algorithms::offloads(route.algorithm) ? route.algorithm : nullptr;
}

progress::Task Team::compare(const Call &call) {
  if (hierarchy_ != nullptr) return hierarchy_->compare(call);
  return compares() ? barrier_on(*facts_.links.whole, call) : progress::Task();
}

progress::Task Team::follow(const Call &call, const Route &route) {
  if (is_schedule(route)) return executor_.run(call, *route.algorithm);
  if (hierarchy_ == nullptr || !goes_in_levels(route)) return run_on(*route.link, call);
  impose(route);
  return hierarchy_->run(call);
}

progress::Task Team::follow_after_comparing(const Call &call, Route route) {
  co_await compare(call);
  co_await follow(call, route);
}

progress::Task finish_on(progress::Link &link) {
  co_await progress::until([&] { return link.advance(); });
}

}  // namespace cohort::collectives
