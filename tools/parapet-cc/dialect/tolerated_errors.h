// What Clang refuses, and nvcc passes with a warning at most.
#pragma once

namespace clang {
class DiagnosticsEngine;
class Stmt;
} // namespace clang

namespace parapet::dialect {

/// Makes warnings of those errors after which Clang goes on as nvcc does.
void tolerateErrors(clang::DiagnosticsEngine &diagnostics);

/// A `case` may now skip an initialisation. This restores the error where the variable must also be destroyed.
void refuseCasesPastDestructors(clang::DiagnosticsEngine &diagnostics, const clang::Stmt &statement);

} // namespace parapet::dialect
