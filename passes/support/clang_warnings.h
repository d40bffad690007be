// Warnings of a plugin for Clang's front end.
#pragma once

#include <clang/Basic/Diagnostic.h>

namespace parapet::passes {

/// The ID of a warning of our own, which `-w` silences.
inline unsigned customWarning(clang::DiagnosticsEngine &diagnostics, llvm::StringRef format) {
  const auto severity =
      diagnostics.getIgnoreAllWarnings() ? clang::diag::Severity::Ignored : clang::diag::Severity::Warning;
  return diagnostics.getDiagnosticIDs()->getCustomDiagID(
      {severity, format.str(), clang::DiagnosticIDs::CLASS_WARNING});
}

} // namespace parapet::passes
