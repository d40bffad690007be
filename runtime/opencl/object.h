// What a handle points to: the loader's dispatch pointer, and a reference count.
#pragma once

#include "runtime/opencl/entry.h"

#include <memory>
#include <span>
#include <unordered_set>

namespace parapet::opencl {

/// The loader reads this from the first word behind a handle. So no object may have virtual functions.
struct Dispatchable {
  const cl_icd_dispatch *const dispatch = &dispatchTable();
};

/// An object lives while the program holds a reference, or another object a shared pointer.
/// `invalid` is the code for a handle that is not one of these.
template <class Self, cl_int invalid>
class Object : public Dispatchable, public std::enable_shared_from_this<Self> {
public:
  Object(const Object &) = delete;

  /// The program holds the one reference.
  template <class... Arguments> static Self *create(Arguments &&...arguments) {
    const auto object = std::make_shared<Self>(std::forward<Arguments>(arguments)...);
    retain(object.get());
    return object.get();
  }

  static Self &from(Self *handle, cl_int code = invalid) {
    require(live().contains(handle), code);
    return *handle;
  }
  static std::shared_ptr<Self> share(Self *handle) { return from(handle).shared_from_this(); }

  static void retain(Self *handle) {
    Object &object = from(handle);
    if (object.references_ == 0) object.self_ = object.shared_from_this();
    ++object.references_;
  }

  static void release(Self *handle) {
    Object &object = from(handle);
    require(object.references_ > 0, invalid);

    --object.references_;
    // This may destroy the object, so the pointer leaves it first.
    if (object.references_ == 0) std::shared_ptr<Self>().swap(object.self_);
  }

  cl_uint references() const { return references_; }

private:
  friend Self;
  Object() { live().insert(this); }
  ~Object() { forget(); }
  /// From now on the handle is invalid.
  void forget() { live().erase(this); }

  /// Never destroyed: programs release objects from their own static destructors.
  static std::unordered_set<const void *> &live() {
    static auto &objects = *new std::unordered_set<const void *>;
    return objects;
  }

  cl_uint references_ = 0;
  std::shared_ptr<Self> self_;
};

/// A count and a pointer, of which both or neither must be given.
template <class T> std::span<T> listOf(size_t count, T *items, cl_int code = CL_INVALID_VALUE) {
  require((count == 0) == (items == nullptr), code);
  return {items, count};
}

/// Calls the program's callback, which may use the API from any thread.
template <class Callback, class... Arguments> void notify(Callback *callback, Arguments... arguments) {
  if (!callback) return;
  const driver::Unlock unlock;
  callback(arguments...);
}

} // namespace parapet::opencl
