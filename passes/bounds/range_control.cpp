// A RangeFrame's conditions and loops.
#include "passes/bounds/range_graph.h"

#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

#include <cassert>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace parapet::passes {
namespace {

using abi::RangeOp;
using abi::Relation;

constexpr unsigned longestChain = 64;
constexpr unsigned mostAlternatives = 8;
constexpr unsigned deepestLoopCondition = 8;

Relation relationOf(CmpInst::Predicate predicate) {
  assert(!ICmpInst::isGT(predicate) && !ICmpInst::isGE(predicate) && "the caller swaps the operands");
  switch (predicate) {
  case CmpInst::ICMP_EQ: return Relation::Equal;
  case CmpInst::ICMP_NE: return Relation::NotEqual;
  case CmpInst::ICMP_SLT: return Relation::Less;
  case CmpInst::ICMP_SLE: return Relation::LessOrEqual;
  case CmpInst::ICMP_ULT: return Relation::Below;
  default: return Relation::BelowOrEqual;
  }
}

} // namespace

uint32_t RangeFrame::guard(BasicBlock *block) {
  // The block and its dominators, as far up as they have no guard yet.
  SmallVector<BasicBlock *> chain;
  for (const DomTreeNode *node = flow_.dominators.getNode(block); node && !guards_.contains(node->getBlock());
       node = node->getIDom())
    chain.push_back(node->getBlock());

  for (BasicBlock *each : reverse(chain)) {
    const DomTreeNode *dominator = flow_.dominators.getNode(each)->getIDom();
    if (!dominator) {
      guards_.try_emplace(each, caller_ ? caller_->guard(call_->getParent()) : 0);
      continue;
    }

    BasicBlock *above = dominator->getBlock();
    uint32_t result = guards_.lookup(above);
    if (flow_.dominators.dominates(BasicBlockEdge(above, each), each) &&
        is_contained(successors(above), each))
      result = edge(result, above, each, nullptr);
    else if (!flow_.postDominators.dominates(each, above))
      result = inexpressible(result);
    guards_.try_emplace(each, result);
  }
  return guards_.lookup(block);
}

/// With `within`, only conditions that follow that loop's iteration count are expressed.
uint32_t RangeFrame::edge(uint32_t guard, BasicBlock *from, BasicBlock *to, const Loop *within) {
  if (from->getUniqueSuccessor()) return guard;

  auto *branch = dyn_cast<BranchInst>(from->getTerminator());
  if (!branch) return inexpressible(guard);
  return condition(guard, branch->getCondition(), branch->getSuccessor(0) == to, within);
}

uint32_t RangeFrame::condition(uint32_t guard, Value *value, bool holds, const Loop *within) {
  Value *a = nullptr, *b = nullptr;
  if (match(value, m_Freeze(m_Value(a)))) return condition(guard, a, holds, within);
  if (match(value, m_Not(m_Value(a)))) return condition(guard, a, !holds, within);
  const bool decidesBoth = holds ? match(value, m_LogicalAnd(m_Value(a), m_Value(b)))
                                 : match(value, m_LogicalOr(m_Value(a), m_Value(b)));
  if (decidesBoth) return condition(condition(guard, a, holds, within), b, holds, within);

  auto *comparison = dyn_cast<ICmpInst>(value);
  if (!comparison) return inexpressible(guard);

  CmpInst::Predicate predicate = holds ? comparison->getPredicate() : comparison->getInversePredicate();
  a = comparison->getOperand(0);
  b = comparison->getOperand(1);
  if (ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate)) {
    std::swap(a, b);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  if (within && !(followsIteration(a, *within) && followsIteration(b, *within))) return inexpressible(guard);

  abi::RangeNode node{RangeOp::Guard, 1, uint8_t(comparison->hasSameSign() ? abi::NoUnsignedWrap : 0),
                      int64_t(relationOf(predicate))};
  if (isNarrowInteger(a)) {
    node.operands = {guard, integer(a), integer(b)};
  } else if (const RangePointer p = pointer(a), q = pointer(b);
             p.sameObject(q) && !CmpInst::isSigned(predicate)) {
    // Addresses are in the order of their offsets if neither is negative.
    node.flags = abi::NoUnsignedWrap;
    node.operands = {guard, p.offset, q.offset};
  } else {
    return inexpressible(guard);
  }
  return nodes_.shared(node);
}

/// Empty if there are too many.
SmallVector<std::pair<uint32_t, Value *>> RangeFrame::alternatives(Instruction &instruction) {
  if (auto *select = dyn_cast<SelectInst>(&instruction))
    return {{condition(0, select->getCondition(), true, nullptr), select->getTrueValue()},
            {condition(0, select->getCondition(), false, nullptr), select->getFalseValue()}};

  auto &phi = cast<PHINode>(instruction);
  SmallVector<std::pair<uint32_t, Value *>> result;
  if (phi.getNumIncomingValues() > mostAlternatives) return result;
  for (BasicBlock *from : phi.blocks())
    if (flow_.dominators.isReachableFromEntry(from))
      result.emplace_back(edge(guard(from), from, phi.getParent(), nullptr),
                          phi.getIncomingValueForBlock(from));
  return result;
}

/// The loop that a phi heads, if that has one way in and one way round.
const Loop *RangeFrame::loopOf(PHINode &phi) const {
  const Loop *loop = flow_.loops.getLoopFor(phi.getParent());
  if (!loop || loop->getHeader() != phi.getParent()) return nullptr;
  return loop->getLoopPredecessor() && loop->getLoopLatch() ? loop : nullptr;
}

/// How far `next` is beyond the phi, if that is the same on every trip.
std::optional<uint32_t> RangeFrame::stepOf(PHINode &phi, Value *next, const Loop &loop, unsigned depth) {
  const uint8_t bits = phi.getType()->isPointerTy() ? 64 : phi.getType()->getIntegerBitWidth();
  if (next == &phi) return nodes_.constant(0, bits);
  if (depth == longestChain) return std::nullopt;

  const auto isFixed = [&](const Value *value) { return loop.isLoopInvariant(value); };
  if (auto *step = dyn_cast<GEPOperator>(next); step && all_of(step->indices(), isFixed))
    if (const std::optional<uint32_t> before = stepOf(phi, step->getPointerOperand(), loop, depth + 1))
      return nodes_.shared({RangeOp::Add, bits, 0, 0, {*before, offsetOf(*step)}});

  Value *a = nullptr, *b = nullptr;
  const bool adds = match(next, m_Add(m_Value(a), m_Value(b)));
  if (adds && isFixed(a)) std::swap(a, b);
  if ((!adds && !match(next, m_Sub(m_Value(a), m_Value(b)))) || !isFixed(b)) return std::nullopt;

  const std::optional<uint32_t> before = stepOf(phi, a, loop, depth + 1);
  if (!before) return std::nullopt;
  return nodes_.shared({adds ? RangeOp::Add : RangeOp::Subtract, bits, 0, 0, {*before, integer(b)}});
}

std::optional<uint32_t> RangeFrame::recurrence(PHINode &phi, const Loop &loop, uint32_t start) {
  Value *next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  const std::optional<uint32_t> step = stepOf(phi, next, loop);
  if (!step) return std::nullopt;

  const bool isUnsigned = match(next, m_NUWAdd(m_Value(), m_Value()));
  const uint8_t flags = abi::NoSignedWrap | (isUnsigned ? abi::NoUnsignedWrap : 0);
  const uint32_t count = iteration(loop);
  return nodes_.shared({RangeOp::Recurrence, nodes_[*step].bits, flags, 0, {start, count, *step}});
}

uint32_t RangeFrame::iteration(const Loop &loop) {
  if (const auto known = iterations_.find(&loop); known != iterations_.end()) return known->second;

  // The node must be known before its conditions are translated, since they lead back to it.
  const uint32_t index = nodes_.unique({RangeOp::Iteration, 64, 0, 0, {0, 0}});
  iterations_[&loop] = index;

  BasicBlock *before = loop.getLoopPredecessor();
  BasicBlock *latch = loop.getLoopLatch();
  assert(before && latch && "loopOf() accepts no other loop");
  const uint32_t entry = edge(guard(before), before, loop.getHeader(), nullptr);

  uint32_t again = 0;
  SmallVector<BasicBlock *> exits;
  loop.getExitingBlocks(exits);
  for (BasicBlock *exit : exits) {
    // An exit from an inner loop is tested more than once on a trip.
    const bool everyTrip = flow_.dominators.dominates(exit, latch) && flow_.loops.getLoopFor(exit) == &loop;
    BasicBlock *stay = *find_if(successors(exit), [&](BasicBlock *next) { return loop.contains(next); });
    again = everyTrip ? edge(again, exit, stay, &loop) : inexpressible(again);
  }

  nodes_[index].operands[0] = entry;
  nodes_[index].operands[1] = again;
  return index;
}

/// Whether a value depends on nothing in the loop but its iteration count. Gives that count's node what the value
/// takes from outside.
bool RangeFrame::followsIteration(Value *value, const Loop &loop, unsigned depth) {
  const auto note = [&](uint32_t node) { nodes_[iterations_.lookup(&loop)].operands.push_back(node); };
  if (loop.isLoopInvariant(value)) {
    if (value->getType()->isPointerTy()) note(pointer(value).offset);
    if (isNarrowInteger(value)) note(integer(value));
    return true;
  }

  if (depth == deepestLoopCondition || !value->getType()->isIntOrPtrTy() ||
      value->getType()->getScalarSizeInBits() > 64)
    return false;

  if (auto *phi = dyn_cast<PHINode>(value)) {
    if (loopOf(*phi) != &loop) return false;
    const std::optional<uint32_t> step =
        stepOf(*phi, phi->getIncomingValueForBlock(loop.getLoopLatch()), loop);
    if (!step) return false;

    note(*step);
    return followsIteration(phi->getIncomingValueForBlock(loop.getLoopPredecessor()), loop);
  }

  return isa<BinaryOperator, ZExtInst, SExtInst, TruncInst, GetElementPtrInst>(value) &&
         all_of(cast<User>(value)->operand_values(),
                [&](Value *operand) { return followsIteration(operand, loop, depth + 1); });
}

} // namespace parapet::passes
