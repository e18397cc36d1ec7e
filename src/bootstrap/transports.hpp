// The transports that there are, and those that a group may use.
#pragma once

#include <string_view>
#include <vector>

#include "cohort_transport.h"

namespace cohort::bootstrap {

// Those that a list in the form of COHORT_TRANSPORTS allows, best first. Throws COHORT_ERR_ARGUMENT for a bad list.
std::vector<const cohort_transport_t *> allowed_transports(std::string_view list);

// Whether a good list allows a transport. Device memory can't do without cuda, so only a list with ^ leaves that out.
bool allows(std::string_view list, std::string_view name);

}  // namespace cohort::bootstrap
