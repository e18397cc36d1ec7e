// The tags under which the data of large messages travels between nodes.
#include <boost/test/unit_test.hpp>
#include <set>
#include <vector>

#include "messages/router.hpp"

using namespace cohort;

namespace {

// Too large to need credit.
constexpr size_t message_bytes = size_t{256} << 10;
std::set<int> tags_of_data;

// Every send ends at once, as if its data waited in the receiver's MPI.
cohort_transport_t eager_transport() {
  cohort_transport_t table{};
  table.name = "eager";
  table.open = [](const cohort_site_t *, void **) { return COHORT_SUCCESS; };
  table.close = [](void *) {};
  table.send = [](void *, cohort_transfer_t *transfer) {
    if (transfer->bytes == message_bytes) tags_of_data.insert(transfer->tag);
    transfer->state = COHORT_TRANSFER_DONE;
    return COHORT_SUCCESS;
  };
  return table;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(data_tags)

// Their envelopes may overtake each other, so a receive would take the other's data.
BOOST_AUTO_TEST_CASE(a_large_groups_steps_share_none_with_the_programs_messages) {
  constexpr int ranks = 64;
  progress::Link link(ranks, 0, eager_transport(), "", nullptr);
  messages::Router router(link, 0, ranks);
  std::vector<std::byte> data(message_bytes);
  const auto tags_of = [&](messages::Context context) {
    tags_of_data.clear();
    for (int message = 0; message < 2000; ++message) {
      messages::Transfer transfer;
      transfer.buffer = data.data();
      transfer.bytes = transfer.message_bytes = message_bytes;
      transfer.peer = 1;
      transfer.tag = 0;
      transfer.context = context;
      router.send(transfer);
      while (transfer.is_pending()) router.poll();
    }
    return tags_of_data;
  };
  const std::set<int> of_steps = tags_of(messages::Context::schedule);
  const std::set<int> of_program = tags_of(messages::Context::user);
  BOOST_REQUIRE((!of_steps.empty() && !of_program.empty()));
  size_t shared = 0;
  for (const int tag : of_steps) shared += of_program.count(tag);
  BOOST_TEST(shared == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
