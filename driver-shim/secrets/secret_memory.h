// Which bytes of the devices' memory hold secrets, as copies move them about and to the host and back.
#pragma once

#include "sim/memory/address_space.h"
#include "sim/secrets/byte_set.h"

#include <span>
#include <unordered_map>
#include <unordered_set>

namespace parapet::driver {

/// The host's code is not followed, so a secret that comes back is known by its contents: if a copy brings back all
/// that one has taken away, or brings a word of a secret that is varied enough not to recur by chance. A word has eight
/// bytes; or four, where so few are compared that those will not match by chance either.
class SecretMemory {
public:
  explicit SecretMemory(const sim::AddressSpace &memory) : memory_(memory) {}

  /// Whether any secret has been met, on a device or on its way to the host.
  bool hasSecrets() const { return !bytes.empty() || !downloads_.empty(); }

  // As those of Protection.
  void written(sim::VirtualAddress start, uint64_t count, sim::VirtualAddress source);
  void downloaded(sim::VirtualAddress start, uint64_t count);
  void uploaded(sim::VirtualAddress start, uint64_t count);
  void releasing(const sim::MemoryObject &object) { bytes.erase({object.base.value, object.size}); }

  /// The host writes managed and pinned memory with no copy. So between kernels their secrets are kept, and what has
  /// changed by the next one is public.
  void kernelStarting();
  void kernelEnded();

  /// Likewise, what the host has put there may be a secret that it has had.
  void recogniseIfShared(const sim::MemoryObject &object);

  /// The runs of these bytes that are secrets which the host has had, as offsets.
  std::vector<sim::secrets::ByteRun> recognise(std::span<const std::byte> contents) const;
  /// The same by their words alone. That suits a number, which may well equal a small one that was copied.
  std::vector<sim::secrets::ByteRun> recogniseWords(std::span<const std::byte> contents) const;

  sim::secrets::ByteSet bytes;

private:
  bool isWorthSearching(const sim::MemoryObject &object) const;

  const sim::AddressSpace &memory_;
  /// By the digest of all that a copy took, its secret runs.
  std::unordered_map<uint64_t, std::vector<sim::secrets::ByteRun>> downloads_;
  std::unordered_set<uint64_t> words_;
  std::unordered_set<uint32_t> shortWords_;
  std::map<uint64_t, std::vector<std::byte>> sharedWithHost_;
  unsigned runningKernels_ = 0;
};

} // namespace parapet::driver
