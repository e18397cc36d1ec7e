// A rank's exchanges in a group that has GPUs: chooses the way of each, and refuses what can't be captured.
#pragma once

#include "exchange/gpu/nccl_exchange.hpp"
#include "exchange/gpu/routed_exchange.hpp"
#include "exchange/gpu_exchanger.hpp"
#include "messages/endpoint.hpp"

namespace cohort::exchange {

// Only a group for COHORT_MEMORY_DEVICE takes NCCL. In any other a rank can't know where its partners' arrays lie
// without asking all ranks, and an exchange waits only for its partners.
class DeviceExchanger final : public GpuExchanger {
 public:
  // All must outlive it. `checker` is the group's first runner with COHORT_CHECK, and otherwise NULL.
  DeviceExchanger(progress::Engine &engine, messages::Endpoint &endpoint, collectives::DeviceRoute &route,
                  const Addressing &addressing, collectives::Runner *checker)
      : engine_(engine), endpoint_(endpoint), route_(route), addressing_(addressing), checker_(checker) {}

  void admit(std::span<const Field> fields) override;
  void prepare(std::span<const Field> fields) override;
  std::unique_ptr<progress::Request> start(std::span<const Field> fields, Caller caller) override;

 private:
  // An ended exchange comes back, so that the next one finds its memory ready.
  template <class Run>
  class Spares {
   public:
    struct Recycler {
      Spares *spares;
      void operator()(Run *run) const noexcept {
        run->release();
        spares->idle_.emplace_back(run);
      }
    };
    using Lease = std::unique_ptr<Run, Recycler>;

    template <class... Arguments>
    Lease lease(Arguments &...arguments) {
      if (idle_.empty()) {
        // So that giving one back never allocates.
        if (++made_ > idle_.capacity()) idle_.reserve(2 * made_);
        idle_.push_back(std::make_unique<Run>(arguments...));
      }
      Lease lease(idle_.back().release(), {this});
      idle_.pop_back();
      return lease;
    }

   private:
    std::vector<std::unique_ptr<Run>> idle_;
    size_t made_ = 0;
  };

  bool uses_nccl() const { return !route_.facts().takes_any_memory && route_.way() == gpu::Way::nccl; }
  void locate(std::span<const Field> fields);
  void admit_to_capture(std::span<const Field> fields);
  progress::Task run(Spares<NcclExchange>::Lease exchange, uint64_t sequence,
                     std::unique_ptr<gpu::LaunchOrder> launch_order);
  static progress::Task run(Spares<RoutedExchange>::Lease exchange, progress::Request &request);

  progress::Engine &engine_;
  messages::Endpoint &endpoint_;
  collectives::DeviceRoute &route_;
  const Addressing &addressing_;
  collectives::Runner *checker_;
  Placement placement_;  // of the fields that were located last
  RoutedExchange::Turns turns_;
  Spares<NcclExchange> on_nccl_;
  Spares<RoutedExchange> routed_;
};

}  // namespace cohort::exchange
