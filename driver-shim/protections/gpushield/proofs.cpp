#include "driver-shim/protections/gpushield/proofs.h"

#include "abi/range_solver.h"
#include "sim/ptx/exec/compiler_table.h"
#include "sim/ptx/exec/source_location.h"

#include <cstring>

namespace parapet::driver {
namespace {

using namespace sim::ptx;

constexpr size_t mostResults = 256;

/// Up to eight bytes, as far as the argument goes.
uint64_t valueAt(const Launch &launch, abi::ArgumentPlace place) {
  const Program::Parameter &parameter = launch.program->parameters[abi::argumentAt(place)];
  uint64_t value = 0;
  if (const uint32_t offset = abi::offsetAt(place);
      offset < parameter.bytes && parameter.offset + parameter.bytes <= launch.parameters.size())
    std::memcpy(&value, &launch.parameters[parameter.offset + offset],
                std::min<size_t>(sizeof value, parameter.bytes - offset));
  return value;
}

/// What a check would let the pointer reach. Nothing if that could change while the kernel runs.
std::optional<abi::Reach> reachOf(const Launch &launch, abi::ArgumentPlace place,
                                  const sim::AddressSpace &memory, const sim::gpushield::Extents &extents) {
  const Origin origin{.parameterOffset =
                          launch.program->parameters[abi::argumentAt(place)].offset + abi::offsetAt(place)};
  const Referent referent = referentOf(identityOf(origin, launch, memory));
  std::optional<sim::gpushield::Bounds> bounds = extents.boundsOf(referent);
  const sim::ObjectId object = extents.objectOf(referent);
  if (!bounds || !bounds->valid || (object != 0 && object == launch.heap)) return std::nullopt;

  // Neither padding nor a merged neighbour counts.
  if (referent.kind == Referent::Object) {
    bounds->base = memory.object(object).base;
    bounds->size = memory.object(object).size;
  }

  const auto before = int64_t(valueAt(launch, place) + (object == 0 ? sharedWindow : 0) - bounds->base.value);
  return abi::Reach{before, int64_t(bounds->size - before), bounds->readOnly};
}

/// The parts of a real launch that the compiler knew for it.
abi::LaunchFacts knownPart(const abi::LaunchFacts &real, const abi::BoundsTable &table,
                           const std::string &kernel) {
  const auto common = [](auto known, const auto &actual) {
    std::erase_if(known, [&](const auto &entry) { return !actual.contains(entry.first); });
    return known;
  };
  const auto weight = [](const abi::LaunchFacts &facts) {
    return facts.specials.size() + facts.values.size() + facts.buffers.size();
  };

  abi::LaunchFacts best;
  for (const abi::KnownLaunch &launch : table.launches) {
    if (launch.kernel != kernel) continue;
    const abi::LaunchFacts known{launch.facts.specials, common(launch.facts.values, real.values),
                                 common(launch.facts.buffers, real.buffers), launch.facts.dynamicSharedBytes};
    if (std::ranges::includes(real.specials, known.specials) &&
        std::ranges::includes(real.values, known.values) &&
        std::ranges::includes(real.buffers, known.buffers) && weight(known) >= weight(best) &&
        (!known.dynamicSharedBytes || known.dynamicSharedBytes == real.dynamicSharedBytes))
      best = known;
  }
  return best;
}

} // namespace

Prover::Kernel &Prover::kernelFor(const Program &program) {
  const auto [entry, added] = kernels_.try_emplace(program.serial);
  Kernel &kernel = entry->second;

  const Module &module = *program.entry().module;
  const abi::KernelRanges *ranges = added ? compilerTableOf(module).rangesOf(program.kernel().name) : nullptr;
  if (!ranges || ranges->argumentCount != program.parameters.size()) return kernel;

  kernel.ranges = ranges;
  for (const abi::RangeNode &node : ranges->nodes)
    if (node.op == abi::RangeOp::Argument) kernel.values.insert(node.value);
  for (const abi::Claim &claim : ranges->claims)
    if (claim.kind == abi::ClaimKind::Buffer) kernel.buffers.insert(claim.object);

  for (const Routine &routine : program.routines)
    for (const Provenance &provenance : routine.provenance)
      kernel.sites.push_back(routine.module == &module && siteOf(provenance) ? provenance.source.line : 0);
  return kernel;
}

bool Prover::tracesAll(const Program &program) {
  const abi::KernelRanges *ranges = kernelFor(program).ranges;
  return ranges && std::ranges::all_of(ranges->claims, &abi::Claim::isOpen);
}

Prover::ProvedBytes Prover::prove(const Launch &launch, const sim::AddressSpace &memory,
                                  const sim::gpushield::Extents &extents) {
  Kernel &kernel = kernelFor(*launch.program);
  if (!kernel.ranges || kernel.ranges->claims.empty()) return nullptr;

  abi::LaunchFacts facts{.dynamicSharedBytes = launch.dynamicSharedBytes};
  facts.setShape({launch.grid.x, launch.grid.y, launch.grid.z},
                 {launch.block.x, launch.block.y, launch.block.z});
  for (unsigned i = 0; abi::Environment + i < abi::specialValues; ++i)
    facts.specials[abi::Environment + i] = launch.environment[i];
  for (const abi::ArgumentPlace place : kernel.values) facts.values[place] = valueAt(launch, place);
  for (const abi::ArgumentPlace place : kernel.buffers)
    if (const std::optional<abi::Reach> reach = reachOf(launch, place, memory, extents))
      facts.buffers[place] = *reach;

  const abi::BoundsTable &table = compilerTableOf(*launch.program->entry().module);
  if (scope_ == ProofScope::CompileTime) facts = knownPart(facts, table, kernel.ranges->kernel);

  if (kernel.results.size() == mostResults) kernel.results.clear();
  const auto [entry, added] = kernel.results.try_emplace(std::move(facts));
  if (added) entry->second = solve(kernel, table, entry->first);
  return entry->second;
}

Prover::ProvedBytes Prover::solve(const Kernel &kernel, const abi::BoundsTable &table,
                                  const abi::LaunchFacts &facts) const {
  const std::vector<abi::Claim> &claims = kernel.ranges->claims;
  const std::vector<bool> proved = abi::RangeSolver(*kernel.ranges, facts).proveAll();
  std::set<abi::ArgumentPlace> checkedPointers;
  for (size_t i = 0; i < claims.size() && scope_ == ProofScope::CompileTime; ++i)
    if (!proved[i] && claims[i].kind == abi::ClaimKind::Buffer) checkedPointers.insert(claims[i].object);

  std::map<uint32_t, uint8_t> bySite;
  for (size_t i = 0; i < claims.size(); ++i) {
    const abi::Claim &claim = claims[i];
    const bool holds =
        proved[i] && !(claim.kind == abi::ClaimKind::Buffer && checkedPointers.contains(claim.object));
    uint8_t &bytes = bySite.try_emplace(claim.site, UINT8_MAX).first->second;
    bytes = std::min<uint32_t>(bytes, holds && claim.site - 1 < table.sites.size() ? claim.bytes : 0);
  }

  auto result = std::make_shared<std::vector<uint8_t>>(kernel.sites.size());
  for (size_t i = 0; i < kernel.sites.size(); ++i) {
    if (kernel.sites[i] == 0) continue;
    if (const auto site = bySite.find(kernel.sites[i]); site != bySite.end()) (*result)[i] = site->second;
  }
  return result;
}

} // namespace parapet::driver
