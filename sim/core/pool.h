// Objects that are made and dropped at a high rate, without allocating in the steady state.
#pragma once

#include <deque>
#include <utility>
#include <vector>

namespace parapet::sim {

template <class T> class Pool {
public:
  /// It holds whatever its last user left in it.
  T *take() {
    if (free_.empty()) [[unlikely]]
      return &all_.emplace_back();
    T *item = free_.back();
    free_.pop_back();
    return item;
  }
  T *copyOf(T value) {
    T *item = take();
    *item = std::move(value);
    return item;
  }
  void giveBack(T *item) { free_.push_back(item); }

private:
  std::deque<T> all_;
  std::vector<T *> free_;
};

/// First in, first out, linked through the items' own `next`.
template <class T> class LinkedQueue {
public:
  bool empty() const { return !first_; }
  T *front() const { return first_; }
  void push(T *item) {
    item->next = nullptr;
    if (first_)
      last_->next = item;
    else
      first_ = item;
    last_ = item;
  }
  T *pop() { return std::exchange(first_, first_->next); }
  /// Empties the queue, and calls `visit` for each item that was in it. That may push items again.
  template <class Visit> void drain(Visit visit) {
    T *item = std::exchange(first_, nullptr);
    while (item) {
      T *const next = item->next; // The visit may reuse the link.
      visit(item);
      item = next;
    }
  }

private:
  T *first_ = nullptr, *last_ = nullptr;
};

} // namespace parapet::sim
