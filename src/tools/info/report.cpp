#include "tools/info/report.hpp"

#include "support/error.hpp"

namespace cohort::info {

std::vector<int> Node::users_of(const topology::Gpu &gpu) const {
  std::vector<int> users;
  for (const Rank &rank : ranks) {
    if (rank.gpu == gpu.bus_id) users.push_back(rank.number);
  }
  return users;
}

std::string Transport::version_text() const {
  return version == std::array<int, 3>{} ? "" : concat(version[0], ".", version[1], ".", version[2]);
}

size_t Report::ranks() const {
  size_t total = 0;
  for (const Node &node : nodes) total += node.ranks.size();
  return total;
}

std::vector<Transport> local_transports() {
  std::vector<Transport> transports;
  while (const char *name = cohort_transport_name(static_cast<int>(transports.size()))) {
    cohort_transport_info_t info = COHORT_TRANSPORT_INFO_INIT;
    const bool is_known = cohort_query_transport(name, &info) == COHORT_SUCCESS;
    transports.push_back(
        {name, {info.major, info.minor, info.patch}, is_known ? info.reason : cohort_last_error(), {}});
  }
  return transports;
}

std::string cohort_version_text() {
  Transport library;
  cohort_version(&library.version[0], &library.version[1], &library.version[2]);
  return library.version_text();
}

std::string kind_of(const topology::Nic &nic) {
  return nic.is_slingshot ? "Slingshot" : nic.is_fabric ? "fabric" : "Ethernet";
}

std::string ranges(std::span<const int> numbers) {
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += concat(first == 0 ? "" : ",", numbers[first], last == first ? "" : concat("-", numbers[last]));
  }
  return text;
}

}  // namespace cohort::info
