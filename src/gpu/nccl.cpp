#include "gpu/nccl.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>

#include "gpu/device.hpp"
#include "progress/modules.hpp"
#include "progress/waiting.hpp"

namespace cohort::gpu::nccl {
namespace {

using Text = std::array<char, 240>;

void put(Text &text, const std::string &words) { std::snprintf(text.data(), text.size(), "%s", words.c_str()); }

std::vector<int> all_ranks(size_t ranks) {
  std::vector<int> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  return members;
}

auto next_poll() {
  return progress::until([has_waited = false]() mutable { return std::exchange(has_waited, true); });
}

struct PeerInfo {
  uint64_t node;
  std::array<int, 3> version;
  cohort_gpu_t gpu;
  Text trouble;
};

void fill_in(PeerInfo &card, const Candidate &own) {
  try {
    put(card.trouble, !own.trouble.empty() ? own.trouble : trouble());
    if (card.trouble[0] != 0) return;
    card.node = own.node;
    card.version = progress::module("nccl").version;
    card.gpu = gpu::describe(own.device);
  } catch (...) {
    put(card.trouble, current_error().what());
  }
}

std::string objection(std::span<const PeerInfo> cards) {
  const auto version = [](const PeerInfo &card) {
    return concat(card.version[0], ".", card.version[1], ".", card.version[2]);
  };
  std::map<std::pair<uint64_t, std::string_view>, size_t> users;
  for (size_t rank = 0; rank < cards.size(); ++rank) {
    const PeerInfo &card = cards[rank];
    if (card.trouble[0] != 0) return concat("rank ", rank, " can't use NCCL: ", card.trouble.data());
    if (card.version != cards[0].version) {
      return concat("rank 0 has NCCL ", version(cards[0]), " but rank ", rank, " has ", version(card));
    }
    const auto [user, is_first] = users.try_emplace({card.node, card.gpu.bus_id}, rank);
    if (!is_first) {
      return concat("ranks ", user->second, " and ", rank, " share the GPU ", card.gpu.bus_id,
                    ", and NCCL needs one for each rank");
    }
  }
  return "";
}

// Ranks compare notes after every poll, since NCCL would wait for ever for one that has failed.
progress::Task open(const Candidate &own, const collectives::Ballot &ballot, Verdict &verdict) {
  const auto ranks = static_cast<size_t>(own.ranks);
  const auto rank = static_cast<size_t>(own.rank);
  const size_t card_size = table().card_size;
  std::vector<std::byte> cards(card_size * ranks);
  std::vector<std::byte> card(card_size);
  std::vector<Text> failures(ranks);
  std::unique_ptr<progress::Link> link;
  for (int step = 0; step < table().connect_steps;) {
    enum : uint64_t { done, pending, failed };
    uint64_t own_state = pending;
    uint64_t worst = pending;
    while (worst == pending) {
      try {
        if (link == nullptr)
          link = std::make_unique<progress::Link>(table(), own.group_label, all_ranks(ranks), own.rank, nullptr,
                                                  progress::LinkDevice{own.device, &gpu::table()});
        if (own_state == pending && link->connect(step, cards.data(), card.data())) own_state = done;
      } catch (...) {
        own_state = failed;
        put(failures[rank], current_error().what());
      }
      worst = own_state;
      co_await ballot.greatest({&worst, 1});
      if (worst == pending) co_await next_poll();
    }
    if (worst == failed) {
      co_await ballot.share(std::span(failures));
      const auto first = std::ranges::find_if(failures, [](const Text &text) { return text[0] != 0; });
      verdict.trouble = concat("NCCL's set-up failed on rank ", first - failures.begin(), ": ", first->data());
      verdict.has_failed = true;
      co_return;
    }
    if (++step == table().connect_steps) break;
    std::ranges::copy(card, &cards[card_size * rank]);
    co_await ballot.share(cards.data(), card_size);
  }
  verdict.link = std::move(link);
}

}  // namespace

const std::string &trouble() { return progress::module("nccl").trouble; }

const cohort_transport_t &table() {
  static const progress::Module &loaded = progress::module("nccl");
  if (!loaded.transport) fail(COHORT_ERR_UNSUPPORTED, "NCCL can't be used: ", trouble());
  return *loaded.transport;
}

progress::Task connect(const Candidate &own, const collectives::Ballot &ballot, Verdict &verdict) {
  std::vector<PeerInfo> cards(static_cast<size_t>(own.ranks));
  fill_in(cards[static_cast<size_t>(own.rank)], own);
  co_await ballot.share(std::span(cards));
  verdict.trouble = objection(cards);
  if (verdict.trouble.empty()) co_await open(own, ballot, verdict);
}

std::vector<std::unique_ptr<progress::Link>> connect_locally(std::span<const int> devices, const std::string &label) {
  std::vector<std::unique_ptr<progress::Link>> links;
  std::vector<progress::Link *> all;
  for (const int device : devices) {
    links.push_back(std::make_unique<progress::Link>(table(), label, all_ranks(devices.size()),
                                                     static_cast<int>(all.size()), nullptr,
                                                     progress::LinkDevice{device, &gpu::table()}));
    all.push_back(links.back().get());
  }
  const size_t card_size = table().card_size;
  std::vector<std::byte> cards(card_size * all.size());
  for (int step = 0; step < table().connect_steps; ++step) {
    const std::vector<std::byte> earlier = cards;
    std::vector<bool> is_done(all.size());
    const auto poll = [&] {
      for (size_t i = 0; i < all.size(); ++i) {
        is_done[i] = is_done[i] || all[i]->connect(step, earlier.data(), &cards[card_size * i]);
      }
      return std::find(is_done.begin(), is_done.end(), false) == is_done.end();
    };
    if (!poll()) progress::Link::launch(all);
    progress::wait_until(poll);
  }
  return links;
}

}  // namespace cohort::gpu::nccl
