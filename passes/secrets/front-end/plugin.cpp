// What only Clang's syntax tree shows of the marks: lambdas' captures, structures' layouts, and marks in host code.
#include "passes/secrets/annotations.h"
#include "passes/secrets/front-end/layouts.h"
#include "passes/support/clang_warnings.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SetVector.h>
#include <set>

using namespace clang;

namespace parapet::passes {
namespace {

bool runsOnDevice(const Decl &declaration) {
  return declaration.getASTContext().getLangOpts().OpenCL || declaration.hasAttr<CUDADeviceAttr>() ||
         declaration.hasAttr<CUDAGlobalAttr>() || declaration.hasAttr<CUDAConstantAttr>() ||
         declaration.hasAttr<CUDASharedAttr>();
}

/// A host source may share a header with the kernels, and then the marks in it are meant for them.
bool isOnlyOnHost(const ValueDecl &declaration) {
  const ASTContext &context = declaration.getASTContext();
  const LangOptions &language = context.getLangOpts();
  if (!language.CUDA && !language.OpenCL)
    return context.getSourceManager().isInMainFile(declaration.getLocation());
  if (isa<FieldDecl>(declaration) || runsOnDevice(declaration)) return false;

  const auto *function = dyn_cast_if_present<FunctionDecl>(declaration.getParentFunctionOrMethod());
  if (function) return !runsOnDevice(*function);
  return !isa<ParmVarDecl>(declaration);
}

void mark(FieldDecl &member) {
  if (!hasAnnotation(member, secretAnnotation))
    member.addAttr(AnnotateAttr::CreateImplicit(member.getASTContext(), secretAnnotation, nullptr, 0));
}

class Marks final : public ASTConsumer, DynamicRecursiveASTVisitor {
public:
  explicit Marks(CompilerInstance &compiler)
      : compiler_(compiler),
        isForDevice_(compiler.getLangOpts().CUDAIsDevice || compiler.getLangOpts().OpenCL) {
    ShouldVisitImplicitCode = true;
  }

  /// A template's instances come here by themselves.
  bool HandleTopLevelDecl(DeclGroupRef declarations) override {
    if (mayHaveMarks())
      for (Decl *declaration : declarations) TraverseDecl(declaration);
    return true;
  }

  void HandleTagDeclDefinition(TagDecl *type) override {
    auto *structure = dyn_cast<RecordDecl>(type);
    if (!structure || !mayHaveMarks()) return;

    for (FieldDecl *member : structure->fields()) {
      if (hasAnnotation(*structure, secretAnnotation)) mark(*member);
      VisitValueDecl(member);
    }
  }

  void HandleTranslationUnit(ASTContext &context) override {
    // Clang passes on the annotations of a definition, and not those of a declaration.
    for (const VarDecl *variable : declared_)
      if (variable->hasDefinition() == VarDecl::DeclarationOnly)
        report(DiagnosticsEngine::Warning, *variable,
               "PARAPET_SECRET on an extern variable is not followed; use it through a marked pointer");

    // A CUDA source is parsed once for each side.
    if (compiler_.getLangOpts().CUDAIsDevice) return;

    DiagnosticsEngine &diagnostics = context.getDiagnostics();
    const unsigned ignored =
        customWarning(diagnostics, "PARAPET_SECRET on %0 is not followed, because it is in host code; mark "
                                   "the kernel's parameter, or a member of a structure that the kernel uses");
    for (const ValueDecl *declaration : onHost_)
      if (followed_.insert(declaration->getLocation()).second)
        diagnostics.Report(declaration->getLocation(), ignored) << declaration;
  }

private:
  bool mayHaveMarks() const {
    return compiler_.getPreprocessor().isMacroDefined("PARAPET_SECRET") &&
           !compiler_.getDiagnostics().hasErrorOccurred();
  }

  bool VisitValueDecl(ValueDecl *declaration) override {
    const bool holdsData = isa<VarDecl, FieldDecl>(declaration);
    if (hasAnnotation(*declaration, secretAnnotation)) {
      if (!holdsData)
        report(DiagnosticsEngine::Warning, *declaration,
               "PARAPET_SECRET on a function is not followed; mark the variable that takes its result");
      else if (isOnlyOnHost(*declaration) && !declaration->isTemplated())
        onHost_.insert(declaration);
      else if (isForDevice_ && isa<VarDecl>(declaration) && !declaration->isTemplated())
        declared_.insert(cast<VarDecl>(declaration));
    }
    if (!holdsData || declaration->isTemplated()) return true;

    if (hasAnnotation(*declaration, declassifyAnnotation) && declaration->getType()->isRecordType())
      report(DiagnosticsEngine::Error, *declaration,
             "PARAPET_DECLASSIFY takes a scalar; apply it to each member");
    if (isForDevice_) annotateMarkedMembers(*declaration);
    return true;
  }

  bool VisitTypedefNameDecl(TypedefNameDecl *name) override {
    if (hasAnnotation(*name, secretAnnotation))
      report(DiagnosticsEngine::Warning, *name,
             "PARAPET_SECRET on a type's other name is not followed; mark each variable or member");
    return true;
  }

  /// A capture is a member of the closure, and inherits its variable's mark.
  bool VisitLambdaExpr(LambdaExpr *lambda) override {
    for (const auto &[capture, member] : zip(lambda->captures(), lambda->getLambdaClass()->fields())) {
      const ValueDecl *variable = capture.capturesVariable() ? capture.getCapturedVar() : nullptr;
      if (!variable || !hasAnnotation(*variable, secretAnnotation) || !isOnlyOnHost(*variable)) continue;

      if (runsOnDevice(*lambda->getCallOperator()) && capture.getCaptureKind() == LCK_ByCopy)
        followed_.insert(variable->getLocation());
      if (!isForDevice_ || hasAnnotation(*member, secretAnnotation)) continue;

      member->setDeclName(variable->getDeclName());
      mark(*member);
    }
    return true;
  }

  void report(DiagnosticsEngine::Level level, const Decl &where, StringRef text) {
    DiagnosticsEngine &diagnostics = compiler_.getDiagnostics();
    const bool isSecondSide = compiler_.getLangOpts().CUDA && !isForDevice_;
    if (isSecondSide || !followed_.insert(where.getLocation()).second) return;

    const unsigned id = level == DiagnosticsEngine::Warning ? customWarning(diagnostics, "%0")
                                                            : diagnostics.getCustomDiagID(level, "%0");
    diagnostics.Report(where.getLocation(), id) << text;
  }

  CompilerInstance &compiler_;
  const bool isForDevice_;
  llvm::SetVector<const ValueDecl *> onHost_;
  llvm::SetVector<const VarDecl *> declared_; ///< The marked variables of device code.
  std::set<SourceLocation> followed_; ///< Or else reported. A template's instances share their places.
};

class MarksAction : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return std::make_unique<Marks>(compiler);
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<MarksAction> action("parapet-marks", "What PARAPET_SECRET marks");

} // namespace
} // namespace parapet::passes
