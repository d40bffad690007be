// What __attribute__((annotate("..."))) leaves in a module.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>

namespace parapet::passes {

/// Empty if it is no constant string.
inline llvm::StringRef annotationText(const llvm::Value *text) {
  llvm::StringRef found;
  return llvm::getConstantStringInfo(text->stripPointerCasts(), found) ? found : "";
}

inline bool says(const llvm::Value *text, llvm::StringRef wanted) { return annotationText(text) == wanted; }

/// Each annotation of a variable at namespace scope, with its text.
inline llvm::SmallVector<std::pair<llvm::GlobalVariable *, llvm::StringRef>>
variableAnnotations(llvm::Module &module) {
  llvm::SmallVector<std::pair<llvm::GlobalVariable *, llvm::StringRef>> found;
  llvm::GlobalVariable *annotations = module.getNamedGlobal("llvm.global.annotations");
  if (!annotations) return found;

  for (llvm::Value *value : annotations->getInitializer()->operand_values()) {
    auto *entry = llvm::cast<llvm::User>(value);
    if (auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(entry->getOperand(0)->stripPointerCasts()))
      found.emplace_back(variable, annotationText(entry->getOperand(1)));
  }
  return found;
}

inline llvm::SetVector<llvm::GlobalVariable *> annotatedVariables(llvm::Module &module,
                                                                  llvm::StringRef text) {
  llvm::SetVector<llvm::GlobalVariable *> variables;
  for (const auto &[variable, said] : variableAnnotations(module))
    if (said == text) variables.insert(variable);
  return variables;
}

} // namespace parapet::passes
