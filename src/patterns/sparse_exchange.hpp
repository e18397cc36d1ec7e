// Moves the set-up's own data to ranks that don't expect it, and their answers back.
#pragma once

#include <type_traits>

#include "patterns/set_up.hpp"
#include "support/quarantine.hpp"

namespace cohort::patterns {

// All of it is collective, and each step begins with an agreement. So a rank that has failed may pass empty arrays.
class SparseExchange {
 public:
  SparseExchange(SetUp &set_up, std::span<const Share> outgoing);

  const Shares &incoming() const { return incoming_; }
  size_t incoming_count() const { return incoming_.empty() ? 0 : incoming_.back().end(); }

  // From an array with the outgoing shares to one with the incoming shares, and the other way.
  template <class T>
  pool::Array<T> forward(pool::Array<T> items) {
    return move(exchange::Direction::forward, items, incoming_count());
  }
  template <class T>
  pool::Array<T> back(pool::Array<T> answers) {
    return move(exchange::Direction::back, answers, outgoing_count_);
  }

 private:
  template <class T>
  pool::Array<T> move(exchange::Direction direction, pool::Array<T> &from, size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    pool::Array<T> to;
    set_up_.agree([&] { to.resize(count); });
    try {
      move_bytes(direction, from.data(), to.data(), sizeof(T));
    } catch (...) {
      quarantine_elements(from);
      quarantine_elements(to);
      throw;
    }
    return to;
  }
  void move_bytes(exchange::Direction direction, const void *from, void *to, size_t item_bytes);

  SetUp &set_up_;
  Shares incoming_;
  size_t outgoing_count_ = 0;
  std::shared_ptr<exchange::Graph> graph_;
};

}  // namespace cohort::patterns
