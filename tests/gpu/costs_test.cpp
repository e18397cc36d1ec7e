// The calls of CUDA and NCCL that warm operations make, as the simulator counts them. They need two ranks or more.
#include <boost/test/unit_test.hpp>
#include <map>

#include "tests/gpu/gpu.hpp"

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

}  // namespace

BOOST_AUTO_TEST_SUITE(costs)

BOOST_AUTO_TEST_CASE(a_message_makes_no_event) {
  const Array values{1, 2};
  const int next = (world_rank() + 1) % world_size();
  const int previous = (world_rank() + world_size() - 1) % world_size();
  const Counts counts = calls_of_warm([&] {
    SUCCEEDS(
        cohort_sendrecv(values.at(0), 1, next, values.at(1), 1, previous, COHORT_INT32, 0, nullptr, world(), nullptr));
  });
  BOOST_TEST(counts.count("cudaEventCreateWithFlags") + counts.count("cudaEventDestroy") == 0, text_of(counts));
}

BOOST_AUTO_TEST_CASE(a_groups_own_stream_has_the_greatest_priority) {
  const size_t before = simulated_calls("cudaStreamCreateWithPriority(greatest)");
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  BOOST_TEST(simulated_calls("cudaStreamCreateWithPriority(greatest)") - before == (route_is("staging") ? 0U : 1U));
}

BOOST_AUTO_TEST_SUITE_END()
