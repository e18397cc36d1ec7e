// Runs an exchange whose messages go through the router, as those of ranks on the host do.
#pragma once

#include <deque>

#include "exchange/exchange.hpp"
#include "exchange/gpu/stager.hpp"
#include "exchange/gpu_exchanger.hpp"
#include "messages/gpu_port.hpp"
#include "progress/request.hpp"

namespace cohort::exchange {

// The packed messages go to a CUDA-aware MPI where that is safe, and otherwise through the host. Partners needn't know
// which. It keeps its memory from one start to the next, and what it throws breaks the group.
class RoutedExchange {
 public:
  // Messages match in order, but each exchange first waits for the GPU. So they send and post in turn.
  struct Turns {
    uint64_t taken = 0;
    uint64_t ended = 0;
  };

  RoutedExchange(messages::Router &router, messages::GpuPort &port, const Addressing &addressing, Turns &turns)
      : router_(router),
        port_(port),
        addressing_(addressing),
        turns_(turns),
        messages_(addressing.rank()),
        on_host_(router, addressing) {}

  // Within the program's call. `given` is the program's stream, as in gpu::StreamDependencies.
  void begin(std::span<const Field> fields, const Placement &placement, const gpu::Stream &given, Caller caller);
  progress::Task run(progress::Request &request);
  // Ends it, whether it is done or not.
  void release() noexcept;

 private:
  struct Peer {
    explicit Peer(const Addressing &addressing) : in(addressing) {}
    Incoming in;
    messages::Transfer out;
  };

  progress::Task run_on_host(progress::Request &request);
  progress::Task run_on_gpus(progress::Request &request);
  void post_receives(gpu::Pointer buffer);
  void start_sends(gpu::Pointer buffer);
  // Each gives a rank that it is waiting for, or COHORT_NO_RANK.
  int conclude_receives();
  int unfinished_send();

  messages::Router &router_;
  messages::GpuPort &port_;
  const Addressing &addressing_;
  Turns &turns_;
  uint64_t turn_ = 0;
  Caller caller_ = Caller::waits;

  Placement placement_;
  ArrayDependencies dependencies_;
  PackedMessages messages_;
  Stager stager_{messages_, placement_};
  messages::GpuPort::MpiPermit permit_;
  std::deque<Peer> peers_;  // one for each leg; those past count_ are left over
  size_t count_ = 0;
  size_t received_count_ = 0;  // the legs before these are done
  size_t sent_count_ = 0;
  IntrusiveList<messages::Transfer> received_;
  Exchange on_host_;  // for host arrays that had to wait for a stream, or for their turn
  bool is_on_host_ = false;
};

}  // namespace cohort::exchange
