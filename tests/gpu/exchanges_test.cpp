// What exchanges do on each route, beyond the random ones of tests/parallel. They need two ranks or more.
#include <boost/test/unit_test.hpp>
#include <deque>

#include "cohort_mpi.h"
#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

const Exchange in_place{.in_place = on_all_ranks};
const Exchange sum_back{.goes_back = true, .count = 3, .seed = 1};
const Exchange by_host_operator{.goes_back = true, .opaque_size = 8, .kind = Operator::user_ordered};

struct HaloOnStream : GroupOnStream {
  const Blueprint blueprint = periodic_halo({12, 6, 5}, 2, world_size());
  Pattern halo{blueprint, group};
};

// Puts new buffers on the host for its scope.
class BuffersOnHost {
 public:
  explicit BuffersOnHost(bool are_on_host = true) { buffer_memory = are_on_host ? &host_memory : usual_; }
  BuffersOnHost(const BuffersOnHost &) = delete;
  ~BuffersOnHost() { buffer_memory = usual_; }

 private:
  const Memory *usual_ = buffer_memory;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(gpu_exchanges)

// In a node, the host's messages come as chunks, and the larger ones as a rest after those.
BOOST_AUTO_TEST_CASE(some_ranks_have_host_arrays_and_others_device_arrays) {
  const Pattern halo(periodic_halo({6, 50}, 1, world_size()), world());
  for (const int parity : {0, 1}) {
    const BuffersOnHost memory(world_rank() % 2 == parity);
    for (const size_t count : {1, 2000}) {
      for (const bool blocks : {true, false}) {
        const ExchangeTrial trial({.goes_back = true, .count = count}, halo);
        cohort_request_t request = nullptr;
        trial.start(blocks ? nullptr : &request);
        SUCCEEDS(cohort_wait(&request));
        trial.expect_result();
      }
    }
  }
}

// The one on the host could send at once, and would then meet the other's receive.
BOOST_AUTO_TEST_CASE(a_host_exchange_keeps_its_place_behind_one_that_waits_for_the_gpu) {
  const Group group = group_for(COHORT_MEMORY_ANY);
  const Pattern halo(periodic_halo({6, 5}, 1, world_size()), group);
  std::deque<ExchangeTrial> trials;
  for (const bool is_on_host : {world_rank() != 0, true}) {
    const BuffersOnHost memory(is_on_host);
    trials.emplace_back(Exchange{.seed = trials.size()}, halo);
  }
  std::array<cohort_request_t, 2> requests{};
  {
    const Hold hold(nullptr);
    for (size_t i = 0; i < requests.size(); ++i) trials[i].start(&requests[i]);
  }
  SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
  for (const ExchangeTrial &trial : trials) trial.expect_result();
}

// More than one launch has room for.
BOOST_AUTO_TEST_CASE(a_batch_of_many_fields_with_several_operators) {
  const Pattern halo(periodic_halo({6, 5}, 1, world_size()), world());
  std::deque<ExchangeTrial> trials;
  Dice dice(4);
  while (trials.size() < 70) trials.emplace_back(random_exchange(dice, 40), halo);
  SUCCEEDS(cohort_batch_begin(world()));
  for (const ExchangeTrial &trial : trials) trial.start(nullptr);
  end(world(), blocking);
  for (const ExchangeTrial &trial : trials) trial.expect_result();
}

BOOST_FIXTURE_TEST_CASE(an_exchange_follows_the_stream_without_waiting_for_it, HaloOnStream) {
  ExchangeTrial trial(in_place, halo);
  trial.start(nullptr);
  trial.expect_result();
  trial.refill();
  cohort_request_t request = nullptr;
  {
    const Hold hold(stream);
    trial.start(route_is("nccl") ? nullptr : &request);
    for (int polls = 0, done = 0; polls < 20 && request != nullptr; ++polls) {
      SUCCEEDS(cohort_test(&request, &done));
      BOOST_TEST(done == 0);
    }
    halo.destroy();
  }
  SUCCEEDS(cohort_wait(&request));
  trial.expect_result();
}

// Rank 0's stream must get past its start before the others have started theirs. And their exchanges must end while a
// long kernel, which came between that start and its wait, holds the stream.
BOOST_FIXTURE_TEST_CASE(a_request_overlaps_with_later_work_on_the_stream, HaloOnStream) {
  ExchangeTrial trial(in_place, halo);
  trial.start(nullptr);
  trial.expect_result();
  trial.refill();
  cohort_request_t request = nullptr;
  if (world_rank() == 0) {
    trial.start(&request);
    CUDA(cudaStreamSynchronize(stream));
    const Hold hold(stream);
    MPI_Barrier(MPI_COMM_WORLD);
    SUCCEEDS(cohort_wait(&request));
    MPI_Barrier(MPI_COMM_WORLD);
  } else {
    MPI_Barrier(MPI_COMM_WORLD);
    trial.start(&request);
    SUCCEEDS(cohort_wait(&request));
    SUCCEEDS(cohort_group_synchronize(group));
    MPI_Barrier(MPI_COMM_WORLD);
  }
  trial.expect_result();
}

BOOST_FIXTURE_TEST_CASE(the_first_exchange_can_be_captured_and_so_can_a_request, HaloOnStream) {
  if (!route_is("nccl")) return;
  const std::array<ExchangeTrial, 2> trials{{{in_place, halo}, {sum_back, halo}}};
  const Graph graph(stream, [&] {
    cohort_request_t request = nullptr;
    trials[0].start(nullptr);
    trials[1].start(&request);
    SUCCEEDS(cohort_wait(&request));
  });
  for (const ExchangeTrial &trial : trials) trial.expect_untouched();
  graph.launch();
  for (const ExchangeTrial &trial : trials) trial.expect_result();
}

// Later patterns would get the memory of the tables, if that had gone back to the pool.
BOOST_FIXTURE_TEST_CASE(a_graph_outlives_its_plan_and_its_patterns, HaloOnStream) {
  if (!route_is("nccl")) return;
  Pattern transpose(transposition({9, 7}, world_size()), group);
  std::array<ExchangeTrial, 4> trials{{{in_place, halo}, {sum_back, halo}, {{}, transpose}, {{.seed = 5}, halo}}};
  const Array values{1};
  SUCCEEDS(cohort_batch_begin(group));
  for (size_t i = 0; i < 3; ++i) trials[i].start(nullptr);
  SUCCEEDS(sum(values));
  std::optional<Plan> plan(std::in_place, group);
  trials[3].start(nullptr);
  trials[3].expect_result();
  trials[3].refill();

  const Graph graph(stream, [&] {
    SUCCEEDS(cohort_plan_start(*plan, nullptr));
    trials[3].start(nullptr);
  });
  for (const ExchangeTrial &trial : trials) trial.expect_untouched();
  plan.reset();
  halo.destroy();
  transpose.destroy();
  double total = 1;
  for (size_t launch = 0; launch < 3; ++launch) {
    run_each_way(Pattern(periodic_halo({7 + launch, 4}, 1, world_size()), group));
    graph.launch();
    HOLDS(values, total *= size);
    for (ExchangeTrial &trial : trials) {
      trial.expect_result();
      trial.refill();
    }
  }
}

BOOST_FIXTURE_TEST_CASE(what_can_not_be_captured_is_refused_and_spoils_nothing, HaloOnStream) {
  const ExchangeTrial with_host_operator(by_host_operator, halo);
  std::optional<ExchangeTrial> on_host;
  {
    const BuffersOnHost memory;
    on_host.emplace(in_place, halo);
  }
  const auto refused = [](cohort_result_t result, const char *on_nccl) {
    FAILS(result, COHORT_ERR_UNSUPPORTED, "graph", route_is("nccl") ? on_nccl : "needs NCCL");
  };
  SUCCEEDS(cohort_batch_begin(group));
  on_host->start(nullptr);
  const Plan plan(group);
  const Graph graph(stream, [&] {
    refused(with_host_operator.issue(nullptr), "function on the host");
    refused(on_host->issue(nullptr), "not on the group's GPU");
    refused(cohort_plan_start(plan, nullptr), "not on the group's GPU");
    cohort_request_t request = nullptr;
    SUCCEEDS(cohort_batch_begin(group));
    with_host_operator.start(nullptr);
    refused(cohort_batch_end(group, &request), "function on the host");
  });
  graph.launch();
  for (const ExchangeTrial *trial : {&with_host_operator, &std::as_const(*on_host)}) {
    trial->expect_untouched();
    trial->start(nullptr);
    trial->expect_result();
  }
}

// NCCL would take the one's messages for the other's.
BOOST_AUTO_TEST_CASE(the_check_finds_patterns_in_different_orders_on_nccl) {
  if (!route_is("nccl")) return;
  const Warnings warnings;
  const Variable check("COHORT_CHECK", "1");
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  const Pattern first(periodic_halo({6, 5}, 1, world_size()), group);
  const Pattern second(periodic_halo({6, 5}, 1, world_size()), group);
  run({}, first);
  run({}, second);
  const ExchangeTrial trial({}, world_rank() == 0 ? first : second);
  FAILS(trial.issue(nullptr), COHORT_ERR_MISMATCH, "rank 0 called exchange(1 x float64) as use 2 of pattern");
  trial.expect_untouched();
}

BOOST_AUTO_TEST_SUITE_END()
