// First-in, first-out queues that are found by a key, in a hash table that chains the elements themselves.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "support/intrusive_list.hpp"

namespace cohort::messages {

// `key_of` gives an element's key, which must not change while it is here.
template <class Element, auto key_of>
class KeyedQueues {
 public:
  bool is_empty() const { return count_ == 0; }

  // The oldest with this key, or NULL.
  Element *front(uint64_t key) const {
    if (is_empty()) return nullptr;
    const Chain &chain = chain_of(key);
    Element *element = chain.front();
    while (element != nullptr && key_of(*element) != key) element = chain.after(*element);
    return element;
  }

  // Afterwards so many can be added without an exception.
  void make_room(size_t more) {
    if (count_ + more > chain_count_) [[unlikely]]
      grow(std::bit_ceil(4 * (count_ + more) + 8));
  }
  void push_back(Element &element) noexcept {
    chain_of(key_of(element)).push_back(element);
    ++count_;
  }
  void remove(Element &element) noexcept {
    element.unlink();
    --count_;
  }

 private:
  using Chain = IntrusiveList<Element>;

  Chain &chain_of(uint64_t key) const { return chains_[key * 0x9e3779b97f4a7c15U >> shift_]; }

  [[gnu::noinline]] void grow(size_t count) {
    std::unique_ptr<Chain[]> old = std::exchange(chains_, std::make_unique<Chain[]>(count));
    const size_t old_count = std::exchange(chain_count_, count);
    shift_ = 64 - std::countr_zero(count);
    for (size_t i = 0; i < old_count; ++i) {
      while (Element *element = old[i].pop_front()) chain_of(key_of(*element)).push_back(*element);
    }
  }

  std::unique_ptr<Chain[]> chains_;
  size_t chain_count_ = 0;
  size_t count_ = 0;
  int shift_ = 0;
};

}  // namespace cohort::messages
