// A doubly linked list whose elements carry their own links, so that joining and leaving allocate nothing.
#pragma once

namespace cohort {

// A base class of the elements. A copy is in no list.
class ListNode {
 public:
  ListNode() = default;
  ListNode(const ListNode & /*other*/) noexcept {}
  ListNode &operator=(const ListNode &) = delete;

  bool is_linked() const { return next_ != nullptr; }
  // Does nothing unless it is in a list.
  void unlink() noexcept {
    if (!is_linked()) return;
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class>
  friend class IntrusiveList;

  ListNode *next_ = nullptr;
  ListNode *previous_ = nullptr;
};

// It doesn't own its elements.
template <class Element>
class IntrusiveList {
 public:
  IntrusiveList() noexcept { ends_.next_ = ends_.previous_ = &ends_; }
  IntrusiveList(const IntrusiveList &) = delete;

  bool is_empty() const { return ends_.next_ == &ends_; }
  // These three give NULL at the end.
  Element *front() const { return element(ends_.next_); }
  Element *after(const Element &each) const { return element(static_cast<const ListNode &>(each).next_); }
  Element *pop_front() noexcept {
    Element *first = front();
    if (first != nullptr) static_cast<ListNode *>(first)->unlink();
    return first;
  }

  void push_back(Element &added) noexcept {
    ListNode &node = added;
    node.next_ = &ends_;
    node.previous_ = ends_.previous_;
    ends_.previous_ = ends_.previous_->next_ = &node;
  }

 private:
  Element *element(ListNode *node) const { return node != &ends_ ? static_cast<Element *>(node) : nullptr; }

  ListNode ends_;
};

}  // namespace cohort
