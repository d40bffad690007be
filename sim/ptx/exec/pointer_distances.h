// The pairs of objects between which a program has taken a distance, and then dropped that distance's identity.
#pragma once

#include "sim/ptx/exec/identity.h"

#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace parapet::sim::ptx {

/// `q + (p - q)` belongs to p's object. Identities show that by themselves, until the difference is divided by the
/// size of an element or cut to 32 bits, and so becomes a number like any index. From then on, a pointer to either
/// object may rightly lead into the other. The same holds for the exclusive or of two pointers.
///
/// The identity of an array has a meaning only within one program, so each call gives Program::serial.
class PointerDistances {
public:
  void taken(Identity a, Identity b, uint64_t program);
  /// The objects into which such distances lead from this one.
  std::vector<Identity> leadingFrom(Identity identity, uint64_t program) const;

private:
  using Key = std::pair<Identity, uint64_t>;
  static Key keyOf(Identity identity, uint64_t program);

  mutable std::mutex mutex_;
  std::map<Key, std::set<Key>> pairs_;
};

} // namespace parapet::sim::ptx
