#include "passes/bounds/launches.h"

#include "abi/range_solver.h"
#include "passes/bounds/accesses.h"
#include "passes/bounds/overflows.h"
#include "passes/support/inlining.h"
#include "passes/support/source_lines.h"
#include "passes/support/tables.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <set>

using namespace llvm;

namespace parapet::passes {
namespace {

bool isCallOf(const User *user, std::initializer_list<StringRef> names) {
  const auto *call = dyn_cast<CallBase>(user);
  return call && is_contained(names, call->getCalledOperand()->getName());
}

std::optional<uint64_t> constantOf(const Value *value) {
  const auto *constant = dyn_cast<ConstantInt>(value);
  if (!constant || constant->getBitWidth() > 64) return std::nullopt;
  return constant->getZExtValue();
}

/// For a pointer in a variable that nothing writes but one allocation of a constant size.
std::optional<abi::Reach> reachOf(Value *pointer, const DominatorTree &dominators) {
  APInt offset(64, 0);
  auto *load = dyn_cast<LoadInst>(
      pointer->stripAndAccumulateConstantOffsets(dominators.getRoot()->getDataLayout(), offset, true));
  if (!load || !isa<AllocaInst>(load->getPointerOperand())) return std::nullopt;

  CallBase *allocation = nullptr;
  SmallVector<StoreInst *> stores;
  for (User *user : load->getPointerOperand()->users()) {
    auto *store = dyn_cast<StoreInst>(user);
    if (isCallOf(user, {"cudaMalloc", "cudaMallocManaged"}) && !allocation)
      allocation = cast<CallBase>(user);
    else if (store && isa<ConstantPointerNull>(store->getValueOperand()))
      stores.push_back(store);
    else if (!isa<LoadInst>(user) && !cast<Instruction>(user)->isLifetimeStartOrEnd())
      return std::nullopt;
  }

  const std::optional<uint64_t> size = allocation ? constantOf(allocation->getArgOperand(1)) : std::nullopt;
  if (!size || !dominators.dominates(allocation, load) ||
      !all_of(stores, [&](StoreInst *store) { return dominators.dominates(store, allocation); }))
    return std::nullopt;

  return abi::Reach{offset.getSExtValue(), int64_t(*size - offset.getZExtValue())};
}

/// The nearest <<<...>>> that must have run before the call.
const CallBase *configurationOf(const CallBase &call, const DominatorTree &dominators) {
  for (const DomTreeNode *node = dominators.getNode(call.getParent()); node; node = node->getIDom())
    for (const Instruction &instruction : reverse(*node->getBlock()))
      if (isCallOf(&instruction, {"__cudaPushCallConfiguration"}) &&
          dominators.dominates(&instruction, &call))
        return cast<CallBase>(&instruction);
  return nullptr;
}

abi::LaunchFacts factsOf(const CallBase &call, const abi::KernelRanges &kernel,
                         const DominatorTree &dominators) {
  abi::LaunchFacts facts;

  // A dim3 is passed as x and y together, and then z.
  if (const CallBase *configuration = configurationOf(call, dominators);
      configuration && configuration->arg_size() == 6) {
    for (const auto [first, operand] : {std::pair{abi::GridSize, 0}, {abi::BlockSize, 2}}) {
      if (const std::optional<uint64_t> xy = constantOf(configuration->getArgOperand(operand))) {
        facts.specials[first] = uint32_t(*xy);
        facts.specials[first + 1] = *xy >> 32;
      }
      if (const std::optional<uint64_t> z = constantOf(configuration->getArgOperand(operand + 1)))
        facts.specials[first + 2] = *z;
    }
    facts.dynamicSharedBytes = constantOf(configuration->getArgOperand(4));
  }

  // The host's ABI splits some structs and drops others, which only their names give away.
  const auto isWhole = [](const Argument &parameter) { return !parameter.getName().contains(".coerce"); };
  if (call.arg_size() != kernel.argumentCount || !all_of(call.getCalledFunction()->args(), isWhole))
    return facts;

  for (const auto [index, argument] : enumerate(call.args())) {
    if (const std::optional<uint64_t> value = constantOf(argument))
      facts.values[abi::placeOf(index, 0)] = *value;

    if (!is_contained(kernel.pointerArguments, index) || !argument->getType()->isPointerTy()) continue;
    if (const std::optional<abi::Reach> reach = reachOf(argument, dominators))
      facts.buffers[abi::placeOf(index, 0)] = *reach;
  }
  return facts;
}

/// Files and lines.
using WarnedLines = std::set<std::pair<std::string, uint32_t>>;

class LaunchFinder {
public:
  LaunchFinder(Module &module, const abi::BoundsTable &table, WarnedLines &warned)
      : table_(table), warned_(warned) {
    for (const RegisteredKernel &kernel : registeredKernels(module))
      if (const abi::KernelRanges *ranges = table.rangesOf(kernel.name))
        kernels_.insert({kernel.stub, ranges});
  }

  std::vector<abi::KnownLaunch> run(FunctionAnalysisManager &analyses) {
    SetVector<Function *> launchers;
    for (const auto &[stub, ranges] : kernels_)
      for (User *user : stub->users())
        if (auto *call = dyn_cast<CallBase>(user); call && call->getCalledFunction() == stub)
          launchers.insert(call->getFunction());

    for (Function *launcher : launchers) {
      ValueToValueMapTy map;
      Function *copy = CloneFunction(launcher, map);
      simplify(*copy, analyses);

      const DominatorTree dominators(*copy);
      for (Instruction &instruction : instructions(*copy))
        if (auto *call = dyn_cast<CallBase>(&instruction);
            call && dominators.isReachableFromEntry(call->getParent()))
          if (const abi::KernelRanges *kernel = kernels_.lookup(call->getCalledFunction()))
            add(*call, *kernel, factsOf(*call, *kernel, dominators), *launcher);

      analyses.clear(*copy, copy->getName());
      copy->eraseFromParent();
    }
    return std::move(launches_);
  }

private:
  /// Brings in dim3's constructor, the template around cudaMalloc, and such helpers of the user's.
  void simplify(Function &copy, FunctionAnalysisManager &analyses) const {
    inlineCalls(copy, 2, [&](Function &callee) {
      return !kernels_.contains(&callee) && callee.size() <= 4 && callee.getInstructionCount() <= 40 &&
             (callee.getName().contains("dim3") || callee.getName().contains("cudaMalloc") ||
              !callee.getName().starts_with("_ZN"));
    });

    FunctionPassManager passes;
    passes.addPass(SROAPass(SROAOptions::PreserveCFG));
    passes.addPass(EarlyCSEPass());
    passes.addPass(SCCPPass());
    passes.run(copy, analyses);
  }

  void add(const CallBase &call, const abi::KernelRanges &kernel, const abi::LaunchFacts &facts,
           Function &launcher) {
    const DILocation *location = userLocation(call);
    const abi::KnownLaunch launch{kernel.kernel, location ? location->getFilename().str() : "",
                                  location ? location->getLine() : 0, facts};
    if (is_contained(launches_, launch)) return;
    launches_.push_back(launch);

    abi::RangeSolver solver(kernel, facts);
    for (const auto [claim, proved] : zip(kernel.claims, solver.proveAll())) {
      if (proved) continue;
      if (const std::optional<int64_t> offset = solver.refute(claim))
        warn(table_.sites[claim.site - 1], *offset, solver.reachOf(claim).value_or(abi::Reach{}), launch,
             launcher);
    }
  }

  void warn(const abi::Site &site, int64_t offset, abi::Reach reach, const abi::KnownLaunch &launch,
            Function &launcher) {
    if (!warned_.emplace(site.file, site.line).second) return;

    const std::string text = formatv("{0} in the launch at {1}:{2}",
                                     describeOverflow(site.access, site.bytes, offset + reach.before,
                                                      site.originName, reach.before + reach.after),
                                     launch.file, launch.line);
    warnAt(launcher, site.file, site.line, site.column, text);
  }

  const abi::BoundsTable &table_;
  MapVector<Function *, const abi::KernelRanges *> kernels_;
  std::vector<abi::KnownLaunch> launches_;
  WarnedLines &warned_;
};

} // namespace

PreservedAnalyses KnownLaunchesPass::run(Module &module, ModuleAnalysisManager &analyses) {
  EmbeddedPtx ptx(module);
  auto &functionAnalyses = analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
  WarnedLines warned;
  bool changed = false;

  for (size_t index = 0; index < ptx.modules().size(); ++index) {
    abi::BoundsTable table;
    for (const std::vector<uint8_t> &bytes : ptx.tables(abi::boundsTableSymbol, index))
      table = abi::decodeBoundsTable(bytes, std::move(table));
    if (table.ranges.empty()) continue;

    const abi::BoundsTable found{.launches = LaunchFinder(module, table, warned).run(functionAnalyses)};
    if (!found.launches.empty())
      ptx.attachTable(Twine(abi::boundsTableSymbol) + "_launches", abi::encode(found), index);
    changed = true;
  }
  return preservedUnless(changed);
}

} // namespace parapet::passes
