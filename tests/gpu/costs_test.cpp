// The calls of CUDA and NCCL that warm operations make, as the simulator counts them. They need two ranks or more.
#include <boost/test/unit_test.hpp>
#include <map>

#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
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
