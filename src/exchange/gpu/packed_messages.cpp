#include "exchange/gpu/packed_messages.hpp"

#include "support/error.hpp"
#include "support/rounding.hpp"

namespace cohort::exchange {

void PackedMessages::make(std::span<const Field> fields) {
  fields_.assign(fields.begin(), fields.end());
  graphs_.clear();
  for (const Field &field : fields) graphs_.push_back(field.graph->shared_from_this());
  itinerary_.make(fields_);

  offsets_.resize(2 * legs().size());
  bytes_ = 0;
  const auto place = [&](Side side, bool own) {
    for (size_t i = 0; i < legs().size(); ++i) {
      if (is_own(legs()[i]) != own) continue;
      offsets_[2 * i + static_cast<size_t>(side)] = bytes_;
      if (own) offsets_[2 * i + static_cast<size_t>(Side::in)] = bytes_;
      bytes_ += round_up(message(legs()[i], side).bytes, part_alignment);
      if (bytes_ > PTRDIFF_MAX) fail(COHORT_ERR_ARGUMENT, "the exchanges together are larger than any memory");
    }
    return bytes_;
  };
  end_of_sends_ = place(Side::out, false);
  start_of_receives_ = place(Side::out, true);
  place(Side::in, false);
}

}  // namespace cohort::exchange
