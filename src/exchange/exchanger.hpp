// A rank's exchanges in one group, their requests, and the graphs that are alive.
#pragma once

#include <memory>
#include <vector>

#include "exchange/exchange.hpp"
#include "exchange/gpu_exchanger.hpp"
#include "messages/endpoint.hpp"
#include "support/free_list.hpp"

namespace cohort::exchange {

class Exchanger {
 public:
  // `largest_tag` is that of the endpoint's link.
  Exchanger(progress::Engine &engine, messages::Endpoint &endpoint, int rank, bool checks, int largest_tag);
  // Graphs that outlive it can only be destroyed.
  ~Exchanger();
  Exchanger(const Exchanger &) = delete;

  int rank() const { return addressing_.rank(); }
  const Addressing &addressing() const { return addressing_; }

  // From now on an array may lie on a GPU.
  void use_gpus(std::unique_ptr<GpuExchanger> gpus) { gpus_ = std::move(gpus); }
  // NULL on a rank without one.
  GpuExchanger *gpus() const { return gpus_.get(); }

  // ---- Graphs ----

  // Local: the next number, from `at_least` on, whose tag no graph of this rank has. Throws COHORT_ERR_UNSUPPORTED if
  // all are taken.
  uint64_t free_number(uint64_t at_least = 0) const;
  // For a graph's constructor and destructor.
  void enrol(Graph &graph);
  void withdraw(Graph &graph) noexcept;

  // ---- Exchanges. All fields travel together, and a failure breaks the group. ----

  // Returns when they are done.
  void run(std::span<const Field> fields);
  // The request has been submitted. `is_unattended` is false where the caller goes on to wait for it.
  std::unique_ptr<progress::Request> start(std::span<const Field> fields, bool is_unattended);
  // Runs an exchange of the library's own data, which lies on the host.
  void move(Graph &graph, Direction direction, const void *from, void *to, size_t item_bytes);

 private:
  // An ended exchange comes back, so that the next one finds its memory ready.
  struct Recycler {
    Exchanger *exchanger;
    void operator()(Exchange *exchange) const noexcept;
  };
  using Lease = std::unique_ptr<Exchange, Recycler>;

  Lease lease();
  void run_on_host(std::span<const Field> fields, bool is_programs_call);
  bool advance_fully(Exchange &exchange);
  progress::Task finish(Lease exchange, progress::Request &request);

  progress::Engine &engine_;
  messages::Endpoint &endpoint_;
  messages::Router &router_;
  Addressing addressing_;
  FreeList<Exchange> spares_;
  size_t spare_bytes_ = 0;  // of their buffers
  std::unique_ptr<GpuExchanger> gpus_;

  IntrusiveList<Graph> graphs_;
  std::vector<uint8_t> graphs_with_tag_;
  uint64_t next_number_ = 0;
};

}  // namespace cohort::exchange
