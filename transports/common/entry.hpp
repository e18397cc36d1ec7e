// Makes the C entries of a transport's table from the members of a C++ class.
#pragma once

#include "cohort_transport.h"
#include "support/error.hpp"

namespace cohort::transports {

// Out of line, so that an entry saves no registers for it.
[[gnu::noinline, gnu::cold]] inline cohort_result_t report_current_error(const cohort_site_t &site) noexcept {
  const Error error = current_error();
  site.services->explain(&site, error.what());
  return error.result();
}

// Runs the body of an entry, and hands what it throws to the core.
template <class Body>
[[gnu::always_inline]] inline cohort_result_t reported(const cohort_site_t &site, Body &&body) noexcept {
  try {
    body();
    return COHORT_SUCCESS;
  } catch (...) {
    return report_current_error(site);
  }
}

// `Link` is made from its site, and gives that back from site().
template <class Link>
struct Entries {
  static Link &self(void *link) { return *static_cast<Link *>(link); }

  static cohort_result_t open(const cohort_site_t *site, void **link) {
    return reported(*site, [&] { *link = new Link(*site); });
  }
  static void close(void *link) { delete static_cast<Link *>(link); }

  // For a member that takes the entry's arguments, and may throw.
  template <auto member, class... Arguments>
  static cohort_result_t call(void *link, Arguments... arguments) {
    return reported(self(link).site(), [&] { (self(link).*member)(arguments...); });
  }

  // For one that can't fail.
  template <auto member, class... Arguments>
  static auto plain(void *link, Arguments... arguments) {
    return (self(link).*member)(arguments...);
  }
};

}  // namespace cohort::transports
