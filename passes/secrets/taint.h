// The analysis that finds when each value of a kernel, and of what it calls, depends on a secret.
#pragma once

#include "passes/secrets/flow_graph.h"
#include "passes/secrets/marked_memory.h"

namespace parapet::passes {

/// It tells objects, their members and calls apart, but not moments in time. So it may take a public value for secret,
/// and never the reverse.
class TaintAnalysis {
public:
  TaintAnalysis(llvm::Function &kernel, const EffectAnalysis &effects,
                llvm::FunctionAnalysisManager &analyses);

  const std::deque<Frame> &frames() const { return frames_; }
  const EffectAnalysis &effects() const { return effects_; }
  PlaceAnalysis &places() { return places_; }
  const MarkedMemory &marked() const { return marked_; }

  /// That of a store or a copy is that of what it writes.
  Taint taintOf(const Frame &frame, const llvm::Value *value) const;
  /// From a secret to this value, which is always secret.
  std::vector<FlowGraph::Step> pathTo(const Frame &frame, const llvm::Value *value) const;

  std::vector<abi::SecretInput> inputs() const;

private:
  using Node = FlowGraph::Node;
  using Flow = FlowGraph::Flow;
  struct Cells {
    std::map<abi::BytePattern, Node> written;
    std::map<std::pair<abi::BytePattern, bool>, Node> read; ///< The flag says that a pointer is read.
    std::vector<abi::ConditionalBytes> conditions;
  };

  Node nodeOf(const Frame &frame, const llvm::Value *value);
  void connect(const Frame &frame, const llvm::Value *from, Node to, Flow flow = Flow::Data);
  /// Whether a block runs, given that its function does; and whether that does.
  Node runs(const Frame &frame, const llvm::BasicBlock *block) { return nodeOf(frame, block); }
  Node isCalled(const Frame &frame);

  void addControl(const Frame &frame);
  void addLoopExits(const Frame &frame);
  void addPhi(const Frame &frame, llvm::PHINode &phi);
  void addInstruction(const Frame &frame, llvm::Instruction &instruction);
  void addCall(const Frame &frame, llvm::CallBase &call, const Frame &callee);
  void addAssemblyState(const Frame &frame, llvm::Instruction &assembly, const Effects &effects);
  void addCopy(const Frame &frame, llvm::Instruction &copy, llvm::ArrayRef<llvm::Value *> operands,
               llvm::ArrayRef<CopyPiece> pieces);
  void addControlOf(const Frame &frame, const llvm::Instruction &instruction, Node to);
  void addControlOfWrite(const Frame &frame, llvm::Instruction &write, const Places &places, Node to);
  const llvm::StoreInst *initialisationOf(llvm::Value &variable);

  void read(const Places &places, Node into, bool asPointer);
  void write(const Places &places, Node from);
  void connectCells(unsigned object, Cells &cells);
  abi::SecretCondition conditionFor(Cells &cells, const abi::BytePattern &bytes);

  const EffectAnalysis &effects_;
  llvm::FunctionAnalysisManager &analyses_;
  std::deque<Frame> frames_;
  PlaceAnalysis places_;
  MarkedMemory marked_;

  FlowGraph graph_;
  /// A function stands for its result, and a block for whether it runs.
  llvm::DenseMap<Instance, Node> nodes_;
  std::map<unsigned, Cells> cells_;
  /// In the frame that is being added, the branches that decide whether each block runs.
  llvm::DenseMap<const llvm::BasicBlock *, llvm::SmallVector<const llvm::BasicBlock *, 2>> controllers_;
  llvm::DenseMap<const llvm::AllocaInst *, const llvm::StoreInst *> initialisations_;
  Node anyCarry_, assemblyRegisters_;
  std::optional<Node> latestCarry_; ///< In the block that is being added.
  unsigned conditions_ = 0;
};

} // namespace parapet::passes
