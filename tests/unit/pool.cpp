// What the memory pool keeps of large blocks.
#include "support/pool.hpp"

#include <malloc.h>

#include <boost/test/unit_test.hpp>
#include <thread>

namespace {

namespace pool = cohort::pool;

constexpr size_t mebibyte = size_t{1} << 20;

size_t bytes_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// A sanitizer has a heap of its own, and the pool then keeps nothing.
boost::test_tools::assertion_result heap_is_counted(boost::unit_test::test_unit_id /*test*/) {
  const size_t before = bytes_in_use();
  const pool::Vector<char> block(100 * mebibyte);
  return bytes_in_use() > before;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(memory_pool)

BOOST_AUTO_TEST_CASE(a_thread_keeps_at_most_64_mib_of_large_blocks_until_it_ends,
                     *boost::unit_test::precondition(heap_is_counted)) {
  const size_t before = bytes_in_use();
  size_t kept = 0;
  size_t with_a_block = 0;
  std::thread([&] {
    std::vector<std::pair<void *, size_t>> blocks;
    for (size_t bytes = 40 * mebibyte; bytes > mebibyte; bytes -= mebibyte)
      blocks.emplace_back(pool::allocate(bytes), bytes);
    for (const auto &[block, bytes] : blocks) pool::release(block, bytes);
    kept = bytes_in_use();
    const pool::Vector<char> block(20 * mebibyte);
    with_a_block = bytes_in_use();
  }).join();
  BOOST_TEST(kept < before + 65 * mebibyte);
  BOOST_TEST(with_a_block == kept);
  BOOST_TEST(bytes_in_use() < before + mebibyte);
}

BOOST_AUTO_TEST_SUITE_END()
