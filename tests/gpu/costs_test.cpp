// The calls of CUDA and NCCL that warm operations make, as the simulator counts them. They need two ranks or more.
#include <boost/test/unit_test.hpp>
#include <map>
#include <span>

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

// Those by which work is ordered or waited for, and the threads that launch it.
constexpr std::array ordering_calls{"cudaEventQuery", "cudaEventRecord", "cudaStreamWaitEvent", "thread"};

template <class Operation>
Counts calls_of_warm(const Operation &operation, bool with_ordering = false) {
  operation();
  Counts counts;
  for (const char *name : dear_calls) counts[name] = simulated_calls(name);
  for (const char *name : std::span(ordering_calls).first(with_ordering ? ordering_calls.size() : 0))
    counts[name] = simulated_calls(name);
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
  // NCCL's first calls have another.
  const size_t streams = route_is("nccl") ? 2 : route_is("mpi") ? 1 : 0;
  BOOST_TEST(simulated_calls("cudaStreamCreateWithPriority(greatest)") - before == streams);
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

// For four ranks on NCCL.
BOOST_FIXTURE_TEST_SUITE(nccl_costs, GroupOnStream)

BOOST_AUTO_TEST_CASE(a_warm_collective_is_one_launch) {
  struct Row {
    cohort_collective_t collective;
    cohort_dtype_t dtype;
    cohort_op_t op;
    size_t count;
    size_t kernels, copies;  // on the last rank, which is the root
    size_t launches = 1;
  };
  // clang-format off
  constexpr std::array<Row, 26> rows{{
      {COHORT_ALLREDUCE,       COHORT_FLOAT64,       COHORT_SUM,    1,      0, 0},
      {COHORT_ALLREDUCE,       COHORT_FLOAT32,       COHORT_SUM,    65536,  0, 0},
      {COHORT_ALLREDUCE,       COHORT_INT64,         COHORT_MAX,    1,      0, 0},
      {COHORT_ALLREDUCE,       COHORT_FLOAT64,       COHORT_MIN,    1,      2, 0},
      {COHORT_ALLREDUCE,       COHORT_FLOAT32,       COHORT_MAX,    1,      2, 0},
      {COHORT_ALLREDUCE,       COHORT_FLOAT64,       COHORT_MAX,    65536,  2, 0},
      {COHORT_ALLREDUCE,       COHORT_FLOAT64_INDEX, COHORT_MINLOC, 1,      2, 1},
      {COHORT_ALLREDUCE,       COHORT_FLOAT64,       COHORT_AVG,    1,      4, 1},
      {COHORT_ALLREDUCE,       COHORT_INT64,         COHORT_BOR,    40000,  2, 0, 2},
      {COHORT_REDUCE,          COHORT_FLOAT64,       COHORT_SUM,    1,      0, 0},
      {COHORT_REDUCE,          COHORT_FLOAT64,       COHORT_MIN,    1,      2, 0},
      {COHORT_REDUCE_SCATTER,  COHORT_FLOAT64,       COHORT_SUM,    100,    0, 0},
      {COHORT_REDUCE_SCATTER,  COHORT_FLOAT64,       COHORT_MAX,    100,    2, 0},
      {COHORT_REDUCE_SCATTERV, COHORT_FLOAT64,       COHORT_SUM,    100,    0, 0},
      {COHORT_REDUCE_SCATTERV, COHORT_INT16,         COHORT_SUM,    100,    2, 1},
      {COHORT_SCAN,            COHORT_INT64,         COHORT_SUM,    1,      2, 1},
      {COHORT_EXSCAN,          COHORT_INT64,         COHORT_SUM,    1,      2, 0},
      {COHORT_BARRIER,         COHORT_FLOAT64,       COHORT_SUM,    0,      0, 0},
      {COHORT_BROADCAST,       COHORT_FLOAT64,       COHORT_SUM,    100,    0, 0},
      {COHORT_ALLGATHER,       COHORT_FLOAT64,       COHORT_SUM,    100,    0, 0},
      {COHORT_ALLGATHERV,      COHORT_FLOAT64,       COHORT_SUM,    1,      0, 0},
      {COHORT_ALLGATHERV,      COHORT_FLOAT64,       COHORT_SUM,    10000,  0, 0},
      {COHORT_GATHERV,         COHORT_FLOAT64,       COHORT_SUM,    100,    0, 1},
      {COHORT_SCATTERV,        COHORT_FLOAT64,       COHORT_SUM,    100,    0, 1},
      {COHORT_ALLTOALLV,       COHORT_FLOAT64,       COHORT_SUM,    100,    0, 1},
      {COHORT_ALLTOALL,        COHORT_FLOAT64,       COHORT_SUM,    750000, 0, 1},
  }};
  // clang-format on
  BOOST_TEST_REQUIRE(world_size() == 4);
  for (const Row &row : rows) {
    Call call = plain_call(row.collective, row.count, 4);
    call.dtype = row.dtype;
    call.op = row.op;
    call.root = shape_of(row.collective).rooted() ? 3 : 0;
    const Trial trial(call, group);
    Counts counts = calls_of_warm([&] { SUCCEEDS(issue(trial.arguments(), group, nullptr)); }, true);
    trial.expect_result();
    // One event orders NCCL's work on the GPU. Two more lead to the group's own stream and back, for a schedule or a v
    // form.
    cohort_route_t route = COHORT_ROUTE_INIT;
    SUCCEEDS(cohort_query_route(row.collective, row.count, row.dtype, row.op, COHORT_MEMORY_DEVICE, group, &route));
    const size_t events = route.algorithm == std::string("native") && !shape_of(row.collective).varies ? 1 : 3;
    Counts wanted{{"cudaEventRecord", events}, {"cudaStreamWaitEvent", events}, {"ncclLaunch", row.launches}};
    for (const auto &[name, count] : Counts{{"cudaLaunchKernel", row.kernels}, {"cudaMemcpyAsync", row.copies}}) {
      if (world_rank() != 3) counts.erase(name);
      if (world_rank() == 3 && count != 0) wanted[name] = count;
    }
    BOOST_TEST(text_of(counts) == text_of(wanted), call.describe() << " takes " << text_of(counts));
  }
}

BOOST_AUTO_TEST_CASE(a_solvers_sum_minimum_and_maximum_share_one) {
  const Array values({1, 2, 3}, COHORT_FLOAT64);
  const auto in_a_batch = [&] {
    SUCCEEDS(cohort_batch_begin(group));
    for (size_t i = 0; const cohort_op_t op : {COHORT_SUM, COHORT_MIN, COHORT_MAX}) {
      void *value = values.at(i++);
      SUCCEEDS(cohort_allreduce(value, value, 1, COHORT_FLOAT64, op, group, nullptr));
    }
    end(group, blocking);
  };
  BOOST_TEST(text_of(calls_of_warm(in_a_batch, true)) ==
             "3 cudaEventRecord, 4 cudaLaunchKernel, 3 cudaStreamWaitEvent, 1 ncclLaunch");
  HOLDS(values, size * size, 2, 3);
}

BOOST_AUTO_TEST_CASE(only_a_timeout_costs_a_thread) {
  cohort_transport_info_t nccl = COHORT_TRANSPORT_INFO_INIT;
  SUCCEEDS(cohort_query_transport("nccl", &nccl));
  const bool makes_threads = nccl.major > 2 || nccl.minor >= 23;
  const Array values{1};
  for (const double timeout : {0, 600}) {
    const Group timed = group_for(COHORT_MEMORY_DEVICE, nullptr, timeout);
    SUCCEEDS(cohort_group_set_stream(timed, stream));
    const Pattern halo(periodic_halo({12, 6}, 1, world_size()), timed);
    const ExchangeTrial trial({}, halo);
    const auto step = [&] {
      trial.start(nullptr);
      SUCCEEDS(cohort_allreduce(values.data(), values.data(), 1, COHORT_INT32, COHORT_MAX, timed, nullptr));
    };
    BOOST_TEST(calls_of_warm(step, true)["thread"] == (timeout != 0 && makes_threads ? 2U : 0U));
  }
}

BOOST_AUTO_TEST_CASE(only_a_split_group_for_device_memory_costs_the_gpu_anything) {
  const auto cost_of_split = [](cohort_group_t parent, cohort_memory_t memory) {
    cohort_options_t options = COHORT_OPTIONS_INIT;
    options.memory = memory;
    const auto split = [&] {
      Group part;
      SUCCEEDS(cohort_group_split(parent, world_rank() % 2, 0, &options, part.out()));
    };
    return text_of(calls_of_warm(split, true));
  };
  BOOST_TEST(cost_of_split(group, COHORT_MEMORY_HOST) == "");
  BOOST_TEST(cost_of_split(group_for(COHORT_MEMORY_ANY), COHORT_MEMORY_ANY) == "");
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
