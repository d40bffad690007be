// What bitwise operations make of identities: what they would make of a tag in a pointer's top bits.
#pragma once

#include "sim/ptx/exec/identity.h"

namespace parapet::sim::ptx {

/// Whether a mask leaves the bits that make a 64-bit value a pointer. One that rounds the pointer does, and so does
/// one that clears a program's own flags above the address. One that takes the low bits does not.
constexpr bool keepsPointer(uint64_t mask) { return (mask >> 40 & 0x3F) == 0x3F; }
/// The same for a 32-bit address in shared memory.
constexpr bool keepsPointer(uint32_t mask) { return (mask >> 16 & 0xFF) == 0xFF; }

template <class T> constexpr Identity identityOfAnd(T a, Identity ofA, T b, Identity ofB) {
  if (ofB == 0) return keepsPointer(b) ? ofA : 0;
  if (ofA == 0) return keepsPointer(a) ? ofB : 0;
  return ofA == ofB ? ofA : 0;
}
constexpr Identity identityOfAnd(StoredPointer a, StoredPointer b) {
  return identityOfAnd(a.value, a.identity, b.value, b.identity);
}

constexpr Identity identityOfOr(Identity a, Identity b) {
  if (a == 0 || b == 0) return a | b;
  return a == b ? a : 0;
}

} // namespace parapet::sim::ptx
