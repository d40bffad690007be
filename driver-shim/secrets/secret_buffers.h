// Which buffers hold secrets: those that a program marks, and those that its kernels and copies fill from them.
#pragma once

#include "sim/ptx/launch.h"

#include <set>

namespace parapet::driver {

class SecretBuffers {
public:
  explicit SecretBuffers(const sim::AddressSpace &memory) : memory_(memory) {}

  struct Resolved {
    abi::SecretCondition condition = abi::alwaysSecret;
    std::set<sim::ObjectId> marked;
    std::set<sim::ObjectId> inputs;    ///< Those that the kernel names, and that are secret when it starts.
    std::set<uint64_t> parameterBytes; ///< Offsets in Launch::parameters.
    bool hasSecret = false;
  };
  /// Resolves the kernel's summary against the buffers, and notes what it will make secret.
  Resolved launching(const sim::ptx::Launch &launch);
  /// As Protection::written(). A buffer is public again once all of it has been overwritten at once.
  void written(sim::VirtualAddress start, uint64_t bytes, sim::VirtualAddress source);
  void releasing(const sim::MemoryObject &object) { secret_.erase(object.id); }

private:
  std::vector<sim::ObjectId> objectsOf(const abi::SecretInput &input, const sim::ptx::Launch &launch) const;
  const sim::MemoryObject *pointeeAt(const sim::ptx::Launch &launch, uint64_t offset) const;

  const sim::AddressSpace &memory_;
  std::set<sim::ObjectId> secret_;
};

} // namespace parapet::driver
