// A group: what stands behind a cohort_group_t.
#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>

#include "bootstrap/census.hpp"
#include "bootstrap/communicators.hpp"
#include "bootstrap/watchdog.hpp"
#include "collectives/team.hpp"
#include "progress/engine.hpp"
#include "progress/waiting.hpp"
#include "support/log.hpp"
#include "support/settings.hpp"

namespace cohort::bootstrap {
struct Scope;
}  // namespace cohort::bootstrap

namespace cohort::collectives {
class DeviceRunner;
}  // namespace cohort::collectives

namespace cohort::exchange {
class Exchanger;
}  // namespace cohort::exchange

namespace cohort::messages {
class Endpoint;
}  // namespace cohort::messages

namespace cohort::profile {
class Account;
}  // namespace cohort::profile

namespace cohort::group {

// What src/batch keeps for a group. The group only owns it, and knows whether a batch is open.
class BatchState {
 public:
  BatchState() = default;
  BatchState(const BatchState &) = delete;
  virtual ~BatchState() = default;
};

}  // namespace cohort::group

struct cohort_group : cohort::Handle<cohort::HandleKind::group> {
 public:
  using Call = cohort::collectives::Call;

  // Local. It takes the communicators once nothing more can fail, and works once it has been set up.
  cohort_group(cohort::bootstrap::Communicators &comms, cohort::Settings settings, std::string tag);
  ~cohort_group();

  // Collective. Fails on all ranks or on none.
  void set_up(cohort::bootstrap::Census census);
  // Lets go of MPI and of all links. Later calls fail with `cause`.
  void close(const cohort::Error &cause) noexcept;

  int rank() const { return comms_.rank(); }
  int size() const { return comms_.size(); }
  const std::string &tag() const { return tag_; }
  const cohort::Settings &settings() const { return settings_; }
  const cohort::bootstrap::PeerTable &peer_table() const { return peer_table_; }
  cohort::bootstrap::Communicators &communicators() { return comms_; }
  cohort::progress::Engine &engine() { return engine_; }
  cohort::messages::Endpoint &endpoint() { return *endpoint_; }
  // The first call makes it.
  cohort::exchange::Exchanger &exchanger();
  // Those that the group may use, best first.
  const std::vector<const cohort_transport_t *> &transports() const { return transports_; }

  // NULL without COHORT_REPORT and COHORT_TRACE.
  cohort::profile::Account *account() const { return account_; }
  void set_account(cohort::profile::Account &account) { account_ = &account; }

  // cohort_decompose keeps its last result here, since a program may go on to ask for every rank's block.
  std::any &decomposition() { return decomposition_; }

  struct ExactSums {
    int long_ones_left = 0;   // that travel with all their digits, since a recent one was too long for less
    bool are_queued = false;  // on the stream, which takes NCCL. It is the same on all ranks.
  };
  ExactSums &exact_sums() { return exact_sums_; }
  const ExactSums &exact_sums() const { return exact_sums_; }

  std::unique_ptr<cohort::group::BatchState> &batch_state() { return batch_state_; }
  bool is_recording() const { return is_recording_; }
  void set_recording(bool is_recording) { is_recording_ = is_recording; }
  void require_not_recording() const {
    if (is_recording_) [[unlikely]]
      raise_recording();
  }

  // A call that can be recorded doesn't get here while a batch is open.
  uint64_t next_sequence() {
    require_not_recording();
    engine_.move_to_this_thread();
    return engine_.history().next_sequence();
  }

  // Tells apart, in the signatures, the communicators for which the drop-in uses the group. Otherwise it is 0.
  uint32_t context() const { return context_; }
  void set_context(uint32_t context) { context_ = context; }

  cohort::collectives::Route route(const Call &call) const { return front_->select(call); }
  void require_route(const Call &call) const { team_->require_route(call); }
  bool has_route(const Call &call) const { return team_->has_route(call); }
  // The head of the chain of runners, for work that is itself one of the engine's collectives.
  cohort::collectives::Runner &runner() { return *front_; }

  // NULL unless some rank has a GPU that the group may use.
  cohort::collectives::DeviceRunner *devices() const { return devices_; }
  std::string why_no_gpu() const;
  void set_stream(void *stream);

  // Returns when the collective is done.
  void run(Call &call) {
    cohort::progress::Link *link = team_->fast_path(call);
    if (link == nullptr || engine_.has_collectives() || (front_ != &*team_ && !passes_the_runners(call)))
      return run_in_turn(call);
    call.patience = cohort::progress::patience();
    bool is_done = false;
    try {
      is_done = link->start(call);
    } catch (...) {
      engine_.history().note(call.signature);
      raise_breakage();
    }
    // Not before: copying the signature would wait for the stores that have just made it.
    engine_.history().note(call.signature);
    is_done ? engine_.thread().keep_moving(link->ticks_of_last_start()) : finish(*link, call);
  }
  // Starts it. `layout` holds the arrays that the call points to.
  cohort::progress::Request *start(const Call &call, cohort::collectives::BlockArrays layout);
  // `time_limit` is as in a request.
  void barrier(double time_limit = 0);

 private:
  const cohort_transport_t *open_links(const std::vector<int> &everyone, cohort::collectives::Links &links,
                                       const cohort::bootstrap::Scope &whole);
  cohort::progress::Link *open_link(const cohort_transport_t &transport, const std::vector<int> &everyone,
                                    const cohort::bootstrap::Scope &whole);
  void open_message_segment(const cohort::bootstrap::Scope &node);
  void open_rail_link();
  void add_device_runner(const cohort::bootstrap::GpuCensus &gpus);
  void add_device_exchanger();
  void bind_device();
  void put_in_front(std::unique_ptr<cohort::collectives::Runner> runner);
  bool passes_the_runners(const Call &call) const;
  void run_in_turn(const Call &call, double time_limit = 0);
  void release_resources() noexcept;
  void finish(cohort::progress::Link &link, const Call &call);
  [[noreturn]] void raise_breakage();
  [[noreturn]] static void raise_recording();

  std::string tag_;
  cohort::Settings settings_;
  cohort::collectives::Preferences preferences_;
  std::vector<const cohort_transport_t *> transports_;
  cohort::progress::Engine engine_;
  cohort::DebugLog log_;
  cohort::bootstrap::Communicators comms_;
  std::optional<cohort::bootstrap::Communicators> rail_comms_;  // for the MPI's own collectives between nodes
  cohort::bootstrap::PeerTable peer_table_;
  cohort::bootstrap::Watchdog watchdog_;
  cohort::progress::Link *message_link_ = nullptr;  // moves bytes between all ranks
  std::unique_ptr<cohort::messages::Endpoint> endpoint_;
  std::unique_ptr<cohort::exchange::Exchanger> exchanger_;
  std::optional<cohort::collectives::Team> team_;
  std::vector<std::unique_ptr<cohort::collectives::Runner>> runners_;  // in front of the team, the nearest first
  cohort::collectives::Runner *front_ = nullptr;
  cohort::collectives::DeviceRunner *devices_ = nullptr;  // one of the runners
  std::any decomposition_;
  ExactSums exact_sums_;
  bool has_own_gpu_ = false;  // that the group may use
  bool is_recording_ = false;
  uint32_t context_ = 0;
  cohort::profile::Account *account_ = nullptr;
  std::unique_ptr<cohort::group::BatchState> batch_state_;
};

namespace cohort::group {

using Group = cohort_group;

[[noreturn]] void raise_no_group();

// The group behind a handle from the program, even if it is broken.
inline Group &existing(cohort_group_t group) {
  if (group == nullptr) [[unlikely]]
    raise_no_group();
  Group::refuse_if_stale(group);
  return *group;
}

inline Group &usable(cohort_group_t group) {
  existing(group).engine().require_unbroken();
  return *group;
}

}  // namespace cohort::group
