#include "passes/secrets/read_marks.h"

#include "passes/bounds/member_paths.h"
#include "passes/bounds/member_records.h"
#include "passes/bounds/origins.h"
#include "passes/secrets/annotations.h"
#include "passes/secrets/marked_stores.h"
#include "passes/secrets/marks.h"
#include "passes/support/annotations.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::BytePattern;

/// What one annotation says of the memory that it is on.
struct Meaning {
  std::vector<MemoryMark> own;
  std::vector<MemoryMark> ofPointee;
};

bool hasPointers(Type *type) { return type->isPointerTy() || any_of(type->subtypes(), hasPointers); }

/// A marked structure's pointers lead to secrets, and are not secret themselves.
void addMarks(Type *type, BytePattern starts, StringRef name, const DataLayout &layout,
              std::vector<MemoryMark> &marks) {
  const auto size = int64_t(layout.getTypeAllocSize(type).getFixedValue());
  if (type->isPointerTy() || !hasPointers(type)) {
    // An array of no length is a flexible one, or dynamic shared memory.
    marks.push_back({name.str(), starts.widened(size != 0 ? size : BytePattern::far), type->isPointerTy()});
  } else if (auto *structure = dyn_cast<StructType>(type)) {
    for (const auto [member, offset] :
         zip(structure->elements(), layout.getStructLayout(structure)->getMemberOffsets()))
      addMarks(member, starts.shifted(int64_t(offset.getFixedValue())), name, layout, marks);
  } else {
    Type *element = type->getContainedType(0);
    const auto step = int64_t(layout.getTypeAllocSize(element).getFixedValue());
    addMarks(element, starts.plus(BytePattern::runs(0, size - step, step, 1)), name, layout, marks);
  }
}

std::optional<Meaning> meaningOf(StringRef text, function_ref<std::vector<MemoryMark>()> whole) {
  if (text == StringRef(secretAnnotation)) return Meaning{.own = whole()};
  if (!text.consume_front(membersAnnotation)) return std::nullopt;

  if (text.consume_front(" points")) return Meaning{.ofPointee = parseMarks(text)};
  return Meaning{.own = parseMarks(text.ltrim().split(' ').second)};
}

std::vector<MemoryMark> marksFor(Type *type, StringRef name, const DataLayout &layout) {
  std::vector<MemoryMark> marks;
  addMarks(type, {}, name, layout, marks);
  return marks;
}

/// Marks what is loaded from this address.
void markPointees(Value &address, ArrayRef<MemoryMark> marks) {
  for (User *user : to_vector(address.users())) {
    if (isa<AddrSpaceCastOperator>(user)) markPointees(*user, marks);
    if (!isa<LoadInst>(user) || !user->getType()->isPointerTy()) continue;

    IRBuilder<> builder(cast<LoadInst>(user)->getNextNode());
    for (const MemoryMark &mark : marks) markMemory(builder, user, mark);
  }
}

SmallVector<StoreInst *> storesTo(Value &slot) {
  SmallVector<StoreInst *> stores;
  for (User *user : slot.users())
    if (auto *store = dyn_cast<StoreInst>(user); store && store->getPointerOperand() == &slot)
      stores.push_back(store);
  return stores;
}

/// Clang copies a parameter to a slot, just before it annotates that.
StoreInst *copyOfParameter(IntrinsicInst &annotation) {
  auto *store = dyn_cast_if_present<StoreInst>(annotation.getPrevNode());
  if (!store || store->getPointerOperand() != annotation.getArgOperand(0)) return nullptr;
  return store;
}

/// A parameter or a local variable.
void readVariableAnnotation(IntrinsicInst &annotation, const Meaning &meaning) {
  Value *address = annotation.getArgOperand(0);
  StoreInst *copy = copyOfParameter(annotation);
  auto *parameter = copy ? dyn_cast<Argument>(copy->getValueOperand()) : nullptr;
  if (parameter && isKernel(*parameter->getParent()) && !parameter->getType()->isPointerTy()) {
    parameter->addAttr(Attribute::get(annotation.getContext(), secretAttribute));
    copy->setMetadata(markedStore, MDNode::get(annotation.getContext(), {}));
  }

  IRBuilder<> builder(&annotation);
  for (const MemoryMark &mark : meaning.own) markMemory(builder, address, mark);
  for (StoreInst *store : storesTo(*address)) {
    builder.SetInsertPoint(store);
    if (store->getValueOperand()->getType()->isPointerTy())
      for (const MemoryMark &mark : meaning.ofPointee) markMemory(builder, store->getValueOperand(), mark);
  }
}

/// Of the variable or member. Null for a member that Clang has reached by no step, as it does in a union.
Type *annotatedType(IntrinsicInst &annotation) {
  Value *address = annotation.getArgOperand(0);
  while (const auto *inner = dyn_cast<IntrinsicInst>(address)) address = inner->getArgOperand(0);
  if (annotation.getIntrinsicID() == Intrinsic::ptr_annotation) {
    const auto *step = dyn_cast<GetElementPtrInst>(address);
    const bool isOwnStep =
        step && step->getSourceElementType()->isStructTy() && step->getNumIndices() == 2 && step->hasOneUse();
    return isOwnStep ? step->getResultElementType() : nullptr;
  }

  address = address->stripPointerCasts();
  if (const auto *slot = dyn_cast<AllocaInst>(address)) return slot->getAllocatedType();
  const auto *parameter = dyn_cast<Argument>(address);
  return parameter ? parameter->getPointeeInMemoryValueType() : nullptr;
}

/// Where the type is not known, the uses of the address tell it.
Type *typeByUse(Value &address) {
  for (User *user : address.users()) {
    if (isa<LoadInst, StoreInst>(user)) return getLoadStoreType(user);
    if (const auto *step = dyn_cast<GEPOperator>(user)) return step->getSourceElementType();
    if (isa<IntrinsicInst>(user) && user->getType()->isPointerTy()) return typeByUse(*user);
  }
  return Type::getInt8Ty(address.getContext());
}

std::string annotatedName(IntrinsicInst &annotation) {
  Value *address = annotation.getArgOperand(0);
  while (const auto *inner = dyn_cast<IntrinsicInst>(address)) address = inner->getArgOperand(0);
  if (isa<GetElementPtrInst>(address)) return memberName(*address);

  address = address->stripPointerCasts();
  if (isa<GlobalVariable>(address)) return sourceNameOf(*address);
  return StringRef(memberName(*address)).split('.').first.str();
}

void readDeclassification(IntrinsicInst &annotation) {
  for (StoreInst *store : storesTo(*annotation.getArgOperand(0))) {
    IRBuilder<> builder(store);
    store->setOperand(0, declassify(builder, store->getValueOperand()));
  }
}

/// False if it is none of ours.
bool readAnnotation(IntrinsicInst &annotation) {
  const StringRef text = annotationText(annotation.getArgOperand(1));
  if (text == StringRef(declassifyAnnotation)) {
    readDeclassification(annotation);
    return true;
  }

  const std::optional<Meaning> meaning = meaningOf(text, [&] {
    Type *type = annotatedType(annotation);
    return marksFor(type ? type : typeByUse(annotation), annotatedName(annotation),
                    annotation.getDataLayout());
  });
  if (!meaning) return false;
  if (annotation.getIntrinsicID() == Intrinsic::var_annotation) {
    readVariableAnnotation(annotation, *meaning);
    return true;
  }

  // A member's pointer is marked where it is loaded, which holds wherever the structure is.
  std::vector<MemoryMark> ofPointee = meaning->ofPointee;
  if (meaning->own.size() == 1 && meaning->own.front().holdsPointers)
    ofPointee.push_back(MemoryMark::from(meaning->own.front().name));
  markPointees(annotation, ofPointee);

  IRBuilder<> builder(&annotation);
  for (const MemoryMark &mark : meaning->own) markMemory(builder, annotation.getArgOperand(0), mark);
  return true;
}

bool readGlobalAnnotations(Module &module) {
  bool found = false;
  for (const auto &[variable, text] : variableAnnotations(module)) {
    const std::optional<Meaning> meaning = meaningOf(text, [&] {
      return marksFor(variable->getValueType(), sourceNameOf(*variable), module.getDataLayout());
    });
    if (!meaning) continue;

    found = true;
    markPointees(*variable, meaning->ofPointee);
    for (const MemoryMark &mark : meaning->own) markVariable(*variable, mark);
  }
  return found;
}

} // namespace

PreservedAnalyses ReadSecretMarksPass::run(Module &module, ModuleAnalysisManager &) {
  if (!isDeviceModule(module)) return PreservedAnalyses::all();

  SmallVector<IntrinsicInst *> annotations;
  for (Function &function : module)
    if (is_contained({Intrinsic::var_annotation, Intrinsic::ptr_annotation}, function.getIntrinsicID()))
      for (User *call : function.users()) annotations.push_back(cast<IntrinsicInst>(call));

  // All are read before any is erased, since each tells its type by the uses of its address.
  const bool hasMarkedVariables = readGlobalAnnotations(module);
  erase_if(annotations, [](IntrinsicInst *annotation) { return !readAnnotation(*annotation); });
  for (IntrinsicInst *annotation : annotations) {
    if (!annotation->getType()->isVoidTy()) annotation->replaceAllUsesWith(annotation->getArgOperand(0));
    annotation->eraseFromParent();
  }
  if (annotations.empty() && !hasMarkedVariables) return PreservedAnalyses::all();

  requestLastArrays(module);
  for (Function &function : module) markStores(function);
  return PreservedAnalyses::none();
}

} // namespace parapet::passes
