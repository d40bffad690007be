#include "sim/ptx/exec/pointer_distances.h"

namespace parapet::sim::ptx {

PointerDistances::Key PointerDistances::keyOf(Identity identity, uint64_t program) {
  const Referent::Kind kind = referentOf(identity).kind;
  return {identity, kind == Referent::Object || kind == Referent::Piece ? 0 : program};
}

void PointerDistances::taken(Identity a, Identity b, uint64_t program) {
  const std::lock_guard lock(mutex_);
  pairs_[keyOf(a, program)].insert(keyOf(b, program));
  pairs_[keyOf(b, program)].insert(keyOf(a, program));
}

std::vector<Identity> PointerDistances::leadingFrom(Identity identity, uint64_t program) const {
  const std::lock_guard lock(mutex_);
  std::vector<Identity> others;
  if (const auto found = pairs_.find(keyOf(identity, program)); found != pairs_.end())
    for (const Key &other : found->second)
      if (other == keyOf(other.first, program)) others.push_back(other.first);
  return others;
}

} // namespace parapet::sim::ptx
