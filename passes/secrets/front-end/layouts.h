// Tells the pass where a structure's marked members are, wherever the structure may be used whole.
#pragma once

#include <clang/AST/Decl.h>

namespace parapet::passes {

bool hasAnnotation(const clang::Decl &declaration, llvm::StringRef text);

/// Adds a membersAnnotation, if the variable or member holds or points to a structure with marked members.
void annotateMarkedMembers(clang::ValueDecl &declaration);

} // namespace parapet::passes
