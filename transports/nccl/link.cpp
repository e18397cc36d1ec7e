// One NCCL communicator. It is not a blocking one, since NCCL would wait for peers in set-up and whenever it first uses
// a connection, and could then not be aborted.
#include <cstring>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "transports/common/entry.hpp"
#include "transports/nccl/calls.hpp"

namespace cohort::nccl {
namespace {

// Keeps the first failure of a series of calls that must all be made.
class Outcome {
 public:
  void note(ncclResult_t result, const char *call) {
    if (call_ != nullptr || result == ncclSuccess || result == ncclInProgress) return;
    result_ = result;
    call_ = call;
  }
  void raise() const { check(result_, call_); }

 private:
  ncclResult_t result_ = ncclSuccess;
  const char *call_ = nullptr;
};

class Link {
 public:
  explicit Link(const cohort_site_t &site) : site_(site) {}
  Link(const Link &) = delete;
  // Only a communicator that has been finalized can be destroyed without waiting for anybody.
  ~Link() {
    if (comm_ != nullptr && phase_ == Phase::finalized) ncclCommDestroy(std::exchange(comm_, nullptr));
    abort_communicator();
  }

  const cohort_site_t &site() const { return site_; }

  // An id holds a socket and a thread until it is used, so only one rank makes one.
  void connect(int step, const void *cards, void *card, int *done) {
    *done = 0;
    if (step == 0) {
      ncclUniqueId id{};
      if (site_.rank == 0) check(ncclGetUniqueId(&id), "ncclGetUniqueId");
      std::memcpy(card, &id, sizeof id);
      *done = 1;
    } else if (phase_ == Phase::opened) {
      std::memcpy(&id_.emplace(), cards, sizeof(ncclUniqueId));
      phase_ = Phase::running;
    } else {
      advance(done);
    }
  }

  void start(const cohort_call_t *call, int *done) {
    note_capture(call->stream);
    calls_.push_back(call);
    *done = 0;
  }
  void send(cohort_transfer_t *transfer) { note(*transfer, true); }
  void recv(cohort_transfer_t *transfer) { note(*transfer, false); }

  void advance(int *done) {
    *done = 0;
    if (has_notes()) {
      if (comm_ != nullptr && !is_settled()) return;
      void *self = this;
      launch({&self, 1});
    }
    *done = static_cast<int>(is_settled());
  }

  void test(cohort_transfer_t *transfer) {
    int done = 0;
    advance(&done);
    if (done == 0) return;
    transfer->message_bytes = transfer->bytes;
    transfer->state = COHORT_TRANSFER_DONE;
  }

  void abandon(cohort_transfer_t *transfer) noexcept {
    const auto is_it = [&](const Message &message) { return message.transfer == transfer; };
    if (std::erase_if(messages_, is_it) != 0) transfer->state = COHORT_TRANSFER_CANCELLED;
  }

  void progress() {
    if (comm_ != nullptr) is_settled();
  }

  void abort(cohort_result_t /*result*/, const char * /*text*/) noexcept {
    forget_notes();
    abort_communicator();
  }

  void finish(int *done) {
    *done = static_cast<int>(is_settled());
    if (*done == 0) return;
    if (phase_ == Phase::running) {
      phase_ = Phase::finalizing;
      *done = 0;
      check(ncclCommFinalize(comm_), "ncclCommFinalize");
    } else {
      phase_ = Phase::finalized;
    }
  }

  // NCCL's group is open only in here, so it always gets its end, and never takes in a call of the program's.
  static void launch(std::span<void *const> links) {
    check(ncclGroupStart(), "ncclGroupStart");
    Outcome outcome;
    bool was_refused = false;
    for (void *link : links) was_refused = !static_cast<Link *>(link)->hand_over(outcome) || was_refused;
    outcome.note(ncclGroupEnd(), "ncclGroupEnd");
    try {
      outcome.raise();
    } catch (...) {
      // A refused ncclCommInitRankConfig leaves a group of its own open.
      if (was_refused) ncclGroupEnd();
      throw;
    }
  }

 private:
  enum class Phase { opened, running, finalizing, finalized };
  struct Message {
    cohort_transfer_t *transfer;
    bool is_sent;
  };

  // Both ends leave an empty message out.
  void note(cohort_transfer_t &transfer, bool is_sent) {
    note_capture(transfer.stream);
    if (transfer.bytes != 0) return messages_.push_back({&transfer, is_sent});
    transfer.message_bytes = 0;
    transfer.state = COHORT_TRANSFER_DONE;
  }
  void note_capture(void *stream) {
    if (was_captured_ == 0 && stream != nullptr) site_.devices->is_capturing(stream, &was_captured_);
  }
  bool has_notes() const { return id_.has_value() || !calls_.empty() || !messages_.empty(); }
  void forget_notes() {
    id_.reset();
    calls_.clear();
    messages_.clear();
  }

  // NCCL stops its kernels at once, but returns only when the graphs that captured them are gone. The program can
  // destroy those only after it has heard of the failure.
  void abort_communicator() noexcept {
    ncclComm_t comm = std::exchange(comm_, nullptr);
    if (comm == nullptr) return;
    try {
      // NCCL makes its caller's device current as it ends, and with that a context. A new thread's is device 0.
      const auto on_own_device = [comm, enter = site_.devices->enter, device = site_.device] {
        void *previous = nullptr;
        enter(device, &previous);
        ncclCommAbort(comm);
      };
      if (was_captured_ != 0) return std::thread(on_own_device).detach();
    } catch (...) {  // There is no thread to be had.
    }
    ncclCommAbort(comm);
  }

  // Whether all that was launched is on its stream.
  bool is_settled() const {
    if (comm_ == nullptr) fail(COHORT_ERR_TRANSPORT, "the NCCL communicator is gone");
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(comm_, &state), "ncclCommGetAsyncError");
    check(state, "NCCL");
    if (state != ncclSuccess) return false;
    // Up to about 2.25, only a call like this one clears the thread's record of the finished job, which the next
    // communicator's group would trip over.
    int ranks = 0;
    check(ncclCommCount(comm_, &ranks), "ncclCommCount");
    return true;
  }

  // False if NCCL refused to begin the communicator.
  bool hand_over(Outcome &outcome) noexcept {
    const bool has_begun = !id_ || begin(*id_, outcome);
    for (const cohort_call_t *call : calls_) outcome.note(enqueue(*call, comm_), "an NCCL collective");
    for (const auto [transfer, is_sent] : messages_) {
      auto *stream = static_cast<cudaStream_t>(transfer->stream);
      if (is_sent) {
        outcome.note(ncclSend(transfer->buffer, transfer->bytes, ncclUint8, transfer->peer, comm_, stream), "ncclSend");
      } else {
        outcome.note(ncclRecv(transfer->buffer, transfer->bytes, ncclUint8, transfer->peer, comm_, stream), "ncclRecv");
      }
    }
    forget_notes();
    return has_begun;
  }

  bool begin(const ncclUniqueId &id, Outcome &outcome) noexcept {
    void *previous = nullptr;
    if (site_.devices->enter(site_.device, &previous) != COHORT_SUCCESS) {
      outcome.note(ncclUnhandledCudaError, "cudaSetDevice");
      return true;
    }
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    const ncclResult_t result = ncclCommInitRankConfig(&comm_, site_.size, id, site_.rank, &config);
    site_.devices->leave(previous);
    outcome.note(result, "ncclCommInitRankConfig");
    return result == ncclSuccess || result == ncclInProgress;
  }

  const cohort_site_t &site_;
  ncclComm_t comm_ = nullptr;
  Phase phase_ = Phase::opened;
  int was_captured_ = 0;

  // What has been noted for the next launch.
  std::optional<ncclUniqueId> id_;
  std::vector<const cohort_call_t *> calls_;
  std::vector<Message> messages_;
};

const char *probe(int *major, int *minor, int *patch) {
  const int code = version();
  const int scale = code < 10000 ? 1000 : 10000;
  *major = code / scale;
  *minor = code % scale / 100;
  *patch = code % 100;
  return code >= 21800 ? nullptr : "NCCL is older than 2.18";
}

constexpr cohort_transport_t table = [] {
  using Entries = transports::Entries<Link>;
  cohort_transport_t made{};
  made.struct_size = sizeof made;
  made.abi = COHORT_TRANSPORT_ABI;
  made.flags = COHORT_TRANSPORT_STREAMS;
  made.name = "nccl";
  made.card_size = sizeof(ncclUniqueId);
  made.connect_steps = 2;
  made.open = Entries::open;
  made.connect = Entries::call<&Link::connect, int, const void *, void *, int *>;
  made.offer = [](void * /*link*/, cohort_offer_t *offer) { *offer = {collectives(), SIZE_MAX, nullptr}; };
  made.close = Entries::close;
  made.progress = Entries::call<&Link::progress>;
  made.abort = Entries::plain<&Link::abort, cohort_result_t, const char *>;
  made.send = Entries::call<&Link::send, cohort_transfer_t *>;
  made.recv = Entries::call<&Link::recv, cohort_transfer_t *>;
  made.test = Entries::call<&Link::test, cohort_transfer_t *>;
  made.abandon = Entries::plain<&Link::abandon, cohort_transfer_t *>;
  made.start = Entries::call<&Link::start, const cohort_call_t *, int *>;
  made.advance = Entries::call<&Link::advance, int *>;
  made.takes = [](const cohort_call_t *call) { return static_cast<int>(takes(*call)); };
  made.launch = [](void *const *links, int count) {
    return transports::reported(Entries::self(links[0]).site(), [&] {
      Link::launch({links, static_cast<size_t>(count)});
    });
  };
  made.finish = Entries::call<&Link::finish, int *>;
  return made;
}();

}  // namespace
}  // namespace cohort::nccl

constinit const cohort_module_t cohort_module{sizeof(cohort_module_t), COHORT_TRANSPORT_ABI, cohort::nccl::probe,
                                              &cohort::nccl::table, nullptr};
