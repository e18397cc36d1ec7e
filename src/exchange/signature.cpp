#include "exchange/signature.hpp"

#include "support/error.hpp"
#include "support/hash.hpp"

namespace cohort::exchange {

void Signature::fuse(const Field &field) {
  shape_ = mix(mix(shape_, shape_of(field)), field.graph->number()) << size_shift | uint64_t{1} << fused_shift;
  fused_sequences_ = mix(fused_sequences_, field.sequence) >> (size_shift + 1) << size_shift;
}

// Two plans on one pattern would otherwise swap their data, if partners started them in different orders.
void Signature::name_plan(uint64_t plan) { shape_ = mix(shape_, plan) << size_shift | uint64_t{1} << fused_shift; }

std::string Signature::describe(uint64_t bits) {
  const auto size = static_cast<uint32_t>(bits >> size_shift);
  if (bits >> fused_shift != 0) return concat("a batch or plan of exchanges with checksum ", size);
  const auto type = static_cast<int>(bits >> type_shift & 0x7f);
  const std::string items = reduce::is_builtin_type(type)
                                ? concat(size / reduce::element_size(type), " x ", reduce::type_name(type))
                                : concat("an opaque type, sizes with checksum ", size);
  if ((bits >> back_shift & 1) == 0) return concat("exchange(", items, ")");
  return concat("exchange_back(", items, ", ", reduce::operator_label(static_cast<uint8_t>(bits >> operator_shift)),
                ")");
}

void Signature::raise_mismatch(const std::string &group_label, int rank, uint64_t bits, int partner,
                               uint64_t partner_bits) {
  const bool is_in_step = ((bits ^ partner_bits) >> 1 & sequence_mask) == 0;
  fail(COHORT_ERR_MISMATCH, "a pattern of group ", group_label, ": rank ", rank, " called ", describe(bits),
       " but rank ", partner, " called ", describe(partner_bits),
       !is_in_step ? "; one of them has skipped an exchange of the pattern, or had it refused"
       : (bits | partner_bits) >> fused_shift != 0 ? "; one of them may have started another plan"
                                                   : "");
}

}  // namespace cohort::exchange
