#include "progress/link.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "progress/signature.hpp"
#include "support/pool.hpp"

namespace cohort::progress {

static std::atomic<DeviceFiller> device_filler;

void set_device_filler(DeviceFiller filler) { device_filler = filler; }

const cohort_services_t Link::core_services{
    .struct_size = sizeof(cohort_services_t),
    .explain =
        [](const cohort_site_t *site, const char *text) {
          auto &explanation = static_cast<const Link *>(site)->explanation_;
          std::snprintf(explanation.data(), explanation.size(), "%s", text);
        },
    .describe_mismatch =
        [](const cohort_site_t *site, const cohort_signature_t *const *signatures, char *text, size_t capacity) {
          const auto &link = *static_cast<const Link *>(site);
          try {
            const std::span all(signatures, link.members_.size());
            std::snprintf(text, capacity, "%s", describe_mismatch(link.group_label_, all, link.members_).c_str());
          } catch (const std::bad_alloc &) {
            std::snprintf(text, capacity, "the ranks made different calls");
          }
        },
    .fold =
        [](const cohort_call_t *call, void *out, const void *const *inputs, const double *factors, int ranks,
           size_t count) { static_cast<const LinkCall *>(call)->reduction.fold(out, inputs, factors, ranks, count); },
    .fill_identity = [](const cohort_call_t *call, void *out,
                        size_t count) { static_cast<const LinkCall *>(call)->reduction.fill_identity(out, count); },
    .fill_device_buffer =
        [](const cohort_transfer_t *transfer, const void *from, size_t bytes) {
          try {
            const DeviceFiller fill = device_filler.load();
            if (fill == nullptr) return COHORT_ERR_UNSUPPORTED;
            fill(transfer->buffer, from, bytes);
            return COHORT_SUCCESS;
          } catch (...) {
            return current_error().result();
          }
        },
    .must_be_abortable =
        [](const cohort_site_t *site) { return static_cast<int>(static_cast<const Link *>(site)->must_be_abortable_); },
    .before_waiting = [](const cohort_site_t *site) { static_cast<const Link *>(site)->ticks_in_call_ = ticks(); },
};

Link::Link(const cohort_transport_t &table, std::string group_label, std::vector<int> members, int own_rank,
           const void *communicators, LinkDevice gpu)
    : cohort_site_t{sizeof(cohort_site_t), &core_services, own_rank,    static_cast<int>(members.size()),
                    members.data(),        communicators,  gpu.ordinal, gpu.table},
      table_(table),
      group_label_(std::move(group_label)),
      members_(std::move(members)),
      must_be_abortable_(gpu.must_be_abortable) {
  check(table_.open(this, &state_));
  if (table_.connect_steps == 0) ask_offer();
}

Link::Link(int ranks, int own_rank, const cohort_transport_t &table, std::string group_label, const void *communicators)
    : cohort_site_t{sizeof(cohort_site_t), &core_services,   own_rank, ranks, nullptr,
                    communicators,         COHORT_NO_DEVICE, nullptr},
      table_(table),
      group_label_(std::move(group_label)) {
  check(table_.open(this, &state_));
  ask_offer();
}

Link::~Link() { table_.close(state_); }

bool Link::connect(int step, const void *cards, void *card) {
  int done = 0;
  check(table_.connect(state_, step, cards, card, &done));
  if (done != 0 && step == table_.connect_steps - 1) ask_offer();
  return done != 0;
}

void Link::ask_offer() {
  if (table_.offer != nullptr) table_.offer(state_, &offer_);
}

const char *Link::algorithm(cohort_collective_t collective, size_t block_bytes) const {
  return table_.algorithm == nullptr ? "native" : table_.algorithm(state_, collective, block_bytes);
}

void Link::find_arrivals(std::span<uint64_t> sequences) const {
  if (table_.arrivals != nullptr) table_.arrivals(state_, sequences.data());
}

void Link::progress() {
  if (table_.progress != nullptr) check(table_.progress(state_));
}

void Link::abort(const Error &error) noexcept {
  if (table_.abort != nullptr) table_.abort(state_, error.result(), error.what());
}

bool Link::abandon(cohort_transfer_t &transfer) noexcept {
  if (transfer.state == COHORT_TRANSFER_PENDING && table_.abandon != nullptr) table_.abandon(state_, &transfer);
  return transfer.state != COHORT_TRANSFER_PENDING;
}

void Link::launch(std::span<Link *const> links) {
  if (links.empty()) return;
  pool::Vector<void *> states(links.size());
  std::ranges::transform(links, states.begin(), &Link::state_);
  links[0]->check(links[0]->table_.launch(states.data(), static_cast<int>(states.size())));
}

bool Link::finish() {
  int done = 1;
  if (table_.finish != nullptr) check(table_.finish(state_, &done));
  return done != 0;
}

void Link::raise(cohort_result_t result) {
  const std::string text = explanation_[0] != 0 ? explanation_.data() : concat("the transport ", name(), " failed");
  explanation_[0] = 0;
  throw Error(result, text);
}

}  // namespace cohort::progress
