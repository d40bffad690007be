#include "driver-shim/protections/gpushield/blind_spots.h"

#include "sim/ptx/exec/compiler_table.h"

#include <algorithm>

namespace parapet::driver {
namespace {

using sim::ptx::NamedArray;
using sim::ptx::Routine;

bool hasUntaggedStackArrays(const Routine &routine) {
  const abi::BoundsTable &table = compilerTableOf(*routine.module);
  return routine.hasLocalVariables && table.sites.empty() && table.kernels.empty();
}

bool hasMemberArrays(const sim::ptx::PartUse &use) {
  return std::ranges::count(use.parts, abi::Part::Kind::Member, &abi::Part::kind) != 0;
}

} // namespace

std::vector<std::string> blindSpotsOf(const sim::ptx::Program &program, bool extended) {
  std::vector<std::string> spots;
  if (std::ranges::any_of(program.routines, hasUntaggedStackArrays))
    spots.emplace_back(extended ? "overflows within a stack frame (build with parapet-cc's bounds pass)"
                                : "stack arrays (build with parapet-cc's bounds pass)");
  if (extended) return spots;

  const auto has = [&](NamedArray::Kind kind) {
    return std::ranges::count(program.arrays, kind, &NamedArray::kind) != 0;
  };
  const auto note = [&](bool isThere, const std::string &what) {
    if (isThere) spots.push_back(what + " (gpushield.design=paper)");
  };

  note(has(NamedArray::Shared) || has(NamedArray::DynamicShared), "shared arrays");
  note(has(NamedArray::Alloca), "memory from alloca");
  note(has(NamedArray::Argument), "arrays in by-value arguments");
  note(std::ranges::any_of(program.partUses, hasMemberArrays), "arrays within structures");
  note(program.usesHeap, "blocks from a kernel's malloc");
  return spots;
}

} // namespace parapet::driver
