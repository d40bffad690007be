#include "passes/cuda/device_symbols.h"

#include "abi/builtins.h"
#include "abi/fat_binary.h"
#include "passes/support/tables.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <map>

using namespace llvm;

namespace parapet::passes {
namespace {

/// Where the modules of several architectures differ, the later one here holds.
enum class Role { Used, Shareable, Defined };

/// The name in a line such as `.extern .func (.param .b32 result) name` or `.weak .global .align 4 .u32 name;`.
StringRef declaredName(StringRef line) {
  while (true) {
    line = line.ltrim();
    const StringRef word =
        line.take_until([](char c) { return isSpace(c) || StringRef("([;=").contains(c); });
    if (line.starts_with('('))
      line = line.split(')').second;
    else if (word.starts_with('.') || (!word.empty() && isDigit(word.front())))
      line = line.drop_front(word.size());
    else
      return word;
  }
}

/// No object defines these. A shared library that asked for one could not be linked with.
bool isSystemFunction(StringRef name) {
  return abi::isDeviceBuiltin(name) || name.starts_with("__cxa_") || name.starts_with("__cuda") ||
         name.starts_with("cuda");
}

std::optional<Role> roleIn(StringRef line) {
  if (line.starts_with(".extern .func") && isSystemFunction(declaredName(line))) return std::nullopt;
  if (line.starts_with(".extern .shared")) return std::nullopt; // The launch's dynamic shared memory.
  if (line.starts_with(".extern ")) return Role::Used;
  // A second definition of a variable or a kernel is an error already, for its counterpart on the host.
  if (line.starts_with(".visible .func")) return Role::Defined;
  if (line.starts_with(".visible ") || line.starts_with(".weak ")) return Role::Shareable;
  return std::nullopt;
}

std::map<StringRef, Role> externalNamesIn(const EmbeddedPtx &ptx) {
  std::map<StringRef, Role> roles;
  for (const StringRef text : ptx.modules()) {
    if (!text.contains(abi::relocatableMark)) continue;

    for (const StringRef line : split(text, '\n'))
      if (const std::optional<Role> role = roleIn(line)) {
        Role &known = roles[declaredName(line)];
        known = std::max(known, *role);
      }
  }
  return roles;
}

} // namespace

PreservedAnalyses DeviceSymbolsPass::run(Module &module, ModuleAnalysisManager &) {
  const EmbeddedPtx ptx(module);
  const std::map<StringRef, Role> roles = externalNamesIn(ptx);
  Constant *zero = ConstantInt::get(Type::getInt8Ty(module.getContext()), 0);

  SmallVector<GlobalValue *> definitions;
  for (const auto &[name, role] : roles) {
    const std::string symbol = ("__parapet_device." + name).str();
    if (role != Role::Used) {
      const auto linkage = role == Role::Defined ? GlobalValue::ExternalLinkage : GlobalValue::WeakODRLinkage;
      definitions.push_back(new GlobalVariable(module, zero->getType(), true, linkage, zero, symbol));
    } else {
      // With no relocation, the symbol may stay undefined: nvcc's objects may have the definition.
      module.appendModuleInlineAsm(".globl \"" + symbol + "\"");
    }
  }

  appendToCompilerUsed(module, definitions);
  return preservedUnless(!roles.empty());
}

} // namespace parapet::passes
