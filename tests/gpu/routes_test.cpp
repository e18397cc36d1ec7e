// Cases for each route, on the world that TEST_MEMORY describes. They need two ranks or more.
#include <boost/test/unit_test.hpp>
#include <deque>

#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

size_t ranks() { return static_cast<size_t>(world_size()); }

}  // namespace

BOOST_AUTO_TEST_SUITE(route)

BOOST_AUTO_TEST_CASE(is_the_intended_one) {
  const char *intended = std::getenv("TEST_ROUTE");
  BOOST_TEST_REQUIRE(intended != nullptr);
  run_each_collective(world(), large_count);
  for (const Shape &shape : all_shapes()) {
    doing(shape.name);
    if (shape.collective != COHORT_BARRIER) expect_route(device_route_of(world(), shape.collective), intended);
  }
  expect_route(device_route_of(world(), COHORT_ALLREDUCE, large_count, COHORT_MAX), intended);

  cohort_op_t on_the_host = 0;
  SUCCEEDS(cohort_op_create([](const void *, void *, size_t, cohort_dtype_t, void *) {}, nullptr, 1, &on_the_host));
  expect_route(device_route_of(world(), COHORT_ALLREDUCE, large_count, on_the_host), "staging");
  SUCCEEDS(cohort_op_destroy(&on_the_host));
}

// The way around NCCL's rounding that cohort-gpu(7) gives. Rounding at each hop loses the ones.
BOOST_AUTO_TEST_CASE(rounds_once_with_a_named_algorithm) {
  const Variable algorithm("COHORT_ALGORITHM", "allreduce:ring");
  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE);
  SUCCEEDS(cohort_group_set_stream(group, stream));
  const char *route = std::getenv("TEST_ROUTE");
  expect_route(device_route_of(group), route != nullptr ? route : "");
  const Buffer values(repeated(encode(COHORT_BFLOAT16, {world_rank() == 0 ? 256.0 : 1.0}), 2 * large_count));
  SUCCEEDS(cohort_allreduce(values.data(), values.data(), large_count, COHORT_BFLOAT16, COHORT_SUM, group, nullptr));
  values.expect_bytes("the sum", repeated(encode(COHORT_BFLOAT16, {255.0 + world_size()}), 2 * large_count));
}

BOOST_AUTO_TEST_CASE(serves_whichever_gpu_is_current_and_leaves_it_so) {
  Trial trial(plain_call(COHORT_SCAN, large_count, ranks()), world());
  const int own = current_gpu();
  const int other = (own + 1) % gpu_count();
  CUDA(cudaSetDevice(other));
  trial.start(nullptr);
  BOOST_TEST(current_gpu() == other);
  CUDA(cudaGetLastError());
  CUDA(cudaSetDevice(own));
  trial.expect_result();
}

BOOST_AUTO_TEST_CASE(takes_a_device_buffer_on_one_rank_and_a_host_buffer_on_another) {
  const Memory *usual = buffer_memory;
  for (const bool first_on_host : {true, false}) {
    buffer_memory = (world_rank() == 0) == first_on_host ? &host_memory : &device_memory;
    for (const size_t count : {size_t{1}, large_count}) run_each_collective(world(), count);
  }
  buffer_memory = usual;
}

// Each kind of call gets a number that is still on its way from the GPU to pinned memory.
BOOST_AUTO_TEST_CASE(a_pinned_buffer_is_read_after_the_default_stream) {
  const Array one({1}, COHORT_FLOAT64);
  CUDA(cudaDeviceSynchronize());
  double *pinned = nullptr;
  CUDA(cudaMallocHost(reinterpret_cast<void **>(&pinned), sizeof *pinned));
  double result = 0;
  const auto expect = [&](double wanted, const auto &call) {
    result = *pinned = 0;
    CUDA(cudaMemcpyAsync(pinned, one.data(), sizeof *pinned, cudaMemcpyDefault, nullptr));
    call();
    BOOST_TEST(result == wanted);
    CUDA(cudaStreamSynchronize(nullptr));
  };
  const int next = (world_rank() + 1) % world_size();
  const int previous = (world_rank() + world_size() - 1) % world_size();
  // Without a stream, whatever the world has.
  const Group group = group_for(world_memory());
  const auto each_way = [&](double wanted, const auto &call) {
    expect(wanted, call);
    SUCCEEDS(cohort_batch_begin(group));
    call();
    expect(wanted, [&] { end(group, blocking); });
    SUCCEEDS(cohort_batch_begin(group));
    call();
    const Plan plan(group);
    expect(wanted, [&] { SUCCEEDS(cohort_plan_start(plan, nullptr)); });
  };
  each_way(world_size(),
           [&] { SUCCEEDS(cohort_allreduce(pinned, &result, 1, COHORT_FLOAT64, COHORT_SUM, group, nullptr)); });
  each_way(world_size(), [&] { SUCCEEDS(cohort_exact_sum(pinned, &result, 1, COHORT_FLOAT64, group, nullptr)); });
  each_way(1, [&] {
    SUCCEEDS(cohort_sendrecv(pinned, 1, next, &result, 1, previous, COHORT_FLOAT64, 0, nullptr, group, nullptr));
  });
  CUDA(cudaFreeHost(pinned));
}

BOOST_AUTO_TEST_SUITE_END()

// Longer than the segments of a schedule on the GPU, and in place, which needs the most scratch memory.
BOOST_AUTO_TEST_CASE(long_calls) {
  for (const cohort_collective_t collective :
       {COHORT_ALLREDUCE, COHORT_EXSCAN, COHORT_ALLTOALLV, COHORT_REDUCE_SCATTER}) {
    Call call = plain_call(collective, 600001, ranks());
    call.op = COHORT_AVG;
    call.in_place.assign(ranks(), true);
    run(call, world());
  }
}

BOOST_FIXTURE_TEST_SUITE(streams, GroupOnStream)

BOOST_AUTO_TEST_CASE(a_call_follows_the_stream_without_waiting_for_it) {
  const Array values{1};
  // CUDA may wait for the GPU when it loads a kernel.
  SUCCEEDS(sum(values));
  HOLDS(values, size);
  cohort_request_t request = nullptr;
  {
    const Hold hold(stream);
    SUCCEEDS(sum(values, route_is("nccl") ? nullptr : &request));
    for (int polls = 0, done = 0; polls < 20 && request != nullptr; ++polls) {
      SUCCEEDS(cohort_test(&request, &done));
      BOOST_TEST(done == 0);
    }
  }
  SUCCEEDS(cohort_wait(&request));
  HOLDS(values, size * size);
}

BOOST_AUTO_TEST_CASE(messages_follow_the_stream) {
  const int next = (world_rank() + 1) % world_size();
  const int previous = (world_rank() + world_size() - 1) % world_size();
  for (const size_t bytes : {1, 300000}) {
    const Buffer send(random_bytes(bytes, static_cast<uint64_t>(world_rank())));
    const Buffer recv{Bytes(bytes)};
    SUCCEEDS(cohort_sendrecv(send.data(), bytes, next, recv.data(), bytes, previous, COHORT_BYTE, 0, nullptr, group,
                             nullptr));
    recv.expect_bytes("the message", random_bytes(bytes, static_cast<uint64_t>(previous)));
  }
}

// Both calls need the group's scratch memory.
BOOST_AUTO_TEST_CASE(the_stream_may_change_while_work_is_under_way) {
  Trial first(plain_call(COHORT_SCAN, large_count, ranks()), group);
  {
    const ProgramStream other;
    Trial second(plain_call(COHORT_EXSCAN, large_count, ranks()), group);
    first.start(nullptr);
    SUCCEEDS(cohort_group_set_stream(group, other));
    second.start(nullptr);
    second.expect_result();
    SUCCEEDS(cohort_group_set_stream(group, nullptr));
  }
  first.expect_result();
}

BOOST_AUTO_TEST_CASE(a_wrong_stream_is_refused) {
  FAILS(cohort_group_set_stream(group_for(COHORT_MEMORY_ANY), stream), COHORT_ERR_STATE, "COHORT_MEMORY_DEVICE");
  if (gpu_count() == 1) return;
  const int own = current_gpu();
  CUDA(cudaSetDevice((own + 1) % gpu_count()));
  FAILS(cohort_group_set_stream(group, ProgramStream()), COHORT_ERR_ARGUMENT, "GPU");
  CUDA(cudaSetDevice(own));
  CUDA(cudaGetLastError());
  run(plain_call(COHORT_ALLREDUCE, 1, ranks()), group);
}

BOOST_AUTO_TEST_CASE(nccl_can_be_captured) {
  if (!route_is("nccl")) return;
  std::deque<Trial> trials;
  Dice dice(1);
  while (trials.size() < 30) {
    const Call call = random_call(dice, ranks(), 1 << 16);
    if (call.kind == Operator::builtin || call.kind == Operator::premul_sum) trials.emplace_back(call, group);
  }
  const Array values{1};
  const Graph all(stream, [&] {
    for (Trial &trial : trials) trial.start(nullptr);
  });
  const Graph one(stream, [&] {
    cohort_request_t request = nullptr;
    SUCCEEDS(sum(values, &request));
    SUCCEEDS(cohort_wait(&request));
  });
  for (const Trial &trial : trials) trial.expect_untouched();
  all.launch();
  one.launch();
  SUCCEEDS(sum(values));
  one.launch();
  for (const Trial &trial : trials) trial.expect_result();
  HOLDS(values, size * size * size);
}

BOOST_AUTO_TEST_CASE(what_needs_the_host_refuses_capture_and_spoils_nothing) {
  const Array values{1};
  Call with_host_operator = plain_call(COHORT_ALLREDUCE, 1, ranks());
  with_host_operator.kind = Operator::user_commuting;
  with_host_operator.opaque_size = 8;
  const Trial trial(with_host_operator, group);
  int on_host = 0;
  const Graph graph(stream, [&] {
    if (!route_is("nccl")) FAILS(sum(values), COHORT_ERR_UNSUPPORTED, "graph", "NCCL");
    FAILS(issue(trial.arguments(), group, nullptr), COHORT_ERR_UNSUPPORTED, "graph");
    FAILS(cohort_broadcast(&on_host, &on_host, 1, COHORT_INT32, 0, group, nullptr), COHORT_ERR_UNSUPPORTED, "graph");
    const int next = (world_rank() + 1) % world_size();
    FAILS(cohort_send(values.data(), 1, COHORT_INT32, next, 0, group, nullptr), COHORT_ERR_UNSUPPORTED, "graph");
  });
  graph.launch();
  trial.expect_untouched();
  SUCCEEDS(sum(values));
  HOLDS(values, size);
}

BOOST_AUTO_TEST_SUITE_END()
