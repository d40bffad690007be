#include "tools/parapet-cc/dialect/shared_variables.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>

using namespace clang;

namespace parapet::dialect {
namespace {

bool mayNeedConstruction(const VarDecl &variable) {
  const QualType type = variable.getType();
  return type->isDependentType() || type->getBaseElementTypeUnsafe()->isRecordType();
}

/// Clang refuses a shared variable whose implicit initialisation does anything, and has no option for that. But it
/// initialises neither a demoted definition, nor an instance of a variable that an Objective-C loop will fill.
/// An initialiser that the program has written is still seen, and refused.
void suppressConstruction(VarDecl &variable) {
  variable.demoteThisDefinitionToDeclaration();
  variable.setObjCForDecl(true);
}

/// Adds a declaration that is a definition, with no initialiser, and has Clang generate it.
void addDefinition(Sema &sema, VarDecl &declared) {
  if (sema.RequireCompleteType(declared.getLocation(), declared.getType(),
                               diag::err_typecheck_decl_incomplete_type))
    return;

  VarDecl *definition =
      VarDecl::Create(sema.Context, declared.getDeclContext(), declared.getBeginLoc(), declared.getLocation(),
                      declared.getIdentifier(), declared.getType(), declared.getTypeSourceInfo(),
                      declared.getStorageClass() == SC_Static ? SC_Static : SC_None);

  definition->setPreviousDecl(declared.getMostRecentDecl());
  for (const Attr *attribute : declared.attrs()) definition->addAttr(attribute->clone(sema.Context));
  sema.Consumer.HandleTopLevelDecl(DeclGroupRef(definition));
}

} // namespace

void markShared(Sema &sema, VarDecl &variable, const ParsedAttr &attribute) {
  if (variable.hasLocalStorage() && sema.CUDA().DiagIfHostCode(attribute.getLoc(), diag::err_cuda_host_shared)
                                        << sema.CUDA().CurrentTarget())
    return;

  variable.addAttr(CUDASharedAttr::Create(sema.Context, attribute.getRange()));

  const bool isOrdinary = !isa<ParmVarDecl>(variable) && !variable.isStaticDataMember() &&
                          !variable.getDescribedVarTemplate() && !variable.isInline();
  if (isOrdinary && !variable.hasExternalStorage() && mayNeedConstruction(variable))
    suppressConstruction(variable);
}

void SharedDefinitions::complete(Sema &sema, VarDecl &variable) {
  if (!variable.hasAttr<CUDASharedAttr>() || variable.isInvalidDecl() || variable.isTemplated()) return;

  if (variable.hasExternalStorage()) {
    const bool isDynamic = variable.getType()->isIncompleteArrayType();
    if (!isDynamic && !sema.getLangOpts().GPURelocatableDeviceCode) externals_.push_back(&variable);
  } else if (variable.isLocalVarDecl()) {
    sema.RequireCompleteType(variable.getLocation(), variable.getType(),
                             diag::err_typecheck_decl_incomplete_type);
    sema.UndefinedButUsed.erase(&variable);
  } else if (!variable.getDefinition()) {
    addDefinition(sema, variable);
  }
}

void SharedDefinitions::defineExternals(Sema &sema) {
  for (VarDecl *variable : std::exchange(externals_, {}))
    if (!variable->getDefinition()) addDefinition(sema, *variable);
}

} // namespace parapet::dialect
