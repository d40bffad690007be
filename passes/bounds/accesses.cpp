// One view of every kind of instruction that reads or writes memory.
#include "passes/bounds/accesses.h"

#include <llvm/IR/DataLayout.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::AccessKind;

uint64_t bytesOf(const Instruction &instruction, Type *type) {
  return instruction.getDataLayout().getTypeStoreSize(type).getFixedValue();
}

Access throughPointerArguments(CallBase &call, AccessKind kind, uint64_t bytes) {
  Access access{&call, kind, bytes, {}};
  for (Use &argument : call.args())
    if (argument->getType()->isPointerTy()) access.pointers.push_back(&argument);
  return access;
}

/// Only the text says what assembly does. Its size stays unknown, so it is never taken as proved.
std::optional<Access> assemblyAccess(CallBase &call, StringRef text) {
  if (!text.contains('[')) return std::nullopt;

  const auto has = [&](StringRef opcode) {
    return Regex(("(^|[^[:alnum:]_.:])" + opcode + "[[:space:]]*\\.").str()).match(text);
  };
  if (has("atom") || has("red")) return throughPointerArguments(call, AccessKind::Atomic, 0);

  const bool loads = has("ld");
  const bool stores = has("st");
  if (loads == stores) return throughPointerArguments(call, AccessKind::Bulk, 0);
  return throughPointerArguments(call, loads ? AccessKind::Load : AccessKind::Store, 0);
}

std::optional<Access> callAccess(CallBase &call) {
  if (auto *bulk = dyn_cast<MemIntrinsic>(&call)) {
    auto *length = dyn_cast<ConstantInt>(bulk->getLength());
    return throughPointerArguments(call, AccessKind::Bulk, length ? length->getZExtValue() : 0);
  }
  if (auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return assemblyAccess(call, assembly->getAsmString());

  StringRef name = call.getCalledFunction() ? call.getCalledFunction()->getName() : "";
  Access access = throughPointerArguments(call, AccessKind::Bulk, 0);
  bool isAccessIntrinsic = name.starts_with("llvm.nvvm.") || name.starts_with("llvm.masked.");
  if (!isAccessIntrinsic || !call.mayReadOrWriteMemory() || access.pointers.empty()) return std::nullopt;

  bool isAtomic = name.starts_with("llvm.nvvm.atomic.");
  if (isAtomic || name.starts_with("llvm.nvvm.ldu.") || name.starts_with("llvm.nvvm.ldg.")) {
    access.kind = isAtomic ? AccessKind::Atomic : AccessKind::Load;
    access.bytes = bytesOf(call, call.getType());
  }
  return access;
}

} // namespace

std::optional<Access> asAccess(Instruction &instruction) {
  auto plain = [&](AccessKind kind, Type *type, unsigned pointerOperand) {
    return Access{
        &instruction, kind, bytesOf(instruction, type), {&instruction.getOperandUse(pointerOperand)}};
  };

  if (isa<LoadInst>(instruction))
    return plain(AccessKind::Load, instruction.getType(), LoadInst::getPointerOperandIndex());
  if (auto *store = dyn_cast<StoreInst>(&instruction))
    return plain(AccessKind::Store, store->getValueOperand()->getType(), StoreInst::getPointerOperandIndex());
  if (isa<AtomicRMWInst>(instruction))
    return plain(AccessKind::Atomic, instruction.getType(), AtomicRMWInst::getPointerOperandIndex());
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return plain(AccessKind::Atomic, exchange->getNewValOperand()->getType(),
                 AtomicCmpXchgInst::getPointerOperandIndex());
  if (auto *call = dyn_cast<CallBase>(&instruction)) return callAccess(*call);
  return std::nullopt;
}

Use *argumentOfAssembly(CallBase &call, size_t operand) {
  const Type *result = call.getType();
  const size_t results = result->isStructTy() ? result->getStructNumElements() : !result->isVoidTy();
  if (operand < results || operand - results >= call.arg_size()) return nullptr;
  return &call.getArgOperandUse(operand - results);
}

SmallVector<Use *, 2> addressesInAssembly(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  const auto *assembly = call ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;
  if (!assembly) return {};

  static const Regex access(R"(^([^[]*[^[:alnum:]_.:[])?(ldu?|st|atom|red)\.[^;[]*\[\$([0-9]{1,2})][^[]*$)");
  static const Regex copy(R"(^([^[]*[^[:alnum:]_.:[])?(cp)\.async\.c[ag]\.[^;[]*)"
                          R"(\[\$([0-9]{1,2})][[:space:],]*\[\$([0-9]{1,2})][^[]*$)");
  SmallVector<StringRef> groups;
  if (!access.match(assembly->getAsmString(), &groups) && !copy.match(assembly->getAsmString(), &groups))
    return {};

  SmallVector<Use *, 2> addresses;
  for (const StringRef number : drop_begin(groups, 3)) {
    Use *address = argumentOfAssembly(*call, std::stoul(number.str()));
    if (!address) return {};
    addresses.push_back(address);
  }
  return addresses;
}

std::optional<abi::AccessKind> imageAccessOf(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  StringRef name = call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
  if (!name.consume_front("llvm.nvvm.")) return std::nullopt;

  if (name.starts_with("sust.")) return abi::AccessKind::Store;
  if (name.starts_with("tex.") || name.starts_with("tld4.") || name.starts_with("suld."))
    return abi::AccessKind::Load;
  return std::nullopt;
}

StringRef nameOf(AccessKind kind) {
  switch (kind) {
  case AccessKind::Load: return "load";
  case AccessKind::Store: return "store";
  case AccessKind::Atomic: return "atomic";
  case AccessKind::Bulk: return "bulk access";
  case AccessKind::Call: return "call";
  case AccessKind::Alloca: return "alloca";
  }
  llvm_unreachable("unknown kind of access");
}

} // namespace parapet::passes
