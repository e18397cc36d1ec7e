#include "fortran/array_call.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include "fortran/operators.hpp"

namespace cohort::fortran {
namespace {

bool takes_pairs(cohort_op_t op) { return op == COHORT_MINLOC || op == COHORT_MAXLOC; }

bool takes_logicals(cohort_op_t op) {
  return op == COHORT_LAND || op == COHORT_LOR || op == COHORT_LXOR || op == COHORT_REPLACE || is_users(op);
}

bool are_all_empty(Blocks blocks) {
  return std::all_of(blocks.counts.data, blocks.counts.data + blocks.counts.count,
                     [](size_t count) { return count == 0; });
}

bool needs_packing(const CFI_cdesc_t &array) { return array.elem_len != 0 && !is_contiguous(array); }

}  // namespace

cohort_op_t ArrayCall::reduce_with(int64_t op, const CFI_cdesc_t &mold) {
  op_ = narrow(op);
  require(!is_logical(mold.type) || takes_logicals(op_),
          "logicals are reduced only with COHORT_LAND, COHORT_LOR, COHORT_LXOR or an operator of your own");
  return takes_pairs(op_) ? pair_reduction(dtype_of(mold), op_).op : op_;
}

cohort_dtype_t ArrayCall::type_of(const CFI_cdesc_t &array) {
  cohort_dtype_t dtype = dtype_of(array);
  if (takes_pairs(op_)) {
    dtype = pair_reduction(dtype, op_).dtype;
    require(dtype != 0 && array.rank != 0 && (array.rank == 1 ? size_of(array) % 2 == 0 : extent_of(array, 0) == 2),
            "COHORT_MINLOC and COHORT_MAXLOC take pairs of a value and its index, as x(2) or x(2, n), of reals or of "
            "32-bit or 64-bit integers");
  } else if (dtype == COHORT_BYTE && array.elem_len != 0 && is_users(op_)) {
    dtype = opaque_type(array.elem_len);
  }
  require(dtype != 0, "Cohort has no type for an array's kind");
  return dtype;
}

Input ArrayCall::measure(const CFI_cdesc_t &array, bool is_unused) {
  require((is_unused && takes_sections_) || !has_assumed_size(array), assumed_size_flaw);
  const cohort_dtype_t dtype = type_of(array);
  const size_t size = size_of(array);
  return {array.base_addr, takes_pairs(op_) ? size / 2 : dtype == COHORT_BYTE ? size * array.elem_len : size, dtype};
}

Input ArrayCall::input(Array array, bool is_unused) {
  if (array == nullptr) return {};
  Input buffer = measure(*array, is_unused);
  if (needs_packing(*array)) buffer.data = stage(*array, {});
  return buffer;
}

Output ArrayCall::output(Array array, bool is_unused) {
  if (array == nullptr) return {};
  const Input buffer = measure(*array, is_unused);
  if (!needs_packing(*array)) return {array->base_addr, buffer.count, buffer.dtype};
  return {stage(*array, {{0, size_of(*array) * array->elem_len}}), buffer.count, buffer.dtype};
}

Blocks ArrayCall::blocks(Array counts, Array offsets, Array whole) {
  const size_t unit = whole != nullptr && type_of(*whole) == COHORT_BYTE ? whole->elem_len : 1;
  return {sizes(counts, unit), sizes(offsets, unit)};
}

bool ArrayCall::has_no_own(Blocks blocks) const {
  const auto rank = static_cast<size_t>(cohort_rank(group_));
  return rank < blocks.counts.count && blocks.counts.data[rank] == 0;
}

Input ArrayCall::input(Array whole, Blocks blocks) { return input(whole, are_all_empty(blocks)); }

// What lies between the blocks is the program's, or another pending call's.
Output ArrayCall::output(Array whole, Blocks blocks) {
  if (whole == nullptr || !needs_packing(*whole)) return output(whole, are_all_empty(blocks));
  const Input buffer = measure(*whole);
  const size_t element = cohort_dtype_size(buffer.dtype);
  std::vector<Section::Bytes> written;
  for (size_t i = 0, end = 0; i < blocks.counts.count; ++i) {
    const size_t begin = i < blocks.offsets.count ? blocks.offsets.data[i] : end;
    end = begin + blocks.counts.data[i];
    if (end != begin) written.push_back({begin * element, (end - begin) * element});
  }
  return {stage(*whole, std::move(written)), buffer.count, buffer.dtype};
}

Sizes ArrayCall::sizes(Array list, size_t unit) {
  if (list == nullptr) return {};
  const bool is_list = list->rank == 1 && holds_integers(*list);
  require(is_list, "counts and offsets must be rank-1 arrays of 32-bit or 64-bit integers");
  std::vector<size_t> &scaled = lists_.at(used_++);
  // A list of assumed size would pass for an empty one, and empty offsets mean that the blocks lie back to back.
  const auto ranks = static_cast<size_t>(std::max(cohort_size(group_), 0));
  scaled.resize(!is_list ? 0 : has_assumed_size(*list) ? ranks : extent_of(*list, 0));
  for (size_t i = 0; i < scaled.size(); ++i) {
    const int64_t value = integer_at(*list, i);
    require(value >= 0, "a count or an offset is negative");
    require(!__builtin_mul_overflow(value, unit, &scaled[i]), "a block lies outside its buffer");
  }
  return scaled;
}

void *ArrayCall::stage(const CFI_cdesc_t &array, std::vector<Section::Bytes> written) try {
  if (!takes_sections_) {
    require(false,
            "an array is not contiguous; copy the section to one that is, or compile with this version's module");
    return nullptr;
  }
  if (is_recorded()) {
    Sections *const recorded = deferred::batch_of(group_);
    require(recorded != nullptr, "a section with strides needs a batch that this version of the module has begun");
    return recorded != nullptr ? recorded->emplace_back(array, std::move(written)).packed() : nullptr;
  }
  if (sections_.empty()) sections_ = deferred::make_entry(std::make_shared<Sections>());
  Section &section = sections_.mapped()->emplace_back(array, std::move(written));
  section.pack();
  return section.packed();
} catch (const std::bad_alloc &) {
  require(false, "there is no memory for a packed copy of a section with strides");
  return nullptr;
}

}  // namespace cohort::fortran
