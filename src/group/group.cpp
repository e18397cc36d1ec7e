#include "group/group.hpp"

#include "core/device/runner.hpp"
#include "core/tuning.hpp"
#include "group/making/catalog.hpp"
#include "group/registry.hpp"

using namespace cohort;
using Kind = core::Engine::Kind;

namespace {

// The task's frame keeps the call, its arrays and its ticket.
core::Task run_kept(core::Runner &runner, const core::Call call, [[maybe_unused]] core::BlockArrays layout,
                    [[maybe_unused]] std::unique_ptr<core::device::LaunchOrder> launch_order = nullptr) {
  co_await runner.run(call);
}

}  // namespace

cohort_group::cohort_group(group::Communicators &comms, Settings settings, std::string tag)
    : tag_(std::move(tag)),
      settings_(std::move(settings)),
      preferences_(settings_.algorithm,
                   settings_.tuning ? core::parse_tuning(*settings_.tuning) : std::vector<algorithms::Rule>()),
      transports_(group::allowed_transports(settings_.transports)),
      engine_(tag_.empty() ? concat("of ", comms.size()) : in_quotes(tag_), comms.rank()),
      comms_(std::move(comms)),
      watchdog_(comms_, peer_table_, engine_, settings_.timeout_seconds) {}

cohort_group::~cohort_group() {
  group::withdraw(*this);
  release_resources();
}

void cohort_group::close(const Error &cause) noexcept {
  engine_.close(cause);
  release_resources();
}

void cohort_group::release_resources() noexcept {
  if (!comms_) return;
  watchdog_.drain();
  devices_ = nullptr;
  while (!runners_.empty()) runners_.pop_back();
  team_.reset();
  engine_.close_links();
  if (engine_.has_left_messages() || watchdog_.knows_of_trouble()) comms_.quarantine();
  comms_.free();
}

void cohort_group::run_in_turn(const Call &call, double time_limit) {
  team_->require_route(call);
  engine_.history().note(call.signature);
  if (devices_ != nullptr) devices_->admit(call);
  core::Request request;
  request.time_limit = time_limit;
  try {
    request.task = engine_.has_collectives() ? run_kept(*front_, call, {}) : front_->run(call);
  } catch (...) {
    raise_breakage();
  }
  core::run_blocking(engine_, Kind::collective, request);
}

void cohort_group::finish(core::Link &link, const Call &call) {
  core::Task rest;
  try {
    rest = core::finish_on(link);
  } catch (...) {
    raise_breakage();
  }
  core::run_blocking(engine_, Kind::collective, std::move(rest), core::Backoff(call.patience != 0));
}

void cohort_group::raise_breakage() { throw Error(engine_.break_with(current_error())); }

core::Request *cohort_group::start(const Call &call, core::BlockArrays layout) {
  team_->require_route(call);
  if (devices_ != nullptr) devices_->admit(call);
  engine_.history().note(call.signature);
  std::unique_ptr<core::Request> request;
  try {
    request = std::make_unique<core::Request>();
    request->task =
        run_kept(*front_, call, std::move(layout), devices_ != nullptr ? devices_->launch_order_for(call) : nullptr);
  } catch (...) {
    raise_breakage();  // The other ranks have started.
  }
  engine_.submit(*request, Kind::collective);
  return engine_.hand_out(std::move(request));
}

void cohort_group::barrier(double time_limit) {
  Call call{};
  call.collective = COHORT_BARRIER;
  call.is_on_host = true;
  call.signature.collective = COHORT_BARRIER;
  call.signature.sequence = next_sequence();
  // A late rank can pass one barrier that the others have given up, and would then wait for them in MPI for ever.
  run_in_turn(call, time_limit);
  run_in_turn(call, time_limit);
}

void cohort::group::raise_no_group() {
  fail(COHORT_ERR_STATE,
       "the group is NULL; call cohort_init and use cohort_world(), or make a group with cohort_group_from_mpi");
}
