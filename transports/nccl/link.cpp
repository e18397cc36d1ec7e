// The link, none of whose entries may wait for a peer. NCCL does, in set-up and whenever it first uses a connection.
//
// A nonblocking communicator waits on a thread of NCCL's, and can be aborted meanwhile. But from 2.23 it makes a thread
// for every launch. So where the core allows, the communicator blocks, and only what may wait gets a thread: an errand.
// An abort then ends the errand's wait through Communicator::interrupt().
#include <chrono>
#include <cstring>
#include <future>
#include <memory>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "transports/common/entry.hpp"
#include "transports/nccl/card.hpp"
#include "transports/nccl/communicator.hpp"
#include "transports/nccl/connections.hpp"

namespace cohort::nccl {
namespace {

using namespace std::chrono_literals;

class Link {
 public:
  explicit Link(const cohort_site_t &site) : site_(site) {}
  Link(const Link &) = delete;
  ~Link() { let_go(); }

  const cohort_site_t &site() const { return site_; }

  // An id holds a socket and a thread until it is used, so only one rank makes one.
  void connect(int step, const void *cards, void *card, int *done) {
    *done = 0;
    if (step == 0) {
      Card own{{}, may_block(site_)};
      if (site_.rank == 0) check(ncclGetUniqueId(&own.id), "ncclGetUniqueId");
      std::memcpy(card, &own, sizeof own);
      *done = 1;
    } else if (communicator_ == nullptr) {
      const bool all_block = all_may_block(cards, site_.size);
      blocks_ = all_block || must_block();
      communicator_ = std::make_shared<Communicator>(site_, Card::of(cards, 0).id, blocks_);
      awaits_launch_ = true;
      awaits_child_ = all_block && site_.size > 1;
    } else {
      advance(done);
      if (*done == 0 || !std::exchange(awaits_child_, false)) return;
      *done = 0;
      run([](Communicator &communicator) { communicator.make_child(); }, Wait::to_the_end);
    }
  }

  void start(const cohort_call_t *call, int *done) {
    append(notes_, *call, site_.rank, site_.size);
    *done = 0;
  }
  void send(cohort_transfer_t *transfer) { note(*transfer, Operation::send); }
  void recv(cohort_transfer_t *transfer) { note(*transfer, Operation::recv); }

  void advance(int *done) {
    *done = static_cast<int>(is_settled());
    if (*done == 0 || (notes_.empty() && !awaits_launch_)) return;
    const auto launch_alone = [](Communicator &communicator) {
      Communicator *const only = &communicator;
      Communicator::launch({&only, 1});
    };
    run(launch_alone, hand_over() ? Wait::until_interrupted : Wait::never);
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
    const auto is_it = [&](const Operation &operation) { return operation.transfer == transfer; };
    if (std::erase_if(notes_, is_it) != 0) transfer->state = COHORT_TRANSFER_CANCELLED;
  }

  // An errand's outcome is left for the call that has started it.
  void progress() {
    if (communicator_ != nullptr && !errand_.joinable()) communicator_->is_settled();
  }

  void abort(cohort_result_t /*result*/, const char * /*text*/) noexcept {
    notes_.clear();
    let_go();
  }

  void finish(int *done) {
    *done = static_cast<int>(is_settled());
    if (*done == 0) return;
    if (std::exchange(is_finishing_, true)) {
      was_captured_ = false;  // NCCL has waited for the graphs.
      return;
    }
    *done = 0;
    run([](Communicator &communicator) { communicator.finalize(); }, Wait::to_the_end);
  }

  // All the peers are among them, so none is waited for.
  static void launch(std::span<void *const> links) {
    std::vector<Communicator *> all;
    all.reserve(links.size());
    for (void *each : links) {
      auto &link = *static_cast<Link *>(each);
      link.hand_over();
      link.awaits_child_ = false;
      all.push_back(&link.communicator());
    }
    Communicator::launch(all);
  }

 private:
  // How some work on a communicator that blocks may wait for a peer.
  enum class Wait { never, until_interrupted, to_the_end };

  Communicator &communicator() const {
    if (communicator_ == nullptr) fail(COHORT_ERR_TRANSPORT, "the NCCL communicator is gone");
    return *communicator_;
  }

  // Both ends leave an empty message out.
  void note(cohort_transfer_t &transfer, Operation::Kind kind) {
    if (transfer.bytes != 0) {
      return notes_.push_back({kind, transfer.peer, transfer.buffer, transfer.buffer, transfer.bytes, ncclUint8,
                               ncclSum, transfer.stream, &transfer});
    }
    transfer.message_bytes = 0;
    transfer.state = COHORT_TRANSFER_DONE;
  }

  // Says whether a blocking launch of the notes may wait for a peer. A captured one may, to register its buffers.
  bool hand_over() {
    int is_captured = 0;
    if (!notes_.empty() && notes_[0].stream != nullptr) site_.devices->is_capturing(notes_[0].stream, &is_captured);
    was_captured_ = was_captured_ || is_captured != 0;
    const bool may_connect = blocks_ && connections_.add(notes_);
    communicator().notes().swap(notes_);
    return std::exchange(awaits_launch_, false) || may_connect || is_captured != 0;
  }

  void run(void (*work)(Communicator &), Wait wait) {
    if (!blocks_ || wait == Wait::never) return work(communicator());
    errands_wait_ = wait;
    std::promise<void> outcome;
    outcome_ = outcome.get_future();
    errand_ = std::thread([work, communicator = communicator_, outcome = std::move(outcome)]() mutable {
      try {
        work(*communicator);
        // NCCL's configuration file may have made it nonblocking, and a job can't outlive the thread that began it.
        while (!communicator->is_settled() && communicator.use_count() > 1) std::this_thread::sleep_for(20us);
        outcome.set_value();
      } catch (...) {
        outcome.set_exception(std::current_exception());
      }
    });
  }

  bool errand_ends_within(std::chrono::seconds time) const {
    return outcome_.wait_for(time) == std::future_status::ready;
  }

  bool is_settled() {
    if (errand_.joinable()) {
      if (!errand_ends_within(0s)) return false;
      errand_.join();
      outcome_.get();
    }
    return communicator().is_settled();
  }

  // The communicator's last owner ends it. That can't be done while a thread is inside NCCL, so it is left to an errand
  // that won't end. An abort stops the kernels at once, but returns only when the graphs that captured them are gone,
  // and the program can destroy those only after it has heard of the failure.
  void let_go() noexcept {
    if (errand_.joinable()) {
      const bool is_interrupted = errands_wait_ == Wait::until_interrupted && communicator_->interrupt();
      errand_ends_within(is_interrupted ? 2s : 0s) ? errand_.join() : errand_.detach();
    }
    try {
      if (was_captured_ && communicator_ != nullptr) std::thread([last = std::move(communicator_)] {}).detach();
    } catch (...) {  // There is no thread to be had.
    }
    communicator_.reset();
  }

  const cohort_site_t &site_;
  bool blocks_ = false;
  std::shared_ptr<Communicator> communicator_;  // an errand has it to itself, but for interrupt()
  std::vector<Operation> notes_;                // for the next launch
  Connections connections_;
  std::thread errand_;
  Wait errands_wait_ = Wait::never;
  std::future<void> outcome_;
  bool awaits_launch_ = false;  // the communicator's first, which makes it
  bool awaits_child_ = false;
  bool was_captured_ = false;
  bool is_finishing_ = false;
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
  made.card_size = sizeof(Card);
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
