#include "progress/channel.hpp"

#include <algorithm>
#include <cstdio>

#include "support/error.hpp"

namespace cohort::progress {

constinit const cohort_services_t Channel::channel_services = [] {
  cohort_services_t table{};
  table.struct_size = sizeof table;
  table.explain = [](const cohort_site_t *site, const char *text) {
    auto &explanation = static_cast<const Channel *>(site)->explanation_;
    std::snprintf(explanation.data(), explanation.size(), "%s", text);
  };
  return table;
}();

Channel::Channel(const cohort_transport_t &table, int own_rank, int peer, std::span<const cohort_message_t> sends,
                 std::span<const cohort_message_t> receives, int siblings)
    : cohort_site_t{}, table_(table), ends_{std::min(own_rank, peer), std::max(own_rank, peer)} {
  struct_size = sizeof(cohort_site_t);
  services = &channel_services;
  rank = own_rank < peer ? 0 : 1;
  size = 2;
  group_ranks = ends_.data();
  const cohort_traffic_t traffic{sends.data(), sends.size(), receives.data(), receives.size(), siblings};
  check(table_.open_channel(this, &traffic, &state_));
}

void Channel::raise(cohort_result_t result) {
  throw Error(result, explanation_[0] != 0 ? explanation_.data() : concat("the transport ", table_.name, " failed"));
}

}  // namespace cohort::progress
