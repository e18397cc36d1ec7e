// Cases about what the ranks find on their machine. Those in `fresh` need a process in which CUDA has not started.
#include <boost/test/unit_test.hpp>
#include <deque>

#include "cohort_mpi.h"
#include "tests/gpu/gpu.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

size_t ranks() { return static_cast<size_t>(world_size()); }

void shift(cohort_group_t group, size_t bytes) {
  const int previous = (world_rank() + world_size() - 1) % world_size();
  const Buffer values(random_bytes(bytes, static_cast<uint64_t>(world_rank())));
  SUCCEEDS(cohort_sendrecv(values.data(), bytes, (world_rank() + 1) % world_size(), values.data(), bytes, previous,
                           COHORT_BYTE, 0, nullptr, group, nullptr));
  values.expect_bytes("the message", random_bytes(bytes, static_cast<uint64_t>(previous)));
}

void use_for_a_while(cohort_group_t group) {
  for (const size_t count : {size_t{1}, large_count}) run_each_collective(group, count);
  shift(group, large_count);
}

cohort_result_t make_device_group() {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.memory = COHORT_MEMORY_DEVICE;
  world_size();
  Group group;
  return cohort_group_from_mpi(MPI_COMM_WORLD, &options, group.out());
}

}  // namespace

// For the driver: the number of GPUs, whether NCCL works, and the route without it.
BOOST_AUTO_TEST_CASE(describe_the_machine) {
  cohort_transport_info_t nccl = COHORT_TRANSPORT_INFO_INIT;
  SUCCEEDS(cohort_query_transport("nccl", &nccl));
  std::string fallback = "none";
  if (gpu_count() != 0) {
    use_gpu(0);
    fallback = device_route_of(group_for(COHORT_MEMORY_DEVICE, "^nccl")).transport;
  }
  // In one write that begins a line, since another rank may be in the middle of one.
  if (world_rank() == 0) dprintf(fileno(stdout), "\nmachine %d %d %s\n", gpu_count(), nccl.available, fallback.c_str());
}

BOOST_AUTO_TEST_SUITE(one_gpu)

BOOST_AUTO_TEST_CASE(ranks_that_share_a_gpu_all_do_without_nccl) {
  use_gpu(std::max(world_rank() - 1, 0) % gpu_count());
  for (const cohort_memory_t memory : {COHORT_MEMORY_DEVICE, COHORT_MEMORY_ANY}) {
    const Group group = group_for(memory);
    use_for_a_while(group);
    const cohort_route_t route = device_route_of(group);
    expect_route(route, route.transport == std::string("mpi") ? "mpi" : "staging", "ranks 0 and 1 share");
  }
}

BOOST_AUTO_TEST_SUITE_END()

// Each rank needs a GPU of its own, or a made-up host.
BOOST_AUTO_TEST_SUITE(own_gpus)

// With a CUDA-aware MPI, the group without NCCL and the messages give it device pointers.
BOOST_AUTO_TEST_CASE(nccl_and_mpi_follow_each_other_on_one_gpu) {
  use_gpu(world_rank() % gpu_count());
  const ProgramStream stream;
  const ProgramStream second_stream;
  const std::array groups{group_for(COHORT_MEMORY_DEVICE), group_for(COHORT_MEMORY_DEVICE, "^nccl"),
                          group_for(COHORT_MEMORY_DEVICE)};
  expect_route(device_route_of(groups[0]), "nccl");
  expect_route(device_route_of(groups[2]), "nccl");
  const int next = (world_rank() + 1) % world_size();
  const int previous = (world_rank() + world_size() - 1) % world_size();

  Dice dice(3);
  for (int round = 0; round < 12; ++round) {
    std::deque<Trial> trials;
    for (int i = 0; i < 6; ++i) {
      trials.emplace_back(plain_call(dice.pick(all_shapes()).collective, 1000, ranks()),
                          groups[dice.below(groups.size())]);
    }
    const Array message{1.0 * world_rank(), -1};
    CUDA(cudaDeviceSynchronize());
    for (const Group &group : groups)
      SUCCEEDS(cohort_group_set_stream(group, &group == &groups[0] ? stream : second_stream));

    // The send stays pending across the collectives.
    cohort_group_t for_messages = groups[static_cast<size_t>(round) % groups.size()];
    std::vector<cohort_request_t> requests(trials.size() + 1);
    SUCCEEDS(cohort_send(message.at(0), 1, COHORT_INT32, next, 0, for_messages, &requests.back()));
    for (size_t i = 0; i < trials.size(); ++i) trials[i].start(dice.one_in(2) ? &requests[i] : nullptr);
    SUCCEEDS(cohort_recv(message.at(1), 1, COHORT_INT32, previous, 0, nullptr, for_messages, nullptr));
    SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
    CUDA(cudaStreamSynchronize(stream));
    for (const Trial &trial : trials) trial.expect_result();
    HOLDS(message, 1.0 * world_rank(), 1.0 * previous);
  }
}

BOOST_AUTO_TEST_CASE(groups_come_and_go_without_a_trace) {
  use_gpu(world_rank() % gpu_count());
  const auto come_and_go = [](int times) {
    for (int i = 0; i < times; ++i) {
      const Group group = group_for(i % 2 == 0 ? COHORT_MEMORY_DEVICE : COHORT_MEMORY_ANY);
      run(plain_call(COHORT_SCAN, large_count, ranks()), group);
      expect_route(device_route_of(group), "nccl");
    }
    return footprint().descriptors;
  };
  const size_t descriptors = come_and_go(2);
  BOOST_TEST(come_and_go(6) == descriptors);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(fresh)

// As Slurm does with --gpus-per-task.
BOOST_AUTO_TEST_CASE(each_rank_sees_only_its_own_gpu) {
  const Variable only("CUDA_VISIBLE_DEVICES", std::to_string(world_rank()).c_str());
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  BOOST_TEST(gpu_count() == 1);
  use_gpu(0);
  use_for_a_while(group);
  expect_route(device_route_of(group), "nccl");
}

BOOST_AUTO_TEST_CASE(one_rank_has_no_gpu) {
  if (world_rank() == 1) setenv("CUDA_VISIBLE_DEVICES", "", 1);
  if (world_rank() != 1) use_gpu(world_rank() % gpu_count());
  for (const cohort_memory_t memory : {COHORT_MEMORY_DEVICE, COHORT_MEMORY_ANY}) {
    const Group group = group_for(memory);
    use_for_a_while(group);
    expect_route(device_route_of(group), "staging", "rank 1 has no GPU");
  }
}

// Needs two GPUs, and leaves the first alone.
BOOST_AUTO_TEST_CASE(no_context_is_made_behind_the_programs_back) {
  use_for_a_while(world());
  device_route_of(world());
  FAILS(make_device_group(), COHORT_ERR_STATE, "cudaSetDevice");
  BOOST_TEST(contexts().empty());

  const int own = 1 + world_rank() % (gpu_count() - 1);
  if (world_rank() == 0) use_gpu(own);
  use_for_a_while(world());
  BOOST_TEST(contexts().size() == (world_rank() == 0 ? 1U : 0U));

  use_gpu(own);
  use_for_a_while(world());
  use_for_a_while(group_for(COHORT_MEMORY_DEVICE));
  BOOST_TEST(contexts() == std::vector{own});
}

// For two ranks or more on one node.
BOOST_AUTO_TEST_CASE(a_host_program_keeps_shared_memory_beside_a_gpu) {
  const int next = (world_rank() + 1) % world_size();
  for (const size_t bytes : {size_t{8}, mebibyte}) {
    shift(world(), bytes);
    BOOST_TEST(message_route(world(), next, bytes).transport == "shm");
  }
  BOOST_TEST(route_of(world()).transport == "shm");
  BOOST_TEST(gpu_count() > 0);
  BOOST_TEST(contexts().empty());
}

// The driver takes the GPUs away, in one way or another.
BOOST_AUTO_TEST_CASE(without_a_gpu_the_host_works_in_silence) {
  world_size();
  {
    const Warnings warnings;
    use_for_a_while(world());
    BOOST_TEST(warnings.count() == 0);
  }
  cohort_transport_info_t cuda = COHORT_TRANSPORT_INFO_INIT;
  SUCCEEDS(cohort_query_transport("cuda", &cuda));
  BOOST_TEST(cuda.available == 0);
  BOOST_TEST(cuda.major == CUDART_VERSION / 1000, "the module did not load: " << cuda.reason);
  FAILS(make_device_group(), COHORT_ERR_UNSUPPORTED, cuda.reason);
}

BOOST_AUTO_TEST_SUITE_END()
