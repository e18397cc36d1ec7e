// The calls of CUDA and NCCL that warm operations make, as the simulator counts them. They need two ranks or more.
#include <boost/test/unit_test.hpp>
#include <map>

#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

using Counts = std::map<std::string, size_t>;

// Those that cost microseconds, or may wait for the GPU.
constexpr std::array dear_calls{"cudaEventCreateWithFlags",
                                "cudaEventDestroy",
                                "cudaFree",
                                "cudaFreeHost",
                                "cudaLaunchKernel",
                                "cudaMalloc",
                                "cudaMallocHost",
                                "cudaMemcpy2DAsync",
                                "cudaMemcpyAsync",
                                "cudaStreamSynchronize",
                                "ncclLaunch"};

template <class Operation>
Counts calls_of_warm(const Operation &operation) {
  operation();
  Counts counts;
  for (const char *name : dear_calls) counts[name] = simulated_calls(name);
  operation();
  for (auto &[name, count] : counts) count = simulated_calls(name.c_str()) - count;
  std::erase_if(counts, [](const auto &entry) { return entry.second == 0; });
  return counts;
}

std::string text_of(const Counts &counts) {
  std::string text;
  for (const auto &[name, count] : counts) text += (text.empty() ? "" : ", ") + std::to_string(count) + " " + name;
  return text;
}

// Sends the second value to the next rank, which receives it as its third.
cohort_result_t shift(const Array &values, cohort_group_t group, cohort_request_t *request = nullptr) {
  const int next = (world_rank() + 1) % world_size();
  const int previous = (world_rank() + world_size() - 1) % world_size();
  return cohort_sendrecv(values.at(1), 1, next, values.at(2), 1, previous, COHORT_INT32, 0, nullptr, group, request);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(costs)

BOOST_AUTO_TEST_CASE(a_message_makes_no_event) {
  const Array values{1, 2, 3};
  const Counts counts = calls_of_warm([&] { SUCCEEDS(shift(values, world())); });
  BOOST_TEST(counts.count("cudaEventCreateWithFlags") + counts.count("cudaEventDestroy") == 0, text_of(counts));
}

BOOST_AUTO_TEST_CASE(a_groups_own_stream_has_the_greatest_priority) {
  const size_t before = simulated_calls("cudaStreamCreateWithPriority(greatest)");
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  BOOST_TEST(simulated_calls("cudaStreamCreateWithPriority(greatest)") - before == (route_is("staging") ? 0U : 1U));
}

// These counts also tell the three routes apart.
BOOST_FIXTURE_TEST_CASE(an_exchange_is_two_kernels_and_its_messages, GroupOnStream) {
  const std::string wanted = route_is("nccl")  ? "2 cudaLaunchKernel, 1 ncclLaunch"
                             : route_is("mpi") ? "2 cudaLaunchKernel"
                                               : "2 cudaLaunchKernel, 2 cudaMemcpyAsync";
  const auto expect_cost = [&](const auto &operation) {
    const size_t queries = simulated_calls("cudaEventQuery");
    operation();
    const bool has_waited = simulated_calls("cudaEventQuery") != queries;
    BOOST_TEST(text_of(calls_of_warm(operation)) == wanted);
    return has_waited;
  };
  const Pattern halo(periodic_halo({12, 6, 5}, 2, world_size()), group);
  const Pattern transpose(transposition({9, 7}, world_size()), group);
  const std::array<ExchangeTrial, 4> trials{{{{.in_place = on_all_ranks}, halo},
                                             {{.goes_back = true}, halo},
                                             {{.goes_back = true, .dtype = COHORT_INT16, .op = COHORT_MAX}, halo},
                                             {{.count = 5}, transpose}}};
  const auto record = [&] {
    SUCCEEDS(cohort_batch_begin(group));
    for (const ExchangeTrial &trial : trials) trial.start(nullptr);
  };
  record();
  const Plan plan(group);
  // Not even the first start of a plan waits for the GPU on NCCL.
  BOOST_TEST(expect_cost([&] { SUCCEEDS(cohort_plan_start(plan, nullptr)); }) == !route_is("nccl"));
  BOOST_TEST(expect_cost([&] {
               record();
               end(group, with_request);
             }) == !route_is("nccl"));
  for (const ExchangeTrial &trial : trials) {
    trial.start(nullptr);
    BOOST_TEST(expect_cost([&] { trial.start(nullptr); }) == !route_is("nccl"));
  }
}

BOOST_AUTO_TEST_CASE(an_exchange_of_host_arrays_leaves_the_gpu_alone) {
  const Group group = group_for(COHORT_MEMORY_ANY);
  const Pattern halo(periodic_halo({12, 6}, 1, world_size()), group);
  const Memory *usual = std::exchange(buffer_memory, &host_memory);
  const size_t records = simulated_calls("cudaEventRecord");
  BOOST_TEST(text_of(calls_of_warm([&] { run_each_way(halo); })) == "");
  BOOST_TEST(simulated_calls("cudaEventRecord") == records);
  buffer_memory = usual;
}

BOOST_AUTO_TEST_SUITE_END()

// For an MPI that is CUDA-aware, and a GPU for each rank.
BOOST_AUTO_TEST_SUITE(beside_nccl)

BOOST_AUTO_TEST_CASE(blocking_messages_stay_on_the_gpu) {
  use_gpu(world_rank());
  const GroupOnStream on_nccl;
  expect_route(device_route_of(on_nccl.group), "nccl");
  const Array values{1, 2, 3};
  const auto after_a_sum = [&] {
    SUCCEEDS(on_nccl.sum(values));
    SUCCEEDS(shift(values, on_nccl.group));
  };
  BOOST_TEST(text_of(calls_of_warm(after_a_sum)) == "1 ncclLaunch");

  const Group group = group_for(COHORT_MEMORY_ANY);
  const auto record = [&] {
    SUCCEEDS(cohort_batch_begin(group));
    SUCCEEDS(shift(values, group));
  };
  const auto in_a_batch = [&] {
    record();
    end(group, blocking);
  };
  BOOST_TEST(text_of(calls_of_warm(in_a_batch)) == "");
}

BOOST_AUTO_TEST_CASE(so_do_requests_where_nccl_does_not_load) {
  use_gpu(world_rank());
  const Variable old("GPUSIM_FAULT", "old-nccl");
  const Array values{1, 2, 3};
  const auto with_a_request = [&] {
    cohort_request_t request = nullptr;
    SUCCEEDS(shift(values, world(), &request));
    SUCCEEDS(cohort_wait(&request));
  };
  BOOST_TEST(text_of(calls_of_warm(with_a_request)) == "");
}

BOOST_AUTO_TEST_SUITE_END()
