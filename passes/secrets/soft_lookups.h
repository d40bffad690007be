// Replaces an access at a secret address with a scan of every address that the secret could give.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

namespace parapet::passes {

class Scan {
public:
  static constexpr uint64_t mostEntries = 4096;
  using IsSecret = llvm::function_ref<bool(const llvm::Value *)>;

  Scan(llvm::Instruction &access, IsSecret isSecret);

  /// Why it cannot be made. Empty if it can.
  const std::string &obstacle() const { return obstacle_; }
  /// Other scans that were planned before it stay valid.
  void run();

private:
  /// A secret integer from which the address is worked out. It is `first`, plus fewer than `count` times 2^`shift`.
  struct Index {
    llvm::WeakTrackingVH value;
    llvm::APInt first;
    unsigned shift;
    uint64_t count;
  };
  using Indices = llvm::SmallVector<Index, 1>;

  static std::optional<Index> indexFor(llvm::Value *value, const llvm::DataLayout &layout);
  static uint64_t entriesOf(const std::optional<Indices> &indices);
  std::optional<Indices> fewestIndices(llvm::Value *value, IsSecret isSecret, unsigned depth) const;
  void keepWithinObject();

  llvm::Value *entryOfSecret(llvm::IRBuilder<> &builder) const;
  llvm::Value *addressOf(llvm::IRBuilder<> &builder, llvm::Value *entry) const;

  llvm::Instruction *access_;
  std::optional<Indices> indices_;
  llvm::Value *object_ = nullptr; ///< If the scan is of all of a variable, and not by the indices.
  uint64_t entries_ = 0;
  std::string obstacle_;
};

} // namespace parapet::passes
