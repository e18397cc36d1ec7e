#include "bootstrap/transports.hpp"

#include <algorithm>

#include "progress/modules.hpp"
#include "support/error.hpp"
#include "transports/built_in.h"

namespace cohort::bootstrap {
namespace {

const progress::Module &named_module(const std::string &name, std::span<const std::string_view> known) {
  const progress::Module &module = progress::module(name);
  if (!module.is_found) {
    fail(COHORT_ERR_ARGUMENT, "COHORT_TRANSPORTS names ", in_quotes(name), ", which is no transport; use ",
         listed(known), ", or a module's name (", module.trouble, ")");
  }
  return module;
}

const cohort_transport_t &outside_transport(const std::string &name, const progress::Module &module) {
  if (!module.trouble.empty()) fail(COHORT_ERR_UNSUPPORTED, "the transport ", name, " can't be used: ", module.trouble);
  if (!module.transport || (module.transport->flags & COHORT_TRANSPORT_STREAMS) != 0) {
    fail(COHORT_ERR_UNSUPPORTED, "the module ", name, " has no transport for host memory");
  }
  return *module.transport;
}

}  // namespace

std::vector<const cohort_transport_t *> allowed_transports(std::string_view list) {
  std::vector<const cohort_transport_t *> transports{&cohort_shm_transport, &cohort_mpi_transport};
  std::vector<std::string_view> known(transports.size());
  std::ranges::transform(transports, known.begin(), &cohort_transport_t::name);
  known.insert(known.end(), {"cuda", "nccl"});

  std::vector<const cohort_transport_t *> outside;
  std::vector<std::string> names = split(list, ',');
  // As in Open MPI, a leading ^ turns the whole list into one of exceptions.
  const bool excludes = names.empty() || names[0].starts_with('^');
  for (std::string &name : names) {
    if (name.starts_with('^')) {
      if (!excludes)
        fail(COHORT_ERR_ARGUMENT, "COHORT_TRANSPORTS is ", in_quotes(list), "; put ^ first, or leave it out");
      name = normalized(name.substr(1));
    }
    if (std::ranges::find(known, name) != known.end()) continue;
    const progress::Module &module = named_module(name, known);
    if (excludes) continue;  // It needn't work to be left out.
    const cohort_transport_t *table = &outside_transport(name, module);
    if (std::ranges::find(outside, table) == outside.end()) outside.push_back(table);
  }
  std::erase_if(transports, [&](const cohort_transport_t *transport) { return !allows(list, transport->name); });
  transports.insert(transports.begin(), outside.begin(), outside.end());
  return transports;
}

bool allows(std::string_view list, std::string_view name) {
  const std::vector<std::string> items = split(list, ',');
  const bool is_listed = std::ranges::any_of(items, [&](const std::string &item) {
    return (item.starts_with('^') ? normalized(item.substr(1)) : item) == name;
  });
  return items.empty() || items[0].starts_with('^') ? !is_listed : is_listed || name == "cuda";
}

}  // namespace cohort::bootstrap
