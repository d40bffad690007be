// The plugin's entry point: attaches the parts of nvcc's dialect to Clang's parser.
//
//   preprocessor ── each token ──────────────────▶ omitted_words
//   parser ──────── each function's declarator ──▶ execution_spaces
//          ──────── each function's body ────────▶ wrong_side_calls
//          ──────── each __shared__ ─────────────▶ shared_variables
//   consumer ────── each finished declaration ───▶ all but the first ──▶ code generation
//            ────── each finished structure ─────▶ array_members
#include "tools/parapet-cc/dialect/array_members.h"
#include "tools/parapet-cc/dialect/execution_spaces.h"
#include "tools/parapet-cc/dialect/omitted_words.h"
#include "tools/parapet-cc/dialect/shared_variables.h"
#include "tools/parapet-cc/dialect/tolerated_errors.h"
#include "tools/parapet-cc/dialect/wrong_side_calls.h"

#include "passes/support/clang_warnings.h"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>

using namespace clang;

namespace parapet::dialect {
namespace {

constexpr char declaratorAttribute[] = "parapet_declarator";

class Dialect : public SemaConsumer {
public:
  /// Attributes are registered for the whole process, and find the source that is being parsed here.
  static inline Dialect *current = nullptr;

  explicit Dialect(Preprocessor &preprocessor) : words_(preprocessor) {}

  void InitializeSema(Sema &sema) override {
    sema_ = &sema;
    current = this;
    tolerateErrors(sema.getDiagnostics());
    watchDeclarators();
    sema.getPreprocessor().setTokenWatcher([this](const Token &token) { follow(token); });
  }

  void ForgetSema() override { current = nullptr; }

  bool HandleTopLevelDecl(DeclGroupRef declarations) override {
    for (Decl *declaration : declarations) finish(*declaration);
    return true;
  }

  void HandleTagDeclDefinition(TagDecl *type) override {
    if (auto *structure = dyn_cast<RecordDecl>(type)) annotateArrayMembers(*structure);
    for (Decl *member : type->decls()) {
      if (auto *function = dyn_cast<FunctionDecl>(member)) widenIfDefaulted(*function);
      if (const auto *pattern = dyn_cast<ClassTemplateDecl>(member))
        words_.noteMemberClassTemplate(pattern->getName());
    }
  }

  void HandleTranslationUnit(ASTContext &) override {
    shared_.defineExternals(*sema_);
    wrongSideCalls_.emptyCallees(*sema_);
  }

  void handleDeclarator(FunctionDecl &function) {
    reconcileExecutionSpace(*sema_, function);
    if (function.getDescribedFunctionTemplate()) words_.noteTemplate(function);
  }

private:
  /// As `#pragma clang attribute push` would, this gives every function an attribute. Its handler is the only code
  /// of a plugin that runs after a declarator is parsed, and before it is matched with earlier ones.
  void watchDeclarators() {
    IdentifierInfo *name = sema_->getPreprocessor().getIdentifierInfo(declaratorAttribute);
    ParsedAttr *attribute =
        attributes_.create(name, SourceRange(), AttributeScopeInfo(), nullptr, 0, ParsedAttr::Form::GNU());
    attribute->setIsPragmaClangAttribute();

    const Sema::PragmaAttributeEntry entry{
        SourceLocation(), attribute, {attr::SubjectMatchRule_function}, /*IsUsed=*/true};
    sema_->PragmaAttributeStack.push_back({SourceLocation(), name, {entry}});
  }

  void follow(const Token &token) {
    words_.follow(token);
    if (auto *function = dyn_cast_if_present<FunctionDecl>(sema_->CurContext))
      generateOnlyIfUsed(*sema_, *function);

    if (token.is(tok::eof) && !token.getEofData())
      erase_if(sema_->PragmaAttributeStack, [](const Sema::PragmaAttributeGroup &group) {
        return group.Namespace && group.Namespace->isStr(declaratorAttribute);
      });
  }

  /// A template's instances come here by themselves.
  void finish(Decl &declaration) {
    if (auto *variable = dyn_cast<VarDecl>(&declaration)) shared_.complete(*sema_, *variable);

    auto *scope = dyn_cast<DeclContext>(&declaration);
    if (!scope || scope->isDependentContext()) return;
    if (const auto *function = dyn_cast<FunctionDecl>(scope)) finishFunction(*function);
    for (Decl *inner : scope->decls()) finish(*inner);
  }

  void finishFunction(const FunctionDecl &function) {
    if (!function.doesThisDeclarationHaveABody() || !function.getBody()) return;
    wrongSideCalls_.tolerate(*sema_, function);
    if (!sema_->getSourceManager().isInSystemHeader(function.getLocation()))
      refuseCasesPastDestructors(sema_->getDiagnostics(), *function.getBody());
  }

  Sema *sema_ = nullptr;
  OmittedWords words_;
  SharedDefinitions shared_;
  WrongSideCalls wrongSideCalls_;
  AttributeFactory attributeFactory_;
  AttributePool attributes_{attributeFactory_};
};

struct DeclaratorAttribute : ParsedAttrInfo {
  DeclaratorAttribute() {
    static constexpr Spelling spellings[] = {{ParsedAttr::AS_GNU, declaratorAttribute}};
    Spellings = spellings;
  }

  AttrHandling handleDeclAttribute(Sema &, Decl *declaration, const ParsedAttr &) const override {
    auto *function = dyn_cast<FunctionDecl>(declaration);
    if (function && Dialect::current) Dialect::current->handleDeclarator(*function);
    return AttributeApplied;
  }
};

/// What parapet-cc's headers make of `__shared__`.
struct SharedAttribute : ParsedAttrInfo {
  SharedAttribute() {
    static constexpr Spelling spellings[] = {{ParsedAttr::AS_GNU, "parapet_shared"}};
    Spellings = spellings;
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *declaration,
                                   const ParsedAttr &attribute) const override {
    if (auto *variable = dyn_cast<VarDecl>(declaration)) {
      markShared(sema, *variable, attribute);
      return AttributeApplied;
    }
    DiagnosticsEngine &diagnostics = sema.getDiagnostics();
    diagnostics.Report(attribute.getLoc(),
                       passes::customWarning(diagnostics, "__shared__ applies only to variables"));
    return AttributeNotApplied;
  }
};

class DialectAction : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return std::make_unique<Dialect>(compiler.getPreprocessor());
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<DialectAction> action("parapet-dialect", "nvcc's dialect of CUDA");
const ParsedAttrInfoRegistry::Add<DeclaratorAttribute> declaratorRegistration(declaratorAttribute, "");
const ParsedAttrInfoRegistry::Add<SharedAttribute> sharedRegistration("parapet_shared", "");

} // namespace
} // namespace parapet::dialect
