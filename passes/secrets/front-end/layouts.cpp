#include "passes/secrets/front-end/layouts.h"

#include "abi/byte_pattern.h"
#include "passes/secrets/annotations.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/Support/FormatVariadic.h>

using namespace clang;

namespace parapet::passes {
namespace {

using abi::BytePattern;

class MarkedMembers {
public:
  explicit MarkedMembers(const ASTContext &context) : context_(context) {}

  /// `starts` is where the objects of this type begin. `mark` is the marked member that they are in, if any.
  void add(QualType type, BytePattern starts, const NamedDecl *mark = nullptr) {
    if (type->isIncompleteType() || type->isDependentType() || !type->isConstantSizeType()) return;

    if (const ConstantArrayType *array = context_.getAsConstantArrayType(type)) {
      const int64_t step = sizeOf(array->getElementType());
      if (sizeOf(type) != 0)
        add(array->getElementType(), starts.plus(BytePattern::runs(0, sizeOf(type) - step, step, 1)), mark);
    } else if (const RecordDecl *structure = type->getAsRecordDecl()) {
      addMembers(*structure->getDefinition(), starts, mark);
    } else if (mark) {
      const bool points = type->isPointerType() || type->isReferenceType();
      describe(*mark, points, starts.widened(points ? sizeOf(context_.VoidPtrTy) : sizeOf(type)));
    }
  }

  int64_t sizeOf(QualType type) const { return context_.getTypeSizeInChars(type).getQuantity(); }
  const std::string &text() const { return text_; }

private:
  void addMembers(const RecordDecl &structure, BytePattern starts, const NamedDecl *mark) {
    if (structure.isInvalidDecl()) return;
    const ASTRecordLayout &layout = context_.getASTRecordLayout(&structure);

    if (const auto *derived = dyn_cast<CXXRecordDecl>(&structure))
      for (const CXXBaseSpecifier &base : derived->bases()) {
        const CXXRecordDecl *part = base.getType()->getAsCXXRecordDecl();
        const CharUnits offset =
            base.isVirtual() ? layout.getVBaseClassOffset(part) : layout.getBaseClassOffset(part);
        addMembers(*part, starts.shifted(offset.getQuantity()), mark);
      }

    for (const FieldDecl *member : structure.fields()) {
      const NamedDecl *own = hasAnnotation(*member, secretAnnotation) ? member : mark;
      const uint64_t bit = layout.getFieldOffset(member->getFieldIndex());
      const BytePattern place = starts.shifted(int64_t(bit / 8));
      if (!member->isBitField())
        add(member->getType(), place, own);
      else if (own && member->getBitWidthValue() != 0)
        describe(*own, false,
                 place.widened(int64_t(llvm::divideCeil(bit % 8 + member->getBitWidthValue(), 8))));
    }
  }

  void describe(const NamedDecl &mark, bool points, const BytePattern &bytes) {
    const StringRef name = mark.getIdentifier() ? mark.getName() : "capture";
    text_ += " " + wordsOfMark(name, points, bytes);
  }

  const ASTContext &context_;
  std::string text_;
};

/// A pointer from the host may lead to an array. One that device code has made may lead into the middle of a larger
/// structure, and the array around that, if there is one, has been described already.
bool mayLeadToArray(const ValueDecl &pointer) {
  if (!pointer.getType()->isPointerType()) return false;

  const auto *function = dyn_cast<FunctionDecl>(pointer.getDeclContext());
  if (!function) return true;
  return isa<ParmVarDecl>(pointer) &&
         (function->hasAttr<CUDAGlobalAttr>() || function->hasAttr<DeviceKernelAttr>());
}

} // namespace

bool hasAnnotation(const Decl &declaration, StringRef text) {
  return llvm::any_of(declaration.specific_attrs<AnnotateAttr>(),
                      [&](const AnnotateAttr *each) { return each->getAnnotation() == text; });
}

void annotateMarkedMembers(ValueDecl &declaration) {
  ASTContext &context = declaration.getASTContext();
  const QualType type = declaration.getType();
  const bool points = type->isPointerType() || type->isReferenceType();

  const QualType held = points ? type->getPointeeType() : type;
  if (held->isDependentType() || held->isIncompleteType() ||
      !held->getBaseElementTypeUnsafe()->isRecordType() || !held->isConstantSizeType() ||
      (!points && isa<FieldDecl>(declaration)))
    return;

  MarkedMembers members(context);
  const RecordDecl *structure = held->getAsRecordDecl();
  const bool repeats = mayLeadToArray(declaration) && !(structure && structure->hasFlexibleArrayMember());
  members.add(held,
              repeats ? BytePattern::runs(0, BytePattern::far, members.sizeOf(held), 1) : BytePattern{});
  if (members.text().empty()) return;

  const std::string text =
      llvm::formatv("{0} {1}{2}", membersAnnotation, points ? "points" : "holds", members.text());
  if (!hasAnnotation(declaration, text))
    declaration.addAttr(AnnotateAttr::CreateImplicit(context, text, nullptr, 0));
}

} // namespace parapet::passes
