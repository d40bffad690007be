#include "tools/parapet-cc/dialect/execution_spaces.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

using namespace clang;

namespace parapet::dialect {
namespace {

template <class Attribute> bool hasWritten(const FunctionDecl &function) {
  return any_of(function.specific_attrs<Attribute>(),
                [](const Attr *attribute) { return !attribute->isImplicit(); });
}

/// Not as an implicit attribute, which Clang ignores when it matches a specialisation with its template.
template <class Attribute> void setAttribute(FunctionDecl &function, bool wanted) {
  function.dropAttr<Attribute>();
  if (wanted) function.addAttr(Attribute::Create(function.getASTContext(), function.getLocation()));
}

void setSpace(FunctionDecl &function, ExecutionSpace space) {
  setAttribute<CUDAHostAttr>(function, space.host);
  setAttribute<CUDADeviceAttr>(function, space.device);
  setAttribute<CUDAGlobalAttr>(function, space.kernel);
}

/// Includes those that only a friend declaration has introduced.
SmallVector<FunctionDecl *> namesakesOf(FunctionDecl &function) {
  SmallVector<FunctionDecl *> namesakes;
  for (NamedDecl *found : function.getDeclContext()->getRedeclContext()->lookup(function.getDeclName()))
    if (FunctionDecl *other = found->getAsFunction(); other && other != &function) namesakes.push_back(other);
  return namesakes;
}

bool isExplicitSpecialization(const FunctionDecl &function) {
  const unsigned lists = function.getNumTemplateParameterLists();
  return !function.getDescribedFunctionTemplate() && lists > 0 &&
         function.getTemplateParameterList(lists - 1)->size() == 0;
}

/// The template is not known yet, so this acts only where all those of that name agree.
void adoptTemplateSpace(Sema &sema, FunctionDecl &function) {
  SmallVector<ExecutionSpace> spaces;
  for (const FunctionDecl *other : namesakesOf(function))
    if (other->getDescribedFunctionTemplate()) spaces.push_back(spaceOf(*other));

  const ExecutionSpace own = spaceOf(function);
  if (spaces.empty() || !all_equal(spaces) || spaces.front() == own) return;

  // A body that was written for one side is compiled for the other only if that side calls it.
  const bool writtenForThisSide = sema.getLangOpts().CUDAIsDevice ? own.device : own.host;
  if (spaces.front().host && spaces.front().device && !writtenForThisSide) function.setImplicitlyInline();
  setSpace(function, spaces.front());
}

void mergeWithEarlierDeclaration(Sema &sema, FunctionDecl &function) {
  const ExecutionSpace own = spaceOf(function);
  const auto differs = [&](const FunctionDecl *other) { return spaceOf(*other) != own; };
  SmallVector<FunctionDecl *> earlier = namesakesOf(function);
  if (none_of(earlier, differs)) return;

  erase_if(earlier, [&](FunctionDecl *other) {
    return sema.IsOverload(&function, other, /*UseMemberUsingDeclRules=*/false, /*ConsiderCudaAttrs=*/false);
  });
  if (earlier.size() != 1 || !differs(earlier.front())) return;

  FunctionDecl &other = *earlier.front();
  const ExecutionSpace before = spaceOf(other);

  // Clang's own headers, and programs written for Clang, define one function for each side.
  const bool areOpposite = own.host != before.host && own.device != before.device;
  if (sema.getSourceManager().isInSystemHeader(other.getLocation()) || other.isImplicit()) return;
  const bool namesHost = hasWritten<CUDAHostAttr>(function) || hasWritten<CUDAHostAttr>(other);
  if (own.kernel || before.kernel || (areOpposite && (namesHost || other.isDefined()))) return;

  // A friend declaration without attributes says nothing about the side.
  ExecutionSpace merged{.host = true, .device = true};
  if (areOpposite && !before.device && other.getFriendObjectKind()) merged = own;
  if (areOpposite && !own.device && function.getLexicalDeclContext()->isRecord()) merged = before;

  setSpace(function, merged);
  for (FunctionDecl *declaration : other.redecls()) setSpace(*declaration, merged);
}

/// With --expt-relaxed-constexpr, either side may call the other's constexpr functions.
void widenIfConstexpr(Sema &sema, FunctionDecl &function) {
  const ExecutionSpace own = spaceOf(function);
  const bool namesOneSide = hasWritten<CUDAHostAttr>(function) != own.device;
  if (function.isConstexpr() && namesOneSide &&
      sema.getPreprocessor().isMacroDefined("__CUDACC_RELAXED_CONSTEXPR__"))
    setSpace(function, {.host = true, .device = true});
}

} // namespace

ExecutionSpace spaceOf(const FunctionDecl &function) {
  if (hasWritten<CUDAGlobalAttr>(function)) return {.kernel = true};
  const bool device = hasWritten<CUDADeviceAttr>(function);
  return {.host = !device || hasWritten<CUDAHostAttr>(function), .device = device};
}

void reconcileExecutionSpace(Sema &sema, FunctionDecl &function) {
  if (function.isInvalidDecl() || sema.getSourceManager().isInSystemHeader(function.getLocation())) return;

  widenIfConstexpr(sema, function);
  if (isExplicitSpecialization(function)) adoptTemplateSpace(sema, function);
  mergeWithEarlierDeclaration(sema, function);
}

void widenIfDefaulted(FunctionDecl &member) {
  if (member.isExplicitlyDefaulted() &&
      (hasWritten<CUDAHostAttr>(member) || hasWritten<CUDADeviceAttr>(member)))
    setSpace(member, {.host = true, .device = true});
}

} // namespace parapet::dialect
