// Makes a link of one of the core's own classes that carry messages.
#pragma once

#include <memory>

#include "progress/link.hpp"

namespace cohort::progress {

namespace detail {
// This table never leaves the core, so its entries throw their failures.
template <class FusionKind, auto member>
cohort_result_t own_entry(void *state, cohort_transfer_t *transfer) {
  (static_cast<FusionKind *>(state)->*member)(*transfer);
  return COHORT_SUCCESS;
}
}  // namespace detail

// `FusionKind` has send, recv, test, cancel and abandon, as cohort_transport.h describes them.
template <class FusionKind>
std::unique_ptr<Link> own_link(const char *name, std::unique_ptr<FusionKind> carrier) {
  cohort_transport_t table{};
  table.name = name;
  table.close = [](void *state) { delete static_cast<FusionKind *>(state); };
  table.send = detail::own_entry<FusionKind, &FusionKind::send>;
  table.recv = detail::own_entry<FusionKind, &FusionKind::recv>;
  table.test = detail::own_entry<FusionKind, &FusionKind::test>;
  table.cancel = detail::own_entry<FusionKind, &FusionKind::cancel>;
  table.abandon = [](void *state, cohort_transfer_t *transfer) {
    static_cast<FusionKind *>(state)->abandon(*transfer);
  };
  auto link = std::make_unique<Link>(table, carrier.get());
  static_cast<void>(carrier.release());
  return link;
}

}  // namespace cohort::progress
