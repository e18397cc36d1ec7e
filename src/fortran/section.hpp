// Array sections with strides. The library takes contiguous buffers, so it works on a packed copy.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "fortran/arrays.hpp"
#include "layout/layout.hpp"

namespace cohort::fortran {

class Section {
 public:
  struct Bytes {
    size_t offset;
    size_t count;
  };

  // `written` is what the call may write of the packed copy.
  Section(const CFI_cdesc_t &array, std::vector<Bytes> written);

  void *packed() const { return packed_.get(); }
  // Also for a call's result, of which the call may leave some as it was.
  void pack();
  void unpack() const;

 private:
  void *first_;
  layout::Layout layout_;  // of bytes, since the stride of points%x need not be a multiple of x's size
  std::vector<Bytes> written_;
  std::unique_ptr<std::byte[]> packed_;  // NOLINT(modernize-avoid-c-arrays): not zeroed
};

// Those of one call, batch or plan.
using Sections = std::vector<Section>;

}  // namespace cohort::fortran
