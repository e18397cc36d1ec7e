// The shared-memory protocols with threads as ranks, for ThreadSanitizer. It judges by C++'s memory model and not by
// the processor's, so an ordering that is too weak for Arm is found on x86 too.
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

#include "messages/intra_node/intra_node.hpp"
#include "tests/parallel/dice.hpp"
#include "transports/built_in.h"
#include "transports/shm/collectives/dataflow.hpp"

// The sanitizer tells memory apart by its address. So the linker's --wrap gives all ranks one mapping of each file, for
// good.
extern "C" void *__real_mmap(void *at, size_t bytes, int rights, int flags, int file, off_t offset);
extern "C" void *__wrap_mmap(void *at, size_t bytes, int rights, int flags, int file, off_t offset) {
  static std::mutex mutex;
  static std::map<ino_t, void *> mappings;
  struct stat status {};
  fstat(file, &status);
  const std::lock_guard lock(mutex);
  void *&mapping = mappings[status.st_ino];
  return mapping != nullptr ? mapping : mapping = __real_mmap(at, bytes, rights, flags, file, offset);
}
extern "C" int __wrap_munmap(void * /*at*/, size_t /*bytes*/) { return 0; }

// The sanitizer can't see the kernel's copies between processes, so here they are plain ones that it checks. But a
// receiver may read data while its sender reuses the buffer, and then throws that away: see NodeReceiver. So reads of
// the other side's memory go on through the kernel.
extern "C" ssize_t __wrap_process_vm_writev(pid_t /*process*/, const iovec *local, unsigned long /*count*/,
                                            const iovec *remote, unsigned long /*remote_count*/,
                                            unsigned long /*flags*/) {
  // A done flag is polled without a lock.
  if (local->iov_len == sizeof(uint64_t)) {
    std::atomic_ref(*static_cast<uint64_t *>(remote->iov_base))
        .store(*static_cast<uint64_t *>(local->iov_base), std::memory_order_release);
  } else {
    std::memcpy(remote->iov_base, local->iov_base, local->iov_len);
  }
  return static_cast<ssize_t>(local->iov_len);
}

namespace {

using cohort::shm::Flow;
using cohort::test::Dice;
using Words = std::vector<uint64_t>;

constexpr int most_ranks = 4;
constexpr std::array<int, most_ranks> group_ranks{0, 1, 2, 3};
const uint64_t seed = std::getenv("TEST_SEED") != nullptr ? std::strtoull(std::getenv("TEST_SEED"), nullptr, 10) : 1;
thread_local std::array<char, 256> explanation;

void expect(bool holds, const char *what) {
  if (holds) return;
  std::printf("FAILED with TEST_SEED=%zu: %s. %s\n", static_cast<size_t>(seed), what, explanation.data());
  std::fflush(stdout);
  std::_Exit(EXIT_FAILURE);
}
void ok(cohort_result_t result) { expect(result == COHORT_SUCCESS, "an entry failed"); }

void add_up(const cohort_call_t * /*call*/, void *out, const void *const *inputs, const double * /*factors*/, int ranks,
            size_t count) {
  for (size_t i = 0; i < count; ++i) {
    uint64_t sum = 0;
    for (int rank = 0; rank < ranks; ++rank) sum += static_cast<const uint64_t *>(inputs[rank])[i];
    static_cast<uint64_t *>(out)[i] = sum;
  }
}

const cohort_services_t services = [] {
  cohort_services_t table{};
  table.explain = [](const cohort_site_t *, const char *text) {
    std::snprintf(explanation.data(), explanation.size(), "%s", text);
  };
  table.describe_mismatch = [](const cohort_site_t *site, const cohort_signature_t *const *signatures, char *text,
                               size_t capacity) {
    uint64_t counts = 0;
    for (int rank = 0; rank < site->size; ++rank) counts += signatures[rank] != nullptr ? signatures[rank]->count : 0;
    std::snprintf(text, capacity, "the counts add up to %zu", static_cast<size_t>(counts));
  };
  table.fold = add_up;
  table.fill_identity = [](const cohort_call_t *, void *, size_t) {};
  table.before_waiting = [](const cohort_site_t *) {};
  return table;
}();

Words words(uint64_t first, size_t count) {
  Words result(count);
  std::iota(result.begin(), result.end(), first);
  return result;
}

// Within a flag line, within a slot, and several times around a ring.
size_t random_count(Dice &dice) { return dice.below(dice.one_in(40) ? 50000 : dice.one_in(4) ? 3000 : 6); }

// The ranks meet only during set-up. Later that would order their accesses, and hide races.
struct Team {
  int size;
  std::barrier<> barrier{size};
  alignas(uint64_t) std::array<std::array<std::byte, 1024>, 2> cards{};  // of even and odd steps
};

class Rank {
 public:
  Rank(Team &team, int rank) : team_(team), rank_(rank), size_(team.size), delays_(static_cast<uint64_t>(rank)) {
    site_.services = &services;
    site_.rank = rank;
    site_.size = size_;
    site_.group_ranks = group_ranks.data();
  }

  void run_collectives() {
    const cohort_transport_t &table = cohort_shm_transport;
    void *link = connect(table);
    Dice dice(seed);
    uint64_t sequence = 0;
    while (sequence < 1500) {
      // Runs of one call let a rank that only writes get a whole ring ahead.
      const auto collective = static_cast<cohort_collective_t>(1 + dice.below(cohort::collective_traits.size()));
      const auto root = static_cast<int>(dice.below(static_cast<size_t>(size_)));
      const size_t count = collective == COHORT_BARRIER ? 0 : random_count(dice);
      for (size_t left = count < 100 && dice.one_in(12) ? 100 : 1; left > 0; --left) {
        ok(run_collective(link, collective, root, count, ++sequence));
      }
    }
    ok(run_collective(link, COHORT_BARRIER, 0, 0, ++sequence));
    team_.barrier.arrive_and_wait();
    const cohort_result_t result = run_collective(link, COHORT_ALLREDUCE, 0, rank_ == 0 ? 1 : 9000, ++sequence);
    expect(result == COHORT_ERR_MISMATCH, "a mismatch went unnoticed");
    table.abort(link, result, explanation.data());
    expect(table.progress(link) != COHORT_ERR_TRANSPORT, "the abort flag is garbled");
    table.close(link);
  }

  // Bursts overflow the rings, and pauses leave the work to the other side.
  void pass_messages() {
    using namespace cohort::messages;
    const cohort_transport_t &table = cohort_shm_message_segment;
    void *segment = connect(table);
    {
      Matcher matcher;
      IntraNode node(*static_cast<cohort::shm::MessageSegment *>(segment), matcher, nullptr);
      Dice dice(seed + 1);
      for (uint64_t round = 0; round < 80; ++round) pass_round(node, matcher, dice, round);
      team_.barrier.arrive_and_wait();
    }
    table.close(segment);
  }

 private:
  std::byte *card(int step, int rank, size_t bytes) const {
    return &team_.cards[static_cast<size_t>(step % 2)][static_cast<size_t>(rank) * bytes];
  }

  void *connect(const cohort_transport_t &table) {
    void *link = nullptr;
    ok(table.open(&site_, &link));
    team_.barrier.arrive_and_wait();
    for (int step = 0; step < table.connect_steps; ++step) {
      int done = 0;
      ok(table.connect(link, step, card(step + 1, 0, 0), card(step, rank_, table.card_size), &done));
      team_.barrier.arrive_and_wait();
    }
    return link;
  }

  void pass_round(cohort::messages::IntraNode &node, cohort::messages::Matcher &matcher, Dice &dice, uint64_t round) {
    using namespace cohort::messages;
    const int distance = 1 + static_cast<int>(dice.below(static_cast<size_t>(size_) - 1));
    const int to = (rank_ + distance) % size_;
    const int from = (rank_ + size_ - distance) % size_;
    const size_t messages = 1 + dice.below(dice.one_in(4) ? 200 : 24);
    const auto first_word = [&](size_t message, int rank) {
      return round << 40 | message << 24 | static_cast<uint64_t>(rank);
    };
    std::vector<Words> out(messages), in(messages);
    std::vector<Transfer> transfers(2 * messages);
    const auto prepare = [&](size_t index, Words &buffer, int peer) -> Transfer & {
      Transfer &transfer = transfers[index];
      transfer.buffer = buffer.data();
      transfer.bytes = buffer.size() * sizeof(uint64_t);
      transfer.peer = peer;
      transfer.tag = static_cast<int>(index % messages);
      return transfer;
    };
    for (size_t i = 0; i < messages; ++i)
      in[i].resize((out[i] = words(first_word(i, rank_), random_count(dice))).size());

    const bool receives_first = delays_.one_in(2);
    for (const bool receives : {receives_first, !receives_first}) {
      for (size_t i = 0; i < messages; ++i) {
        const IntraNode::Section section(&node);
        const size_t backwards = messages - 1 - i;
        if (!receives) {
          expect(node.sender().reaches(to), "there is no room for a ring");
          node.sender().send(to, prepare(i, out[i], to));
        } else if (Transfer &receive = prepare(messages + backwards, in[backwards], from);
                   matcher.post(receive, node.receiver().waiting_for(from))) {
          node.publish(receive);
        } else {
          node.finish_pulls(patience());
        }
      }
      if (delays_.one_in(3)) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
    while (std::ranges::any_of(transfers, &Transfer::is_pending)) {
      std::this_thread::yield();
      const IntraNode::Section section(&node);
      delays_.one_in(4) ? node.insist(false, patience()) : static_cast<void>(node.poll(false, patience()));
      matcher.collect_fetched();
    }
    for (size_t i = 0; i < messages; ++i)
      expect(in[i] == words(first_word(i, from), in[i].size()), "a message is wrong");
  }

  unsigned patience() { return delays_.one_in(4) ? 0 : 64; }

  cohort_result_t run_collective(void *link, cohort_collective_t collective, int root, size_t count,
                                 uint64_t sequence) {
    const cohort::shm::Dataflow dataflow = cohort::shm::dataflow_of(collective);
    const auto ranks = static_cast<size_t>(size_);
    const auto first_of = [&](int rank) { return sequence << 32 | static_cast<uint64_t>(rank) << 24; };
    const Words send = words(first_of(rank_), dataflow.parted ? ranks * count : count);
    Words recv(dataflow.placed ? ranks * count : count);
    const std::array<size_t, most_ranks> counts{count, count, count, count};
    const std::array<size_t, most_ranks> offsets{0, count, 2 * count, 3 * count};
    const bool receives = dataflow.flow != Flow::to_root || rank_ == root;

    cohort_call_t call{};
    call.collective = collective;
    call.root = root;
    call.send = send.data();
    call.recv = receives ? recv.data() : nullptr;
    call.count = count;
    call.element_size = sizeof(uint64_t);
    call.send_counts = call.recv_counts = counts.data();
    call.send_offsets = call.recv_offsets = offsets.data();
    call.patience = static_cast<unsigned>(delays_.below(3));
    call.signature.sequence = sequence;
    call.signature.count = count;

    const cohort_transport_t &table = cohort_shm_transport;
    int done = 0;
    cohort_result_t result = table.start(link, &call, &done);
    while (result == COHORT_SUCCESS && done == 0) {
      std::array<uint64_t, most_ranks> arrivals{};
      if (delays_.one_in(8)) table.arrivals(link, arrivals.data());
      std::this_thread::yield();
      result = table.progress(link);
      if (result == COHORT_SUCCESS) result = table.advance(link, &done);
    }
    if (result != COHORT_SUCCESS || !receives) return result;

    Words wanted(recv.size());
    for (int source = 0; source < size_; ++source) {
      if ((dataflow.flow == Flow::from_root && source != root) ||
          (dataflow.flow == Flow::up_to_self && source > rank_) ||
          (dataflow.flow == Flow::below_self && source >= rank_)) {
        continue;
      }
      const uint64_t first = first_of(source) + (dataflow.parted ? static_cast<size_t>(rank_) * count : 0);
      const size_t place = dataflow.placed ? static_cast<size_t>(source) * count : 0;
      for (size_t i = 0; i < count; ++i) wanted[place + i] += first + i;
    }
    expect(recv == wanted, "a collective's result is wrong");
    return result;
  }

  Team &team_;
  int rank_;
  int size_;
  Dice delays_;
  cohort_site_t site_{};
};

template <class Work>
void on_threads(int size, Work work) {
  Team team{size};
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<size_t>(size));
  for (int rank = 0; rank < size; ++rank) threads.emplace_back([&, rank] { work(Rank(team, rank)); });
}

}  // namespace

int main() {
  for (const int size : {2, most_ranks}) {
    on_threads(size, [](Rank rank) { rank.run_collectives(); });
    on_threads(size, [](Rank rank) { rank.pass_messages(); });
  }
  std::puts("no race, and all results are right");
}
