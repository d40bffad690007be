#include "tools/parapet-cc/dialect/array_members.h"

#include "abi/array_members.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <llvm/Support/FormatVariadic.h>

using namespace clang;

namespace parapet::dialect {
namespace {

/// An array, or a class such as std::array that holds nothing else.
bool isArrayOrWrapper(QualType type) {
  const RecordDecl *wrapper = type->getAsRecordDecl();
  if (!wrapper) return type->isConstantArrayType();
  return llvm::hasSingleElement(wrapper->fields()) && isArrayOrWrapper(wrapper->field_begin()->getType());
}

} // namespace

void annotateArrayMembers(RecordDecl &structure) {
  ASTContext &context = structure.getASTContext();
  if (!context.getLangOpts().CUDAIsDevice || structure.isUnion() || structure.isDependentContext() ||
      structure.isInvalidDecl())
    return;

  SmallVector<FieldDecl *> members;
  for (FieldDecl *field : structure.fields())
    if (!field->isZeroSize(context) && context.getTypeSize(field->getType()) != 0) members.push_back(field);
  if (members.empty()) return;

  const auto bytesOf = [&](QualType type) { return context.getTypeSizeInChars(type).getQuantity(); };
  for (FieldDecl *member : llvm::drop_end(members)) {
    if (!isArrayOrWrapper(member->getType())) continue;

    const std::string text =
        llvm::formatv("{0} {1} {2} {3} {4}", abi::arrayMemberAnnotation,
                      context.getFieldOffset(member) / context.getCharWidth(), bytesOf(member->getType()),
                      bytesOf(context.getCanonicalTagType(&structure)), member->getName());
    member->addAttr(AnnotateAttr::CreateImplicit(context, text, nullptr, 0));
  }
}

} // namespace parapet::dialect
