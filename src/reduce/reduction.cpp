#include "reduce/reduction.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <type_traits>

#include "support/cache_line.hpp"

namespace cohort::reduce {
namespace {

static_assert(std::is_trivially_copyable_v<Reduction>);

// A fold goes over all its inputs a block at a time, so that the running result stays in the first-level cache and the
// output is written once, after the inputs that it may lie on have been read. Blocks are short so that the processor
// prefetches from all inputs at once: from main memory, 4 KiB ones took a third longer.
constexpr size_t block_bytes = 1024;

struct alignas(line_bytes) Block {
  std::byte bytes[block_bytes];
};

const void *at(const void *array, size_t offset) { return static_cast<const std::byte *>(array) + offset; }
void *at(void *array, size_t offset) { return static_cast<std::byte *>(array) + offset; }

// The sizes of built-in elements and partials are powers of two, so a shift saves the small folds a division.
size_t per_block(size_t size) { return block_bytes >> __builtin_ctzll(size); }

}  // namespace

void Reduction::copy(void *to, const void *from, size_t count) const {
  if (to != from && count != 0) std::memcpy(to, from, count * element_size_);
}

void Reduction::widen(void *partials, const void *elements, size_t count) const {
  if (is_direct()) return copy(partials, elements, count);
  kernels_->widen(partials, elements, count * kernels_->lanes, factor_);
}

void Reduction::combine(void *out, const void *left, const void *right, size_t count) const {
  if (kernels_ != nullptr) return kernels_->combine(out, left, right, count * kernels_->lanes);
  const void *const inputs[] = {left, right};
  fold_user(out, inputs, 2, count);
}

void Reduction::narrow(void *elements, const void *partials, size_t count, int ranks) const {
  if (is_direct()) return copy(elements, partials, count);
  kernels_->narrow(elements, partials, count * kernels_->lanes, ranks);
}

// The result looks to the rest of this class like a user's operator on an opaque type.
Reduction Reduction::of_partials() const {
  Reduction partials;
  partials.function_ = [](const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void *context) {
    const auto &kernels = *static_cast<const Kernels *>(context);
    kernels.combine(right, left, right, count * kernels.lanes);
  };
  partials.context_ = const_cast<Kernels *>(kernels_);
  partials.element_size_ = kernels_->partial_size;
  partials.kind_ = user_commuting_kind;
  return partials;
}

void Reduction::fill_identity(void *elements, size_t count) const {
  if (kernels_ == nullptr || kernels_->write_identity == nullptr || count == 0) return;
  kernels_->write_identity(elements);
  const size_t total = count * element_size_;
  for (size_t filled = element_size_ / kernels_->lanes; filled < total; filled *= 2) {
    std::memcpy(at(elements, filled), elements, std::min(filled, total - filled));
  }
}

void Reduction::fold_any(void *out, const void *const *inputs, const double *factors, int ranks, size_t count) const {
  if (!is_direct()) return fold_widened(out, inputs, factors, ranks, count);
  if (ranks == 1) return copy(out, inputs[0], count);
  if (kernels_ == nullptr) return fold_user(out, inputs, ranks, count);
  fold_direct(out, inputs, ranks, count);
}

void Reduction::fold_direct(void *out, const void *const *inputs, int ranks, size_t count) const {
  Block running;
  const size_t step = per_block(element_size_);
  for (size_t done = 0; done < count; done += step) {
    const size_t offset = done * element_size_;
    const size_t lanes = std::min(step, count - done) * kernels_->lanes;
    const void *left = at(inputs[0], offset);
    for (int rank = 1; rank < ranks - 1; ++rank) {
      kernels_->combine(&running, left, at(inputs[rank], offset), lanes);
      left = &running;
    }
    kernels_->combine(at(out, offset), left, at(inputs[ranks - 1], offset), lanes);
  }
}

void Reduction::fold_widened(void *out, const void *const *inputs, const double *factors, int ranks,
                             size_t count) const {
  Block running;
  Block next;
  const auto factor_of = [&](int rank) { return kind_ == premul_sum_kind ? factors[rank] : 1; };
  const size_t step = per_block(kernels_->partial_size);
  for (size_t done = 0; done < count; done += step) {
    const size_t offset = done * element_size_;
    const size_t lanes = std::min(step, count - done) * kernels_->lanes;
    kernels_->widen(&running, at(inputs[0], offset), lanes, factor_of(0));
    for (int rank = 1; rank < ranks; ++rank) {
      if (kernels_->accumulate != nullptr) {
        kernels_->accumulate(&running, at(inputs[rank], offset), lanes);
      } else {
        kernels_->widen(&next, at(inputs[rank], offset), lanes, factor_of(rank));
        kernels_->combine(&running, &running, &next, lanes);
      }
    }
    kernels_->narrow(at(out, offset), &running, lanes, ranks);
  }
}

// The user's function overwrites its right operand. Going from the last rank to the first therefore needs one copy, and
// scratch memory only if the output lies on an input that is read later.
void Reduction::fold_user(void *out, const void *const *inputs, int ranks, size_t count) const {
  if (count == 0) return;
  const auto fold_into = [&](void *result, size_t offset, size_t length) {
    copy(result, at(inputs[ranks - 1], offset), length);
    for (int rank = ranks - 2; rank >= 0; --rank) function_(at(inputs[rank], offset), result, length, dtype_, context_);
  };
  if (std::find(inputs, inputs + ranks - 1, out) == inputs + ranks - 1) return fold_into(out, 0, count);

  constexpr size_t small_bytes = 4 * block_bytes;
  Block small[small_bytes / block_bytes];
  std::unique_ptr<Block[]> large;
  if (element_size_ > small_bytes) {
    large = std::make_unique_for_overwrite<Block[]>((element_size_ - 1) / block_bytes + 1);
  }
  Block *const scratch = large ? large.get() : small;
  const size_t step = std::max<size_t>(small_bytes / element_size_, 1);
  for (size_t done = 0; done < count; done += step) {
    const size_t length = std::min(step, count - done);
    fold_into(scratch, done * element_size_, length);
    copy(at(out, done * element_size_), scratch, length);
  }
}

}  // namespace cohort::reduce
