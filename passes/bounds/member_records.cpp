#include "passes/bounds/member_records.h"

#include "passes/bounds/member_paths.h"
#include "passes/support/source_lines.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

/// Each record has a variable of its own, with this name. The variable's annotations hold the constants.
constexpr StringLiteral recordVariableName = "parapet.member";
constexpr StringLiteral lastArraysRequest = "parapet.last-arrays";
enum Annotation : unsigned {
  Operand,
  Parameter,
  Offset,
  Bytes,
  StructureBytes,
  IsFirst,
  IsLast,
  ViewBytes,
  Name
};
/// The values of a record. The size is that of the access, and 0 for a call.
enum RecordValue : unsigned { Pointer, Base, Size, recordValues };

Value *accessSizeOf(Instruction &instruction) {
  if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) return bulk->getLength();
  const std::optional<Access> access = asAccess(instruction);
  return ConstantInt::get(Type::getInt64Ty(instruction.getContext()), access ? access->bytes : 0);
}

bool staysInside(const MemberPath &path, Instruction &instruction) {
  const auto *size = dyn_cast<ConstantInt>(accessSizeOf(instruction));
  return !path.isParameter() && path.distance && size && !size->isZero() &&
         uint64_t(*path.distance) <= path.bytes && size->getZExtValue() <= path.bytes - *path.distance;
}

/// In CUDA, memcpy and memset are calls of small functions until those have been inlined.
bool isBulkOfConstantSize(const User &user) {
  if (const auto *bulk = dyn_cast<MemIntrinsic>(&user)) return isa<ConstantInt>(bulk->getLength());

  const auto *call = dyn_cast<CallInst>(&user);
  const StringRef name = call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
  return (name == "_ZL6memcpyPvPKvm" || name == "_ZL6memsetPvim") && isa<ConstantInt>(call->getArgOperand(2));
}

/// `memset(&s->member, 0, N)` takes the member's address for a place in the structure, and may mean to go on
/// from there. An array that is meant as such has decayed to a pointer, by a further step.
bool startsStretch(const MemberPath &path, Use &pointer) {
  const auto *step = dyn_cast<GetElementPtrInst>(path.base);
  return step && step == pointer.get() && path.offset == 0 && step->getSourceElementType()->isStructTy() &&
         isBulkOfConstantSize(*pointer.getUser());
}

/// An argument that is taken by reference is in a temporary.
const ConstantInt *constantArgument(const Value *argument) {
  const auto *temporary = dyn_cast<AllocaInst>(argument->stripPointerCasts());
  if (!temporary) return dyn_cast<ConstantInt>(argument);

  for (const User *user :
       concat<const User *const>(to_vector(temporary->users()), to_vector(argument->users())))
    if (const auto *store = dyn_cast<StoreInst>(user)) return dyn_cast<ConstantInt>(store->getValueOperand());
  return nullptr;
}

/// A function such as memcpy_async, if it is given the first member and the structure's size, works on all of that.
bool standsForStructure(const MemberPath &path, Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (!call || asAccess(instruction) || !path.isFirst || path.distance != 0) return false;

  return any_of(call->args(), [&](const Use &argument) {
    const ConstantInt *size = constantArgument(argument.get());
    return size && size->getValue() == path.structureBytes;
  });
}

void addRecord(Use &pointer, const MemberPath &path) {
  auto &instruction = *cast<Instruction>(pointer.getUser());
  LLVMContext &context = instruction.getContext();

  // The optimiser deletes steps that only a record uses, and cannot always describe them.
  const DataLayout &layout = instruction.getDataLayout();
  Type *type = path.base->getType();
  APInt offset(type->isPointerTy() ? layout.getIndexTypeSizeInBits(type) : 64, path.offset, true);
  Value *base = path.base->stripAndAccumulateConstantOffsets(layout, offset, true);

  const uint64_t parameter = path.isParameter() ? cast<Argument>(base)->getArgNo() : 0;
  SmallVector<Metadata *> annotations;
  for (const uint64_t number :
       {uint64_t{pointer.getOperandNo()}, parameter, uint64_t(offset.getSExtValue()), path.bytes,
        path.structureBytes, uint64_t{path.isFirst}, uint64_t{path.isLast}, path.viewBytes})
    annotations.push_back(ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(context), number)));
  annotations.push_back(MDString::get(context, path.name));

  const DILocation *location = instruction.getDebugLoc();
  auto *variable =
      DILocalVariable::getDistinct(context, location->getScope(), recordVariableName, nullptr, 0, nullptr, 0,
                                   DINode::FlagArtificial, 0, MDTuple::get(context, annotations));

  using namespace dwarf;
  auto *values = DIArgList::get(context, {ValueAsMetadata::get(pointer.get()), ValueAsMetadata::get(base),
                                          ValueAsMetadata::get(accessSizeOf(instruction))});
  auto *expression = DIExpression::get(
      context, {DW_OP_LLVM_arg, Pointer, DW_OP_LLVM_arg, Base, DW_OP_LLVM_arg, Size, DW_OP_stack_value});
  instruction.getParent()->insertDbgRecordBefore(
      new DbgVariableRecord(values, variable, expression, location), instruction.getIterator());
}

/// Records the members that a function's pointers are confined to, or with `parameter`, the uses of that. `isLast` says
/// whether those are the arrays that end their structures, and a parameter that is given no others.
void recordUses(Function &function, const Argument *parameter, bool isLast, MemberPaths &paths,
                SetVector<Argument *> &given) {
  for (Instruction &instruction : instructions(function)) {
    if (!instruction.getDebugLoc()) continue;

    for (Use *pointer : confinablePointers(instruction))
      for (MemberPath path : paths.of(pointer->get())) {
        if (path.isParameter()) path.isLast = isLast;
        if (path.isLast != isLast || (path.isParameter() ? path.base : nullptr) != parameter) continue;
        if (staysInside(path, instruction) || startsStretch(path, *pointer) ||
            standsForStructure(path, instruction))
          continue;

        addRecord(*pointer, path);

        // The function that is called must carry the member on from its parameter.
        if (!asAccess(instruction))
          given.insert(cast<CallInst>(instruction).getCalledFunction()->getArg(pointer->getOperandNo()));
      }
  }
}

/// Whether an access is the one that was recorded, or a piece into which the optimiser has split that.
bool isWithin(const LinearForm &pointer, const LinearForm &size, const LinearForm &recorded,
              const LinearForm &recordedSize) {
  if (pointer.equals(recorded) && size.equals(recordedSize)) return true;

  const std::optional<LinearForm> distance = pointer.distanceFrom(recorded);
  return distance && distance->isConstant() && size.isConstant() && recordedSize.isConstant() &&
         size.constant != 0 && distance->constant < recordedSize.constant &&
         size.constant <= recordedSize.constant - distance->constant;
}

bool isMemberRecord(const DbgVariableRecord &record) {
  return record.getVariable()->getName() == recordVariableName;
}

void splitConstantAddresses(DbgVariableRecord &record, const DataLayout &layout) {
  for (unsigned index = 0; index < record.getNumVariableLocationOps(); ++index) {
    Value *value = record.getVariableLocationOp(index);
    if (!isa<ConstantExpr>(value)) continue;
    const LinearForm form = LinearForm::ofAddress(value, layout);
    if (!isa_and_present<GlobalVariable>(form.root) || !form.terms.empty()) continue;

    record.replaceVariableLocationOp(index, form.root);
    record.setExpression(DIExpression::appendOpsToArg(record.getExpression(),
                                                      {dwarf::DW_OP_plus_uconst, form.constant}, index));
  }
}

LinearForm applyOperator(uint64_t operation, LinearForm a, LinearForm b) {
  using namespace dwarf;
  if (operation == DW_OP_mul && a.isConstant()) std::swap(a, b);
  if ((operation == DW_OP_plus || operation == DW_OP_minus) && !b.root) {
    a.add(b, operation == DW_OP_plus ? 1 : -uint64_t{1});
    return a;
  }

  if (operation != DW_OP_mul || a.root || !b.isConstant()) return LinearForm::unknown();
  LinearForm product;
  product.add(a, b.constant);
  return product;
}

/// The record's values. For each instruction that the optimiser has deleted, the expression has gained its steps.
std::optional<SmallVector<LinearForm>> evaluate(const DbgVariableRecord &record, const DataLayout &layout) {
  using namespace dwarf;
  if (record.isKillLocation() || !record.hasArgList()) return std::nullopt;

  SmallVector<LinearForm> stack;
  for (const DIExpression::ExprOperand &step : record.getExpression()->expr_ops()) {
    switch (step.getOp()) {
    case DW_OP_LLVM_arg:
      stack.push_back(LinearForm::ofAddress(record.getVariableLocationOp(step.getArg(0)), layout));
      break;
    case DW_OP_constu:
    case DW_OP_consts: stack.push_back({.constant = step.getArg(0)}); break;
    case DW_OP_plus_uconst: stack.back().constant += step.getArg(0); break;
    case DW_OP_LLVM_convert: stack.back() = LinearForm::unknown(); break;
    case DW_OP_stack_value: break;
    default:
      if (step.getNumArgs() != 0 || stack.size() < 2) return std::nullopt;
      LinearForm second = stack.pop_back_val();
      stack.back() = applyOperator(step.getOp(), stack.back(), std::move(second));
    }
  }

  if (stack.size() != recordValues || !stack[Pointer].root || !stack[Base].root) return std::nullopt;
  return stack;
}

} // namespace

SmallVector<Use *, 2> confinablePointers(Instruction &instruction) {
  if (SmallVector<Use *, 2> addresses = addressesInAssembly(instruction); !addresses.empty())
    return addresses;
  if (const std::optional<Access> access = asAccess(instruction)) {
    if (access->pointers.size() != 1 && !isa<MemIntrinsic>(instruction)) return {};
    return access->pointers;
  }

  SmallVector<Use *, 2> pointers;
  auto *call = dyn_cast<CallInst>(&instruction);
  Function *callee = call ? call->getCalledFunction() : nullptr;
  if (!callee || callee->isDeclaration()) return pointers;

  for (const Argument &parameter : callee->args())
    if (mayHoldAddress(*parameter.getType()) && !parameter.hasByValAttr())
      pointers.push_back(&call->getArgOperandUse(parameter.getArgNo()));
  return pointers;
}

void requestLastArrays(Module &module) { module.getOrInsertNamedMetadata(lastArraysRequest); }

PreservedAnalyses RecordMembersPass::run(Module &module, ModuleAnalysisManager &) {
  if (!isDeviceModule(module)) return PreservedAnalyses::all();

  MemberPaths paths(module.getDataLayout());
  SetVector<Argument *> given; // The parameters in which some call passes a member.
  size_t next = 0;
  for (const bool isLast : {false, true}) {
    if (isLast && !module.getNamedMetadata(lastArraysRequest)) break;

    for (Function &function : module) recordUses(function, nullptr, isLast, paths, given);
    for (; next < given.size(); ++next) {
      Function &function = *given[next]->getParent();
      if (!function.getSubprogram()) describeAsLibraryCode(function);
      recordUses(function, given[next], isLast, paths, given);
    }
  }
  return PreservedAnalyses::all();
}

PreservedAnalyses KeepMemberRecordsPass::run(Function &function, FunctionAnalysisManager &) {
  if (!isDeviceModule(*function.getParent())) return PreservedAnalyses::all();

  for (Instruction &instruction : instructions(function))
    for (DbgVariableRecord &each : filterDbgVars(instruction.getDbgRecordRange()))
      if (isMemberRecord(each) && each.hasArgList()) splitConstantAddresses(each, function.getDataLayout());
  return PreservedAnalyses::all();
}

MemberRecords::Place MemberRecords::placeOf(const DILocation &location) {
  return {location.getLine(), location.getColumn(), location.getScope(), location.getInlinedAt()};
}

MemberRecords::MemberRecords(Function &function) : layout_(function.getDataLayout()) {
  for (Instruction &instruction : instructions(function))
    for (const DbgVariableRecord &each : filterDbgVars(instruction.getDbgRecordRange())) {
      auto values = isMemberRecord(each) ? evaluate(each, layout_) : std::nullopt;
      if (!values) continue;

      const MDTuple &annotations = *each.getVariable()->getAnnotations().get();
      assert(annotations.getNumOperands() == Name + 1 && "addRecord() writes every annotation");
      const auto number = [&](Annotation which) {
        return mdconst::extract<ConstantInt>(annotations.getOperand(which))->getZExtValue();
      };
      (*values)[Base].constant += number(Offset);

      const Confinement confinement{.start = (*values)[Base],
                                    .bytes = number(Bytes),
                                    .structureBytes = number(StructureBytes),
                                    .isFirst = number(IsFirst) != 0,
                                    .isLast = number(IsLast) != 0,
                                    .viewBytes = number(ViewBytes),
                                    .name = cast<MDString>(annotations.getOperand(Name))->getString()};
      const Record record{.location = each.getDebugLoc(),
                          .block = instruction.getParent(),
                          .operand = unsigned(number(Operand)),
                          .parameter = unsigned(number(Parameter)),
                          .pointer = (*values)[Pointer],
                          .size = (*values)[Size],
                          .confinement = confinement};

      const auto entry = byPlace_.emplace(placeOf(*record.location), record);
      byRoot_.emplace(record.pointer.root, &entry->second);
    }
}

void MemberRecords::erase(Function &function) {
  for (Instruction &instruction : instructions(function))
    for (DbgVariableRecord &each : make_early_inc_range(filterDbgVars(instruction.getDbgRecordRange())))
      if (isMemberRecord(each)) each.eraseFromParent();
}

std::vector<const MemberRecords::Record *> MemberRecords::recordsAt(const DILocation &location) const {
  std::vector<const Record *> found;
  for (const auto &[place, record] : make_range(byPlace_.equal_range(placeOf(location))))
    found.push_back(&record);
  return found;
}

/// A load that has been lifted out of a loop has no location. Its record has stayed behind. A fixed address is not
/// enough to go by, since the optimiser may load from one that the program would not have.
std::vector<const MemberRecords::Record *> MemberRecords::recordsOfHoisted(const Instruction &access,
                                                                           const LinearForm &pointer) const {
  std::vector<const Record *> found;
  if (!isa<LoadInst>(access) || pointer.stride() == 0) return found;

  for (const auto &[root, record] : make_range(byRoot_.equal_range(pointer.root))) {
    if (!record->pointer.equals(pointer)) continue;
    if (record->block == access.getParent() ||
        (!found.empty() && !found[0]->confinement.start.equals(record->confinement.start)))
      return {};
    found.push_back(record);
  }
  return found;
}

/// Goes from a parameter to the records of the call that has been inlined.
void MemberRecords::follow(const Record &record, uint64_t viewBytes,
                           SmallVectorImpl<Confinement> &found) const {
  Confinement confinement = record.confinement;
  if (confinement.isParameter()) {
    viewBytes = std::max(viewBytes, confinement.viewBytes);
    confinement.viewBytes = viewBytes;
  }

  const DILocation *call = record.location->getInlinedAt();
  if (confinement.isParameter() && call) {
    for (const Record *outer : recordsAt(*call))
      if (outer->operand == record.parameter && outer->pointer.equals(confinement.start))
        follow(*outer, viewBytes, found);
    return;
  }

  const auto isSame = [&](const Confinement &other) {
    return other.bytes == confinement.bytes && other.start.equals(confinement.start);
  };
  if ((confinement.isParameter() || confinement.bytes >= viewBytes) && none_of(found, isSame))
    found.push_back(confinement);
}

SmallVector<Confinement, 1> MemberRecords::confinementsOf(Use &use, bool withLastArrays) const {
  SmallVector<Confinement, 1> found;
  if (empty()) return found;

  auto &instruction = *cast<Instruction>(use.getUser());
  const LinearForm pointer = LinearForm::ofAddress(use.get(), layout_);
  const LinearForm size = LinearForm::of(accessSizeOf(instruction), layout_);

  std::vector<const Record *> candidates;
  if (const DILocation *location = instruction.getDebugLoc())
    candidates = recordsAt(*location);
  else
    candidates = recordsOfHoisted(instruction, pointer);

  for (const Record *record : candidates) {
    // Two arguments of a call may be equal, and be confined differently.
    const bool isOwn = asAccess(instruction) || record->operand == use.getOperandNo();
    if (!isOwn || !isWithin(pointer, size, record->pointer, record->size)) continue;

    follow(*record, 0, found);

    // An access of the structure's size at its first member is an access of the structure.
    erase_if(found, [&](const Confinement &member) {
      return member.isFirst && record->size.isConstant() && record->size.constant == member.structureBytes &&
             record->pointer.equals(member.start);
    });
  }

  if (!withLastArrays) erase_if(found, [](const Confinement &member) { return member.isLast; });
  return found;
}

} // namespace parapet::passes
