// A group: what stands behind a cohort_group_t.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "batch/recorder.hpp"
#include "bootstrap/communicators.hpp"
#include "bootstrap/peer_table.hpp"
#include "bootstrap/watchdog.hpp"
#include "collectives/team.hpp"
#include "progress/engine.hpp"
#include "progress/waiting.hpp"
#include "support/settings.hpp"

namespace cohort::collectives {
class DeviceRunner;
}  // namespace cohort::collectives

struct cohort_group {
 public:
  using Call = cohort::collectives::Call;

  // Local. It takes the communicators once nothing more can fail, and works once it has been set up.
  cohort_group(cohort::bootstrap::Communicators &comms, cohort::Settings settings, std::string tag);
  ~cohort_group();

  // Collective. Fails on all ranks or on none.
  void set_up();
  // Lets go of MPI and of all links. Later calls fail with `cause`.
  void close(const cohort::Error &cause) noexcept;

  int rank() const { return comms_.rank(); }
  int size() const { return comms_.size(); }
  const std::string &tag() const { return tag_; }
  const cohort::Settings &settings() const { return settings_; }
  const cohort::bootstrap::PeerTable &peer_table() const { return peer_table_; }
  const cohort::bootstrap::Communicators &communicators() const { return comms_; }
  cohort::progress::Engine &engine() { return engine_; }
  // For messages in the collectives' lane, and in the program's.
  cohort::progress::Link &message_link() const { return *message_link_; }
  cohort::progress::Link &user_link() const { return *(mailbox_ != nullptr ? mailbox_ : message_link_); }
  // Those that the group may use, best first.
  const std::vector<const cohort_transport_t *> &transports() const { return transports_; }
  cohort::batch::Recorder &recorder() { return recorder_; }

  // A call that can be recorded doesn't get here while a batch is open.
  uint64_t next_sequence() {
    recorder_.require_closed();
    return engine_.history().next_sequence();
  }

  cohort::collectives::Route route(const Call &call) const { return front_->select(call); }
  void require_route(const Call &call) const { team_->require_route(call); }
  // The head of the chain of runners, for work that is itself one of the engine's collectives.
  cohort::collectives::Runner &runner() { return *front_; }

  // NULL unless some rank has a GPU that the group may use.
  cohort::collectives::DeviceRunner *devices() const { return devices_; }
  std::string why_no_gpu() const;
  void set_stream(void *stream);

  // Returns when the collective is done.
  void run(Call &call) {
    cohort::progress::Link *link = team_->shortcut(call);
    if (link == nullptr || front_ != &*team_ || engine_.has_collectives()) return run_in_turn(call);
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
    if (!is_done) finish(*link, call);
  }
  // Starts it. `layout` holds the arrays that the call points to.
  cohort::progress::Request *start(const Call &call, cohort::collectives::BlockArrays layout);
  // `time_limit` is as in a request.
  void barrier(double time_limit = 0);

 private:
  const cohort_transport_t *open_links(const std::vector<int> &everyone, cohort::collectives::Links &links);
  cohort::progress::Link *open_link(const cohort_transport_t &transport, const std::vector<int> &everyone);
  void open_mailbox();
  void add_device_runner();
  void bind_device();
  void put_in_front(std::unique_ptr<cohort::collectives::Runner> runner);
  void run_in_turn(const Call &call, double time_limit = 0);
  void release_resources() noexcept;
  void finish(cohort::progress::Link &link, const Call &call);
  [[noreturn]] void raise_breakage();

  std::string tag_;
  cohort::Settings settings_;
  cohort::collectives::Preferences preferences_;
  std::vector<const cohort_transport_t *> transports_;
  cohort::progress::Engine engine_;
  cohort::bootstrap::Communicators comms_;
  cohort::bootstrap::PeerTable peer_table_;
  cohort::bootstrap::Watchdog watchdog_;
  cohort::progress::Link *message_link_ = nullptr;
  cohort::progress::Link *mailbox_ = nullptr;  // with MPI beside it, if some ranks are on other nodes
  std::optional<cohort::collectives::Team> team_;
  std::vector<std::unique_ptr<cohort::collectives::Runner>> runners_;  // in front of the team, the nearest first
  cohort::collectives::Runner *front_ = nullptr;
  cohort::collectives::DeviceRunner *devices_ = nullptr;  // one of the runners
  cohort::batch::Recorder recorder_;
};

namespace cohort::group {

using Group = cohort_group;

[[noreturn]] void raise_no_group();

// The group behind a handle from the program.
inline Group &usable(cohort_group_t group) {
  if (group == nullptr) [[unlikely]]
    raise_no_group();
  group->engine().require_unbroken();
  return *group;
}

}  // namespace cohort::group
