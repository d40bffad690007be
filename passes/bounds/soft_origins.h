// The analysis that finds, for the software checks, where the bounds of each pointer in a kernel can come from.
#pragma once

#include "abi/ranges.h"
#include "passes/bounds/soft_distances.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Instructions.h>

#include <cassert>

namespace parapet::passes {

/// How a pointer, or an integer that holds an address, gets its bounds.
struct Derivation {
  enum Kind : uint8_t {
    Null,      ///< No access can go through it.
    Passed,    ///< The host gives the bounds of the pointer at `place`.
    Variable,  ///< It is an object whose size stays the same throughout the kernel.
    Allocated, ///< It is the result of malloc or alloca.
    Forwarded, ///< It has those of its one source.
    Chosen,    ///< A phi or a select among its sources.
    Reloaded,  ///< It is read from a stack slot, to which `stores` write its sources.
    Unknown,   ///< It has none, for the `reason` given.
  };

  Kind kind = Null;
  llvm::SmallVector<llvm::Value *, 2> sources;
  abi::ArgumentPlace place = 0;
  llvm::SmallVector<llvm::StoreInst *, 0> stores;
  llvm::StringRef reason;
};

/// The sum of all the derivations that lead to a value.
struct SoftOrigin {
  /// One of the values with bounds that it may come from. Null if there is none.
  llvm::Value *object = nullptr;
  /// Whether its bounds may be other than those that `object` has when the kernel starts.
  bool varies = false;
  /// Unless this is empty, the value may have no bounds.
  llvm::StringRef gap;

  bool operator==(const SoftOrigin &) const = default;
};

/// The pointers in a kernel's arguments whose bounds the host gives.
struct PassedPointers {
  std::vector<abi::ArgumentPlace> places;
  size_t room = 0; ///< For how many more.
};

class SoftOrigins {
public:
  /// Follows these pointers of a kernel that has no unreachable blocks. It adds to `passed` as it needs to.
  SoftOrigins(llvm::Function &kernel, llvm::ArrayRef<llvm::Value *> pointers, PassedPointers passed);

  /// These take one of the pointers, or any value that leads to one.
  const Derivation &derivationOf(llvm::Value *value) const { return nodeOf(value).derivation; }
  const SoftOrigin &originOf(llvm::Value *value) const { return nodeOf(value).origin; }

  /// Whether one of the steps that lead to a pointer may end in another object than it starts in.
  bool mayChangeObject(llvm::Value *pointer) const;

  /// The places of all that are Passed.
  const std::vector<abi::ArgumentPlace> &passed() const { return passed_.places; }

private:
  struct Node {
    Derivation derivation;
    SoftOrigin origin;
    llvm::SmallVector<llvm::Value *, 2> users;
  };

  const Node &nodeOf(llvm::Value *value) const {
    const auto found = nodes_.find(value);
    assert(found != nodes_.end() && "the value leads to none of the pointers");
    return found->second;
  }

  void findAddressesInIntegers(llvm::Function &kernel);
  bool holdsAddress(llvm::Value *integer) const;

  Derivation derive(llvm::Value *value);
  Derivation deriveLoaded(llvm::LoadInst &load);
  Derivation deriveComputed(llvm::BinaryOperator &operation) const;
  Derivation passedAt(abi::ArgumentPlace place);
  void propagate();

  llvm::DenseSet<llvm::Value *> unchangedStructures_, addressesInIntegers_;
  llvm::MapVector<llvm::Value *, Node> nodes_;
  PassedPointers passed_;
  ObjectDistances distances_;
};

} // namespace parapet::passes
