// Runs an exchange whose fields lie in host memory.
#pragma once

#include <memory>
#include <vector>

#include "exchange/outgoing.hpp"

namespace cohort::exchange {

// It keeps its memory from one start to the next. What it throws breaks the group.
class Exchange {
 public:
  Exchange(messages::Router &router, const Addressing &addressing) : router_(router), addressing_(addressing) {}

  // Copies the fields, and keeps their graphs until release(). For an exchange that outlasts its call.
  std::span<const Field> keep(std::span<const Field> fields);
  // With `is_unattended` the program may leave Cohort, so nothing that a partner needs is left for later.
  void start(std::span<const Field> fields, bool is_unattended);
  // Does a bounded amount of work, and says whether there was any. Somebody else must poll the router.
  bool advance();
  bool is_done() const { return first_unfinished_ == count_; }
  // A rank that it is waiting for, or the last that it did wait for.
  int laggard() const { return laggard_; }
  // Ends it, whether it is done or not.
  void release() noexcept;

  // Of the buffers for packed messages, when it was last released.
  size_t kept_bytes() const { return kept_bytes_; }

  std::unique_ptr<Exchange> next_spare;

 private:
  struct Peer {
    explicit Peer(const Addressing &addressing) : in(addressing), out(addressing) {}
    Incoming in;
    Outgoing out;
    size_t kept_bytes = 0;
  };
  static constexpr size_t nobody = SIZE_MAX;

  void start_self(const Leg &leg, size_t index);
  void start_sends(bool within_node, bool is_unattended);
  bool send_chunks();
  bool conclude_receives();
  bool pass_turn();
  bool copy_to_self();
  bool has_stored(size_t index) const {
    return index == self_ ? own_target_.bytes_left() == 0 : peers_[index]->in.is_done();
  }

  messages::Router &router_;
  const Addressing &addressing_;
  Itinerary itinerary_;
  std::vector<std::unique_ptr<Peer>> peers_;  // one for each leg; those past count_ are left over
  size_t count_ = 0;
  size_t kept_bytes_ = 0;
  size_t first_unfinished_ = 0;
  int laggard_ = COHORT_NO_RANK;
  std::vector<Peer *> packing_;  // whose messages are not all packed yet
  IntrusiveList<messages::Transfer> received_;
  // The legs before this may store their data. It waits for all reads if the exchange overwrites what it sends, and
  // for the leg before if the order matters.
  size_t turn_ = 0;

  // The leg that is copied straight from array to array, if there is one.
  size_t self_ = nobody;
  MessageCursor own_source_, own_target_;

  std::vector<Field> kept_fields_;
  std::vector<std::shared_ptr<Graph>> kept_graphs_;
};

}  // namespace cohort::exchange
