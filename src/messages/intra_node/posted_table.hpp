// The receives that a rank may leave alone, in a form that the node's senders can read and fill.
#pragma once

#include <vector>

#include "messages/intra_node/queue_lock.hpp"
#include "messages/matching/matcher.hpp"

namespace cohort::messages {

struct PostedEntry {
  enum State : uint8_t { unused, posted, on_device, filled };

  uint64_t order;  // the oldest receive that takes a message gets it
  uint64_t address;
  uint64_t bytes;  // of the buffer; once it is filled, of the message
  uint64_t signature;
  int32_t peer;
  int32_t tag;
  Context context;
  State state;
};

// The owner's side. The table lies in its private memory, so it can have any size. All calls need the queue lock.
//
// A receive that the program waits for is not listed. It is younger than all that are, so a sender needn't know of it.
class PostedTable final : public Publisher {
 public:
  PostedTable(shm::Inbox &inbox, Matcher &matcher) : inbox_(inbox), matcher_(matcher) {}

  bool is_empty() const { return unused_.size() == entries_.size(); }
  void publish(Transfer &receive);
  void withdraw(Transfer &receive) noexcept override;

  // This one needs no lock.
  bool has_news() const { return inbox_.deliveries.load(std::memory_order_relaxed) != seen_deliveries_; }
  // Completes the receives that senders have filled. It must come before any matching under the lock.
  void collect() noexcept {
    if (has_news()) [[unlikely]]
      complete_filled();
  }

 private:
  void grow();
  void complete_filled() noexcept;

  shm::Inbox &inbox_;
  Matcher &matcher_;
  std::vector<PostedEntry> entries_;
  std::vector<Transfer *> receives_;
  std::vector<uint32_t> unused_;
  uint64_t published_ = 0;
  uint32_t seen_deliveries_ = 0;
};

// A sender's side: a copy of another rank's table, for as long as it holds that rank's queue lock.
class RemotePostedTable {
 public:
  enum class Outcome {
    delivered,
    unmatched,
    left_to_receiver,  // so no later message may be delivered either, since it could take this one's receive
  };

  RemotePostedTable(shm::MessageSegment &segment, int receiver);

  // `data` is NULL, though the message isn't empty, if it is out of this rank's reach. `chunk_bytes` is what the
  // ring holds under the signature of an exchange's rest.
  Outcome deliver(const Envelope &envelope, const void *data, size_t chunk_bytes);

 private:
  shm::MessageSegment &segment_;
  int receiver_;
  pool::Vector<PostedEntry> entries_;
  pool::Vector<uint32_t> waiting_;  // those that this rank could fill, oldest first
  size_t first_waiting_ = 0;
};

}  // namespace cohort::messages
