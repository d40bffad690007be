#include "passes/softvn/scopes.h"

#include "abi/softvn.h"
#include "passes/support/allocations.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes::softvn {
namespace {

constexpr int64_t lineBytes = 64;
constexpr const char *scattered = "it is written out of order, or with gaps of a line or more";

/// Accesses that move through memory together, by a constant step in each iteration.
struct Stream {
  const SCEV *start;
  int64_t step;
  Value *pointer;
  // These three count from `start`.
  int64_t first = 0;   ///< Its lowest access.
  int64_t last = 0;    ///< Its latest access.
  int64_t end = 0;     ///< The end of its highest access.
  int64_t skipped = 0; ///< Bytes at its end that the last iteration does not reach.
};

/// Whether a value comes from a number that the loop loads.
bool dependsOnData(const Value *value, const Loop &loop, DenseSet<const Value *> &seen) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !loop.contains(instruction) || !seen.insert(value).second) return false;
  if (instruction->mayReadFromMemory()) return !value->getType()->isPointerTy();
  return any_of(instruction->operands(),
                [&](const Value *operand) { return dependsOnData(operand, loop, seen); });
}

/// A range is worked out before its loop, where a divisor that the loop would never use may be zero.
struct GuardDivisions : SCEVRewriteVisitor<GuardDivisions> {
  using SCEVRewriteVisitor::SCEVRewriteVisitor;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  const SCEV *visitUDivExpr(const SCEVUDivExpr *division) {
    return SE.getUDivExpr(visit(division->getLHS()),
                          SE.getUMaxExpr(visit(division->getRHS()), SE.getOne(division->getType())));
  }
};

class Planner {
public:
  Planner(Function &function, FunctionAnalysisManager &analyses, Placement &placement)
      : placement_(placement), loops_(analyses.getResult<LoopAnalysis>(function)),
        tree_(analyses.getResult<DominatorTreeAnalysis>(function)),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)), layout_(function.getDataLayout()),
        word_(Type::getInt64Ty(function.getContext())) {
    for (BasicBlock &block : function)
      if (!loops_.getLoopFor(&block) && tree_.isReachableFromEntry(&block)) planSingly(block, nullptr);
    for (Loop *loop : loops_) plan(*loop);
  }

  std::vector<Scope> scopes;

private:
  /// Why a loop is no scope. If no access is to blame, its parts can be scopes by themselves.
  struct Failure {
    const Value *pointer = nullptr;
    Obstacle obstacle;
  };

  bool reads(Instruction &access) const {
    return readPointer(access) && placement_.reaches(readPointer(access));
  }
  bool writes(Instruction &access) const {
    return writtenPointer(access) && placement_.reaches(writtenPointer(access));
  }
  int64_t sizeOf(Instruction &access) const { return layout_.getTypeStoreSize(getLoadStoreType(&access)); }

  /// The first address and the step, if a pointer moves by a constant in each iteration.
  std::optional<Stream> streamOf(Value *pointer, const Loop &loop) {
    const SCEV *address = evolution_.getSCEV(pointer);
    if (evolution_.isLoopInvariant(address, &loop)) return Stream{address, 0, pointer};

    const auto *moving = dyn_cast<SCEVAddRecExpr>(address);
    if (!moving || moving->getLoop() != &loop) return std::nullopt;
    const auto *step = dyn_cast<SCEVConstant>(moving->getStepRecurrence(evolution_));
    if (!step) return std::nullopt;
    return Stream{moving->getStart(), step->getAPInt().getSExtValue(), pointer};
  }

  /// The stream that it moves with, and its distance from that one's start.
  std::pair<Stream *, int64_t> companionOf(const Stream &stream, std::vector<Stream> &others) {
    for (Stream &other : others)
      if (const auto distance = evolution_.computeConstantDifference(stream.start, other.start);
          distance && other.step == stream.step)
        return {&other, distance->getSExtValue()};
    return {nullptr, 0};
  }

  Range rangeOf(const Stream &stream, const SCEV *repeats) {
    assert((repeats || stream.step == 0) && "a stream that moves needs its loop's count");

    const auto number = [&](int64_t value) { return evolution_.getConstant(word_, value, true); };
    const SCEV *travel =
        stream.step == 0 ? number(0) : evolution_.getMulExpr(repeats, number(std::abs(stream.step)));
    const SCEV *start = evolution_.getAddExpr(stream.start, number(stream.first));
    return {stream.step < 0 ? evolution_.getMinusSCEV(start, travel) : start,
            evolution_.getAddExpr(travel, number(stream.end - stream.first - stream.skipped))};
  }

  /// How often the loop goes round again. Null if it can end early.
  const SCEV *repeatsOf(const Loop &loop) {
    const SCEV *count = evolution_.getBackedgeTakenCount(&loop);
    if (isa<SCEVCouldNotCompute>(count) || !loop.getLoopLatch() || !loop.getExitingBlock()) return nullptr;

    // Unrolling by a constant count leaves the exit in the middle of the body.
    if (loop.getExitingBlock() != loop.getLoopLatch() && (!isa<SCEVConstant>(count) || count->isZero()))
      return nullptr;

    for (BasicBlock *block : loop.blocks())
      for (const Instruction &instruction : *block)
        if (const auto *call = dyn_cast<CallBase>(&instruction))
          if (const Function *callee = call->getCalledFunction();
              call->mayThrow() || !callee || !(call->willReturn() || callee->isDeclaration()))
            return nullptr;

    return evolution_.getTruncateOrZeroExtend(count, word_);
  }

  bool runsEachTime(const Instruction &access, const Loop &loop) const {
    return loops_.getLoopFor(access.getParent()) == &loop &&
           tree_.dominates(access.getParent(), loop.getLoopLatch());
  }

  bool runsInLastIteration(const Instruction &access, const Loop &loop) const {
    return tree_.dominates(access.getParent(), loop.getExitingBlock());
  }

  /// Proves that the stores, in their order, cover each line of their ranges and never return to one.
  std::optional<Failure> addWrites(const Loop &loop, std::vector<StoreInst *> stores, const SCEV *repeats,
                                   Scope &scope) {
    const auto fail = [](StoreInst *store, const char *why) {
      return Failure{store->getPointerOperand(), {why, store}};
    };

    for (StoreInst *store : stores) {
      if (!repeats) return fail(store, "it is written in a loop that may end early");
      if (!runsEachTime(*store, loop)) return fail(store, "it is written in only some iterations of a loop");
    }

    llvm::sort(stores,
               [&](const StoreInst *a, const StoreInst *b) { return a != b && tree_.dominates(a, b); });
    std::vector<Stream> streams;
    for (StoreInst *store : stores) {
      std::optional<Stream> stream = streamOf(store->getPointerOperand(), loop);
      const int64_t size = sizeOf(*store);
      // Only a store that lies within one line may be made again.
      const bool mayRepeat = size <= 16 && int64_t(store->getAlign().value()) >= size;
      if (!stream || (stream->step == 0 && !mayRepeat)) return fail(store, scattered);

      if (const auto [other, offset] = companionOf(*stream, streams); other) {
        if (offset == other->last && offset + size == other->end && mayRepeat) continue;
        if (other->step == 0 || offset < other->end || offset - other->end >= lineBytes)
          return fail(store, scattered);

        const int64_t grown = offset + size - other->end;
        other->last = offset;
        other->end = offset + size;
        if (!runsInLastIteration(*store, loop)) other->skipped += grown;
        continue;
      }

      const Objects targets = placement_.pointsTo.of(stream->pointer) & placement_.placed;
      if (any_of(streams, [&](const Stream &other) {
            return targets.intersects(placement_.pointsTo.of(other.pointer));
          }))
        return fail(store, "a loop may write it in two places at once");
      if (streams.size() == abi::softVnSlots)
        return fail(store, "a loop writes more buffers than there are slots");
      if (!runsInLastIteration(*store, loop))
        return fail(store, "it is written in a loop that may end early");

      stream->end = size;
      streams.push_back(*stream);
    }

    for (const Stream &stream : streams) {
      if (stream.step != 0 && (stream.step < stream.end || stream.step - stream.end >= lineBytes)) {
        const auto startsStream = [&](StoreInst *store) {
          return store->getPointerOperand() == stream.pointer;
        };
        return fail(*find_if(stores, startsStream), scattered);
      }
      scope.writes.push_back(rangeOf(stream, repeats));
    }
    return std::nullopt;
  }

  /// Whether the loop reads all of a load's stream, so that its range is known beforehand.
  bool readsWholeStream(const Instruction &load, const Stream &stream, const Loop &loop,
                        const SCEV *repeats) const {
    if (stream.step == 0) return true;
    return repeats && runsEachTime(load, loop) && (stream.step > 0 || runsInLastIteration(load, loop));
  }

  /// A read gets its own range if it streams, and else all of its buffer.
  std::optional<Failure> addReads(const Loop &loop, ArrayRef<Instruction *> loads, const SCEV *repeats,
                                  Scope &scope) {
    std::vector<Stream> streams;
    for (Instruction *load : loads) {
      Value *pointer = readPointer(*load);
      const SCEV *base = evolution_.getPointerBase(evolution_.getSCEV(pointer));
      if (!evolution_.isLoopInvariant(base, &loop))
        return Failure{pointer, {"it is read through a pointer that changes in a loop", load}};

      std::optional<Stream> stream = isa<LoadInst>(load) ? streamOf(pointer, loop) : std::nullopt;
      if (stream && readsWholeStream(*load, *stream, loop, repeats)) {
        stream->end = sizeOf(*load);
        if (const auto [other, offset] = companionOf(*stream, streams); other) {
          other->first = std::min(other->first, offset);
          other->end = std::max(other->end, offset + stream->end);
        } else {
          streams.push_back(*stream);
        }
      } else if (any_of(scope.writes,
                        [&](const Range &range) { return evolution_.getPointerBase(range.start) == base; })) {
        return Failure{pointer, {"a loop rewrites it while it reads it out of order", load}};
      } else if (none_of(scope.reads, [&](const Range &range) { return range.start == base; })) {
        scope.reads.push_back({base, nullptr});
      }

      if (streams.size() + scope.reads.size() > abi::softVnReads)
        return Failure{pointer, {"a loop reads more places than the table can describe", load}};
    }

    // What is being written may be read.
    for (const Stream &stream : streams)
      if (const Range range = rangeOf(stream, repeats); !is_contained(scope.writes, range))
        scope.reads.push_back(range);
    return std::nullopt;
  }

  std::optional<Failure> makeScope(const Loop &loop) {
    std::vector<StoreInst *> stores;
    std::vector<Instruction *> loads;
    for (BasicBlock *block : loop.blocks())
      for (Instruction &instruction : *block) {
        const auto *call = dyn_cast<CallBase>(&instruction);
        if (call && (writes(instruction) || placement_.users.contains(call->getCalledFunction())))
          return Failure{};
        if (writes(instruction)) stores.push_back(cast<StoreInst>(&instruction));
        if (reads(instruction)) loads.push_back(&instruction);
      }
    if (stores.empty() && loads.empty()) return std::nullopt;
    if (!loop.getLoopPreheader()) return Failure{};

    Scope scope{loop.getLoopPreheader()->getTerminator()};
    const SCEV *repeats = repeatsOf(loop);
    if (auto failure = addWrites(loop, stores, repeats, scope)) return failure;
    if (auto failure = addReads(loop, loads, repeats, scope)) return failure;

    const SCEVExpander expander(evolution_, "softvn");
    for (Range &range : concat<Range>(scope.writes, scope.reads))
      for (const SCEV **part : {&range.start, &range.bytes}) {
        if (!*part) continue;
        *part = GuardDivisions(evolution_).visit(*part);
        if (!expander.isSafeToExpandAt(*part, scope.before)) return Failure{};
      }

    scopes.push_back(std::move(scope));
    return std::nullopt;
  }

  void plan(const Loop &loop) {
    const std::optional<Failure> failure = makeScope(loop);
    if (!failure) return;
    if (failure->pointer && loop.isInnermost()) {
      placement_.refuse(placement_.pointsTo.of(failure->pointer), failure->obstacle);
      return;
    }

    for (BasicBlock *block : loop.blocks())
      if (loops_.getLoopFor(block) == &loop) planSingly(*block, &loop);
    for (const Loop *inner : loop) plan(*inner);
  }

  /// Any write can be a scope by itself. But one that jumps about would leave each line with a VN of its own.
  bool jumps(Instruction &write, const Loop &loop) {
    DenseSet<const Value *> seen;
    if (dependsOnData(writtenPointer(write), loop, seen)) return true;
    if (isa<CallBase>(write)) return false;

    const std::optional<Stream> stream = streamOf(writtenPointer(write), loop);
    if (stream && stream->step >= 0 && stream->step <= lineBytes) return false;

    // What is left may be the edge of a row whose middle an inner loop or a copy writes.
    return none_of(loop.blocks(), [&](BasicBlock *block) {
      return any_of(*block, [&](Instruction &other) {
        return writes(other) && (isa<CallBase>(other) || loops_.getLoopFor(block) != &loop);
      });
    });
  }

  void planSingly(BasicBlock &block, const Loop *loop) {
    for (Instruction &access : block) {
      if (!reads(access) && !writes(access)) continue;

      const auto *bulk = dyn_cast<CallBase>(&access);
      const SCEV *bytes =
          bulk ? evolution_.getNoopOrZeroExtend(evolution_.getUnknown(bulk->getArgOperand(2)), word_)
               : evolution_.getConstant(word_, sizeOf(access));

      if (writes(access) && loop && jumps(access, *loop))
        placement_.refuse(placement_.pointsTo.of(writtenPointer(access)), {scattered, &access});

      Scope &scope = scopes.emplace_back(Scope{&access});
      if (writes(access)) scope.writes.push_back({evolution_.getUnknown(writtenPointer(access)), bytes});
      if (reads(access)) scope.reads.push_back({evolution_.getUnknown(readPointer(access)), bytes});
    }
  }

  Placement &placement_;
  LoopInfo &loops_;
  DominatorTree &tree_;
  ScalarEvolution &evolution_;
  const DataLayout &layout_;
  Type *word_;
};

} // namespace

void Placement::refuse(unsigned object, const Obstacle &obstacle) {
  if (!placed.test(object)) return;

  refused[object] = obstacle;
  placed.reset(object);
}

void Placement::refuse(const Objects &objects, const Obstacle &obstacle) {
  // A copy, since they may be `placed` itself.
  for (const unsigned object : Objects(objects)) refuse(object, obstacle);
}

Value *readPointer(Instruction &instruction) {
  if (auto *call = dyn_cast<CallBase>(&instruction); call && copies(*call)) return call->getArgOperand(1);
  return isa<LoadInst>(instruction) ? instruction.getOperand(0) : nullptr;
}

Value *writtenPointer(Instruction &instruction) {
  if (auto *call = dyn_cast<CallBase>(&instruction); call && (copies(*call) || isa<MemSetInst>(call)))
    return call->getArgOperand(0);
  return isa<StoreInst>(instruction) ? instruction.getOperand(1) : nullptr;
}

std::vector<Scope> planScopes(Function &function, FunctionAnalysisManager &analyses, Placement &placement) {
  return Planner(function, analyses, placement).scopes;
}

} // namespace parapet::passes::softvn
