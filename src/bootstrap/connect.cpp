#include "bootstrap/connect.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "bootstrap/agree.hpp"
#include "progress/waiting.hpp"
#include "support/log.hpp"

namespace cohort::bootstrap {
namespace {

// What each of the group's ranks says after a step: a word that is nonzero if it failed, then its card or the reason.
class Records {
 public:
  Records() = default;
  Records(size_t card_bytes, int ranks)
      : words_each_(1 + (std::max(card_bytes, reason_bytes) + sizeof(uint64_t) - 1) / sizeof(uint64_t)),
        words_(words_each_ * static_cast<size_t>(ranks)) {}

  bool failed(int rank) const { return words_[first_word(rank)] != 0; }
  char *body(int rank) { return reinterpret_cast<char *>(&words_[first_word(rank) + 1]); }

  void note_failure(int rank, const char *reason) {
    words_[first_word(rank)] = 1;
    std::snprintf(body(rank), reason_bytes, "%s", reason);
  }
  void exchange(const Communicators &comms) { share(comms, words_.data(), words_each_ * sizeof(uint64_t)); }

 private:
  static constexpr size_t reason_bytes = 120;

  size_t first_word(int rank) const { return words_each_ * static_cast<size_t>(rank); }

  size_t words_each_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace

Connection connect(const cohort_transport_t &transport, std::span<const int> members, const Communicators &comms,
                   progress::Engine &engine) {
  const int rank = comms.rank();
  Records records;
  std::vector<std::byte> cards;
  together(comms, [&] {
    records = Records(transport.card_size, comms.size());
    cards.resize(transport.card_size * members.size());
  });

  std::unique_ptr<progress::Link> link;
  bool is_going = !members.empty();
  for (int step = 0; step < std::max(transport.connect_steps, 1); ++step) {
    try {
      if (is_going && step == 0) {
        const auto own_rank = static_cast<int>(std::ranges::find(members, rank) - members.begin());
        link = std::make_unique<progress::Link>(transport, engine.label(), std::vector(members.begin(), members.end()),
                                                own_rank, comms.lanes());
      }
      if (is_going && step < transport.connect_steps) {
        bool done = false;
        progress::wait_until([&] { return done = done || link->connect(step, cards.data(), records.body(rank)); });
      }
    } catch (...) {
      records.note_failure(rank, current_error().what());
    }
    records.exchange(comms);
    is_going = is_going && std::ranges::none_of(members, [&](int member) { return records.failed(member); });
    for (size_t i = 0; i < members.size() && !cards.empty(); ++i) {
      std::memcpy(&cards[i * transport.card_size], records.body(members[i]), transport.card_size);
    }
  }

  Connection connection;
  together(comms, [&] {
    if (is_going) connection.link = &engine.adopt(std::move(link));
    for (int other = 0; other < comms.size() && connection.trouble.empty(); ++other) {
      if (records.failed(other)) connection.trouble = concat("on rank ", other, ": ", records.body(other));
    }
  });
  return connection;
}

void warn_of_trouble(const cohort_transport_t &transport, const Connection &connection, bool speaker) {
  if (!connection.trouble.empty()) {
    warn_once(transport.name, speaker,
              concat("the transport ", transport.name, " failed ", connection.trouble,
                     ". Collectives are slower without it."));
  } else if (connection.link != nullptr && connection.link->warning() != nullptr) {
    warn_once(transport.name, speaker, connection.link->warning());
  }
}

}  // namespace cohort::bootstrap
