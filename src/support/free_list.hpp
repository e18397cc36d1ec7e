// Objects that have been used and are kept, so that their next use finds its memory ready.
#pragma once

#include <memory>
#include <utility>

namespace cohort {

// An Item has a member `std::unique_ptr<Item> next_spare`, so keeping one allocates nothing.
template <class Item>
class FreeList {
 public:
  FreeList() = default;
  FreeList(const FreeList &) = delete;
  ~FreeList() { clear(); }

  // The one that was kept last, or else a new one made from the arguments.
  template <class... Arguments>
  std::unique_ptr<Item> take(Arguments &...arguments) {
    if (first_ == nullptr) return std::make_unique<Item>(arguments...);
    return std::exchange(first_, std::move(first_->next_spare));
  }
  void keep(std::unique_ptr<Item> item) noexcept {
    item->next_spare = std::move(first_);
    first_ = std::move(item);
  }
  // One by one, since the first one's destructor would recurse.
  void clear() noexcept {
    while (first_ != nullptr) first_ = std::move(first_->next_spare);
  }

 private:
  std::unique_ptr<Item> first_;
};

}  // namespace cohort
