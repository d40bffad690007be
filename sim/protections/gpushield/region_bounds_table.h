// One launch's Region Bounds Table, and the tags that its pointers carry.
#pragma once

#include "sim/protections/gpushield/id_cipher.h"
#include "sim/ptx/exec/identity.h"

#include <bit>
#include <map>
#include <ranges>
#include <unordered_map>

namespace parapet::sim::gpushield {

struct Bounds {
  VirtualAddress base;
  uint64_t size = 0;
  bool valid = false, readOnly = false;

  /// The comparison that the hardware makes for a whole warp, from its lowest and highest address.
  bool allows(uint64_t lowest, uint64_t highest, unsigned bytes, bool writes) const {
    return valid && lowest >= base.value && highest - base.value < size &&
           bytes <= size - (highest - base.value) && !(writes && readOnly);
  }
};

class RegionBoundsTable {
public:
  /// A 48-bit base, two flags and a 32-bit size, padded so that no entry spans two sectors.
  static constexpr unsigned entryBytes = 16;
  static constexpr uint64_t bytes = uint64_t{idCount} * entryBytes;

  /// The top two bits of a pointer. The compiler's proofs stand in for the first, access by access.
  enum Type : uint8_t { Unchecked, ById, BySize };

  /// What the bounds-checking unit makes of one object's pointers.
  struct Decoded {
    Type type;
    BufferId id;
    Bounds bounds;
  };

  RegionBoundsTable(PhysicalAddress address, const IdCipher &cipher) : address_(address), cipher_(cipher) {}

  bool has(BufferId id) const { return entries_.contains(id); }
  /// Whether a valid entry lies in the same aligned block of memory as this one.
  bool hasEntryNear(BufferId id, unsigned blockBytes) const {
    const unsigned perBlock = blockBytes / entryBytes;
    const auto next = entries_.lower_bound(id / perBlock * perBlock);
    return next != entries_.end() && next->first / perBlock == id / perBlock;
  }
  bool isFull() const { return entries_.size() == idCount; }
  void set(BufferId id, Bounds bounds) { entries_[id] = bounds; }
  /// Of the valid entries.
  auto ids() const { return std::views::keys(entries_); }
  PhysicalAddress addressOf(BufferId id) const { return address_ + uint64_t{id} * entryBytes; }

  /// The paper's top 16 bits of a pointer: a type, and an encrypted ID or the logarithm of a size.
  uint16_t tagFor(BufferId id) const { return ById * idCount | cipher_.encrypt(id); }
  static uint16_t tagForSize(uint64_t bytes) {
    return BySize * idCount | std::countr_zero(std::bit_ceil(bytes));
  }

  /// Gives these pointers this tag. It is decrypted here, once, as it would be at every access. A size counts from
  /// `base`, which an instruction has in its base register.
  void tag(ptx::Identity pointers, uint16_t tag, VirtualAddress base = {}, bool readOnly = false) {
    if (tag / idCount == BySize) {
      const uint64_t size = uint64_t{1} << (tag % 64);
      decoded_[pointers] = {BySize, 0, {base, size, true, readOnly}};
    } else {
      const BufferId id = cipher_.decrypt(tag % idCount);
      decoded_[pointers] = {ById, id, entries_[id]};
    }
  }
  /// For pointers that must share another's ID, and so its entry in the RCaches. They keep bounds of their own.
  void share(ptx::Identity pointers, BufferId id, Bounds bounds) { decoded_[pointers] = {ById, id, bounds}; }
  /// Null for pointers that have no tag.
  const Decoded *decode(ptx::Identity pointers) const {
    const auto found = decoded_.find(pointers);
    return found == decoded_.end() ? nullptr : &found->second;
  }

private:
  PhysicalAddress address_;
  IdCipher cipher_;
  std::map<BufferId, Bounds> entries_; ///< Those that are not here are invalid.
  std::unordered_map<ptx::Identity, Decoded> decoded_;
};

} // namespace parapet::sim::gpushield
