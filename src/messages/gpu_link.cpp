#include "messages/gpu_link.hpp"

#include <algorithm>
#include <list>

#include "gpu/arbiter.hpp"
#include "gpu/memory.hpp"
#include "gpu/ordering.hpp"
#include "progress/own_link.hpp"

namespace cohort::messages {
namespace {

struct Message {
  enum Phase { awaiting_stream, fetching, ready, passed, delivering };

  cohort_transfer_t inner{};  // what MPI sees
  void *buffer = nullptr;
  int device = gpu::none;
  bool is_sent = false;
  Phase phase = awaiting_stream;
  gpu::DependencyEvents dependencies;
  gpu::Event copied;
  gpu::Memory room;                      // if it is staged,
  gpu::Arbiter::LaunchLock launch_lock;  // or else, if it is on a device, this

  bool is_staged() const { return room.get() != nullptr; }
  gpu::Stream stream() const {
    if (device == gpu::none) return {};
    return is_sent ? gpu::Arbiter::of(device).to_host() : gpu::Arbiter::of(device).to_device();
  }

  void stage() {
    launch_lock.release();
    if (!is_staged()) room = gpu::Memory::on_host(device, inner.bytes);
    inner.buffer = room.get();
    inner.memory = COHORT_MEMORY_HOST;
  }

  void copy(void *to, const void *from, size_t bytes, Phase next) {
    phase = next;
    stream().copy(to, from, bytes);
    copied.record(stream());
  }

  // Says whether MPI may have it.
  bool prepare() {
    if (phase == awaiting_stream && dependencies.is_open()) {
      phase = ready;
      if (is_sent && is_staged()) copy(room.get(), buffer, inner.bytes, fetching);
    }
    if (phase == fetching && copied.is_done()) phase = ready;
    return phase == ready;
  }
};

class Messages {
 public:
  Messages(progress::Link &mpi, const gpu::Binding &binding) : mpi_(mpi), binding_(binding) {}

  void send(cohort_transfer_t &transfer) { start(transfer, true); }
  void recv(cohort_transfer_t &transfer) { start(transfer, false); }

  void start(cohort_transfer_t &transfer, bool is_sent) {
    new (transfer.own) Iterator(all_.end());
    const int owner = transfer.bytes != 0 ? gpu::owner(transfer.buffer) : gpu::none;
    const bool is_ordered = owner != gpu::none || transfer.lane == COHORT_LANE_USER;
    const gpu::StreamDependencies dependencies(is_ordered ? binding_.stream : gpu::Stream(), owner, owner);
    if (dependencies.is_capturing()) gpu::refuse_capture("it is a message, and NCCL has no tags");

    List made(1);
    Message &message = made.front();
    message.inner = transfer;
    message.buffer = transfer.buffer;
    message.device = owner;
    message.is_sent = is_sent;
    message.dependencies.set(dependencies);
    if (owner != gpu::none) {
      message.inner.memory = COHORT_MEMORY_DEVICE;
      if (may_pass_device_memory(message)) {
        shown_device_ = owner;
      } else {
        message.stage();
      }
    }
    if (Message *last = all_.empty() ? nullptr : &all_.back();
        last != nullptr && last->phase == Message::awaiting_stream) {
      if (!is_sent && last->is_sent && last->buffer == transfer.buffer) last->stage();
    }
    iterator_of(transfer) = made.begin();
    all_.splice(all_.end(), made);
    if (next_ == all_.end()) next_ = iterator_of(transfer);
  }

  void test(cohort_transfer_t &transfer) {
    Message &message = *iterator_of(transfer);
    message.prepare();
    pass_on();
    if (message.phase == Message::passed) {
      const gpu::Scope scope(shown_device_);
      if (!mpi_.test(message.inner)) return;
      if (message.is_sent || !message.is_staged() || message.inner.state != COHORT_TRANSFER_DONE)
        return finish(transfer);
      const size_t bytes = std::min(message.inner.message_bytes, message.inner.bytes);
      message.copy(message.buffer, message.room.get(), bytes, Message::delivering);
    }
    if (message.phase == Message::delivering && message.copied.is_done()) finish(transfer);
  }

  void cancel(cohort_transfer_t &transfer) {
    pass_on();
    Message &message = *iterator_of(transfer);
    const gpu::Scope scope(shown_device_);
    if (message.phase == Message::passed) mpi_.cancel(message.inner);
    if (message.phase >= Message::passed) return;
    message.inner.state = COHORT_TRANSFER_CANCELLED;
    finish(transfer);
  }

  void abandon(cohort_transfer_t &transfer) noexcept {
    const Iterator place = iterator_of(transfer);
    bool is_released = true;
    if (place != all_.end()) {
      const bool is_staged = place->is_staged();
      if (place->phase == Message::passed && !mpi_.abandon(place->inner)) {
        is_released = is_staged;
        place->room.quarantine();
      }
      try {
        if (place->phase == Message::fetching || place->phase == Message::delivering) place->stream().synchronize();
      } catch (...) {  // A device that has failed copies nothing.
      }
      erase(place);
    }
    if (is_released) transfer.state = COHORT_TRANSFER_CANCELLED;
  }

 private:
  using List = std::list<Message, pool::Allocator<Message>>;
  using Iterator = List::iterator;
  static_assert(sizeof(Iterator) <= sizeof(cohort_transfer_t::own));

  static Iterator &iterator_of(cohort_transfer_t &transfer) {
    return *std::launder(reinterpret_cast<Iterator *>(transfer.own));
  }

  // NCCL's work waits until MPI has no device pointer. So a message that the program may leave pending across such
  // work is staged, or a peer that receives it afterwards would never get there.
  bool may_pass_device_memory(Message &message) const {
    if (!binding_.facts.against_mpi.empty()) return false;
    if (shown_device_ != gpu::none && shown_device_ != message.device) return false;
    gpu::Arbiter &arbiter = gpu::Arbiter::of(message.device);
    const bool may_meet_nccl =
        !AwaitedMessages::now() && (binding_.way() == gpu::Way::nccl || arbiter.has_communicator());
    return !may_meet_nccl && gpu::LaunchOrder::is_turn_of(nullptr, 0, false) &&
           message.launch_lock.try_lock_for_mpi(arbiter);
  }

  // In the order in which they were started, which is the order in which they must match.
  void pass_on() {
    while (next_ != all_.end() && next_->prepare()) {
      const gpu::Scope scope(shown_device_);
      Message &message = *next_++;
      message.phase = Message::passed;
      message.is_sent ? mpi_.send(message.inner) : mpi_.recv(message.inner);
    }
  }

  void finish(cohort_transfer_t &transfer) {
    const Iterator place = iterator_of(transfer);
    transfer.peer = place->inner.peer;
    transfer.tag = place->inner.tag;
    transfer.message_bytes = place->inner.message_bytes;
    transfer.state = place->inner.state;
    erase(place);
  }

  void erase(Iterator place) {
    if (place == next_) ++next_;
    all_.erase(place);
    if (all_.empty()) shown_device_ = gpu::none;
  }

  progress::Link &mpi_;
  const gpu::Binding &binding_;
  List all_;
  Iterator next_ = all_.end();  // the first that MPI has not been given
  // MPI needs a buffer's GPU to be current, and a test of any message may post another's receive. So pending messages
  // show it the memory of only one.
  int shown_device_ = gpu::none;
};

}  // namespace

std::unique_ptr<progress::Link> link_for_any_memory(progress::Link &mpi, const gpu::Binding &binding) {
  return progress::own_link(mpi.name(), std::make_unique<Messages>(mpi, binding));
}

}  // namespace cohort::messages
