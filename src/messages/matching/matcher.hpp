// Pairs messages with receives by MPI's rules, whichever way the messages come.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "messages/matching/keyed_queues.hpp"
#include "messages/matching/transfer.hpp"
#include "support/pool.hpp"

namespace cohort::messages {

// Programs written for MPI count on sends up to about this size ending before their receives start.
inline constexpr size_t largest_buffered = size_t{64} << 10;
// What an unexpected message counts against its sender's budget, with its bookkeeping.
constexpr size_t cost_of(size_t bytes) { return bytes + 256; }
// The budget of each of so many senders.
size_t budget_among(int senders);

// Names a message whose data has stayed with its sender. Its origin gives the words their meaning.
using Handle = std::array<uint64_t, 3>;

struct Unexpected;

// A way by which messages come.
class Origin {
 public:
  // Starts to move an announced message's data into a receive that has matched it, and completes that in time.
  virtual void pull(const Envelope &envelope, const Handle &handle, Transfer &receive) = 0;
  // Whether `pull` can take this receive. Otherwise the matcher passes the data through a buffer of its own.
  virtual bool can_pull_into(const Transfer &receive) const = 0;
  // A receive has matched a message that had been waiting.
  virtual void release(const Unexpected &message) = 0;

 protected:
  ~Origin() = default;
};

// A message that came before its receive.
struct Unexpected : pool::Pooled {
  // It stands in one queue for each kind of receive that could take it: by source and tag, by one of them, by neither.
  struct Entry : ListNode {
    uint64_t key = 0;
    Unexpected *message = nullptr;
  };
  enum State : uint8_t { with_sender, being_fetched, buffered };

  Unexpected(const Envelope &its_envelope, Origin &its_origin) : envelope(its_envelope), origin(its_origin) {}
  Unexpected(const Unexpected &) = delete;
  ~Unexpected();

  Envelope envelope;
  Origin &origin;
  Handle handle{};
  State state = with_sender;
  size_t cost = 0;  // for its origin to set
  std::byte *data = nullptr;
  std::array<Entry, 4> entries;

  struct Fetch : pool::Pooled {
    Transfer transfer;
    Transfer *receive = nullptr;  // that has matched it meanwhile
  };
  std::unique_ptr<Fetch> fetch;

  Entry in_all;
};

// Shows posted receives to someone else, and so must hear when they go.
class Publisher {
 public:
  virtual void withdraw(Transfer &receive) noexcept = 0;

 protected:
  ~Publisher() = default;
};

// Matching takes a constant time, however many receives and messages wait. No posted receive ever matches an unexpected
// message.
class Matcher final : Holder {
 public:
  using DeviceFiller = void (*)(void *to, const void *from, size_t bytes);

  explicit Matcher(DeviceFiller fill_device = nullptr) : fill_device_(fill_device) {}
  Matcher(const Matcher &) = delete;
  ~Matcher();

  void set_publisher(Publisher &publisher) { publisher_ = &publisher; }

  // Takes the memory for a few messages and receives that wait. An origin calls it as it comes into use.
  void expect_messages();

  // ---- Receives ----

  // Says whether it now waits for a message. If so, it adds one to `*waiting` for as long.
  bool post(Transfer &receive, uint32_t *waiting);
  // Takes back a receive that waits. Says whether it did.
  bool withdraw(Transfer &receive) noexcept;
  // Of the message that such a receive of the program's would take, or NULL.
  const Envelope *probe(int from, int tag) const;

  bool has_fetched() const { return !fetched_.is_empty(); }
  bool has_unexpected() const { return !all_.is_empty(); }
  std::vector<Envelope> unexpected_messages() const;
  // The receive that would take such a message, or NULL.
  Transfer *find_receive(const Envelope &envelope) const;

  // ---- Messages. Each returns NULL if a receive has matched. ----

  Unexpected *arrive(const Envelope &envelope, const void *data, Origin &origin) {
    if (envelope.context == Context::exchange) return arrive_in_chunks(envelope, data, origin);
    Transfer *receive = match(envelope);
    if (receive == nullptr) return &buffer(envelope, data, origin);
    deliver(*receive, data);
    return nullptr;
  }
  // Whether the last chunk went to a sink that takes turns. Asking resets it.
  bool is_sinks_turn() { return std::exchange(is_sinks_turn_, false); }
  Unexpected *announce(const Envelope &envelope, const Handle &handle, Origin &origin);
  // Brings an announced message's data into this rank's memory, though it has no receive.
  void fetch(Unexpected &message);
  // Finishes the fetches whose data has come.
  void collect_fetched() {
    if (!fetched_.is_empty()) [[unlikely]]
      finish_fetches();
  }

 private:
  static constexpr uint64_t key_of(Context context, int source, int tag) {
    return uint64_t{static_cast<uint32_t>(source)} << 32 | static_cast<uint32_t>(tag) << 2 |
           static_cast<uint8_t>(context);
  }
  static uint64_t key_of_receive(const Transfer &receive) { return key_of(receive.context, receive.peer, receive.tag); }
  static uint64_t key_of_entry(const Unexpected::Entry &entry) { return entry.key; }
  static bool has_wildcard(const Transfer &receive) {
    return receive.peer == COHORT_ANY_RANK || receive.tag == COHORT_ANY_TAG;
  }

  bool abandon(Transfer &receive) noexcept override;

  Transfer *match(const Envelope &envelope);
  void remove(Transfer &receive) noexcept;
  void deliver(Transfer &receive, const void *data) const;
  std::unique_ptr<Unexpected> make_unexpected(const Envelope &envelope, Origin &origin);
  Unexpected &enqueue(std::unique_ptr<Unexpected> message) noexcept;
  Unexpected &buffer(const Envelope &envelope, const void *data, Origin &origin);
  Unexpected *arrive_in_chunks(const Envelope &chunk, const void *data, Origin &origin);
  void dequeue(Unexpected &message);
  void take(Unexpected &message, Transfer &receive);
  bool take_chunk(Unexpected &chunk, Transfer &receive);
  void finish_fetches();

  KeyedQueues<Transfer, key_of_receive> posted_;
  size_t wildcards_ = 0;  // among them
  uint64_t posts_ = 0;
  bool is_sinks_turn_ = false;
  KeyedQueues<Unexpected::Entry, key_of_entry> unexpected_;
  IntrusiveList<Unexpected::Entry> all_;  // owns them, and also those that are matched but still being fetched
  IntrusiveList<Transfer> fetched_;
  Publisher *publisher_ = nullptr;
  DeviceFiller fill_device_;
};

}  // namespace cohort::messages
