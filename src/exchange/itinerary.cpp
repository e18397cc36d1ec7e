#include "exchange/itinerary.hpp"

#include <algorithm>
#include <tuple>

#include "support/error.hpp"
#include "support/rounding.hpp"

namespace cohort::exchange {
namespace {

void append(Message &message, std::vector<Part> &parts, const Field &field, const layout::Layout &layout) {
  const size_t bytes = layout.items() * field.item_bytes;
  const size_t offset = bytes != 0 ? round_up(message.bytes, part_alignment) : message.bytes;
  if (offset + bytes > PTRDIFF_MAX) fail(COHORT_ERR_ARGUMENT, "the exchanges together are larger than any memory");
  const Part &part = parts.emplace_back(Part{&field, &layout, offset, bytes});
  message = {{&part - message.parts.size(), message.parts.size() + 1}, offset + bytes};
}

}  // namespace

inline void Itinerary::add(const Field &field, const Partner &partner) {
  if (legs_.empty() || legs_.back().rank != partner.rank) legs_.emplace_back().rank = partner.rank;
  Leg &leg = legs_.back();
  const Partner &moving = field.moving_part(partner);
  leg.signature.add(field);
  append(leg.out, out_parts_, field, source(moving, field.direction));
  append(leg.in, in_parts_, field, target(moving, field.direction));
}

void Itinerary::make(std::span<const Field> fields) {
  legs_.clear();
  out_parts_.clear();
  in_parts_.clear();
  may_overwrite_ = is_ordered_ = bypasses_caches_ = false;
  size_t parts = 0;
  bool has_one_graph = true;
  for (const Field &field : fields) {
    parts += field.graph->partners().size();
    has_one_graph = has_one_graph && field.graph == fields[0].graph;
    if (field.item_bytes == 0) continue;
    may_overwrite_ = may_overwrite_ || field.may_overwrite();
    is_ordered_ = is_ordered_ || field.is_ordered();
    bypasses_caches_ = bypasses_caches_ || field.bypasses_caches();
  }
  // The messages point into these.
  out_parts_.reserve(parts);
  in_parts_.reserve(parts);

  if (has_one_graph) {
    for (const Partner &partner : fields[0].graph->partners()) {
      for (const Field &field : fields) add(field, partner);
    }
    return;
  }
  visits_.clear();
  for (const Field &field : fields) {
    for (const Partner &partner : field.graph->partners()) visits_.push_back({&field, &partner});
  }
  std::ranges::sort(visits_, {}, [](const Visit &visit) {
    return std::tuple(visit.partner->rank, visit.field->graph->number(), visit.field);
  });
  for (const Visit &visit : visits_) add(*visit.field, *visit.partner);
}

}  // namespace cohort::exchange
