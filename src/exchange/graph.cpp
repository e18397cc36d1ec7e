#include "exchange/graph.hpp"

#include <algorithm>

#include "exchange/exchanger.hpp"
#include "layout/item_set.hpp"

namespace cohort::exchange {
namespace {

using layout::Layout;
using layout::Segment;

// Adds the items whose two offsets differ.
void add_moving_items(Partner &to, const Partner &from, std::span<const Segment> has_segments,
                      std::span<const Segment> wanted_segments) {
  const auto list = [](const Layout &layout, std::span<const Segment> segments) {
    std::vector<size_t> offsets;
    for (const Segment &segment : segments) {
      layout.for_each_run(segment, [&](ptrdiff_t offset, size_t items) {
        for (size_t i = 0; i < items; ++i) offsets.push_back(static_cast<size_t>(offset) + i);
      });
    }
    return offsets;
  };
  std::vector<size_t> has = list(from.has, has_segments);
  std::vector<size_t> wants = list(from.wants, wanted_segments);
  size_t kept = 0;
  for (size_t i = 0; i < has.size(); ++i) {
    has[kept] = has[i];
    wants[kept] = wants[i];
    kept += static_cast<size_t>(has[i] != wants[i]);
  }
  to.has.add_items(std::span(has).first(kept));
  to.wants.add_items(std::span(wants).first(kept));
}

std::unique_ptr<Partner> without_fixed_items(const Partner &self, bool is_exact) {
  auto moving = std::make_unique<Partner>();
  moving->rank = self.rank;
  const std::span<const Segment> has = self.has.segments();
  const std::span<const Segment> wants = self.wants.segments();
  size_t i = 0;
  for (; i < has.size() && !has[i].is_indexed() && !wants[i].is_indexed() && has[i].items == wants[i].items; ++i) {
    // A box that is shifted as a whole has no fixed item, and one that is transposed may have a few.
    const bool is_shift =
        has[i].run == wants[i].run && std::ranges::equal(self.has.axes(has[i]), self.wants.axes(wants[i]));
    if (is_shift && has[i].offset == wants[i].offset) continue;
    if (is_shift || !is_exact) {
      moving->has.add_segment(self.has, has[i]);
      moving->wants.add_segment(self.wants, wants[i]);
    } else {
      add_moving_items(*moving, self, has.subspan(i, 1), wants.subspan(i, 1));
    }
  }
  add_moving_items(*moving, self, has.subspan(i), wants.subspan(i));
  return moving;
}

}  // namespace

Graph::Graph(Exchanger &exchanger, uint64_t number, pool::Vector<Partner> partners, Facts facts)
    : exchanger_(&exchanger), number_(number), partners_(std::move(partners)), given_(facts), found_(facts) {
  for (const Partner &partner : partners_) {
    has_.add(partner.has);
    wants_.add(partner.wants);
    if (partner.rank == exchanger.rank()) self_ = &partner;
  }
  exchanger.enrol(*this);
}

Graph::~Graph() {
  if (exchanger_ != nullptr) exchanger_->withdraw(*this);
}

const Partner &Graph::self_in_place(bool is_exact) {
  const bool has_no_fixed_item =
      given_.may_overwrite == false || self_->has.range().common(self_->wants.range()).is_empty();
  // Where all must be read first anyway, finding the fixed items costs more than moving them.
  if (has_no_fixed_item || (given_.may_overwrite == true && !is_exact)) return *self_;
  std::unique_ptr<Partner> &made = in_place_[is_exact ? 1 : 0];
  if (made == nullptr) made = without_fixed_items(*self_, is_exact);
  return *made;
}

bool Graph::find_whether_it_overwrites() {
  const layout::Range both = has_.range.common(wants_.range);
  if (both.is_empty() || both.end - both.begin > layout::ItemSet::widest) return !both.is_empty();
  const auto in_place = [&](const Partner &partner) { return &partner == self_ ? &self_in_place(false) : &partner; };
  layout::ItemSet read(both);
  for (const Partner &partner : partners_) read.add(in_place(partner)->has);
  return std::ranges::any_of(partners_, [&](const Partner &partner) { return read.meets(in_place(partner)->wants); });
}

bool Graph::find_whether_it_fans_out() const {
  const ptrdiff_t width = has_.range.end - has_.range.begin;
  if (width > layout::ItemSet::widest || has_.items > static_cast<size_t>(width)) return true;
  layout::ItemSet wanted(has_.range);
  return std::ranges::any_of(partners_, [&](const Partner &partner) { return wanted.add(partner.has); });
}

}  // namespace cohort::exchange
