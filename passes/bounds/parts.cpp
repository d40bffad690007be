#include "passes/bounds/parts.h"

#include "passes/bounds/member_records.h"
#include "passes/bounds/origins.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

using Kind = abi::Part::Kind;

constexpr StringLiteral partsMetadata = "parapet.parts";

/// As in abi::Part::pointer. Nothing for an instruction that does not say whether it reads or writes.
std::optional<uint32_t> roleOf(const Use &pointer) {
  auto &instruction = *cast<Instruction>(pointer.getUser());
  const std::optional<Access> access = asAccess(instruction);
  if (!access) return pointer.getOperandNo();

  if (isa<MemIntrinsic>(instruction))
    return pointer.getOperandNo() == 0 ? abi::Part::writtenPointer : abi::Part::readPointer;
  if (const SmallVector<Use *, 2> addresses = addressesInAssembly(instruction); addresses.size() == 2)
    return &pointer == addresses[0] ? abi::Part::writtenPointer : abi::Part::readPointer;

  if (access->kind == abi::AccessKind::Bulk) return std::nullopt;
  return access->kind == abi::AccessKind::Load ? abi::Part::readPointer : abi::Part::writtenPointer;
}

bool isCertainlyInside(const LinearForm &pointer, const Confinement &member, Instruction &instruction) {
  const std::optional<Access> access = asAccess(instruction);
  const std::optional<LinearForm> distance = pointer.distanceFrom(member.start);
  return access && access->bytes != 0 && distance && distance->isConstant() &&
         distance->constant <= member.bytes && access->bytes <= member.bytes - distance->constant;
}

std::optional<abi::Part> partFor(Use &use, const Confinement &confinement) {
  auto &instruction = *cast<Instruction>(use.getUser());
  if (confinement.isParameter()) {
    const auto *parameter = dyn_cast<Argument>(confinement.start.root);
    if (!parameter || confinement.viewBytes > UINT32_MAX) return std::nullopt;
    return abi::Part{
        .kind = Kind::Passed, .parameter = parameter->getArgNo(), .bytes = uint32_t(confinement.viewBytes)};
  }

  // The pointer must have the anchor that the member's start has.
  const DataLayout &layout = instruction.getDataLayout();
  const LinearForm pointer = LinearForm::ofAddress(use.get(), layout);
  const std::optional<Anchoring> way = anchoringOf(pointer, layout, confinement.start.root);
  if (!way || way->anchors.size() != 1 || way->anchors[0] != confinement.start.root ||
      isCertainlyInside(pointer, confinement, instruction))
    return std::nullopt;

  const std::optional<Anchoring> start = anchoringOf(confinement.start, layout);
  if (!start || (start->period != 0 && start->period <= confinement.bytes)) return std::nullopt;
  return abi::Part{.kind = Kind::Member,
                   .bytes = uint32_t(confinement.bytes),
                   .offset = start->offset,
                   .period = start->period,
                   .stride = confinement.structureBytes > confinement.bytes ? confinement.structureBytes : 0,
                   .name = confinement.name.str()};
}

MDNode *asMetadata(const abi::Part &part, LLVMContext &context) {
  SmallVector<Metadata *> fields{MDString::get(context, part.name)};
  for (const uint64_t number : {uint64_t(part.kind), uint64_t{part.pointer}, uint64_t{part.parameter},
                                uint64_t{part.bytes}, uint64_t(part.offset), part.period, part.stride})
    fields.push_back(ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(context), number)));
  return MDTuple::get(context, fields);
}

abi::Part fromMetadata(const MDNode &fields) {
  assert(fields.getNumOperands() == 8 && "asMetadata() writes a name and seven numbers");
  unsigned field = 0;
  const auto next = [&] { return mdconst::extract<ConstantInt>(fields.getOperand(++field))->getZExtValue(); };
  return {.kind = Kind(next()),
          .pointer = uint32_t(next()),
          .parameter = uint32_t(next()),
          .bytes = uint32_t(next()),
          .offset = int64_t(next()),
          .period = next(),
          .stride = next(),
          .name = cast<MDString>(fields.getOperand(0))->getString().str()};
}

/// Whether the back end could use a stored value in place of this load, and so give the pointer another anchor.
/// That cannot be so for a by-value argument, or for the variable in which unoptimised code keeps a parameter.
bool mayBeForwarded(const LoadInst &load) {
  const Value *memory = load.getPointerOperand();
  if (const auto *argument = dyn_cast<Argument>(getUnderlyingObject(memory)))
    return !argument->hasByValAttr();

  return !isa<AllocaInst>(memory) || any_of(memory->users(), [](const User *user) {
    const auto *store = dyn_cast<StoreInst>(user);
    return store ? !isa<Argument>(store->getValueOperand()) : !isa<LoadInst>(user);
  });
}

/// The back end gives one place to variables whose lifetimes do not overlap, and makes it as large as the largest.
SmallPtrSet<const Value *, 8> variablesThatMayShare(Function &function) {
  SmallPtrSet<const Value *, 8> variables;
  for (Instruction &instruction : instructions(function))
    if (auto *marker = dyn_cast<LifetimeIntrinsic>(&instruction))
      if (auto *slot = dyn_cast<AllocaInst>(marker->getArgOperand(0)); slot && slot->isStaticAlloca())
        variables.insert(slot);
  if (variables.size() == 1) variables.clear();
  return variables;
}

} // namespace

PreservedAnalyses PlaceMembersPass::run(Function &function, FunctionAnalysisManager &) {
  if (!isDeviceModule(*function.getParent())) return PreservedAnalyses::all();

  const MemberRecords records(function);
  for (Instruction &instruction : instructions(function)) {
    if (records.empty()) break;
    SmallVector<Metadata *> parts;
    for (Use *pointer : confinablePointers(instruction))
      for (const Confinement &confinement : records.confinementsOf(*pointer)) {
        std::optional<abi::Part> part = partFor(*pointer, confinement);
        const std::optional<uint32_t> role = roleOf(*pointer);
        if (!part || !role) continue;

        part->pointer = *role;
        parts.push_back(asMetadata(*part, function.getContext()));
      }

    if (!parts.empty()) instruction.setMetadata(partsMetadata, MDTuple::get(function.getContext(), parts));
  }

  MemberRecords::erase(function);
  return PreservedAnalyses::all();
}

ModuleParts::ModuleParts(Module &module) {
  for (Function &function : module) addVariables(function, nullptr);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (size_t next = 0; next < givenVariables_.size(); ++next)
    addVariables(*givenVariables_[next]->getParent(), givenVariables_[next]);

  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      const MDNode *members = instruction.getMetadata(partsMetadata);
      if (!members || confinablePointers(instruction).empty()) continue;
      for (const MDOperand &member : members->operands())
        parts_[&instruction].push_back(fromMetadata(*cast<MDNode>(member)));
    }
}

/// Confines the uses of the function's own variables, or with `parameter`, the uses of that.
void ModuleParts::addVariables(Function &function, const Argument *parameter) {
  SmallPtrSet<const Value *, 8> wanted{parameter};
  if (!parameter) wanted = variablesThatMayShare(function);
  if (wanted.empty()) return;

  const DataLayout &layout = function.getDataLayout();
  for (Instruction &instruction : instructions(function))
    for (Use *use : confinablePointers(instruction)) {
      const LinearForm pointer = LinearForm::ofAddress(use->get(), layout);
      const std::optional<Anchoring> way = anchoringOf(pointer, layout);
      const std::optional<uint32_t> role = roleOf(*use);
      if (!way || !role || way->anchors.size() != 1 || !wanted.contains(way->anchors[0])) continue;

      abi::Part part{.kind = Kind::Passed, .pointer = *role, .bytes = UINT32_MAX};
      if (parameter) {
        part.parameter = parameter->getArgNo();
      } else {
        auto &variable = *cast<AllocaInst>(way->anchors[0]);
        part.kind = Kind::StackVariable;
        part.bytes = variable.getAllocationSize(layout).value_or(TypeSize::getZero());
        part.name = sourceNameOf(variable);
        if (isCertainlyInside(pointer, {.start = {.root = &variable}, .bytes = part.bytes}, instruction))
          continue;
      }

      parts_[&instruction].push_back(part);
      if (!asAccess(instruction))
        givenVariables_.insert(cast<CallInst>(instruction).getCalledFunction()->getArg(use->getOperandNo()));
    }
}

std::vector<abi::Part> ModuleParts::of(Instruction &instruction, const SiteNumbers &sites) const {
  const DataLayout &layout = instruction.getDataLayout();
  std::vector<abi::Part> result;
  for (Use *pointer : confinablePointers(instruction))
    for (abi::Part part : parts_.lookup(&instruction)) {
      if (roleOf(*pointer) != part.pointer) continue;
      const std::optional<Anchoring> way = anchoringOf(LinearForm::ofAddress(pointer->get(), layout), layout);
      if (!way && part.kind != Kind::Passed) continue;

      if (part.kind != Kind::Passed)
        for (Value *anchor : way->anchors)
          if (auto *load = dyn_cast<LoadInst>(anchor); load && mayBeForwarded(*load))
            part.anchorLoads.push_back(sites.lookup(load));
      result.push_back(std::move(part));
    }
  return result;
}

} // namespace parapet::passes
