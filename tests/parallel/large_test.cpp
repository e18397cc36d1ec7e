// Counts and offsets past 2^31, and more groups than an MPI has communicators. Needs two ranks.
#include <sys/mman.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cstring>

#include "cohort_mpi.h"
#include "tests/parallel/buffer.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

constexpr size_t past_int = (size_t{1} << 31) + 8;

// Zeros, which take no memory until they are written.
class Expanse {
 public:
  explicit Expanse(size_t size)
      : size_(size),
        data_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (data_ == MAP_FAILED) abandon("no address space for a buffer");
    madvise(data_, size_, MADV_HUGEPAGE);
  }
  Expanse(const Expanse &) = delete;
  Expanse &operator=(const Expanse &) = delete;
  ~Expanse() { munmap(data_, size_); }

  uint8_t *data() const { return static_cast<uint8_t *>(data_); }

  void fill(const Bytes &tile, size_t bytes) const {
    for (size_t at = 0; at < bytes; at += tile.size())
      std::memcpy(data() + at, tile.data(), std::min(tile.size(), bytes - at));
  }

  bool holds(const Bytes &tile, size_t bytes) const {
    for (size_t at = 0; at < bytes; at += tile.size()) {
      if (std::memcmp(data() + at, tile.data(), std::min(tile.size(), bytes - at)) != 0) return false;
    }
    return std::all_of(data() + bytes, data() + size_, [](uint8_t byte) { return byte == 0; });
  }

 private:
  size_t size_;
  void *data_;
};

// Of a prime length, so that a piece in the wrong place shows.
Bytes tile_of(int rank) { return random_bytes(65521, static_cast<uint64_t>(rank)); }

}  // namespace

BOOST_AUTO_TEST_SUITE(far_offsets)

BOOST_AUTO_TEST_CASE(small_blocks_past_two_and_four_gibibytes) {
  const auto ranks = static_cast<size_t>(cohort_size(world()));
  const auto rank = static_cast<size_t>(world_rank());
  const std::vector<size_t> ones(ranks, 1);
  std::vector<size_t> offsets;
  for (size_t peer = 0; peer < ranks; ++peer) offsets.push_back(past_int * (1 + peer % 2) + peer);
  const Expanse send(2 * past_int + ranks);
  const Expanse recv(2 * past_int + ranks);
  for (size_t peer = 0; peer < ranks; ++peer) send.data()[offsets[peer]] = static_cast<uint8_t>(1 + 16 * rank + peer);
  const auto expect_blocks = [&](size_t first, size_t step) {
    for (size_t peer = 0; peer < ranks; ++peer) {
      BOOST_TEST(std::exchange(recv.data()[offsets[peer]], 0) == static_cast<uint8_t>(first + step * peer));
    }
  };

  SUCCEEDS(cohort_alltoallv(send.data(), ones.data(), offsets.data(), recv.data(), ones.data(), offsets.data(),
                            COHORT_BYTE, world(), nullptr));
  expect_blocks(1 + rank, 16);
  uint8_t mine = 0;
  SUCCEEDS(cohort_scatterv(send.data(), ones.data(), offsets.data(), &mine, 1, COHORT_BYTE, 0, world(), nullptr));
  BOOST_TEST(mine == 1 + rank);
  SUCCEEDS(cohort_allgatherv(&mine, 1, recv.data(), ones.data(), offsets.data(), COHORT_BYTE, world(), nullptr));
  expect_blocks(1, 1);
  SUCCEEDS(cohort_gatherv(&mine, 1, recv.data(), ones.data(), offsets.data(), COHORT_BYTE, 0, world(), nullptr));
  if (rank == 0) expect_blocks(1, 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(large, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(past_two_gibibytes) {
  const int rank = cohort_rank(world());
  const Expanse buffer(past_int + 4096);
  uint8_t *data = buffer.data();

  doing("broadcast");
  buffer.fill(tile_of(rank), past_int);
  SUCCEEDS(cohort_broadcast(data, data, past_int, COHORT_BYTE, 1, world(), nullptr));
  BOOST_TEST(buffer.holds(tile_of(1), past_int));

  doing("allreduce");
  buffer.fill(tile_of(rank), past_int);
  SUCCEEDS(cohort_allreduce(data, data, past_int, COHORT_UINT8, COHORT_SUM, world(), nullptr));
  BOOST_TEST(buffer.holds(expected(COHORT_UINT8, COHORT_SUM, std::array{tile_of(0), tile_of(1)}), past_int));

  doing("send");
  if (rank == 0) {
    buffer.fill(tile_of(2), past_int);
    SUCCEEDS(cohort_send(data, past_int, COHORT_BYTE, 1, 0, world(), nullptr));
  } else {
    cohort_envelope_t envelope{};
    SUCCEEDS(cohort_recv(data, past_int + 100, COHORT_BYTE, COHORT_ANY_RANK, 0, &envelope, world(), nullptr));
    BOOST_TEST(envelope.count == past_int);
    BOOST_TEST(buffer.holds(tile_of(2), past_int));
  }

  doing("allgatherv");
  const std::array<size_t, 2> counts{past_int, 0};
  buffer.fill(tile_of(rank), past_int);
  SUCCEEDS(cohort_allgatherv(rank == 0 ? data : nullptr, counts.at(rank), data, counts.data(), nullptr, COHORT_BYTE,
                             world(), nullptr));
  BOOST_TEST(buffer.holds(tile_of(0), past_int));
}

// Had they leaked communicators, Open MPI would run out at 65,535 and MPICH at 2,046.
BOOST_AUTO_TEST_CASE(seventy_thousand_groups) {
  expect_usable(world());
  const auto churn = [](int groups) {
    for (int i = 0; i < groups; ++i) {
      Group group;
      if (i % 3 == 0) SUCCEEDS(cohort_group_from_mpi(MPI_COMM_WORLD, nullptr, group.out()));
      if (i % 3 == 1) SUCCEEDS(cohort_group_split(world(), 0, -world_rank(), nullptr, group.out()));
      if (i % 3 == 2) SUCCEEDS(cohort_group_create(world(), std::array{1, 0}.data(), 2, nullptr, group.out()));
      expect_usable(group);
    }
    return footprint();
  };
  const Footprint early = churn(1000);
  const Footprint late = churn(69000);
  BOOST_TEST(late.descriptors == early.descriptors);
  BOOST_TEST(late.shared_bytes == early.shared_bytes);
  BOOST_TEST(late.mappings <= early.mappings + 4);
  // Less than the smallest allocation for each group.
  BOOST_TEST(late.resident_bytes <= early.resident_bytes + size_t{69000} * 24);
}

BOOST_AUTO_TEST_SUITE_END()
