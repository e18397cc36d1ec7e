// A group's pending requests, its links, and whether it still works.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "progress/link.hpp"
#include "progress/monitor.hpp"
#include "progress/request.hpp"

namespace cohort::progress {

class Engine {
 public:
  // Collectives run one after another, and any failure of one breaks the group. Messages run side by side.
  enum class Kind { collective, message };

  Engine(std::string label, int rank) : label_(std::move(label)), rank_(rank) {}
  ~Engine() { close_links(); }
  Engine(const Engine &) = delete;

  // The group's name in messages, in quotes.
  const std::string &label() const { return label_; }

  Link &adopt(std::unique_ptr<Link> link);
  // Borrowed until the links are closed.
  void set_monitor(Monitor &watch) { monitor_ = &watch; }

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
  bool has_requests() const { return has_collectives() || messages_.first != nullptr; }
  // The same as the program sees it, which doesn't depend on timing: it may not have waited for one that has ended.
  bool has_open_requests() const { return has_requests() || (!is_broken() && open_requests_.use_count() > 1); }
  const Request *first_collective() const { return collectives_.first; }
  const Request *first_message() const { return messages_.first; }

  // Queues the request, and runs its task as far as it can go now.
  void submit(Request &request, Kind kind) noexcept;

  // Gives a submitted request to the program.
  Request *hand_out(std::unique_ptr<Request> request) noexcept {
    request->open_requests = open_requests_;
    return request.release();
  }

  // For a wait that has outlasted its spin: lets the links and the watch look around, and times the awaited request.
  void poll_links() noexcept;
  void time(Request &request) noexcept;

  // For each engine of this thread that has requests: advances them, or lets its links look around.
  static void advance_all() noexcept;
  static void poll_all_links() noexcept;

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
  void advance() noexcept;
  void drop_requests(const Error &cause) noexcept;
  void update_listing() noexcept;
  [[noreturn]] void raise_breakage() const;

  std::optional<Error> breakage_;
  bool is_closed_ = false;
  bool has_left_messages_ = false;
  Queue collectives_;
  Queue messages_;
  std::vector<std::unique_ptr<Link>> links_;
  std::shared_ptr<void> open_requests_ = std::make_shared<char>();
  Monitor *monitor_ = nullptr;
  History history_;
  std::string label_;
  int rank_;

  Engine **listed_in_ = nullptr;  // the thread's list of engines with requests
  Engine *next_listed_ = nullptr;
};

}  // namespace cohort::progress
