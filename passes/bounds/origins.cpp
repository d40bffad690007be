// The analysis that traces each access to the kernel argument, variable or stack slot that it goes through.
#include "passes/bounds/origins.h"

#include "passes/bounds/overflows.h"
#include "passes/support/copies.h"
#include "passes/support/source_lines.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/NVPTXAddrSpace.h>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::OriginKind;

/// Walks from pointers back to everything that they may be derived from.
class Tracer {
public:
  /// The one object behind all of `pointers`, or null.
  const Value *trace(ArrayRef<Use *> pointers) {
    for (const Use *pointer : pointers) reached_.insert(pointer->get());

    const Value *object = nullptr;
    for (size_t next = 0; next < reached_.size(); ++next) {
      const Value *value = reached_[next];
      if (next == searchLimit) return nullptr;

      // No access goes through these, so they agree with any object.
      if (isa<UndefValue, ConstantPointerNull>(value)) continue;
      if (originKindOf(value) == OriginKind::Unknown) {
        if (!addSources(*value)) return nullptr;
        continue;
      }
      if (object) return nullptr;
      object = value;
    }
    return object;
  }

private:
  /// Keeps the analysis linear in the size of a function.
  static constexpr size_t searchLimit = 512;

  bool addSources(const Value &value) {
    if (isa<GEPOperator, AddrSpaceCastOperator, BitCastOperator, FreezeInst>(value) ||
        isOverflowMark(value) || copiedBy(value))
      reached_.insert(cast<User>(value).getOperand(0));
    else if (const auto *phi = dyn_cast<PHINode>(&value))
      reached_.insert_range(phi->operand_values());
    else if (const auto *select = dyn_cast<SelectInst>(&value))
      reached_.insert_range(drop_begin(select->operand_values()));
    else if (const auto *load = dyn_cast<LoadInst>(&value))
      return addSpilledValues(*load);
    else if (const auto *parameter = dyn_cast<Argument>(&value))
      return addCallArguments(*parameter);
    else
      return false;
    return true;
  }

  /// At -O0 a pointer variable lives in a stack slot. If its address never escapes, it holds what was stored.
  bool addSpilledValues(const LoadInst &load) {
    const auto *slot = dyn_cast<AllocaInst>(load.getPointerOperand());
    if (!slot) return false;

    for (const User *user : slot->users()) {
      const auto *store = dyn_cast<StoreInst>(user);
      if (store && store->getValueOperand() != slot && store->getValueOperand()->getType() == load.getType())
        reached_.insert(store->getValueOperand());
      else if (!isa<LoadInst, LifetimeIntrinsic>(user))
        return false;
    }
    return true;
  }

  bool addCallArguments(const Argument &parameter) {
    const Function &function = *parameter.getParent();
    if (!function.hasLocalLinkage() || function.hasAddressTaken() || parameter.hasByValAttr()) return false;

    for (const User *user : function.users())
      if (const auto *call = dyn_cast<CallBase>(user))
        reached_.insert(call->getArgOperand(parameter.getArgNo()));
    return true;
  }

  SmallSetVector<const Value *, 16> reached_;
};

std::string nameOfVariable(const GlobalVariable &variable) {
  StringRef symbol = variable.getName();
  if (!symbol.starts_with("_Z")) {
    // OpenCL's local arrays are `kernel.name`, and the initialisers of arrays `__const.function.name`.
    SmallVector<StringRef> parts;
    symbol.split(parts, '.');
    while (parts.size() > 1 && all_of(parts.back(), isDigit)) parts.pop_back();
    return parts.back().str();
  }

  std::string name = demangle(symbol.split('.').first);
  return symbol.starts_with("_ZZ") ? StringRef(name).rsplit("::").second.str() : name;
}

StringRef debugName(const Value &object) {
  if (const auto *argument = dyn_cast<Argument>(&object)) {
    if (const DISubprogram *subprogram = argument->getParent()->getSubprogram())
      for (const DINode *node : subprogram->getRetainedNodes())
        if (const auto *local = dyn_cast<DILocalVariable>(node);
            local && local->getArg() == argument->getArgNo() + 1)
          return local->getName();
  }

  auto declarations = findDVRDeclares(const_cast<Value *>(&object));
  return declarations.empty() ? "" : declarations.front()->getVariable()->getName();
}

StringRef nameOfOrigin(OriginKind kind) {
  switch (kind) {
  case OriginKind::Unknown: return "unknown";
  case OriginKind::Argument: return "argument";
  case OriginKind::Variable: return "variable";
  case OriginKind::Shared: return "shared";
  case OriginKind::Stack: return "stack";
  }
  llvm_unreachable("unknown kind of origin");
}

} // namespace

const Value *objectBehind(Use &pointer) { return Tracer().trace({&pointer}); }

OriginKind originKindOf(const Value *object) {
  if (const auto *argument = dyn_cast_or_null<Argument>(object))
    return isKernel(*argument->getParent()) ? OriginKind::Argument : OriginKind::Unknown;
  if (const auto *variable = dyn_cast_or_null<GlobalVariable>(object))
    return variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED ? OriginKind::Shared
                                                                        : OriginKind::Variable;
  return isa_and_nonnull<AllocaInst>(object) ? OriginKind::Stack : OriginKind::Unknown;
}

std::optional<uint64_t> fixedSizeOf(const Value &variable, const DataLayout &layout) {
  if (const auto *slot = dyn_cast<AllocaInst>(&variable)) return slot->getAllocationSize(layout);
  if (const auto *structure = dyn_cast<Argument>(&variable))
    return layout.getTypeAllocSize(structure->getParamByValType());

  const auto &global = cast<GlobalVariable>(variable);
  const uint64_t size = layout.getTypeAllocSize(global.getValueType());
  const bool isDynamicShared =
      global.isDeclaration() && global.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
  if (isDynamicShared || (global.isDeclaration() && size == 0)) return std::nullopt;
  return size;
}

std::string sourceNameOf(const Value &object) {
  if (const auto *variable = dyn_cast<GlobalVariable>(&object)) return nameOfVariable(*variable);
  // Inlining and splitting add suffixes such as `.i` and `.sroa.0`.
  return (object.hasName() ? object.getName().split('.').first : debugName(object)).str();
}

AnalysisKey OriginAnalysis::Key;

OriginAnalysis::Result OriginAnalysis::run(Function &function, FunctionAnalysisManager &) {
  Result result;
  for (Instruction &instruction : instructions(function))
    if (auto access = asAccess(instruction)) result.push_back({*access, Tracer().trace(access->pointers)});
  return result;
}

PreservedAnalyses OriginPrinterPass::run(Function &function, FunctionAnalysisManager &analyses) {
  errs() << "Accesses of " << function.getName() << ":\n";
  for (const auto &[access, object] : analyses.getResult<OriginAnalysis>(function)) {
    errs() << "  " << nameOf(access.kind) << " of " << access.bytes
           << " bytes: " << nameOfOrigin(originKindOf(object));
    if (const auto *argument = dyn_cast_or_null<Argument>(object)) errs() << ' ' << argument->getArgNo();
    if (object) errs() << " '" << sourceNameOf(*object) << "'";
    if (const DILocation *location = userLocation(*access.instruction))
      errs() << " at " << location->getFilename() << ':' << location->getLine();
    errs() << '\n';
  }
  return PreservedAnalyses::all();
}

} // namespace parapet::passes
