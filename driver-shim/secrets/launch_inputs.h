// Finds the memory that the secrets pass's summary of a kernel stands for, in one launch.
#pragma once

#include "driver-shim/secrets/secret_memory.h"
#include "sim/ptx/exec/launch.h"

namespace parapet::driver {

/// The launch's parameters have their generic addresses here.
class LaunchInputs {
public:
  LaunchInputs(const sim::AddressSpace &memory, const sim::ptx::Launch &launch);

  struct NamedRun {
    std::string_view name;
    sim::secrets::ByteRun run;
  };
  const std::vector<NamedRun> &marked() const { return marked_; }
  /// The values of its parameters that point into objects.
  const std::set<uint64_t> &pointers() const { return pointers_; }
  /// For each input, the pointer from which its offsets count, if it has just one. Otherwise 0.
  std::vector<uint64_t> inputPointers() const;

  /// Makes the marked bytes secret, and returns those of the parameters that are.
  sim::secrets::ByteSet applyMarks(SecretMemory &secrets) const;
  /// The condition that holds for the launch. It adds all that the kernel may make secret.
  abi::SecretCondition resolve(sim::secrets::ByteSet &memory, const sim::secrets::ByteSet &parameters) const;

private:
  /// A pointer, and its object.
  struct Base {
    uint64_t pointer, low, high;
    auto operator<=>(const Base &) const = default;
  };
  struct Input {
    std::vector<Base> bases;
    bool isAnywhere = false;
  };

  Input find(const abi::SecretInput &input) const;
  void addPointee(uint64_t pointer, std::set<Base> &bases) const;
  void addMarked(const abi::MarkedBytes &marked, Base base);
  uint64_t wordAt(uint64_t address) const;
  bool isPointer(uint64_t value) const;
  /// If there are very many, it joins them.
  std::vector<sim::secrets::ByteRun> runsOf(const Input &input, const abi::BytePattern &bytes) const;

  const sim::AddressSpace &memory_;
  const sim::ptx::Launch &launch_;
  const abi::KernelSecrets *summary_;
  std::set<uint64_t> pointers_;
  std::vector<Input> inputs_;
  std::vector<NamedRun> marked_;
};

} // namespace parapet::driver
