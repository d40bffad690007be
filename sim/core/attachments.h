// State that a subscriber keeps with a launch, a block, a warp or a module, without that knowing of it.
#pragma once

#include <any>
#include <vector>

namespace parapet::sim {

/// A member of whatever others may attach state to. Copying it copies that state.
class Attachments {
public:
  void clear() { values_.clear(); }

private:
  template <class T> friend class Slot;

  /// Counts the slots of the process.
  static unsigned newIndex();

  std::vector<std::any> values_;
};

/// A place for one `T` with each object that has `attachments`. Slots are never reused, so make each a global, or a
/// member of something that lasts as long as the run.
template <class T> class Slot {
public:
  /// Makes the value on first use. Small values move when another slot's is made, so do not keep the reference.
  T &of(auto &owner) const {
    std::vector<std::any> &values = owner.attachments.values_;
    if (index_ >= values.size()) values.resize(index_ + 1);

    T *value = std::any_cast<T>(&values[index_]);
    return value ? *value : values[index_].emplace<T>();
  }

  /// Null before the first use. It changes nothing, so several threads may call it.
  const T *find(const auto &owner) const {
    const std::vector<std::any> &values = owner.attachments.values_;
    return index_ < values.size() ? std::any_cast<T>(&values[index_]) : nullptr;
  }

private:
  const unsigned index_ = Attachments::newIndex();
};

} // namespace parapet::sim
