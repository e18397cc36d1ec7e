#include "group/group.hpp"

#include "bootstrap/transports.hpp"
#include "collectives/gpu/runner.hpp"
#include "collectives/tuning.hpp"
#include "exchange/exchanger.hpp"
#include "group/registry.hpp"
#include "messages/endpoint.hpp"

using namespace cohort;
using Kind = progress::Engine::Kind;

namespace {

// The task's frame keeps the call, its arrays and its ticket.
progress::Task run_kept(collectives::Runner &runner, const collectives::Call call,
                        [[maybe_unused]] collectives::BlockArrays layout,
                        [[maybe_unused]] std::unique_ptr<gpu::LaunchOrder> launch_order = nullptr) {
  co_await runner.run(call);
}

}  // namespace

cohort_group::cohort_group(bootstrap::Communicators &comms, Settings settings, std::string tag)
    : tag_(std::move(tag)),
      settings_(std::move(settings)),
      preferences_(settings_.algorithm,
                   settings_.tuning ? collectives::parse_tuning(*settings_.tuning) : std::vector<algorithms::Rule>()),
      transports_(bootstrap::allowed_transports(settings_.transports)),
      engine_(tag_.empty() ? concat("of ", comms.size()) : in_quotes(tag_), comms.rank()),
      log_(settings_.debug && comms.rank() == 0 ? engine_.label() : ""),
      comms_(std::move(comms)),
      watchdog_(comms_, peer_table_, engine_, settings_) {}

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
  engine_.stop_serving();
  watchdog_.drain();
  exchanger_.reset();
  devices_ = nullptr;
  while (!runners_.empty()) runners_.pop_back();
  team_.reset();
  endpoint_.reset();
  engine_.close_links();
  if (rail_comms_) rail_comms_->free(engine_.has_left_messages() || watchdog_.knows_of_trouble());
  comms_.free(engine_.has_left_messages() || watchdog_.knows_of_trouble());
}

exchange::Exchanger &cohort_group::exchanger() {
  if (exchanger_ == nullptr) {
    const bool is_mpi = std::string_view(message_link_->name()) == "mpi";
    exchanger_ = std::make_unique<exchange::Exchanger>(engine_, *endpoint_, rank(), settings_.check,
                                                       is_mpi ? mpi::largest_tag() : COHORT_MAX_TAG);
    if (devices_ != nullptr) add_device_exchanger();
  }
  return *exchanger_;
}

// A program that keeps its data on the host has the fast path even where a GPU is in sight.
bool cohort_group::passes_the_runners(const Call &call) const {
  return front_ == devices_ && devices_->passes_through(call);
}

void cohort_group::run_in_turn(const Call &call, double time_limit) {
  team_->require_route(call);
  engine_.history().note(call.signature);
  if (devices_ != nullptr) devices_->admit(call);
  progress::Task task;
  try {
    if (engine_.has_collectives()) {
      task = run_kept(*front_, call, {});
    } else if (front_ != &*team_ && !passes_the_runners(call)) {
      task = front_->run(call);
    } else if (task = team_->start(call); task.advance()) {
      return engine_.thread().keep_moving();
    }
  } catch (...) {
    raise_breakage();
  }
  progress::Request request;
  request.time_limit = time_limit;
  request.task = std::move(task);
  progress::run_blocking(engine_, Kind::collective, request);
}

void cohort_group::finish(progress::Link &link, const Call &call) {
  progress::Task rest;
  try {
    rest = collectives::finish_on(link);
  } catch (...) {
    raise_breakage();
  }
  progress::run_blocking(engine_, Kind::collective, std::move(rest), progress::Backoff(call.patience != 0));
}

void cohort_group::raise_recording() {
  fail(COHORT_ERR_STATE, "the group is recording a batch, and this call can't be a part of one; end the batch first");
}

void cohort_group::raise_breakage() { throw Error(engine_.break_with(current_error())); }

progress::Request *cohort_group::start(const Call &call, collectives::BlockArrays layout) {
  team_->require_route(call);
  if (devices_ != nullptr) devices_->admit(call);
  engine_.history().note(call.signature);
  std::unique_ptr<progress::Request> request;
  try {
    request = std::make_unique<progress::Request>();
    request->task =
        run_kept(*front_, call, std::move(layout), devices_ != nullptr ? devices_->launch_order_for(call) : nullptr);
  } catch (...) {
    raise_breakage();  // The other ranks have started.
  }
  engine_.submit(*request, Kind::collective);
  return engine_.hand_out(std::move(request));
}

void cohort_group::barrier(double time_limit) {
  const Call call = collectives::internal_barrier(progress::barrier_signature(next_sequence()));
  // A late rank can pass one barrier that the others have given up, and would then wait for them in MPI for ever.
  run_in_turn(call, time_limit);
  run_in_turn(call, time_limit);
}

void cohort::group::raise_no_group() {
  fail(COHORT_ERR_STATE,
       "the group is NULL; call cohort_init and use cohort_world(), or make a group with cohort_group_from_mpi");
}
