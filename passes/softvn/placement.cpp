#include "passes/softvn/placement.h"

#include "abi/softvn.h"
#include "passes/cpu-trace/trace.h"
#include "passes/softvn/scopes.h"
#include "passes/support/allocations.h"
#include "passes/support/calls.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

using namespace softvn;

constexpr StringLiteral requestFlag = "parapet-softvn";
constexpr unsigned largestWrapper = 200;

/// In the user's own files, with the call that it was inlined from, if any.
std::string placeOf(const Instruction &instruction) {
  SmallVector<std::string> places;
  for (const DILocation *each = instruction.getDebugLoc(); each; each = each->getInlinedAt())
    if (each->getLine() != 0 && !each->getFilename().contains("/include/c++/"))
      places.push_back((each->getFilename() + ":" + Twine(each->getLine())).str());

  if (places.empty()) return instruction.getFunction()->getName().str();
  return places.size() == 1 ? places[0] : places[0] + " from " + places.back();
}

Objects largeAllocations(const PointsTo &pointsTo) {
  Objects large;
  for (const auto &[object, call] : pointsTo.allocations()) {
    const auto *size = dyn_cast<ConstantInt>(sizeArgument(*call));
    if (!size || size->getZExtValue() >= abi::smallestPlacedBuffer ||
        call->getCalledFunction()->getName() == "calloc")
      large.set(object);
  }
  return large;
}

void refuseHidden(Module &module, Placement &placement) {
  const PointsTo &pointsTo = placement.pointsTo;
  if (module.getFunction("SoftVN_SetVN"))
    placement.refuse(placement.placed, {"the program manages the VN table itself"});
  for (const auto &[object, obstacle] : pointsTo.escapes()) placement.refuse(object, obstacle);

  for (Function &function : module) {
    if (!pointsTo.runsUnseen(function)) continue;
    for (Instruction &instruction : instructions(function)) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      for (const Value *pointer : {readPointer(instruction), writtenPointer(instruction),
                                   call && frees(*call) ? call->getArgOperand(0) : nullptr})
        if (pointer)
          placement.refuse(pointsTo.of(pointer),
                           {"it is used by a function that other code or threads may call", &instruction});
    }
  }

  for (const auto &[object, call] : pointsTo.allocations())
    if (pointsTo.runsUnseen(*call->getFunction()))
      placement.refuse(object, {"it is allocated by a function that other code or threads may call"});
}

/// The functions that may reach a placed buffer, or call one that does.
void findUsers(Module &module, Placement &placement) {
  placement.users.clear();
  const auto uses = [&](Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return (call && placement.users.contains(call->getCalledFunction())) ||
           any_of(std::array{readPointer(instruction), writtenPointer(instruction)},
                  [&](const Value *pointer) { return pointer && placement.reaches(pointer); });
  };

  for (bool grew = true; grew;) {
    grew = false;
    for (Function &function : module)
      if (!placement.users.contains(&function) && any_of(instructions(function), uses)) {
        placement.users.insert(&function);
        grew = true;
      }
  }
}

void emitScopes(Function &function, ArrayRef<Scope> scopes, ScalarEvolution &evolution) {
  IRBuilder<> builder(&*function.getEntryBlock().begin());
  Type *word = builder.getInt64Ty();
  Value *ranges = builder.CreateAlloca(word, builder.getInt32(2 * (abi::softVnSlots + abi::softVnReads)),
                                       "softvn.ranges");
  SCEVExpander expander(evolution, "softvn", false);

  for (const Scope &scope : scopes) {
    assert(scope.writes.size() <= abi::softVnSlots && scope.reads.size() <= abi::softVnReads);
    builder.SetInsertPoint(scope.before);
    unsigned words = 0;
    for (const Range &range : concat<const Range>(scope.writes, scope.reads))
      for (const SCEV *part : {range.start, range.bytes}) {
        Value *value = part ? expander.expandCodeFor(part, part->getType(), scope.before)
                            : builder.getInt64(abi::wholeBuffer);
        builder.CreateStore(value, builder.CreateConstGEP1_32(word, ranges, words++));
      }

    callHook(builder, "__parapet_softvn_enter",
             {ranges, builder.getInt32(scope.writes.size()), builder.getInt32(words / 2)});
  }
}

void emitLifetimes(Module &module, const Placement &placement) {
  SmallVector<CallBase *> freeing;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call && frees(*call) && placement.reaches(call->getArgOperand(0)))
        freeing.push_back(call);

  for (CallBase *call : freeing) {
    reportFree(*call, "__parapet_softvn_freeing");
    forgetSize(*call);
  }

  for (const unsigned object : placement.placed) {
    CallBase &call = *placement.pointsTo.allocations().at(object);
    lengthen(call, 64); // So that the buffer ends with a whole line.
    reportAllocation(call, "__parapet_softvn_allocated");
  }
}

/// As remarks, and as lines of text in a section for `parapet inspect`.
void explain(Module &module, const Objects &large, const Placement &placement) {
  std::string text(abi::softVnReportHeader);
  for (const unsigned object : large) {
    CallBase &call = *placement.pointsTo.allocations().at(object);

    OptimizationRemarkEmitter remarks(call.getFunction());
    std::string line = "the buffer allocated at " + placeOf(call);
    if (placement.placed.test(object)) {
      line += " is placed";
      remarks.emit(OptimizationRemark("softvn", "Placed", &call) << line);
    } else {
      const auto &[why, where] = placement.refused.at(object);
      line += " is not placed: " + why + (where ? ", at " + placeOf(*where) : "");
      remarks.emit(OptimizationRemarkMissed("softvn", "NotPlaced", &call) << line);
    }
    text += line + "\n";
  }

  Constant *value = ConstantDataArray::getString(module.getContext(), text, false);
  auto *global = new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value,
                                    "parapet.softvn");
  global->setSection(abi::softVnReportSection);
  appendToUsed(module, global);
}

} // namespace

PreservedAnalyses RequestSoftVnPass::run(Module &module, ModuleAnalysisManager &) {
  if (!isDeviceModule(module) && !module.getModuleFlag(requestFlag))
    module.addModuleFlag(Module::Max, requestFlag, 1);
  return PreservedAnalyses::all();
}

PreservedAnalyses InlineAllocatorsPass::run(Module &module, ModuleAnalysisManager &) {
  if (!module.getModuleFlag(requestFlag)) return PreservedAnalyses::all();

  DenseSet<const Function *> wrappers;
  const auto allocatesHere = [&](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && (allocates(*call) || wrappers.contains(call->getCalledFunction()));
  };

  // A function that calls a wrapper may be one itself.
  for (bool grew = true; grew;) {
    grew = false;
    for (Function &function : module) {
      if (function.hasFnAttribute(Attribute::NoInline) || function.getInstructionCount() > largestWrapper)
        continue;
      if (none_of(instructions(function), allocatesHere) || !wrappers.insert(&function).second) continue;

      function.addFnAttr(Attribute::AlwaysInline);
      grew = true;
    }
  }
  return preservedUnless(!wrappers.empty());
}

PreservedAnalyses PlaceBuffersPass::run(Module &module, ModuleAnalysisManager &analyses) {
  if (!module.getModuleFlag(requestFlag)) return PreservedAnalyses::all();

  FunctionAnalysisManager &ofFunctions =
      analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();

  for (Function &function : module)
    if (!function.isDeclaration())
      ofFunctions.invalidate(function, LoopSimplifyPass().run(function, ofFunctions));

  const PointsTo pointsTo(module);
  const Objects large = largeAllocations(pointsTo);
  Placement placement{pointsTo, large};
  refuseHidden(module, placement);

  // A plan holds only if making it has refused no further buffer.
  std::vector<std::pair<Function *, std::vector<Scope>>> plans;
  size_t refusedBefore = 0;
  do {
    refusedBefore = placement.refused.size();
    findUsers(module, placement);
    plans.clear();
    for (Function &function : module)
      if (placement.users.contains(&function))
        plans.emplace_back(&function, planScopes(function, ofFunctions, placement));
  } while (placement.refused.size() != refusedBefore);

  explain(module, large, placement);
  for (const auto &[function, scopes] : plans)
    if (!scopes.empty())
      emitScopes(*function, scopes, ofFunctions.getResult<ScalarEvolutionAnalysis>(*function));

  emitLifetimes(module, placement);
  CpuTracePass().run(module, analyses);
  return PreservedAnalyses::none();
}

} // namespace parapet::passes
