#include "tools/parapet-cc/dialect/tolerated_errors.h"

#include <clang/AST/Decl.h>
#include <clang/AST/Stmt.h>
#include <clang/Basic/DiagnosticSema.h>

using namespace clang;

namespace parapet::dialect {
namespace {

/// The first label in a statement that belongs to a `switch` outside it.
const Stmt *findOuterCase(const Stmt *statement) {
  if (!statement || isa<SwitchStmt>(statement)) return nullptr;
  if (isa<SwitchCase>(statement)) return statement;
  for (const Stmt *child : statement->children())
    if (const Stmt *label = findOuterCase(child)) return label;
  return nullptr;
}

bool declaresSomethingToDestroy(const Stmt *statement) {
  if (const auto *label = dyn_cast_if_present<SwitchCase>(statement))
    return declaresSomethingToDestroy(label->getSubStmt());

  const auto *declarations = dyn_cast_if_present<DeclStmt>(statement);
  return declarations && any_of(declarations->decls(), [](const Decl *declaration) {
           const auto *variable = dyn_cast<VarDecl>(declaration);
           return variable && variable->hasLocalStorage() &&
                  (variable->getType().isDestructedType() || variable->getType()->isVariablyModifiedType());
         });
}

} // namespace

void tolerateErrors(DiagnosticsEngine &diagnostics) {
  for (const unsigned error : {
           diag::err_pragma_loop_precedes_nonloop, // `#pragma unroll` before something else is dropped.
           diag::err_pragma_loop_compatibility,    // Two of them before one loop.
           diag::ext_return_missing_expr,          // `return;` where a value is due.
           diag::warn_return_missing_expr,
           // The `__device__` of a local `__device__ __shared__` is dropped.
           diag::err_cuda_nonstatic_constdev,
           diag::err_switch_into_protected_scope, // `case 0: int i = 0; break; case 1:`
           diag::warn_consecutive_comparison,     // `a < b < c`
       }) {
    // Clang does not lower an error straight to a warning.
    diagnostics.setSeverity(error, diag::Severity::Ignored, SourceLocation());
    diagnostics.setSeverity(error, diag::Severity::Warning, SourceLocation());
  }
}

void refuseCasesPastDestructors(DiagnosticsEngine &diagnostics, const Stmt &statement) {
  bool mustDestroy = false;
  for (const Stmt *child : statement.children()) {
    if (const Stmt *label = mustDestroy ? findOuterCase(child) : nullptr) {
      const auto error = diagnostics.getCustomDiagID(
          DiagnosticsEngine::Error,
          "this label skips the construction of a variable that is later destroyed");
      diagnostics.Report(label->getBeginLoc(), error);
      return;
    }

    mustDestroy |= declaresSomethingToDestroy(child);
    if (child) refuseCasesPastDestructors(diagnostics, *child);
  }
}

} // namespace parapet::dialect
