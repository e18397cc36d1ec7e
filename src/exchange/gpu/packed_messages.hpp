// All messages of an exchange in one buffer: those that leave, the rank's own, and then those that come.
#pragma once

#include <memory>
#include <vector>

#include "exchange/gpu/placement.hpp"
#include "exchange/itinerary.hpp"

namespace cohort::exchange {

// The rank's message to itself is unpacked from where it was packed. So every item is read before any is written,
// whether or not the arrays overlap. It keeps its memory from one use to the next.
class PackedMessages {
 public:
  explicit PackedMessages(int rank) : rank_(rank) {}

  // Copies the fields, and keeps their graphs until release().
  void make(std::span<const Field> fields);
  void release() noexcept { graphs_.clear(); }

  std::span<const Field> fields() const { return fields_; }
  size_t field_of(const Part &part) const { return static_cast<size_t>(part.field - fields_.data()); }
  std::span<const Leg> legs() const { return itinerary_.legs(); }
  bool is_own(const Leg &leg) const { return leg.rank == rank_; }
  static const Message &message(const Leg &leg, Side side) { return side == Side::out ? leg.out : leg.in; }

  // All of these are bytes of the buffer.
  size_t offset(const Leg &leg, Side side) const {
    return offsets_[2 * static_cast<size_t>(&leg - legs().data()) + static_cast<size_t>(side)];
  }
  size_t end_of_sends() const { return end_of_sends_; }
  size_t start_of_receives() const { return start_of_receives_; }
  size_t bytes() const { return bytes_; }
  // Whether no data leaves the rank, and none comes.
  bool is_all_own() const { return end_of_sends_ == 0 && start_of_receives_ == bytes_; }

  // Calls visit(part, its offset in the buffer) in the order of the ranks, which is that of folding.
  template <class Visit>
  void for_each_part(Side side, Visit visit) const {
    for (const Leg &leg : legs()) {
      for (const Part &part : message(leg, side).parts) visit(part, offset(leg, side) + part.offset);
    }
  }

  // Calls visit(offset, bytes) for the fewest ranges that hold the parts for which is_wanted(part, whether it is the
  // rank's own) is true, and no other parts.
  template <class IsWanted, class Visit>
  void for_each_range(Side side, IsWanted is_wanted, Visit visit) const {
    size_t begin = 0;
    size_t end = 0;
    const auto flush = [&] {
      if (begin != end) visit(begin, end - begin);
      begin = end;
    };
    for (const bool own : {side == Side::in, side == Side::out}) {
      for (const Leg &leg : legs()) {
        if (is_own(leg) != own) continue;
        for (const Part &part : message(leg, side).parts) {
          if (part.bytes == 0) continue;
          if (!is_wanted(part, own)) {
            flush();
            continue;
          }
          if (begin == end) begin = offset(leg, side) + part.offset;
          end = offset(leg, side) + part.offset + part.bytes;
        }
      }
    }
    flush();
  }

 private:
  int rank_;
  std::vector<Field> fields_;
  std::vector<std::shared_ptr<Graph>> graphs_;
  Itinerary itinerary_;
  std::vector<size_t> offsets_;
  size_t end_of_sends_ = 0;
  size_t start_of_receives_ = 0;
  size_t bytes_ = 0;
};

}  // namespace cohort::exchange
