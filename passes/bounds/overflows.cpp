// Keeps, and warns of, accesses that provably overrun an object of known size.
#include "passes/bounds/overflows.h"

#include "passes/bounds/member_records.h"
#include "passes/bounds/origins.h"
#include "passes/support/source_lines.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FormatVariadic.h>

#include <set>

using namespace llvm;

namespace parapet::passes {
namespace {

/// The mark's metadata, which holds the text of its warning.
constexpr StringLiteral overflowMetadata = "parapet.overflow";

/// An address as `object + constant + the sum of index * scale`.
struct Address {
  Value *object = nullptr;
  APInt constant{64, 0};
  SmallMapVector<Value *, APInt, 4> indices;
};

Address decompose(Value *pointer, const DataLayout &layout) {
  Address address;
  while (isa<GEPOperator, AddrSpaceCastOperator>(pointer)) {
    auto *step = dyn_cast<GEPOperator>(pointer);
    if (step && (layout.getIndexTypeSizeInBits(step->getType()) != 64 ||
                 !step->collectOffset(layout, 64, address.indices, address.constant)))
      return {};
    pointer = cast<User>(pointer)->getOperand(0);
  }
  address.object = pointer;
  return address;
}

std::optional<int64_t> knownSizeOf(const Value *object, const DataLayout &layout) {
  if (const auto *slot = dyn_cast_or_null<AllocaInst>(object))
    if (auto size = slot->getAllocationSize(layout)) return size->getFixedValue();
  if (const auto *argument = dyn_cast_or_null<Argument>(object); argument && argument->hasByValAttr())
    return layout.getTypeAllocSize(argument->getParamByValType()).getFixedValue();

  const auto *variable = dyn_cast_or_null<GlobalVariable>(object);
  if (!variable || variable->isDeclaration() || variable->isInterposable()) return std::nullopt;
  return layout.getTypeAllocSize(variable->getValueType()).getFixedValue();
}

/// The first and last offsets that `access` certainly uses, if it runs in each of a fixed number of iterations.
SmallVector<int64_t, 2> offsetsInLoop(const Address &address, Instruction &access,
                                      FunctionAnalysisManager &analyses) {
  Function &function = *access.getFunction();
  const Loop *loop = analyses.getResult<LoopAnalysis>(function).getLoopFor(access.getParent());
  if (!loop || !loop->getLoopLatch() || !loop->getExitingBlock()) return {};

  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  if (!dominators.dominates(access.getParent(), loop->getLoopLatch())) return {};

  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  const SCEV *offset = evolution.getConstant(address.constant);
  for (const auto &[index, scale] : address.indices) {
    const SCEV *wide = evolution.getTruncateOrSignExtend(evolution.getSCEV(index), offset->getType());
    offset = evolution.getAddExpr(offset, evolution.getMulExpr(wide, evolution.getConstant(scale)));
  }

  const auto *recurrence = dyn_cast<SCEVAddRecExpr>(offset);
  if (!recurrence || recurrence->getLoop() != loop) return {};

  // The last trip ends at the exit, and so reaches only what comes before that.
  unsigned trips = evolution.getSmallConstantTripCount(loop);
  if (trips > 0 && !dominators.dominates(access.getParent(), loop->getExitingBlock())) --trips;
  if (trips == 0) return {};

  SmallVector<int64_t, 2> offsets;
  for (unsigned trip : {0u, trips - 1}) {
    const SCEV *value = recurrence->evaluateAtIteration(evolution.getConstant(APInt(64, trip)), evolution);
    if (const auto *constant = dyn_cast<SCEVConstant>(value))
      offsets.push_back(constant->getAPInt().getSExtValue());
  }
  return offsets;
}

struct Overflow {
  Use *pointer;
  std::string warning;
};

/// The warning, if the access at this address certainly leaves the first `size` bytes.
std::optional<std::string> warningFor(const Access &access, const Address &address, const std::string &name,
                                      int64_t size, FunctionAnalysisManager &analyses) {
  auto offsets = address.indices.empty() ? SmallVector<int64_t, 2>{address.constant.getSExtValue()}
                                         : offsetsInLoop(address, *access.instruction, analyses);

  for (int64_t offset : offsets)
    if (offset < 0 || offset > size || access.bytes > static_cast<uint64_t>(size - offset))
      return describeOverflow(access.kind, access.bytes, offset, name, size);
  return std::nullopt;
}

std::optional<Overflow> findOverflow(const Access &access, Use &pointer, const MemberRecords &members,
                                     FunctionAnalysisManager &analyses) {
  const DataLayout &layout = access.instruction->getDataLayout();
  const Address address = decompose(pointer.get(), layout);
  const std::optional<int64_t> size = knownSizeOf(address.object, layout);
  if (!size || access.bytes == 0) return std::nullopt;

  if (auto warning = warningFor(access, address, sourceNameOf(*address.object), *size, analyses))
    return Overflow{&pointer, *warning};

  // A local structure may come to live in registers, and then an overflow into its next member is no access at all.
  if (isa<GlobalVariable>(address.object)) return std::nullopt;
  for (const Confinement &member : members.confinementsOf(pointer)) {
    if (member.isParameter() || member.start.root != address.object || member.start.stride() != 0) continue;

    Address inMember = address;
    inMember.constant -= member.start.constant;
    if (auto warning = warningFor(access, inMember, member.name.str(), int64_t(member.bytes), analyses))
      return Overflow{&pointer, *warning};
  }
  return std::nullopt;
}

/// Computes `pointer` again from a mark on its object, and without the promise that it is in bounds.
Value *rebuildOnMark(Value *pointer, StringRef warning, IRBuilder<> &builder) {
  if (auto *step = dyn_cast<GEPOperator>(pointer))
    return builder.CreateGEP(step->getSourceElementType(),
                             rebuildOnMark(step->getPointerOperand(), warning, builder),
                             SmallVector<Value *>(step->indices()));
  if (auto *cast = dyn_cast<AddrSpaceCastOperator>(pointer))
    return builder.CreateAddrSpaceCast(rebuildOnMark(cast->getPointerOperand(), warning, builder),
                                       cast->getType());

  auto *type = FunctionType::get(pointer->getType(), {pointer->getType()}, false);
  CallInst *mark = builder.CreateCall(InlineAsm::get(type, "mov.b64 $0, $1;", "=l,l", true), {pointer});
  mark->setDoesNotThrow();
  mark->setMetadata(overflowMetadata,
                    MDNode::get(builder.getContext(), MDString::get(builder.getContext(), warning)));
  return mark;
}

void keepOverflow(const Overflow &overflow) {
  auto *access = cast<Instruction>(overflow.pointer->getUser());
  IRBuilder<> builder(access);
  overflow.pointer->set(rebuildOnMark(overflow.pointer->get(), overflow.warning, builder));
  // A load whose value goes unused is as much a bug.
  if (auto *load = dyn_cast<LoadInst>(access)) load->setVolatile(true);
}

} // namespace

std::string describeOverflow(abi::AccessKind kind, uint64_t bytes, int64_t offset, const std::string &name,
                             int64_t size) {
  return formatv("{0} of {1} bytes at offset {2} is outside {3}, which has {4} bytes", nameOf(kind), bytes,
                 offset, name.empty() ? "its object" : "'" + name + "'", size);
}

bool isOverflowMark(const Value &value) {
  const auto *call = dyn_cast<CallInst>(&value);
  return call && call->isInlineAsm() && call->hasMetadata(overflowMetadata);
}

PreservedAnalyses KeepOverflowsPass::run(Function &function, FunctionAnalysisManager &analyses) {
  if (!isDeviceModule(*function.getParent())) return PreservedAnalyses::all();

  std::vector<Overflow> overflows;
  const MemberRecords members(function);
  // Only reachable blocks: elsewhere an address may be defined in terms of itself.
  for (BasicBlock *block : depth_first(&function))
    for (Instruction &instruction : *block)
      if (auto access = asAccess(instruction))
        for (Use *pointer : access->pointers)
          if (auto overflow = findOverflow(*access, *pointer, members, analyses))
            overflows.push_back(*overflow);

  for_each(overflows, keepOverflow);
  return preservedUnless(!overflows.empty());
}

PreservedAnalyses ReportOverflowsPass::run(Module &module, ModuleAnalysisManager &) {
  // Unrolling and inlining copy a mark.
  std::set<std::tuple<StringRef, unsigned, StringRef>> reported;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (!isOverflowMark(instruction)) continue;

      StringRef warning =
          cast<MDString>(instruction.getMetadata(overflowMetadata)->getOperand(0))->getString();
      const DILocation *location = userLocation(instruction);
      if (location && !reported.emplace(location->getFilename(), location->getLine(), warning).second)
        continue;

      module.getContext().diagnose(
          DiagnosticInfoUnsupported(function, warning, DebugLoc(location), DS_Warning));
    }
  }
  return PreservedAnalyses::all();
}

} // namespace parapet::passes
