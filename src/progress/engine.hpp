// A group's pending requests, its links, and whether it still works.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "progress/driver.hpp"
#include "progress/link.hpp"
#include "progress/monitor.hpp"
#include "progress/request.hpp"
#include "progress/thread_state.hpp"

namespace cohort::progress {

// The same text, under a result that says that the group is broken. A message's task that throws it breaks the group.
Error as_breakage(const Error &cause) noexcept;

class Engine {
 public:
  // Collectives run one after another, and any failure of one breaks the group. Messages run side by side.
  enum class Kind { collective, message };

  Engine(std::string label, int rank);
  ~Engine();
  Engine(const Engine &) = delete;

  // The group's name in messages, in quotes.
  const std::string &label() const { return label_; }

  Link &adopt(std::unique_ptr<Link> link);
  // The group is ready. All three are borrowed until stop_serving().
  void start_serving(Monitor &monitor, Driver &driver, Link &mpi);
  // Afterwards no other group's wait touches this one.
  void stop_serving() noexcept;

  // NULL while it isn't serving.
  Monitor *monitor() const { return monitor_; }
  Driver *driver() const { return driver_; }

  // The thread that has used the group last. Its waits keep the group moving.
  ThreadState &thread() const { return *thread_; }
  // Comes first in a call that communicates. Throws COHORT_ERR_STATE if another thread has requests pending here.
  void move_to_this_thread() {
    if (!thread_->is_current()) [[unlikely]]
      change_thread();
  }

  History &history() { return history_; }
  void print_history() const;
  // Raises each rank's entry to the latest call that a link knows it to have made.
  void find_arrivals(std::span<uint64_t> sequences) const;

  bool is_broken() const { return breakage_.has_value(); }
  void require_unbroken() const {
    if (is_broken()) [[unlikely]]
      raise_breakage();
  }
  // Fails every pending request, tells the links and the other ranks, and prints the cause. Only the first cause
  // counts.
  const Error &break_with(const Error &cause) noexcept;

  // Fails every pending request and every later call with `cause`. Tells nobody.
  void close(const Error &cause) noexcept;
  bool is_closed() const { return is_closed_; }
  void close_links() noexcept;
  // Whether work was cut short, so that messages of it may still be under way.
  bool has_left_messages() const { return has_left_messages_; }

  bool has_collectives() const { return collectives_.first != nullptr; }
  bool has_requests() const { return has_collectives() || has_messages(); }
  bool has_messages() const { return messages_.first != nullptr || !parked_.is_empty(); }
  // The same as the program sees it, which doesn't depend on timing: it may not have waited for one that has ended.
  bool has_open_requests() const { return has_requests() || (!is_broken() && open_requests_.use_count() > 1); }
  const Request *first_collective() const { return collectives_.first; }

  // Queues the request, and runs its task as far as it can go now.
  void submit(Request &request, Kind kind) noexcept;

  // For a request without a task.
  void park(Request &request) noexcept {
    request.engine = this;
    parked_.push_back(request);
    update_listing();
  }
  void finish_parked(Request &request) noexcept {
    request.unlink();
    request.engine = nullptr;
  }
  // Gives a submitted request to the program.
  Request *hand_out(std::unique_ptr<Request> request) noexcept {
    request->open_requests = open_requests_;
    return request.release();
  }

  void advance() noexcept;
  // For a wait that has outlasted its spin: lets the links, the driver and the monitor look around, and times the
  // awaited request.
  void poll_links() noexcept;
  void time(Request &request) noexcept;
  // For a group that no call is using.
  void serve_peers() noexcept { driver_->serve_peers(); }
  void give_mpi_a_turn() noexcept;

 private:
  struct Queue {
    Request *first = nullptr;
    Request **end = &first;

    void push(Request &request);
    // Takes out the request that `place` points to, and finishes it.
    void finish(Request **place);
  };

  // Whether the request has ended. If it broke the group, it has also left its queue.
  bool step(Request &request, Kind kind) noexcept;
  void change_thread();
  void drop_requests(const Error &cause) noexcept;
  void update_listing() noexcept {
    if (!has_requests()) return among_busy_.unlink();
    if (!among_busy_.is_linked()) thread_->add_busy(among_busy_);
  }
  [[noreturn]] void raise_breakage() const;

  std::optional<Error> breakage_;
  bool is_closed_ = false;
  bool has_left_messages_ = false;
  Queue collectives_;
  Queue messages_;
  IntrusiveList<Request> parked_;
  std::vector<std::unique_ptr<Link>> links_;
  std::shared_ptr<void> open_requests_ = std::make_shared<char>();
  Monitor *monitor_ = nullptr;
  Driver *driver_ = nullptr;
  Link *mpi_ = nullptr;
  History history_;
  std::string label_;
  int rank_;

  ThreadState *thread_;
  ThreadState::Entry among_all_{{}, this};
  ThreadState::Entry among_busy_{{}, this};
};

}  // namespace cohort::progress
