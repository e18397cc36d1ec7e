// Device sets. The suite "on_gpus" needs four GPUs.
#include <boost/test/unit_test.hpp>

#include "tests/values/stage.hpp"

using namespace cohort::test;

namespace {

constexpr int host = COHORT_HOST;
using Buffers = std::vector<void *>;

struct Bench : Stage {
  Buffers buffers(const Set &set, const std::vector<Bytes> &contents) {
    Buffers made;
    for (const int member : set.devices) made.push_back(put(contents[made.size() % contents.size()], member));
    return made;
  }
  Buffers example(const Set &set) { return buffers(set, {ints({1, 2}), ints({10, 20})}); }
  Buffers blank(const Set &set, size_t bytes) { return buffers(set, {Bytes(bytes, std::byte{0x5a})}); }

  static Bytes ints(std::initializer_list<double> values) { return encode(COHORT_INT32, values); }
  static bool holds(const void *buffer, const Bytes &wanted) { return fetch(buffer, wanted.size()) == wanted; }
  static bool all_hold(const Buffers &all, const Bytes &wanted) {
    return std::ranges::all_of(all, [&](void *buffer) { return holds(buffer, wanted); });
  }
};

std::vector<std::vector<int>> pairs() {
  if (gpus() == 0) return {{host, host}};
  if (gpus() == 1) return {{0, 0}, {host, 0}, {0, host}};
  return {{0, 1}, {3, 2}, {1, 1}, {host, 2}, {0, host}};
}

std::vector<std::vector<int>> crowds() {
  if (gpus() == 0) return {{host}, {host, host, host, host, host}};
  if (gpus() == 1) return {{0, 0, 0}};
  return {{0, 1, 2, 3}, {1, 2}, {2}, {host, 1, 1, 3}};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sets, Bench)

BOOST_AUTO_TEST_CASE(examples) {
  for (const std::vector<int> &pair : pairs()) {
    const Set set(pair);
    Buffers in = example(set);
    SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, 2, COHORT_INT32, COHORT_SUM, set, nullptr));
    BOOST_CHECK(all_hold(in, ints({11, 22})));
    in = example(set);
    SUCCEEDS(cohort_device_set_reduce(in.data(), nullptr, 2, COHORT_INT32, COHORT_SUM, 1, set, nullptr));
    BOOST_CHECK(holds(in[0], ints({1, 2})) && holds(in[1], ints({11, 22})));
    in = example(set);
    SUCCEEDS(cohort_device_set_broadcast(in.data(), 2, COHORT_INT32, 1, set, nullptr));
    BOOST_CHECK(all_hold(in, ints({10, 20})));

    in = example(set);
    const Buffers out = blank(set, 16);
    SUCCEEDS(cohort_device_set_allgather(in.data(), out.data(), 2, COHORT_INT32, set, nullptr));
    BOOST_CHECK(all_hold(out, ints({1, 2, 10, 20})));
    SUCCEEDS(cohort_device_set_reduce_scatter(in.data(), out.data(), 1, COHORT_INT32, COHORT_SUM, set, nullptr));
    BOOST_CHECK(holds(out[0], ints({11, 2})) && holds(out[1], ints({22, 2})));
    SUCCEEDS(cohort_device_set_reduce(in.data(), out[1], 2, COHORT_INT32, COHORT_MAX, 1, set, nullptr));
    BOOST_CHECK(holds(out[1], ints({10, 20})) && holds(in[0], ints({1, 2})));

    const Buffers own{in[0], static_cast<int32_t *>(in[1]) + 1};
    SUCCEEDS(cohort_device_set_reduce_scatter(in.data(), own.data(), 1, COHORT_INT32, COHORT_SUM, set, nullptr));
    BOOST_CHECK(holds(in[0], ints({11, 2})) && holds(in[1], ints({10, 22})));
    SUCCEEDS(cohort_device_set_allgather(own.data(), in.data(), 1, COHORT_INT32, set, nullptr));
    BOOST_CHECK(all_hold(in, ints({11, 22})));
    SUCCEEDS(cohort_device_set_allgather(nullptr, nullptr, 0, COHORT_INT32, set, nullptr));
  }
}

BOOST_AUTO_TEST_CASE(every_type_with_every_operator) {
  for (const std::vector<int> &crowd : crowds()) {
    const Set set(crowd);
    for (const cohort_dtype_t dtype : builtin_types()) {
      for (const cohort_op_t op : builtin_ops()) {
        if (!applies(dtype, op)) continue;
        doing(std::string(cohort_op_name(op)) + " of " + cohort_dtype_name(dtype) + " on " +
              std::to_string(crowd.size()));
        const std::vector<Bytes> inputs = random_elements(dtype, op, 37, static_cast<int>(crowd.size()), 1);
        const Buffers in = buffers(set, inputs);
        cohort_route_t route = COHORT_ROUTE_INIT;
        SUCCEEDS(cohort_device_set_query(in.data(), static_cast<int>(in.size()), dtype, op, &route));
        if (gpus() == 1) BOOST_CHECK_EQUAL(route.reason, "members 0 and 1 are both GPU 0");
        // NCCL rounds these at each hop, so only a pair's result is the oracle's.
        const bool is_half = dtype == COHORT_FLOAT16 || dtype == COHORT_BFLOAT16;
        if (is_half && in.size() > 2 && route.transport == std::string("nccl")) continue;
        SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, 37, dtype, op, set, nullptr));
        BOOST_CHECK(all_hold(in, expected(dtype, op, inputs)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_programs_operators) {
  const auto append_digit = [](const void *left, void *right, size_t count, cohort_dtype_t, void *) {
    for (size_t i = 0; i < count; ++i) static_cast<int32_t *>(right)[i] += 100 * static_cast<const int32_t *>(left)[i];
  };
  cohort_op_t ordered = 0;
  cohort_op_t halved = 0;
  const float half = 0.5;
  SUCCEEDS(cohort_op_create(append_digit, nullptr, 0, &ordered));
  SUCCEEDS(cohort_op_create_premul_sum(&half, COHORT_FLOAT32, &halved));
  for (const std::vector<int> &pair : pairs()) {
    const Set set(pair);
    Buffers in = example(set);
    SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, 2, COHORT_INT32, ordered, set, nullptr));
    BOOST_CHECK(all_hold(in, ints({110, 220})));
    in = buffers(set, {encode(COHORT_FLOAT32, {2}), encode(COHORT_FLOAT32, {4})});
    SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, 1, COHORT_FLOAT32, halved, set, nullptr));
    BOOST_CHECK(all_hold(in, encode(COHORT_FLOAT32, {3})));
  }
  SUCCEEDS(cohort_op_destroy(&ordered));
  SUCCEEDS(cohort_op_destroy(&halved));
}

BOOST_AUTO_TEST_CASE(refusals) {
  cohort_device_set_t none = nullptr;
  const int bad = -7;
  FAILS(cohort_device_set_create(&bad, 1, &none), COHORT_ERR_ARGUMENT, "member 0 is -7");
  FAILS(cohort_device_set_create(&host, 0, &none), COHORT_ERR_ARGUMENT, "size");
  FAILS(cohort_device_set_broadcast(nullptr, 0, COHORT_INT32, 0, none, nullptr), COHORT_ERR_STATE, "NULL");
  const Set set({host, host});
  const Buffers in = example(set);
  const auto reduce_into = [&](Buffers out, size_t count = 2, cohort_op_t op = COHORT_SUM) {
    return cohort_device_set_allreduce(in.data(), out.data(), count, COHORT_INT32, op, set, nullptr);
  };
  FAILS(reduce_into({in[0], nullptr}), COHORT_ERR_ARGUMENT, "recv of member 1 is NULL");
  FAILS(reduce_into({in[1], in[0]}), COHORT_ERR_ARGUMENT, "overlap");
  FAILS(reduce_into({static_cast<int32_t *>(in[0]) + 1, in[1]}), COHORT_ERR_ARGUMENT, "overlap");
  FAILS(reduce_into(in, SIZE_MAX), COHORT_ERR_ARGUMENT, "overflows");
  FAILS(reduce_into(in, 2, COHORT_MINLOC), COHORT_ERR_ARGUMENT, "minloc", "int32");
  FAILS(cohort_device_set_broadcast(in.data(), 2, COHORT_INT32, 2, set, nullptr), COHORT_ERR_ARGUMENT, "root is 2");
  FAILS(cohort_device_set_allgather(in.data(), nullptr, 1, COHORT_INT32, set, nullptr), COHORT_ERR_ARGUMENT, "recv");
  FAILS(cohort_device_set_broadcast(in.data(), 2, COHORT_INT32, 0, set, in.data()), COHORT_ERR_ARGUMENT, "stream");
  BOOST_CHECK(holds(in[0], ints({1, 2})) && holds(in[1], ints({10, 20})));
  cohort_route_t route = COHORT_ROUTE_INIT;
  SUCCEEDS(cohort_device_set_query(in.data(), 2, COHORT_INT32, 0, &route));
  BOOST_CHECK_EQUAL(route.reason, "member 0 is the host");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(on_gpus, Bench)

BOOST_AUTO_TEST_CASE(the_query_says_why_not) {
  const auto answer = [&](int second, cohort_op_t op) {
    cohort_route_t route = COHORT_ROUTE_INIT;
    SUCCEEDS(cohort_device_set_query(Buffers{put(Bytes(4), 3), put(Bytes(4), second)}.data(), 2, COHORT_FLOAT32, op,
                                     &route));
    return std::string(route.transport) + ": " + route.reason;
  };
  BOOST_CHECK_EQUAL(answer(1, COHORT_SUM), "nccl: the members are distinct GPUs");
  BOOST_CHECK_EQUAL(answer(3, 0), "copies: members 0 and 1 are both GPU 3");
  BOOST_CHECK_EQUAL(answer(1, COHORT_MAX), "copies: NCCL has no max of float32 that gives Cohort's results");
}

// NCCL rounds at each hop, which tells the two ways apart.
BOOST_AUTO_TEST_CASE(distinct_gpus_use_nccl) {
  const auto sum_on = [&](const std::vector<int> &members) {
    const Set set(members);
    const Bytes one = encode(COHORT_BFLOAT16, {1});
    const Buffers in = buffers(set, {one, encode(COHORT_BFLOAT16, {256}), one, one});
    SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, 1, COHORT_BFLOAT16, COHORT_SUM, set, nullptr));
    return decode(COHORT_BFLOAT16, fetch(in[0], 2))[0];
  };
  BOOST_CHECK_EQUAL(sum_on({0, 1, 2, 2}), 260);
  BOOST_CHECK_LT(sum_on({0, 1, 2, 3}), 260);
}

BOOST_AUTO_TEST_CASE(a_buffer_on_the_wrong_device_is_refused) {
  const Set set({0, 1});
  const auto broadcast_to = [&](int device) {
    return cohort_device_set_broadcast(Buffers{put(Bytes(4), 0), put(Bytes(4), device)}.data(), 1, COHORT_INT32, 0, set,
                                       nullptr);
  };
  FAILS(broadcast_to(2), COHORT_ERR_ARGUMENT, "member 1 is on GPU 2", "GPU 1");
  FAILS(broadcast_to(host), COHORT_ERR_ARGUMENT, "member 1 is on the host");
  SUCCEEDS(broadcast_to(1));
  cohort_device_set_t none = nullptr;
  const int beyond = 4;
  FAILS(cohort_device_set_create(&beyond, 1, &none), COHORT_ERR_ARGUMENT, "4 GPUs");
}

BOOST_AUTO_TEST_CASE(more_than_one_segment) {
  const Set set({1, host});
  const size_t count = 600000;
  const std::vector<Bytes> inputs = random_elements(COHORT_FLOAT64, COHORT_AVG, count, 2, 1);
  const Buffers in = buffers(set, inputs);
  SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, count, COHORT_FLOAT64, COHORT_AVG, set, nullptr));
  BOOST_CHECK(all_hold(in, expected(COHORT_FLOAT64, COHORT_AVG, inputs)));
}

BOOST_AUTO_TEST_CASE(streams) {
  constexpr unsigned non_blocking = 1;
  constexpr int any_direction = 4;
  const Set set({0, 1, 2, 3});
  const Buffers early = example(set);
  const Buffers in = blank(set, 8);
  const Buffers late = blank(set, 8);
  Buffers streams(4);
  for (size_t i = 0; i < 4; ++i) {
    cuda("cudaSetDevice", set.devices[i]);
    cuda("cudaDeviceSynchronize");  // An upload may still be under way.
    cuda("cudaStreamCreateWithFlags", &streams[i], non_blocking);
    cuda("cudaMemcpyAsync", in[i], early[i], size_t{8}, any_direction, streams[i]);
  }
  const Buffers swapped{streams[1], streams[0], streams[2], streams[3]};
  FAILS(cohort_device_set_broadcast(in.data(), 2, COHORT_INT32, 0, set, swapped.data()), COHORT_ERR_ARGUMENT,
        "stream of member 0");
  for (int round = 0; round < 2; ++round) {
    SUCCEEDS(cohort_device_set_allreduce(in.data(), nullptr, 2, COHORT_INT32, COHORT_SUM, set, streams.data()));
  }
  for (size_t i = 0; i < 4; ++i) {
    cuda("cudaSetDevice", set.devices[i]);
    cuda("cudaMemcpyAsync", late[i], in[i], size_t{8}, any_direction, streams[i]);
  }
  for (void *stream : streams) {
    cuda("cudaStreamSynchronize", stream);
    cuda("cudaStreamDestroy", stream);
  }
  BOOST_CHECK(all_hold(late, ints({88, 176})));
}

BOOST_AUTO_TEST_SUITE_END()
