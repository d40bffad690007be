#include "passes/cpu-trace/segments.h"

#include "passes/cpu-trace/memory_calls.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::SegmentEnd;
using abi::TraceKind;

/// Whether the back end makes no instruction of it, as a rule.
bool isFree(const Instruction &instruction) {
  if (isa<GetElementPtrInst>(instruction))
    return all_of(instruction.users(),
                  [&](const User *user) { return getPointerOperand(user) == &instruction; });
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction))
    return intrinsic->isAssumeLikeIntrinsic();
  return isa<AllocaInst, FreezeInst, ExtractValueInst, InsertValueInst, ZExtInst, SExtInst, TruncInst,
             BitCastInst, PtrToIntInst, IntToPtrInst, LandingPadInst>(instruction);
}

TraceKind kindOf(const Instruction &instruction) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  const unsigned opcode = instruction.getOpcode();
  if (opcode == Instruction::FDiv || opcode == Instruction::FRem ||
      (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::sqrt))
    return TraceKind::FloatDivide;
  if (instruction.isIntDivRem())
    return isa<Constant>(instruction.getOperand(1)) ? TraceKind::Multiply : TraceKind::Divide;
  if (opcode == Instruction::Mul) return TraceKind::Multiply;

  const bool computes = intrinsic || isa<BinaryOperator, CastInst, CmpInst>(instruction);
  const bool onFloats =
      instruction.getType()->isFPOrFPVectorTy() ||
      (instruction.getNumOperands() != 0 && instruction.getOperand(0)->getType()->isFPOrFPVectorTy());
  return computes && onFloats ? TraceKind::Float : TraceKind::Simple;
}

/// Those that x86 has no instruction for, so that they become calls to the mathematics library.
bool callsLibrary(Intrinsic::ID id) {
  return is_contained({Intrinsic::sin, Intrinsic::cos, Intrinsic::tan, Intrinsic::asin, Intrinsic::acos,
                       Intrinsic::atan, Intrinsic::atan2, Intrinsic::sinh, Intrinsic::cosh, Intrinsic::tanh,
                       Intrinsic::sincos, Intrinsic::exp, Intrinsic::exp2, Intrinsic::exp10, Intrinsic::log,
                       Intrinsic::log2, Intrinsic::log10, Intrinsic::pow},
                      id);
}

/// Whether it may run code or touch memory that the trace would miss.
bool isForeign(const CallBase &call) {
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return !StringRef(assembly->getAsmString()).trim().empty();

  const Function *callee = call.getCalledFunction();
  if (!callee) return true;

  if (callee->isIntrinsic()) {
    if (callsLibrary(callee->getIntrinsicID())) return true;
    const bool onOwnStack =
        isa<VAStartInst, VAEndInst, VACopyInst>(call) || callee->getIntrinsicID() == Intrinsic::stackrestore;
    return call.mayReadOrWriteMemory() && !onOwnStack && any_of(call.args(), [](const Value *argument) {
             return argument->getType()->isPtrOrPtrVectorTy();
           });
  }

  const StringRef name = callee->getName();
  const bool ours =
      name.starts_with("Parapet_") || name.starts_with("SoftVN_") || name.starts_with("__parapet_");
  return callee->isDeclarationForLinker() && !ours;
}

/// Whether it is a tail call to traced code, and the last instruction before its block's end.
bool isLastTailCall(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclarationForLinker() && call->isTailCall() &&
         call->getNextNode()->isTerminator();
}

/// Whether it is a call that becomes a jump. A report after it would keep the caller's frame, so that deep recursion
/// would overflow the stack.
bool endsFunction(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallInst>(&instruction); call && call->isMustTailCall()) return true;
  const auto *exit = isLastTailCall(instruction) ? dyn_cast<ReturnInst>(instruction.getNextNode()) : nullptr;
  return exit && (!exit->getReturnValue() || exit->getReturnValue() == &instruction);
}

/// Gives each tail call a return of its own, as the back end would.
void separateReturns(Function &function) {
  for (BasicBlock &block : function) {
    auto *branch = dyn_cast<BranchInst>(block.getTerminator());
    const Instruction *call = branch && branch->isUnconditional() ? branch->getPrevNode() : nullptr;
    if (!call || !isLastTailCall(*call)) continue;

    BasicBlock *next = branch->getSuccessor(0);
    auto *exit = dyn_cast<ReturnInst>(next->getFirstNonPHIIt());
    if (!exit) continue;
    const Value *result = exit->getReturnValue();
    if (!result || result->DoPHITranslation(next, &block) == call)
      FoldReturnIntoUncondBranch(exit, next, &block);
  }
}

bool writesMemory(TraceKind kind) {
  using enum TraceKind;
  return is_contained({Store, Update, StreamingStore, MaskedStore, MaskedStreamingStore, Scatter, Fill, Copy},
                      kind);
}

bool isLongTransfer(const Instruction &instruction) {
  constexpr uint64_t shortBytes = 256;
  const auto *transfer = dyn_cast<AnyMemIntrinsic>(&instruction);
  if (!transfer) return false;
  const auto *length = dyn_cast<ConstantInt>(transfer->getLength());
  return !length || length->getZExtValue() > shortBytes;
}

/// Those of an abi::TraceCall.
SmallVector<Value *> wordsOfCall(CallBase &call) {
  SmallVector<Value *> words(abi::traceCallWords, ConstantInt::get(Type::getInt64Ty(call.getContext()), 0));
  if (!call.isInlineAsm() && call.getIntrinsicID() == Intrinsic::not_intrinsic)
    words[0] = call.getCalledOperand();
  for (unsigned index = 0; index < call.arg_size() && index + 1 < words.size(); ++index)
    if (call.getArgOperand(index)->getType()->isIntOrPtrTy()) words[index + 1] = call.getArgOperand(index);
  return words;
}

class FunctionDescriber {
public:
  FunctionDescriber(Function &function, TraceFiles &files)
      : layout_(function.getDataLayout()), files_(files) {
    for (BasicBlock &block : function) {
      if (isa<CatchSwitchInst>(block.getTerminator())) continue;
      for (Instruction &instruction : block) {
        describe(instruction);
        if (endsFunction(instruction)) break;
      }
    }
  }

  FunctionTrace trace;

private:
  /// 0 stands for no value. In a function with more values than 16 bits can number, some share an index.
  uint16_t indexOf(const Value *value) {
    const auto [entry, added] = indices_.try_emplace(value, 1 + indices_.size() % 0xFFFF);
    trace.values = std::max(trace.values, entry->second + 1U);
    return entry->second;
  }

  /// Looks through free instructions. Sources beyond the third are lost.
  void addSource(abi::TraceOp &op, const Value *value, unsigned depth = 0) {
    constexpr unsigned deepestSource = 6;
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || depth > deepestSource) return;

    if (isFree(*instruction)) {
      for (const Value *operand : instruction->operands()) addSource(op, operand, depth + 1);
      return;
    }

    uint16_t *unused = find(op.sources, 0);
    if (unused != std::end(op.sources)) *unused = indexOf(instruction);
  }

  void add(TraceKind kind, Instruction &instruction, ArrayRef<Value *> words = {}, uint64_t bytes = 0) {
    abi::TraceOp op{.kind = kind};
    op.bytes = std::min<uint64_t>(bytes, 0xFFFF);
    if (!instruction.getType()->isVoidTy()) op.result = indexOf(&instruction);
    for (const Value *operand : instruction.operands()) addSource(op, operand);
    if (const DILocation *location = instruction.getDebugLoc()) {
      op.file = files_.indexOf(location->getFilename());
      op.line = location->getLine();
    }

    current_.changesState |= writesMemory(kind);
    current_.ops.push_back(op);
    append_range(current_.words, words);
  }

  uint64_t sizeOf(const Value *value) const { return layout_.getTypeStoreSize(value->getType()); }

  /// False if it is no instruction on memory.
  bool describeAccess(Instruction &instruction) {
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      add(TraceKind::Load, *load, load->getPointerOperand(), sizeOf(load));
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      add(store->hasMetadata(LLVMContext::MD_nontemporal) ? TraceKind::StreamingStore : TraceKind::Store,
          *store, store->getPointerOperand(), sizeOf(store->getValueOperand()));
    } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      add(TraceKind::Update, instruction, instruction.getOperand(0), sizeOf(instruction.getOperand(1)));
    } else if (const auto *fence = dyn_cast<FenceInst>(&instruction)) {
      // On x86, the weaker ones bind only the compiler.
      const bool full = fence->getOrdering() == AtomicOrdering::SequentiallyConsistent &&
                        fence->getSyncScopeID() == SyncScope::System;
      add(full ? TraceKind::Fence : TraceKind::Simple, instruction);
    } else {
      auto *call = dyn_cast<CallBase>(&instruction);
      const std::optional<MemoryCall> known = call ? describeMemoryCall(*call) : std::nullopt;
      if (!known) return false;
      add(known->kind, instruction, known->words, known->bytes);
    }
    return true;
  }

  void describe(Instruction &instruction) {
    current_.changesState |= isa<PHINode>(instruction);
    if (isa<PHINode>(instruction) || (isFree(instruction) && !instruction.isTerminator())) return;

    if (describeAccess(instruction)) {
      // The time from a foreign call to the next report counts as that call's, so nothing long may lie in between.
      if (isLongTransfer(instruction)) endSegment(instruction);
      return;
    }

    auto *call = dyn_cast<CallBase>(&instruction);
    const auto *branch = dyn_cast<BranchInst>(&instruction);
    const bool foreign = call && isForeign(*call);

    if (foreign) {
      add(TraceKind::ForeignCall, instruction);
      const SmallVector<Value *> words = wordsOfCall(*call);
      current_.words.insert(current_.words.begin(), words.begin(), words.end());
      current_.endsIn = SegmentEnd::ForeignCall;
    } else if (branch && branch->isConditional()) {
      add(TraceKind::Branch, instruction);
      current_.condition = branch->getCondition();
    } else {
      add(kindOf(instruction), instruction);
    }

    if (isa<ReturnInst>(instruction) || (!foreign && endsFunction(instruction)))
      current_.endsIn = SegmentEnd::Return;
    if (instruction.isTerminator()) addMoves(*instruction.getParent());
    if (foreign || instruction.isTerminator() || (call && !isa<IntrinsicInst>(call))) endSegment(instruction);
  }

  void endSegment(Instruction &last) {
    current_.end = &last;
    trace.segments.push_back(std::exchange(current_, {}));
  }

  /// For all successors: on an edge that is not taken they do no harm.
  void addMoves(BasicBlock &block) {
    assert(!current_.ops.empty() && "the terminator has been added");
    const abi::TraceOp terminator = current_.ops.back();

    for (BasicBlock *next : successors(&block))
      for (const PHINode &phi : next->phis()) {
        abi::TraceOp op{.kind = TraceKind::Move,
                        .file = terminator.file,
                        .result = indexOf(&phi),
                        .line = terminator.line};
        addSource(op, phi.getIncomingValueForBlock(&block));
        if (op.sources[0] == 0) op.sources[0] = indexOf(nullptr); // Which nothing makes.
        current_.ops.push_back(op);
      }
  }

  const DataLayout &layout_;
  TraceFiles &files_;
  DenseMap<const Value *, uint16_t> indices_;
  Segment current_;
};

} // namespace

uint8_t TraceFiles::indexOf(StringRef name) {
  const size_t index = find(names, name) - names.begin();
  if (index > 255) return 0;
  if (index == names.size()) names.push_back(name.str());
  return index;
}

FunctionTrace describeFunction(Function &function, TraceFiles &files) {
  separateReturns(function);
  return FunctionDescriber(function, files).trace;
}

} // namespace parapet::passes
