// Keeps what destroyed groups had in common, for later groups of the same processes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace cohort {

// The base of something of which each of several processes holds a part, such as a shared file or a communicator. If
// all ranks of a new group offer the same one, they are the same processes in the same order, and all have finished
// with it.
struct Spare {
  // What a later group needs to be the same.
  struct Shape {
    int rank = 0;
    int ranks = 0;
    int use = 0;  // where an Item has several
    bool operator==(const Shape &) const = default;
  };

  Shape shape;
  uint64_t id = 0;           // the same on all ranks, and 0 for one that must not be kept
  uint64_t released_at = 0;  // by the pool's count
};

// A user of the process's pool of Items. The pool holds those that were released last, and only while it has a user.
template <class Item, size_t capacity>
class Spares {
 public:
  using Ids = std::array<uint64_t, capacity>;

  // The items that this rank could use, the latest first. They are out of the pool while it lasts, so that no other
  // thread offers them too.
  class Offer {
   public:
    explicit Offer(const Spare::Shape &shape) {
      const std::lock_guard lock(mutex_);
      size_t taken = 0;
      for (size_t i = 0; i < capacity && pooled_[i] != nullptr; ++i) {
        Item *const item = std::exchange(pooled_[i], nullptr);
        if (item->shape == shape) {
          ids_[taken] = item->id;
          items_[taken++].reset(item);
        } else {
          pooled_[i - taken] = item;
        }
      }
    }
    Offer(const Offer &) = delete;
    ~Offer() {
      const std::lock_guard lock(mutex_);
      for (std::unique_ptr<Item> &item : items_) insert(std::move(item));
    }

    // Zeros follow the last.
    const Ids &ids() const { return ids_; }
    // It must be on offer.
    std::unique_ptr<Item> take(uint64_t id) {
      return std::move(items_[static_cast<size_t>(std::ranges::find(ids_, id) - ids_.begin())]);
    }

   private:
    Ids ids_{};
    std::array<std::unique_ptr<Item>, capacity> items_;
  };

  Spares() {
    const std::lock_guard lock(mutex_);
    ++users_;
  }
  Spares(const Spares &) = delete;
  ~Spares() {
    const std::lock_guard lock(mutex_);
    if (--users_ != 0) return;
    for (Item *&item : pooled_) delete std::exchange(item, nullptr);
  }

  static bool includes(const Ids &ids, uint64_t id) { return id != 0 && std::ranges::find(ids, id) != ids.end(); }

  static void release(std::unique_ptr<Item> item) noexcept {
    if (item == nullptr || item->id == 0) return;
    const std::lock_guard lock(mutex_);
    item->released_at = ++releases_;
    insert(std::move(item));
  }

 private:
  // The oldest drops out.
  static void insert(std::unique_ptr<Item> item) {
    for (size_t i = 0; i < capacity && item != nullptr && users_ != 0; ++i) {
      if (pooled_[i] == nullptr || pooled_[i]->released_at < item->released_at)
        item.reset(std::exchange(pooled_[i], item.release()));
    }
  }

  static constinit inline std::mutex mutex_;
  static constinit inline size_t users_ = 0;
  static constinit inline uint64_t releases_ = 0;
  // The latest first. They are not unique_ptrs, since programs destroy groups in exit handlers.
  static constinit inline std::array<Item *, capacity> pooled_{};
};

}  // namespace cohort
