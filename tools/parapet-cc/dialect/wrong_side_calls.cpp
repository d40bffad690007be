#include "tools/parapet-cc/dialect/wrong_side_calls.h"

#include "tools/parapet-cc/dialect/execution_spaces.h"
#include "tools/parapet-cc/dialect/tolerated_errors.h"

#include "passes/support/clang_warnings.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Sema/Sema.h>

using namespace clang;

namespace parapet::dialect {
namespace {

/// Null unless the error is about a call.
FunctionDecl *calleeOf(const PartialDiagnostic &error) {
  if (error.getDiagID() != diag::err_ref_bad_target) return nullptr;
  const DiagnosticStorage &arguments = *error.getStorage();
  for (unsigned i = 0; i < arguments.NumDiagArgs; ++i)
    if (arguments.DiagArgumentsKind[i] == DiagnosticsEngine::ak_nameddecl)
      return dyn_cast<FunctionDecl>(std::bit_cast<NamedDecl *>(arguments.DiagArgumentsVal[i]));
  return nullptr;
}

} // namespace

void generateOnlyIfUsed(Sema &sema, FunctionDecl &function) {
  const LangOptions &options = sema.getLangOpts();
  const ExecutionSpace space = spaceOf(function);
  if (options.CUDAIsDevice && !options.GPURelocatableDeviceCode && space.host && space.device)
    function.setImplicitlyInline();
}

void WrongSideCalls::tolerate(Sema &sema, const FunctionDecl &caller) {
  const auto deferred = sema.DeviceDeferredDiags.find(&caller);
  if (deferred == sema.DeviceDeferredDiags.end()) return;

  const bool onDevice = sema.getLangOpts().CUDAIsDevice;
  const StringRef warning = onDevice
                                ? "%0 is a host function: a kernel that reaches this call will stop"
                                : "%0 is a device function: a host thread that reaches this call will stop";
  for (auto &[location, diagnostic] : deferred->second) {
    FunctionDecl *callee = calleeOf(diagnostic);
    if (!callee || spaceOf(*callee).kernel) continue;

    diagnostic.Reset(passes::customWarning(sema.getDiagnostics(), warning));
    diagnostic << callee;

    // The passes find it by this annotation.
    callee->getMostRecentDecl()->addAttr(
        AnnotateAttr::CreateImplicit(sema.Context, "parapet.other_side", nullptr, 0));
    callees_.push_back(callee);
  }
}

void WrongSideCalls::emptyCallees(Sema &sema) {
  for (FunctionDecl *callee : std::exchange(callees_, {})) {
    FunctionDecl *definition = callee->getDefinition();
    if (!definition || !definition->getBody()) continue;

    definition->setBody(CompoundStmt::Create(sema.Context, {}, FPOptionsOverride(), definition->getBeginLoc(),
                                             definition->getEndLoc()));
    if (auto *constructor = dyn_cast<CXXConstructorDecl>(definition)) constructor->setNumCtorInitializers(0);
  }
}

} // namespace parapet::dialect
