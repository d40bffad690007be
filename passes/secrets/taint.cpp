#include "passes/secrets/taint.h"

#include "passes/secrets/same_values.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::BytePattern;

/// Telling calls apart takes time, and matters most where there are warnings to give.
size_t instructionBudgetFor(const Module &module) { return hasMarks(module) ? 100000 : 0; }

const Value *conditionOf(const BasicBlock &block) {
  const Instruction *branch = block.getTerminator();
  return branch->getNumSuccessors() > 1 ? branch->getOperand(0) : nullptr;
}

/// Adds the bytes to a neighbour that has the same condition, if there is one.
void appendBytes(std::vector<abi::ConditionalBytes> &list, const BytePattern &bytes,
                 abi::SecretCondition when) {
  for (abi::ConditionalBytes &known : reverse(list)) {
    if (known.when != when) continue;
    if (known.bytes.surelyContains(bytes)) return;
    if (known.bytes.period != 0 || bytes.period != 0 || known.bytes.end() != bytes.start) break;

    known.bytes.bytes += bytes.bytes;
    return;
  }
  list.push_back({bytes, when});
}

} // namespace

TaintAnalysis::TaintAnalysis(Function &kernel, const EffectAnalysis &effects,
                             FunctionAnalysisManager &analyses)
    : effects_(effects), analyses_(analyses),
      frames_(buildCallTree(kernel, instructionBudgetFor(*kernel.getParent()))),
      places_(frames_, effects, analyses), marked_(frames_, effects, places_), anyCarry_(graph_.add()),
      assemblyRegisters_(graph_.add()) {
  for (const Argument &argument : kernel.args())
    if (argument.hasAttribute(secretAttribute))
      graph_.makeSecret(nodeOf(frames_.front(), &argument), abi::alwaysSecret,
                        marked_.of(places_.objectOf(argument)).front().name);

  // A number of four bytes holds enough of a secret to be known again, when it comes back from the host.
  for (const Argument &argument : kernel.args()) {
    const auto bytes = int64_t(kernel.getDataLayout().getTypeStoreSize(argument.getType()));
    if (!argument.getType()->isPointerTy() && bytes >= 4)
      read({{places_.objectOf(argument), {0, bytes}}}, nodeOf(frames_.front(), &argument),
           /*asPointer=*/false);
  }

  for (const Frame &frame : frames_) {
    addControl(frame);
    addLoopExits(frame);
    for (BasicBlock &block : *frame.function) {
      latestCarry_.reset();
      for (Instruction &instruction : block) addInstruction(frame, instruction);
    }
  }

  for (auto &[object, cells] : cells_) connectCells(object, cells);
  graph_.propagate();
}

TaintAnalysis::Node TaintAnalysis::nodeOf(const Frame &frame, const Value *value) {
  const auto [entry, isNew] = nodes_.try_emplace({&frame, value});
  if (isNew) entry->second = graph_.add(value);
  return entry->second;
}

TaintAnalysis::Node TaintAnalysis::isCalled(const Frame &frame) { return nodeOf(frame, nullptr); }

void TaintAnalysis::connect(const Frame &frame, const Value *from, Node to, Flow flow) {
  if (isa_and_present<Instruction, Argument>(from)) graph_.connect(nodeOf(frame, from), to, flow);
}

/// A branch decides whether the blocks run that post-dominate one of its targets, and not itself.
void TaintAnalysis::addControl(const Frame &frame) {
  const PostDominatorTree &tree = analyses_.getResult<PostDominatorTreeAnalysis>(*frame.function);
  controllers_.clear();
  for (const BasicBlock &block : *frame.function) {
    const DomTreeNode *own = tree.getNode(&block);
    if (!conditionOf(block) || !own) continue;

    for (const BasicBlock *target : successors(&block))
      for (const DomTreeNode *node = tree.getNode(target); node && node != own->getIDom() && node->getBlock();
           node = node->getIDom()) {
        controllers_[node->getBlock()].push_back(&block);
        connect(frame, conditionOf(block), runs(frame, node->getBlock()));
        graph_.connect(runs(frame, &block), runs(frame, node->getBlock()));
      }
  }
}

/// What a loop leaves behind depends on when it ends.
void TaintAnalysis::addLoopExits(const Frame &frame) {
  for (const Loop *loop : analyses_.getResult<LoopAnalysis>(*frame.function).getLoopsInPreorder()) {
    const Node ends = graph_.add();
    SmallVector<BasicBlock *> exiting;
    loop->getExitingBlocks(exiting);
    for (const BasicBlock *block : exiting) {
      connect(frame, conditionOf(*block), ends);
      graph_.connect(runs(frame, block), ends);
    }

    for (const BasicBlock *block : loop->blocks())
      for (const Instruction &instruction : *block)
        for (const User *user : instruction.users())
          if (!loop->contains(cast<Instruction>(user)))
            graph_.connect(ends, nodeOf(frame, user), Flow::Control);
  }
}

void TaintAnalysis::addPhi(const Frame &frame, PHINode &phi) {
  const Node node = nodeOf(frame, &phi);
  for (const Value *incoming : phi.incoming_values()) connect(frame, incoming, node);

  // A loop's counter takes the same values, however early the loop ends.
  const Loop *loop = analyses_.getResult<LoopAnalysis>(*frame.function).getLoopFor(phi.getParent());
  const bool isCounter = loop && loop->getHeader() == phi.getParent() && phi.getNumIncomingValues() == 2;
  if (isCounter || choosesNothing(phi)) return;

  for (const BasicBlock *block : phi.blocks()) {
    connect(frame, conditionOf(*block), node, Flow::Control);
    graph_.connect(runs(frame, block), node, Flow::Control);
  }
}

void TaintAnalysis::addControlOf(const Frame &frame, const Instruction &instruction, Node to) {
  graph_.connect(runs(frame, instruction.getParent()), to, Flow::Control);
  graph_.connect(isCalled(frame), to, Flow::Control);
}

/// The store to a scalar variable that comes before all of its other uses. Null if it has none, or if it is no such thing.
const StoreInst *TaintAnalysis::initialisationOf(Value &variable) {
  auto *slot = dyn_cast<AllocaInst>(&variable);
  if (!slot) return nullptr;

  const auto [entry, isNew] = initialisations_.try_emplace(slot);
  if (!isNew || !isAllocaPromotable(slot)) return entry->second;

  const DominatorTree &tree = analyses_.getResult<DominatorTreeAnalysis>(*slot->getFunction());
  Instruction *first = nullptr;
  for (User *user : slot->users()) {
    auto *access = cast<Instruction>(user);
    if (!isa<LoadInst, StoreInst>(access) || !tree.isReachableFromEntry(access->getParent())) continue;
    first = first ? tree.findNearestCommonDominator(first, access) : access;
  }

  const auto *store = dyn_cast_if_present<StoreInst>(first);
  if (store && store->getPointerOperand() == slot) entry->second = store;
  return entry->second;
}

/// A branch shows in a variable only if the variable outlives it. That matters in unoptimised code, where a loop's
/// counter is in memory, and would else be secret in any function that a secret branch calls.
void TaintAnalysis::addControlOfWrite(const Frame &frame, Instruction &write, const Places &places, Node to) {
  auto *store = dyn_cast<StoreInst>(&write);
  if (const StoreInst *first = store ? initialisationOf(*store->getPointerOperand()) : nullptr) {
    const DominatorTree &tree = analyses_.getResult<DominatorTreeAnalysis>(*frame.function);
    SetVector<const BasicBlock *> blocks;
    if (store != first) blocks.insert(store->getParent());
    for (size_t next = 0; next < blocks.size(); ++next)
      for (const BasicBlock *branch : controllers_.lookup(blocks[next]))
        if (blocks[next] != first->getParent() && tree.dominates(first->getParent(), branch)) {
          connect(frame, conditionOf(*branch), to, Flow::Control);
          blocks.insert(branch);
        }
    return;
  }

  // Any other write depends on its own block, and on each call between it and the frame that owns the memory.
  graph_.connect(runs(frame, write.getParent()), to, Flow::Control);
  for (const Place &place : places) {
    const Frame *owner = places_.objects()[place.object].owner;
    const Frame *running = &frame;
    for (; owner && running != owner && running->onlyCall; running = running->caller) {
      graph_.connect(runs(*running->caller, running->onlyCall->getParent()), to, Flow::Control);
      connect(*running->caller, running->onlyCall->getCalledOperand(), to, Flow::Control);
    }
    if (running != owner) graph_.connect(isCalled(*running), to, Flow::Control);
  }
}

void TaintAnalysis::addInstruction(const Frame &frame, Instruction &instruction) {
  if (auto *phi = dyn_cast<PHINode>(&instruction)) {
    addPhi(frame, *phi);
    return;
  }
  if (isDeclassification(instruction) || memoryMarkOf(instruction)) return;

  if (const auto *exit = dyn_cast<ReturnInst>(&instruction)) {
    const Node result = nodeOf(frame, frame.function);
    connect(frame, exit->getReturnValue(), result);
    graph_.connect(runs(frame, exit->getParent()), result, Flow::Control);
    return;
  }

  auto *call = dyn_cast<CallBase>(&instruction);
  if (call && !frame.calledBy(*call).empty()) {
    for (const Frame *callee : frame.calledBy(*call)) addCall(frame, *call, *callee);
    return;
  }

  const Node node = nodeOf(frame, &instruction);
  const Effects effects = effects_.of(instruction);
  if (isa<MemTransferInst>(instruction)) {
    addCopy(frame, instruction, to_vector(instruction.operand_values()),
            places_.piecesOf(frame, effects, marked_.empty() ? 4 : 1));
    return;
  }
  if (auto *store = dyn_cast<StoreInst>(&instruction); store && !marked_.empty())
    if (const std::vector<CopyPiece> pieces = places_.piecesOf(frame, *store); !pieces.empty()) {
      addCopy(frame, *store,
              {store->getPointerOperand(), getLoadStorePointerOperand(store->getValueOperand())}, pieces);
      return;
    }

  for (const Value *operand : instruction.operand_values()) connect(frame, operand, node);
  if (const std::optional<StringRef> name = valueMarkOf(instruction))
    graph_.makeSecret(node, abi::alwaysSecret, *name);
  if (call && call->isInlineAsm()) addAssemblyState(frame, instruction, effects);
  if (effects.isForeignCall)
    read({{PlaceAnalysis::elsewhere, BytePattern::everything()}}, node, /*asPointer=*/false);
  // What lanes exchange depends on which of them take part.
  if (call && call->isConvergent() && !call->isInlineAsm()) addControlOf(frame, instruction, node);

  for (const MemoryEffect &effect : effects.memory) {
    const Places places = places_.touchedBy(frame, effect);
    if (effect.reads)
      read(places, node, isa<LoadInst>(instruction) && instruction.getType()->isPtrOrPtrVectorTy());
    if (!effect.writes) continue;

    write(places, node);
    addControlOfWrite(frame, instruction, places, node);
  }
}

void TaintAnalysis::addCall(const Frame &frame, CallBase &call, const Frame &callee) {
  for (const auto &[parameter, argument] : zip(callee.function->args(), call.args()))
    connect(frame, argument, nodeOf(callee, &parameter));

  const Node node = nodeOf(frame, &call);
  graph_.connect(nodeOf(callee, callee.function), node);
  connect(frame, call.getCalledOperand(), node, Flow::Control);

  addControlOf(frame, call, isCalled(callee));
  connect(frame, call.getCalledOperand(), isCalled(callee));
}

/// Statements of assembly pass values to each other in the carry flag, and in registers that they declare.
void TaintAnalysis::addAssemblyState(const Frame &frame, Instruction &assembly, const Effects &effects) {
  const Node node = nodeOf(frame, &assembly);
  if (effects.readsCarry) graph_.connect(latestCarry_.value_or(anyCarry_), node);
  if (effects.writesCarry) {
    graph_.connect(node, anyCarry_);
    latestCarry_ = node;
  }

  if (effects.sharesRegisters) {
    graph_.connect(assemblyRegisters_, node);
    graph_.connect(node, assemblyRegisters_);
  }
}

/// Each piece goes its own way, so a copy of a structure keeps its members apart.
void TaintAnalysis::addCopy(const Frame &frame, Instruction &copy, ArrayRef<Value *> operands,
                            ArrayRef<CopyPiece> pieces) {
  const Node whole = nodeOf(frame, &copy);
  const Node common = graph_.add(&copy);
  for (const Value *operand : operands) connect(frame, operand, common);
  addControlOfWrite(frame, copy, places_.touchedBy(frame, effects_.of(copy).memory.front()), common);

  for (const CopyPiece &piece : pieces) {
    const Node node = graph_.add(&copy);
    graph_.connect(common, node);
    graph_.connect(node, whole);
    read(piece.from, node, /*asPointer=*/false);
    write(piece.to, node);
  }
}

void TaintAnalysis::read(const Places &places, Node into, bool asPointer) {
  for (const Place &place : places) {
    const auto [entry, isNew] = cells_[place.object].read.try_emplace({place.bytes, asPointer});
    if (isNew) entry->second = graph_.add();
    graph_.connect(entry->second, into, Flow::Memory);
  }
}

void TaintAnalysis::write(const Places &places, Node from) {
  for (const Place &place : places) {
    const auto [entry, isNew] = cells_[place.object].written.try_emplace(place.bytes);
    if (isNew) entry->second = graph_.add();
    graph_.connect(from, entry->second, Flow::Memory);
  }
}

void TaintAnalysis::connectCells(unsigned object, Cells &cells) {
  const MemoryObject &memory = places_.objects()[object];
  for (const auto &[key, node] : cells.read) {
    const auto &[bytes, isPointer] = key;
    for (const auto &[written, source] : cells.written)
      if (object == PlaceAnalysis::elsewhere || written.mayOverlap(bytes)) graph_.connect(source, node);

    const MemoryMark *mark = marked_.overlapping({object, bytes});
    if (!mark) mark = marked_.containing({object, bytes});
    if (mark && !isPointer) graph_.makeSecret(node, abi::alwaysSecret, mark->name);

    const bool isHostsPointer = isPointer && memory.space == NVPTXAS::ADDRESS_SPACE_PARAM;
    if (!mark && memory.input && !memory.isConstant && !isHostsPointer)
      graph_.makeSecret(node, conditionFor(cells, bytes));
  }
}

/// There are few bits. The cells come in order, so those that share one are neighbours.
abi::SecretCondition TaintAnalysis::conditionFor(Cells &cells, const BytePattern &bytes) {
  constexpr size_t mostForOneObject = 6;
  constexpr unsigned lastBit = 63;

  abi::SecretCondition when = 0;
  if (cells.conditions.size() >= mostForOneObject) {
    when = cells.conditions.back().when;
  } else {
    ++conditions_;
    when = abi::SecretCondition{1} << std::min(conditions_, lastBit);
  }

  appendBytes(cells.conditions, bytes, when);
  return when;
}

Taint TaintAnalysis::taintOf(const Frame &frame, const Value *value) const {
  const auto found = isa<Constant>(value) ? nodes_.end() : nodes_.find({&frame, value});
  return found == nodes_.end() ? Taint{} : graph_.taintOf(found->second);
}

std::vector<FlowGraph::Step> TaintAnalysis::pathTo(const Frame &frame, const Value *value) const {
  return graph_.pathTo(nodes_.at({&frame, value}));
}

std::vector<abi::SecretInput> TaintAnalysis::inputs() const {
  std::vector<abi::SecretInput> all;
  for (const auto &[index, object] : enumerate(places_.objects())) {
    if (!object.input) continue;

    abi::SecretInput &input = all.emplace_back(*object.input);
    for (const MemoryMark &mark : marked_.of(index))
      if (!mark.holdsPointers) input.marked.push_back({mark.bytes, mark.name});

    const auto cells = cells_.find(index);
    if (cells == cells_.end()) continue;
    input.reads = cells->second.conditions;
    for (const auto &[bytes, node] : cells->second.written)
      if (const abi::SecretCondition when = graph_.taintOf(node).when) appendBytes(input.writes, bytes, when);
  }
  return all;
}

} // namespace parapet::passes
