#include "passes/secrets/marked_stores.h"

#include "passes/bounds/linear_form.h"
#include "passes/secrets/marks.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <set>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::BytePattern;

/// A pointer as its root and a fixed offset. An index counts as 0, so an element stands for its whole array.
struct RootAndOffset {
  Value *root;
  int64_t offset;
};

class StoreMarker {
public:
  explicit StoreMarker(Function &function) : function_(function), layout_(function.getDataLayout()) {}

  bool run() {
    for (Instruction &instruction : instructions(function_)) {
      if (const std::optional<MemoryMark> mark = memoryMarkOf(instruction))
        note(cast<CallInst>(instruction), *mark);
      if (isa<StoreInst, MemTransferInst>(instruction)) noteWrite(instruction);
    }

    while (!work_.empty()) {
      const auto [root, mark] = work_.pop_back_val();
      for (const auto &[write, offset] : writes_.lookup(root)) markWrite(*write, offset, mark);
    }

    for (const auto &[root, calls] : calls_)
      if (isa<AllocaInst>(root) && !unresolved_.contains(root) && !escapes(*root)) {
        for (CallInst *call : calls) call->eraseFromParent();
        changed_ = true;
      }
    return changed_;
  }

private:
  /// Until variables are promoted, a pointer parameter is read from its slot at each use.
  RootAndOffset positionOf(Value *pointer) const {
    const LinearForm form = LinearForm::of(pointer, layout_);
    const auto *load = dyn_cast_if_present<LoadInst>(form.root);
    Value *held = load ? onlyValueIn(*load->getPointerOperand()) : nullptr;
    return {isa_and_present<Argument>(held) ? held : form.root, int64_t(form.constant)};
  }

  static Value *onlyValueIn(const Value &slot) {
    if (!isa<AllocaInst>(slot)) return nullptr;

    Value *held = nullptr;
    for (const User *user : slot.users()) {
      const auto *store = dyn_cast<StoreInst>(user);
      if (!store) continue;
      if (held) return nullptr;
      held = store->getOperand(0);
    }
    return held;
  }

  void note(CallInst &call, MemoryMark mark) {
    const RootAndOffset position = positionOf(call.getArgOperand(0));
    calls_[position.root].push_back(&call);
    mark.bytes = mark.bytes.shifted(position.offset);
    add(position.root, mark);
  }

  void noteWrite(Instruction &write) {
    const RootAndOffset position = positionOf(write.getOperand(isa<StoreInst>(write) ? 1 : 0));
    writes_[position.root].emplace_back(&write, position.offset);

    if (const auto *variable = dyn_cast_if_present<GlobalVariable>(position.root))
      for (const MemoryMark &mark : marksOf(*variable)) add(position.root, mark);
  }

  void add(Value *root, const MemoryMark &mark) {
    // Copies back and forth between two buffers could move a mark on without end.
    constexpr unsigned mostMarks = 1024;
    if (!root || !known_.emplace(root, mark).second) return;

    if (++counts_[root] <= mostMarks)
      work_.emplace_back(root, mark);
    else
      unresolved_.insert(root);
  }

  void markWrite(Instruction &write, int64_t offset, const MemoryMark &mark) {
    if (auto *copy = dyn_cast<MemTransferInst>(&write)) {
      markSource(*copy, offset, mark);
      return;
    }

    auto &store = cast<StoreInst>(write);
    Value *value = store.getValueOperand();
    const BytePattern written{offset, int64_t(layout_.getTypeStoreSize(value->getType()).getFixedValue())};
    if (store.hasMetadata(markedStore) || !mark.bytes.mayOverlap(written)) return;

    IRBuilder<> builder(&store);
    if (value->getType()->isPointerTy()) {
      addMark(builder, value, MemoryMark::from(mark.name));
    } else if (mark.holdsPointers || !mark.bytes.surelyContains(written)) {
      unresolved_.insert(positionOf(store.getPointerOperand()).root);
      return;
    } else if (!valueMarkOf(*value)) {
      store.setOperand(0, markValue(builder, value, mark.name));
    }

    store.setMetadata(markedStore, MDNode::get(store.getContext(), {}));
    changed_ = true;
  }

  void markSource(MemTransferInst &copy, int64_t offset, const MemoryMark &mark) {
    const auto *length = dyn_cast<ConstantInt>(copy.getLength());
    const int64_t bytes = length ? int64_t(length->getLimitedValue(BytePattern::far)) : BytePattern::far;
    // A copy within the marked memory would mark ever more of it.
    if (positionOf(copy.getRawSource()).root == positionOf(copy.getRawDest()).root) return;

    IRBuilder<> builder(&copy);
    const auto markRun = [&](const BytePattern &run) {
      addMark(builder, copy.getRawSource(), {mark.name, run.shifted(-offset), mark.holdsPointers});
    };

    constexpr int64_t mostRuns = 16;
    const BytePattern &marked = mark.bytes;
    if (marked.period == 0 || bytes / marked.period < mostRuns)
      marked.forEachRun(offset, offset + bytes,
                        [&](int64_t from, int64_t to) { markRun({from, to - from}); });
    else if (marked.mayOverlap({offset, bytes}))
      markRun(BytePattern::runs(marked.start, std::min(marked.lastStart(), offset + bytes - 1), marked.period,
                                marked.bytes));
  }

  void addMark(IRBuilder<> &builder, Value *pointer, const MemoryMark &mark) {
    const RootAndOffset position = positionOf(pointer);
    MemoryMark placed = mark;
    placed.bytes = mark.bytes.shifted(position.offset);
    if (!position.root || isa<ConstantData>(position.root) ||
        isMarkedHere(*builder.GetInsertPoint(), pointer, mark))
      return;

    changed_ = true;
    // The initial value of an array is a constant, which would be folded into the code.
    if (auto *variable = dyn_cast<GlobalVariable>(position.root); variable && variable->isConstant())
      markVariable(*variable, placed);
    else
      note(*markMemory(builder, pointer, mark), mark);
  }

  static bool isMarkedHere(const Instruction &position, const Value *pointer, const MemoryMark &mark) {
    for (const Instruction *before = position.getPrevNode(); before && memoryMarkOf(*before);
         before = before->getPrevNode())
      if (before->getOperand(0) == pointer && memoryMarkOf(*before) == mark) return true;
    return false;
  }

  static bool escapes(const Value &pointer) {
    return any_of(pointer.users(), [&](const User *user) {
      if (isa<GetElementPtrInst, AddrSpaceCastInst>(user)) return escapes(*user);
      if (const auto *store = dyn_cast<StoreInst>(user)) return store->getValueOperand() == &pointer;
      return !isa<LoadInst, MemIntrinsic, LifetimeIntrinsic>(user) && !memoryMarkOf(*user);
    });
  }

  Function &function_;
  const DataLayout &layout_;
  DenseMap<Value *, SmallVector<std::pair<Instruction *, int64_t>>> writes_; ///< By root, with their offsets.
  MapVector<Value *, SmallVector<CallInst *>> calls_;                        ///< The marks on each root.
  std::set<std::pair<Value *, MemoryMark>> known_;
  DenseMap<Value *, unsigned> counts_;
  SmallVector<std::pair<Value *, MemoryMark>> work_;
  SmallPtrSet<Value *, 4> unresolved_; ///< Roots with a write that could not be marked.
  bool changed_ = false;
};

} // namespace

bool markStores(Function &function) {
  const bool mayHaveMarks = any_of(instructions(function), [](const Instruction &instruction) {
    if (!isa<StoreInst, MemTransferInst>(instruction)) return memoryMarkOf(instruction).has_value();

    const Value *pointer = instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0);
    const auto *variable = dyn_cast<GlobalVariable>(pointer->stripInBoundsOffsets());
    return variable && variable->hasAttributes();
  });
  return mayHaveMarks && StoreMarker(function).run();
}

} // namespace parapet::passes
