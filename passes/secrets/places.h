// The analysis that finds which bytes of which objects each of a kernel's pointers may lead to.
#pragma once

#include "abi/secrets.h"
#include "passes/bounds/member_records.h"
#include "passes/secrets/call_tree.h"
#include "passes/secrets/effects.h"

#include <llvm/IR/Instructions.h>
#include <map>

namespace parapet::passes {

struct Place {
  unsigned object;
  abi::BytePattern bytes;
  /// The member array in which a caller has passed the pointer.
  abi::BytePattern member = abi::BytePattern::everything();
};
/// At most one for each object.
using Places = llvm::SmallVector<Place, 1>;

struct MemoryObject {
  unsigned space; ///< As NVPTX numbers them.
  /// If the host or another kernel can reach it. Two inputs may be one buffer, which only the driver can tell.
  std::optional<abi::SecretInput> input;
  unsigned inputIndex = 0;
  bool isConstant = false;
  bool isMany = false;          ///< It stands for whatever any of several pointers leads to.
  const Frame *owner = nullptr; ///< Of a stack variable.
  unsigned depth = 0;           ///< The loads that it takes to get to it.
};

/// The part of a copy that is at one offset from both of its pointers.
struct CopyPiece {
  Places to, from;
};

/// It does not tell moments in time apart.
class PlaceAnalysis {
public:
  /// What a pointer leads to if it could not be followed. Offsets in it count from that pointer.
  static constexpr unsigned elsewhere = 0;

  PlaceAnalysis(const std::deque<Frame> &frames, const EffectAnalysis &effects,
                llvm::FunctionAnalysisManager &analyses);

  const std::deque<MemoryObject> &objects() const { return objects_; }
  /// The object that holds the bytes of a kernel's argument.
  unsigned objectOf(const llvm::Argument &argument) const { return arguments_[argument.getArgNo()]; }
  const llvm::MapVector<const llvm::GlobalVariable *, unsigned> &variables() const { return variables_; }

  /// The bytes at which it may point.
  Places of(const Frame &frame, const llvm::Value *pointer);
  Places touchedBy(const Frame &frame, const MemoryEffect &effect);
  /// A copy's pieces of `pieceBytes`, or of more if there would be too many.
  std::vector<CopyPiece> piecesOf(const Frame &frame, const Effects &copy, int64_t pieceBytes);
  /// The same for a store that copies a variable word by word, as a block does to fill shared memory. None for any other.
  std::vector<CopyPiece> piecesOf(const Frame &frame, llvm::StoreInst &store);
  /// What the pointers that are stored in these bytes lead to.
  Places pointersIn(const Places &holders);

private:
  /// It counts how often it has grown, so that a pointer that moves in a loop can be given an open end.
  struct GrowingPlaces {
    Places places;
    unsigned growth = 0;
  };
  using StoredPointers = std::map<abi::BytePattern, GrowingPlaces>;

  unsigned addObject(MemoryObject object);
  unsigned addVariable(const llvm::GlobalVariable &variable);
  unsigned pointeeOf(const Place &holder);
  void start(const Frame &kernel);

  void grow(GrowingPlaces &known, const Places &more);
  void grow(Instance value, const Places &more);
  void store(const Places &holders, const Places &pointers);

  void visit(const Frame &frame, llvm::Instruction &instruction);
  void visitCall(const Frame &frame, llvm::CallBase &call);
  Places computedBy(const Frame &frame, const llvm::User &operation);
  Places loadedBy(const llvm::Instruction &load, const Places &holders);
  abi::BytePattern offsetsOf(const LinearForm &sum, llvm::Function *function);
  Places withMembers(const Frame &frame, llvm::Use &pointer, Places places);

  const EffectAnalysis &effects_;
  llvm::FunctionAnalysisManager &analyses_;
  const llvm::DataLayout &layout_;

  std::deque<MemoryObject> objects_;
  std::vector<unsigned> arguments_;
  llvm::MapVector<const llvm::GlobalVariable *, unsigned> variables_;
  std::optional<unsigned> dynamicShared_;
  std::map<std::pair<unsigned, abi::BytePattern>, unsigned> pointees_;
  unsigned inputs_ = 0;

  llvm::DenseMap<Instance, GrowingPlaces> values_; ///< A function stands for its result.
  std::map<unsigned, StoredPointers> stored_;
  GrowingPlaces storedInInputs_; ///< These are kept together, since inputs may be one another.
  llvm::DenseMap<const llvm::User *, abi::BytePattern> steps_;
  std::map<llvm::Function *, MemberRecords> members_;

  bool changed_ = true;
  /// Once this is set, an address that leads nowhere was made from a number, and may lead anywhere.
  bool settled_ = false;
};

} // namespace parapet::passes
